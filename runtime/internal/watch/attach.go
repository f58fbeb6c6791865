package watch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// pollInterval paces the search for a missing CRD, since watching CRDs would need a permission,
	// and the look at whether an informer has been removed, of which no event tells.
	pollInterval = 2 * time.Second
	syncPatience = 5 * time.Second
	// silence is two of the API server's bookmark intervals.
	silence = 2 * time.Minute
)

// attachment is the handler's time on one informer. It has no informer and no shards while the kind is missing.
type attachment struct {
	informer cache.Informer
	shards   map[string]*shard
	// synced has a channel for each shard's handler.
	synced []<-chan struct{}
	undo   []func()
	// detached is guarded by the watch's delivering.
	detached bool
	replaced chan struct{}
}

// Run keeps a handler on the kind's informer until ctx ends. Others may share the informer, so it is
// never removed: it outlives an optional CRD and picks it up again by its own retries.
func (w *Watch) Run(ctx context.Context) {
	defer listenForFailures(w)()
	w.explain(errNotSynced)
	for ctx.Err() == nil {
		a, err := w.attach(ctx)
		if err == nil {
			if err = w.awaitSync(ctx, a); err == nil {
				w.publish(a)
				err = w.supervise(ctx, a)
			}
			w.detach(a)
		}
		switch {
		case w.Borrowed && errors.Is(err, errStopped):
			w.publish(&attachment{})
			return
		case ctx.Err() != nil, errors.Is(err, errStopped):
		case w.Optional && errors.Is(err, errNotInstalled):
			if w.current.Load() == nil || w.Installed() {
				w.Log.Info("Optional kind is not installed; watching starts when it is", "resource", w.Kind.GroupResource())
				w.publish(&attachment{replaced: make(chan struct{})})
			}
		default:
			w.report(err)
		}
		if a == nil {
			pause(ctx)
			continue
		}
		w.awaitReturn(ctx, a)
	}
}

// awaitReturn waits for a removed kind's informer to list again, since the objects in its store may be gone. Of
// one that hides its store, only the API server can tell.
func (w *Watch) awaitReturn(ctx context.Context, a *attachment) {
	hidden := slices.ContainsFunc(slices.Collect(maps.Values(a.shards)), func(s *shard) bool { return s.fed != nil })
	for frozen := progressOf(a.shards); !a.informer.IsStopped() && maps.Equal(frozen, progressOf(a.shards)) && ctx.Err() == nil; {
		if pause(ctx); hidden && w.Diagnose(ctx, false) == nil {
			return
		}
	}
}

func pause(ctx context.Context) {
	select {
	case <-time.After(pollInterval):
	case <-ctx.Done():
	}
}

func (w *Watch) attach(ctx context.Context) (*attachment, error) {
	mapping, err := w.Client.RESTMapper().RESTMapping(w.Type.GVK.GroupKind(), w.Type.GVK.Version)
	if meta.IsNoMatchError(err) {
		return nil, errNotInstalled
	} else if err != nil {
		return nil, err
	}
	informer, err := w.informers.GetInformer(ctx, w.NewObject(), cache.BlockUntilSynced(false))
	if err != nil {
		return nil, err
	}
	if informer.IsStopped() {
		return nil, errStopped
	}
	w.namespaced.Store(mapping.Scope.Name() == meta.RESTScopeNameNamespace)
	a := &attachment{informer: informer, shards: map[string]*shard{}, replaced: make(chan struct{})}
	for namespace, inner := range informersOf(informer, w.Namespaced()) {
		s := acquire(inner)
		a.shards[namespace], a.undo = s, append(a.undo, s.release)
		registration, err := inner.AddEventHandler(&listener{watch: w, shard: s, detached: &a.detached})
		if err != nil {
			w.detach(a)
			return nil, err
		}
		a.synced = append(a.synced, registration.HasSyncedChecker().Done())
		a.undo = append(a.undo, func() { _ = inner.RemoveEventHandler(registration) }) // It fails only for another informer's.
	}
	return a, nil
}

func (w *Watch) detach(a *attachment) {
	w.Pause(func() { a.detached = true })
	for _, undo := range a.undo {
		undo()
	}
}

func (w *Watch) awaitSync(ctx context.Context, a *attachment) error {
	patience := syncPatience
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for waiting := a.synced; len(waiting) > 0; {
		var err error
		select {
		case <-waiting[0]:
			waiting = waiting[1:]
			continue
		case <-w.check:
			err = w.Diagnose(ctx, true)
		case <-timer.C:
			// A long list may only be slow, and a thorough diagnosis would fetch it again.
			err = cmp.Or(w.Diagnose(ctx, patience > silence/4), errNotSynced)
			patience *= 2
			timer.Reset(patience)
		case <-ctx.Done():
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case a.informer.IsStopped():
			return errStopped
		case w.Optional && errors.Is(err, errNotInstalled):
			return err
		case err != nil && (!errors.Is(err, errNotSynced) || !errors.Is(w.Trouble(), errUndecodable)):
			w.report(err)
		}
	}
	return nil
}

// publish lets reads see the attachment, and tells the handler what has gone since the last.
func (w *Watch) publish(a *attachment) {
	w.trouble.Store(nil)
	old := w.current.Swap(a)
	if old == nil {
		close(w.ready)
		return
	}
	close(old.replaced)
	w.Pause(func() {
		for _, s := range old.shards {
			for _, obj := range s.all {
				key := client.ObjectKeyFromObject(obj)
				if w.Get(key) == nil {
					w.Handler.OnEvent(&Event{Key: key, Before: obj, Relisted: true})
				}
			}
		}
	})
	w.Handler.OnRestart()
}

// supervise returns once the informer has stopped, or an optional kind has been removed. A watch that
// is broken at the removal reports no deletions, and its relist fails until the CRD is back.
func (w *Watch) supervise(ctx context.Context, a *attachment) error {
	progress, since := progressOf(a.shards), time.Now()
	for ticks := time.Tick(pollInterval); ; {
		failed, silent := false, false
		select {
		case <-ticks:
		case <-w.check:
			failed = true
		case <-ctx.Done():
			return ctx.Err()
		}
		if a.informer.IsStopped() {
			return errStopped
		}
		// A custom watch error handler keeps failures from us.
		if w.Optional && time.Since(since) >= silence {
			latest := progressOf(a.shards)
			silent, progress, since = maps.Equal(progress, latest), latest, time.Now()
		}
		if failed || silent {
			if err := w.Diagnose(ctx, failed); w.Optional && errors.Is(err, errNotInstalled) {
				return err
			} else if errors.Is(err, errUndecodable) {
				w.report(err)
			}
		}
	}
}

func (w *Watch) askForCheck() {
	select {
	case w.check <- struct{}{}:
	default:
	}
}
