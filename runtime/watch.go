package runtime

import (
	"sync/atomic"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlevent "sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// watch is a controller's one handler on an informer, shared by the links that need it.
type watch struct {
	store
	view
	engine *engine
	kind   Kind
	// cache is nil where every link is turned off.
	cache    cache.Cache
	links    []*link
	optional bool

	// scoped is closed when the API server has confirmed the scope, and ready when the controller
	// need not wait for this watch any longer.
	scoped, ready chan struct{}
	state         atomic.Int32
	// trouble is why the watch is not ready.
	trouble atomic.Pointer[error]
	// active is set once links take events. The store's lock guards it.
	active bool
	// purged holds the objects that went with an optional CRD. Only keepHouse uses it.
	purged []client.Object
}

// The states of a watch. The store is complete when it is synced, and rightly empty when absent.
// When purged it is complete, but the informer's own still holds objects that are gone.
const (
	unsynced int32 = iota
	absent
	synced
	purged
)

// event is one informer callback. before is nil for a creation and after for a deletion.
type event struct {
	key           client.ObjectKey
	before, after client.Object
	initial       bool
	step          step
	// inferred events do not come from the informer, and give way to those that do.
	inferred bool
}

func (w *watch) OnAdd(obj any, initial bool) {
	w.dispatch(&event{after: obj.(client.Object), initial: initial})
}

func (w *watch) OnUpdate(oldObj, newObj any) {
	before, after := oldObj.(client.Object), newObj.(client.Object)
	if before.GetUID() == after.GetUID() {
		w.dispatch(&event{before: before, after: after})
		return
	}
	// A relist shows a deletion and a creation under one name as an update.
	w.dispatch(&event{before: before})
	w.dispatch(&event{after: after})
}

func (w *watch) OnDelete(obj any) {
	if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		obj = tombstone.Obj
	}
	// An empty tombstone is for an object that the informer never held.
	if last, ok := obj.(client.Object); ok {
		w.dispatch(&event{before: last})
	}
}

func (w *watch) dispatch(ev *event) {
	ev.key = client.ObjectKeyFromObject(ev.last())
	ev.step = step{to: ev.last().GetResourceVersion(), unprovable: ev.after == nil}
	if ev.before != nil {
		ev.step.from, ev.step.deletes = ev.before.GetResourceVersion(), ev.after == nil || ev.startsDeletion()
	}

	var previous client.Object
	w.mu.Lock()
	if w.mirrored {
		previous = w.getLocked(ev.key)
		if ev.inferred && previous != ev.before || ev.resync() && previous == nil {
			w.mu.Unlock()
			return
		}
		if ev.update() && previous == nil {
			ev.before = nil // It was purged, so to the links it is new.
		}
		if !ev.inferred {
			w.state.CompareAndSwap(purged, synced)
		}
		place := w.put(ev.key, ev.after)
		for _, l := range w.links {
			l.indexSecondary(place, previous, ev.after)
		}
	}
	ev.step.receipts = w.observe(ev.key, ev.last(), ev.before == nil, ev.after == nil)
	if w.engine.serving.Load() > 0 {
		w.recent.add(ev.step.from, ev.step.to)
	} else {
		w.recent = recentVersions{} // No response is on its way.
	}
	missed, active := w.resolve(ev.key, ev.step.to), w.active
	w.mu.Unlock()
	// Last, so that the run this causes also serves the event itself.
	defer w.wakeSighters(missed)

	if w == w.engine.primary {
		w.engine.receive(ev, previous)
	}
	// Before activation every primary still has its first run ahead, and that sees this event.
	if !active || ev.resync() {
		return
	}
	// The list of a watch that attaches late is news to primaries that have run without it.
	ev.initial, ev.step.at = false, w.engine.scheduler.tick()
	for _, l := range w.links {
		l.receive(ev)
	}
}

// activate lets events through to the links. Those that cannot count on the primaries' first runs
// get the objects that exist.
func (w *watch) activate() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.active = true
	for _, l := range w.links {
		if !l.replays() {
			continue
		}
		for key, place := range w.objects.rows {
			l.receive(&event{key: key, after: place.obj, initial: true, step: step{at: w.engine.scheduler.tick()}})
		}
	}
}

func (w *watch) newObject() client.Object {
	if w.form == metadataForm {
		return newMetadata(w.gvk)
	}
	return w.kind.New()
}

func (w *watch) holdsTypeOf(obj client.Object) bool {
	gvk, err := w.engine.client.GroupVersionKindFor(obj)
	return err == nil && w.view == view{gvk, formOf(obj)}
}

func (ev *event) last() client.Object {
	if ev.after == nil {
		return ev.before
	}
	return ev.after
}

func (ev *event) update() bool { return ev.before != nil && ev.after != nil }

func (ev *event) resync() bool { return ev.update() && ev.step.from == ev.step.to }

// counts applies on=. Creation, deletion and the start of deletion always count.
func (ev *event) counts(on func(before, after client.Object) bool) bool {
	return on == nil || !ev.update() || ev.startsDeletion() || on(ev.before, ev.after)
}

func (ev *event) startsDeletion() bool {
	return ev.before.GetDeletionTimestamp() == nil && ev.after.GetDeletionTimestamp() != nil
}

// passes applies the user's predicates. One that panics has not said no.
func (ev *event) passes(predicates []predicate.Predicate, guard guard) bool {
	for _, p := range predicates {
		pass := true
		guard.call("Predicate", ev.key, func() error {
			switch {
			case ev.before == nil:
				pass = p.Create(ctrlevent.CreateEvent{Object: ev.after, IsInInitialList: ev.initial})
			case ev.after == nil:
				pass = p.Delete(ctrlevent.DeleteEvent{Object: ev.before})
			default:
				pass = p.Update(ctrlevent.UpdateEvent{ObjectOld: ev.before, ObjectNew: ev.after})
			}
			return nil
		})
		if !pass {
			return false
		}
	}
	return true
}
