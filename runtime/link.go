package runtime

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// link is one kind of one relation. It turns that kind's events into wake-ups.
type link struct {
	*relation
	secondary
	settings
	engine *engine
	watch  *watch
	// position is the kind's place in relation.kinds.
	position int

	// mapping finds primaries. handling calls Handle, apart, so that it can hold nobody up.
	// reviewing asks Filter again.
	mapping, handling, reviewing lane
	// filtering holds a token for each call of Filter, so that two lanes make no more than workers.
	filtering  chan struct{}
	guard      guard
	counters   eventCounters
	mapSeconds prometheus.Observer

	// mu guards the indexes of primaries, for Refers and Selects.
	mu        sync.RWMutex
	byTarget  postings[client.ObjectKey, client.ObjectKey]
	selecting selectorIndex
	computed  computed
	// byPrimary indexes secondaries, for Owns and Backref. The watch's lock guards it.
	byPrimary postings[client.ObjectKey, *slot]
}

func (l *link) start(ctx context.Context) {
	ctx = logr.NewContext(ctx, l.guard.log)
	name := l.engine.name + "/" + l.name + "/" + l.kind.GVK.Kind
	l.mapping.start(ctx, name, maxHookBackoff)
	if l.handle != nil {
		l.handling.start(ctx, name+"/handle", maxHookBackoff)
	}
	if l.filter != nil {
		l.filtering = make(chan struct{}, l.workers)
		l.reviewing.start(ctx, "", maxReviewBackoff) // With no name it has no metrics: its retries are not failures.
	}
	if l.keysHook != nil {
		l.startComputing()
	}
}

// replays reports whether objects that exist at start need more than the primaries' first runs:
// a hook must see them, a predicate has dropped a first run, or they may name a primary that
// is gone, which adopted reconcilers hear of.
func (l *link) replays() bool {
	return l.handle != nil || l.shape == Watches || l.engine.droppedFirstRun.Load() || l.engine.adopted && (l.shape == Owns || l.shape == Backref)
}

// receive is the informer's callback, and only enqueues.
func (l *link) receive(ev *event) {
	l.counters.received.Inc()
	counts := ev.counts(l.on) || l.shape == Owns && l.reowned(ev.before, ev.after)
	if !l.admits(ev.key) || !counts && l.sameRelatives(ev.before, ev.after) || !ev.passes(l.predicates, l.guard) {
		l.counters.filtered.Inc()
		return
	}
	d := &delta{first: ev.before, last: ev.last(), deleted: ev.after == nil, steps: []step{ev.step}, counts: counts, initial: ev.initial}
	for _, state := range [...]client.Object{ev.before, ev.after} {
		if state != nil {
			d.remember(state, l.sameRelatives)
		}
	}
	if l.shape == Watches && counts {
		l.passToHandle(ev.key, d)
	}
	if l.mapping.add(ev.key, d) {
		l.counters.merged.Inc()
	}
}

func (l *link) sameRelatives(a, b client.Object) bool {
	switch l.shape {
	case Owns, Backref:
		return slices.Equal(l.named(a), l.named(b))
	case Selects:
		return maps.Equal(a.GetLabels(), b.GetLabels())
	case Watches:
		return a.GetResourceVersion() == b.GetResourceVersion()
	default:
		return true
	}
}

// route is the mapping lane's work: it wakes the primaries that a delta concerns.
func (l *link) route(ctx context.Context, key client.ObjectKey, d *delta) (retry *delta) {
	if l.keysHook != nil {
		if done := l.computeKeys(key == keysFailed); key == keysFailed && !done {
			return d
		}
		if key == keysStale || key == keysFailed {
			return nil
		}
	}

	began := time.Now()
	keys, failed := l.concerned(ctx, key, d)
	l.mapSeconds.Observe(time.Since(began).Seconds())

	if len(keys) > 0 && l.shape != Watches {
		l.passToHandle(key, d)
	}
	// A merged delta hides states that Filter might have let through.
	if l.filter != nil && !d.merged && len(keys) > 0 {
		if keys = l.screen(keys, key, d); len(keys) == 0 {
			l.counters.filtered.Inc()
		}
	}
	if len(keys) > 0 {
		l.engine.scheduler.wake(l.wakeup(key, d), keys...)
	}
	if len(failed) == 0 {
		return nil
	}
	d.states, d.overflowed, d.counts = failed, false, true
	return d
}

