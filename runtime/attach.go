package runtime

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// discoveryInterval paces the search for a missing CRD. Watching CRDs would need a permission.
	discoveryInterval = 2 * time.Second
	syncPatience      = 5 * time.Second
)

var (
	errNotInstalled = errors.New("the API server does not serve it: install its CRD, or mark the relation optional=true")
	errNotSynced    = errors.New("its watch has not synced: check that the operator's role grants these verbs")
)

// watches is the source through which controller-runtime starts the engine. Informers made any
// earlier would hold up the whole manager when a permission is missing.
type watches struct{ *engine }

func (s watches) String() string { return "kindred relations of " + s.name }

func (s watches) Start(ctx context.Context, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	s.ctx = ctx
	for _, w := range s.watches {
		if w.cache != nil {
			s.background.Go(func() { w.follow(ctx) })
		}
	}
	s.background.Go(func() { s.keepHouse(ctx) })
	return nil
}

func (s watches) WaitForSync(ctx context.Context) error {
	var troubles []error
	for _, w := range s.watches {
		if w.cache == nil {
			continue
		}
		select {
		case <-w.ready:
		case <-ctx.Done():
			if trouble := w.trouble.Load(); trouble != nil {
				troubles = append(troubles, *trouble)
			}
		}
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return errors.Join(troubles...)
}

// follow keeps the handler on the informer until ctx ends. The informer outlives the removal of an
// optional CRD and picks it up again by its own retries; others may share it, so it is not removed.
func (w *watch) follow(ctx context.Context) {
	w.explain(errNotSynced)
	ready := sync.OnceFunc(func() {
		w.trouble.Store(nil)
		close(w.ready)
	})
	informer := w.findInformer(ctx, ready)
	if informer == nil {
		return
	}
	// Secondaries are indexed by their primaries' keys, which depend on the primary's scope.
	select {
	case <-w.engine.primary.scoped:
	case <-ctx.Done():
		return
	}

	w.state.Store(unsynced)
	registration, err := informer.AddEventHandler(w)
	if err != nil {
		w.report(err)
		return
	}
	defer func() {
		if err := informer.RemoveEventHandler(registration); err != nil {
			w.report(err)
		}
	}()

	for patience := syncPatience; w.state.Load() != synced; patience *= 2 {
		select {
		case <-registration.HasSyncedChecker().Done():
			w.state.Store(synced)
			ready()
		case <-time.After(patience):
			if w.optional && w.removed(ctx, "") {
				ready()
			} else {
				w.report(errNotSynced)
			}
		case <-ctx.Done():
			return
		}
	}
	<-ctx.Done()
}

// findInformer waits until the API server serves the kind. It returns nil when ctx ends first.
func (w *watch) findInformer(ctx context.Context, ready func()) cache.Informer {
	for reported := ""; ; {
		var informer cache.Informer
		mapping, err := w.engine.client.RESTMapper().RESTMapping(w.gvk.GroupKind(), w.gvk.Version)
		if err == nil {
			informer, err = w.cache.GetInformer(ctx, w.newObject(), cache.BlockUntilSynced(false))
		}
		if meta.IsNoMatchError(err) {
			err = errNotInstalled
		}
		switch {
		case err == nil:
			w.setScope(mapping.Scope.Name() == meta.RESTScopeNameNamespace)
			return informer
		case w.optional && errors.Is(err, errNotInstalled):
			if w.state.Swap(absent) != absent {
				w.engine.log.Info("Optional kind is not installed; watching starts when it is", "resource", w.resource())
			}
			ready()
		case err.Error() != reported:
			reported = err.Error()
			w.report(err)
		}
		select {
		case <-time.After(discoveryInterval):
		case <-ctx.Done():
			return nil
		}
	}
}

func (w *watch) setScope(namespaced bool) {
	if w.namespaced.Swap(namespaced) != namespaced {
		for _, l := range w.links {
			l.reindexPrimaries()
		}
	}
	close(w.scoped)
}

func (w *watch) resource() schema.GroupResource {
	return schema.GroupResource{Group: w.gvk.Group, Resource: w.kind.Resource}
}

// explain records why the watch is not ready.
func (w *watch) explain(reason error) {
	var relations []string
	if w == w.engine.primary {
		relations = append(relations, RelationPrimary)
	}
	for _, l := range w.links {
		relations = append(relations, l.name)
	}
	err := fmt.Errorf("relation %s needs get, list and watch on %s (%s), but %w",
		strings.Join(relations, ", "), w.resource(), w.gvk.Version, reason)
	w.trouble.Store(&err)
}

func (w *watch) report(reason error) {
	w.explain(reason)
	w.engine.log.Error(*w.trouble.Load(), "Cannot watch")
}
