package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// engine is one controller. Apart from what its locks guard, it is fixed before it starts.
type engine struct {
	name   string
	log    logr.Logger
	client client.Client
	live   client.Reader
	cache  cache.Cache

	primary    *watch
	on         func(before, after client.Object) bool
	predicates []predicate.Predicate
	// droppedFirstRun is set once a predicate has rejected a primary's creation.
	droppedFirstRun atomic.Bool
	guard           guard
	counters        eventCounters
	runs            map[string]prometheus.Counter

	watches []*watch
	byKind  map[schema.GroupKind][]*watch
	// links leaves out those that are turned off; handles has them all.
	links     []*link
	handles   map[topic]*link
	externals []*external

	adopted bool
	// serve returns what the user's code did, and the error of any work around it.
	serve func(*Run) (report, error)
	onRun func(RunRecord)

	scheduler scheduler
	// serving counts the runs in progress.
	serving atomic.Int32
	// ctx is the source's, and ends with the manager.
	ctx        context.Context
	activation sync.Once
	background sync.WaitGroup

	// mu guards the rest.
	mu sync.Mutex
	// unwatched holds the writes to kinds that have no watch.
	unwatched map[schema.GroupKind]*store
	// uncovered holds the namespaces outside the cache that have been reported.
	uncovered map[string]bool
	// staleLists holds the latest run that made each.
	staleLists table[staleList, *Run]
}

// activate starts all that a standby replica must not do. It ends before the first dequeue.
func (e *engine) activate() {
	for _, l := range e.links {
		l.start(e.ctx)
	}
	e.scheduler.start()
	for _, w := range e.watches {
		w.activate()
	}
	for _, x := range e.externals {
		e.background.Go(func() { x.serve(e.ctx) })
	}
}

// idle asks in the order in which work flows, so that none slips between two questions.
func (e *engine) idle() bool {
	return !slices.ContainsFunc(e.links, func(l *link) bool { return !l.mapping.idle() || !l.reviewing.idle() || !l.handling.idle() }) && e.scheduler.idle()
}

func (e *engine) newGuard(relation, kind string) guard {
	return guard{e.log.WithValues("relation", relation), e.name, relation, kind, func() bool { return e.ctx.Err() != nil }}
}

func (e *engine) newRun(key client.ObjectKey) *Run {
	run := &Run{engine: e, key: key}
	run.Primary = SignalOf(run, RelationPrimary)
	run.client = &runClient{e.client, run}
	return run
}

// report is what a call of the user's code came to.
type report struct {
	called bool
	result reconcile.Result
	err    error
	// finished: no error, and no wait ended by a notification.
	finished, superseded bool
}

func (r *Run) call(user func() (reconcile.Result, error)) report {
	r.engine.runs[causeLabel(r.causes[0])].Inc()
	returned := false
	defer func() {
		// The panic itself goes on to controller-runtime, which has the settings for it.
		if !returned {
			r.end()
			r.engine.observe(r, report{called: true}, errors.New("the reconciler panicked"))
		}
	}()
	result, err := user()
	returned = true
	interrupted := r.end()
	out := report{called: true, result: result, err: err, finished: err == nil && !interrupted}
	if interrupted && errors.Is(err, context.Canceled) {
		supersededTotal.WithLabelValues(r.engine.name).Inc()
		log.FromContext(r).V(1).Info("Run superseded")
		out.err, out.superseded = nil, true
	} else if errors.Is(err, context.Canceled) && errors.Is(r.Err(), context.Canceled) {
		// The manager is stopping, and the next leader runs every primary.
		out.err = nil
	}
	return out
}

// Reconcile is what controller-runtime's workers call.
func (e *engine) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	run := e.scheduler.running(key)
	if run == nil {
		return reconcile.Result{}, errors.New("kindred controllers reconcile only what their queue hands out")
	}
	defer run.release()
	e.serving.Add(1)
	defer e.serving.Add(-1)
	if !run.known && !e.covers(ctx, key.Namespace) {
		return reconcile.Result{}, nil
	}
	if len(run.causes) == 0 {
		run.causes = causes{{Relation: RelationPrimary, GVK: e.primary.gvk, Key: key, Type: Requeued}}
	}
	run.Context = log.IntoContext(ctx, log.FromContext(ctx, "cause", run.causes[0].String()))

	out, err := e.serve(run)
	switch {
	case err == nil:
		err = out.err
	case out.err != nil:
		// The run's error may be terminal, and this one has to be retried.
		err = fmt.Errorf("%w (after: %s)", err, out.err.Error())
	}
	e.observe(run, out, err)
	return out.result, err
}

func (e *engine) observe(run *Run, out report, err error) {
	if out.called && e.onRun != nil {
		e.onRun(RunRecord{Controller: e.name, Key: run.key, Causes: run.Causes(), Result: out.result, Err: err, Superseded: out.superseded})
	}
}

// covers reports each namespace that the primary's cache leaves out, once.
func (e *engine) covers(ctx context.Context, namespace string) bool {
	err := e.primary.covers(ctx, namespace)
	if err == nil {
		return true
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.uncovered[namespace] {
		e.uncovered[namespace] = true
		log.FromContext(ctx).Error(err, "Ignoring keys in this namespace")
	}
	return false
}

// storesOf returns the ledgers that a write to the kind belongs in.
func (e *engine) storesOf(gvk schema.GroupVersionKind, create bool) []*store {
	var stores []*store
	watches := e.byKind[gvk.GroupKind()]
	for _, w := range watches {
		if w.cache != nil {
			stores = append(stores, &w.store)
		}
	}
	if len(watches) > 0 {
		return stores
	}

	e.mu.Lock()
	s := e.unwatched[gvk.GroupKind()]
	e.mu.Unlock()
	if s != nil {
		return []*store{s}
	}
	if !create {
		return nil
	}
	mapping, err := e.client.RESTMapper().RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return nil // The write is about to fail in the same way.
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if s = e.unwatched[gvk.GroupKind()]; s == nil {
		s = &store{}
		s.namespaced.Store(mapping.Scope.Name() == meta.RESTScopeNameNamespace)
		e.unwatched[gvk.GroupKind()] = s
	}
	return []*store{s}
}

// onlyMetadata reports whether the kind is related, but nowhere in full.
func (e *engine) onlyMetadata(gvk schema.GroupVersionKind) bool {
	watches := e.byKind[gvk.GroupKind()]
	return len(watches) > 0 && !slices.ContainsFunc(watches, func(w *watch) bool { return w.form != metadataForm })
}

// rerun makes up for what the run dequeued at this tick may have missed, unless a later one has.
func (e *engine) rerun(primary client.ObjectKey, dequeuedAt uint64) {
	cause := &Cause{Relation: RelationPrimary, GVK: e.primary.gvk, Key: primary, Type: Resync}
	e.scheduler.wake(&wakeup{cause: cause, steps: []step{{at: dequeuedAt}}, pace: pacing{window: defaultWindow}, silent: true}, primary)
}

// keepHouse follows up on what the watches have not shown.
func (e *engine) keepHouse(ctx context.Context) {
	for ticks := time.Tick(auditInterval); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		for _, w := range e.watches {
			w.expire()
			w.audit(ctx)
			w.purge(ctx)
		}
		e.mu.Lock()
		for _, s := range e.unwatched {
			s.expire()
		}
		e.mu.Unlock()
		e.retryStaleLists(ctx)
	}
}