func (l *link) wakeup(key client.ObjectKey, d *delta) *wakeup {
	w := &wakeup{
		cause:      &Cause{Relation: l.name, GVK: l.kind.GVK, Key: key, Type: d.changeType(), ResourceVersion: d.last.GetResourceVersion()},
		steps:      d.steps,
		pace:       l.pace,
		insistent:  l.mapHook != nil || l.filter != nil,
		strangers:  l.engine.adopted || l.shape == Watches,
		suppressed: l.counters.suppressed,
	}
	if d.initial {
		w.pace, w.priority, w.insistent = pacing{}, handler.LowPriority, false
	}
	return w
}

// concerned returns the primaries to wake, and the states that the Map hook failed on.
func (l *link) concerned(ctx context.Context, key client.ObjectKey, d *delta) (keys []client.ObjectKey, failed []client.Object) {
	for _, state := range d.states {
		switch found, ok := l.primariesOf(ctx, key, state); {
		case !ok:
			failed = append(failed, state)
		case keys == nil:
			keys = found
		default:
			keys = append(keys, found...)
		}
	}
	switch {
	case d.overflowed:
		return sortedKeys(append(keys, l.engine.primary.keys(l.reach(key))...)), failed
	case len(d.states) == 1 && d.counts:
		return keys, failed
	case d.counts || len(failed) > 0:
		return sortedKeys(keys), failed
	}
	// No update counts, so the primaries that every state has need not hear of it.
	times := map[client.ObjectKey]int{}
	for _, primary := range keys {
		times[primary]++
	}
	return slices.DeleteFunc(sortedKeys(keys), func(primary client.ObjectKey) bool { return times[primary] == len(d.states) }), nil
}

// primariesOf returns each primary that is related to one state of an object, once.
func (l *link) primariesOf(ctx context.Context, key client.ObjectKey, state client.Object) (keys []client.ObjectKey, ok bool) {
	switch l.shape {
	case Refers:
		l.mu.RLock()
		defer l.mu.RUnlock()
		return slices.Clone(l.byTarget.get(key)), true
	case Selects:
		l.mu.RLock()
		defer l.mu.RUnlock()
		return l.selecting.match(key.Namespace, state.GetLabels()), true
	case WatchesAll:
		return l.engine.primary.keys(l.reach(key)), true
	case Watches:
		var mapped []client.ObjectKey
		ok = l.guard.call("Map", key, func() (err error) {
			mapped, err = l.mapHook(ctx, l.forHook(state))
			return err
		})
		for _, primary := range mapped {
			if primary, err := l.locate(key.Namespace, primary, "", l.engine.primary); err == nil && primary.Name != "" {
				keys = append(keys, primary)
			}
		}
		return sortedKeys(keys), ok
	default:
		return l.named(state), true
	}
}

func (l *link) passToHandle(key client.ObjectKey, d *delta) {
	if l.handle != nil {
		l.handling.add(key, &delta{first: d.first, last: d.last, deleted: d.deleted, initial: d.initial})
	}
}

// callHandle is the handling lane's work.
func (l *link) callHandle(ctx context.Context, key client.ObjectKey, d *delta) (retry *delta) {
	if l.guard.call("Handle", key, func() error { return l.handle(ctx, l.change(key, d)) }) {
		return nil
	}
	return d
}

func (l *link) change(key client.ObjectKey, d *delta) Change[client.Object] {
	before, after := d.ends()
	return Change[client.Object]{GVK: l.kind.GVK, Key: key, Type: d.changeType(), Old: l.forHook(before), New: l.forHook(after)}
}

// forHook returns a copy of the type that the hooks declare, so that none can change the cache.
func (l *link) forHook(obj client.Object) client.Object {
	if obj == nil {
		return nil
	}
	if l.metadataOnly {
		obj = metadataOf(obj, l.kind.GVK)
	}
	return copyOf(obj, l.kind.GVK)
}
