package engine

import (
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
	"github.com/kindred-gen/kindred/runtime/internal/view"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// receivePrimary takes an event of the primary itself.
func (e *engine) receivePrimary(ev *watch.Event, step view.Step) {
	retargeted := false
	for _, r := range e.watched {
		retargeted = r.Track(ev, step) || retargeted
	}
	w := e.wakeupFor(ev)
	tell := func(decision observe.Decision) {
		e.Observer.Event(observe.Event{Decision: decision, Cause: w.Cause, Before: ev.Before, After: ev.After, Primaries: []client.ObjectKey{ev.Key}})
	}
	tell(observe.Received)

	counts := retargeted || ev.Resync() || ev.Counts(e.declared.On) || !e.Adopted && e.declared.Reschedules(ev.Before, ev.After)
	passes := counts && e.guard.Passes(e.options.Predicates, ev)
	gained := false
	if ev.After == nil {
		defer e.leave(ev)
	} else {
		gained = e.claim(ev, passes)
		e.children.Follow(ev.After)
	}
	// Between a run's reading of a new target and this event, changes to that target found nobody in the index.
	blind := retargeted && !passes && (step.Involves(ev.Key) || e.Scheduler.Running(ev.Key) != nil || object.AtLeast(e.claims.get(ev.Key).ranOn, w.Cause.ResourceVersion))
	finalizing := !e.Adopted && e.declared.Finalizer != "" && ev.After != nil && ev.After.GetDeletionTimestamp() != nil &&
		(ev.Before == nil || ev.Deletes()) && controllerutil.ContainsFinalizer(ev.After, e.declared.Finalizer)
	switch {
	case passes, blind, gained, finalizing, ev.StepsBack():
		// A run that creates its own primary anew has not reconciled that one.
		step.At, step.Unprovable = watch.Tick(), retargeted || gained || !ev.Update() || ev.Deletes()
		w.Steps = []view.Step{step}
		e.Scheduler.Wake(w, ev.Key)
	case !counts:
		tell(observe.ExcludedByOn)
	default:
		tell(observe.ExcludedByPredicate)
	}
}

func (e *engine) wakeupFor(ev *watch.Event) *schedule.Wakeup {
	why := &cause.Cause{Relation: cause.Primary, GVK: e.declared.Kind.GVK, Key: ev.Key, ResourceVersion: ev.Last().GetResourceVersion()}
	// A deletion that waits for a write is judged again when the key is no longer known.
	w := &schedule.Wakeup{Cause: why, Before: ev.Before, After: ev.After, EvenUnknown: ev.After == nil}
	switch {
	case ev.Initial:
		why.Type, w.Priority = cause.Initial, handler.LowPriority
	case ev.Before == nil:
		why.Type = cause.Created
	case ev.After == nil:
		why.Type = cause.Deleted
	case ev.Resync():
		why.Type, w.Priority, w.Silent = cause.Resync, handler.LowPriority, true
	default:
		// The status is left out, so that writing it by any means cannot interrupt a run.
		why.Type, w.Silent = cause.Updated, !ev.ChangesIntent()
	}
	return w
}

// claim works out whether a primary is ours, and reports whether it has just become so. One that the predicates
// reject whatever the event belongs to another instance. An adopted reconciler is called as the builder would.
func (e *engine) claim(ev *watch.Event, passes bool) (gained bool) {
	if len(e.options.Predicates) == 0 && ev.Before != nil {
		return false
	}
	accepted := e.Adopted || passes && ev.Before == nil || e.accepts(ev.Key, ev.After)
	// Predicates that pass an event between two states which they reject go by more than the object.
	proven := !accepted && passes && !e.accepts(ev.Key, ev.Before)
	before, after := e.Scheduler.SetStanding(ev.Key, func(was schedule.Standing) schedule.Standing {
		switch {
		case accepted:
			return schedule.Ours
		case proven, was == schedule.Proven:
			return schedule.Proven
		}
		return schedule.Excluded
	})
	if after == schedule.Excluded {
		e.claims.change(ev.Key, func(c *claim) { c.accepted = nil })
	} else if len(e.options.Predicates) > 0 && !e.Adopted {
		e.claims.change(ev.Key, func(c *claim) { c.accepted = ev.After })
	}
	if after != schedule.Excluded && ev.Before == nil && !passes {
		e.droppedFirstRun.Store(true)
	}
	if after == schedule.Excluded && before == schedule.Ours {
		e.letGo(ev.After, "the predicates no longer accept it")
	}
	return before == schedule.Excluded && after != schedule.Excluded
}

// accepts reports whether any kind of event for the object passes the predicates. Its deletion does not take
// an object that has our finalizer away from us.
func (e *engine) accepts(key client.ObjectKey, obj client.Object) bool {
	for _, ev := range []watch.Event{{After: obj}, {Before: obj, After: obj}, {Before: obj}} {
		if ev.Key = key; e.guard.Passes(e.options.Predicates, &ev) {
			return true
		}
	}
	if obj.GetDeletionTimestamp() == nil || !controllerutil.ContainsFinalizer(obj, e.declared.Finalizer) {
		return false
	}
	living := object.Copy(obj, e.declared.Kind.GVK)
	living.SetDeletionTimestamp(nil)
	return e.accepts(key, living)
}

// Owns implements [lifecycle.Run]. The store, a response, or a read after a conflict can be ahead of the events that have been judged.
func (r *Run) Owns(obj client.Object) bool {
	e := r.engine
	if len(e.options.Predicates) == 0 {
		return true
	}
	claimed := e.claims.get(r.Key).accepted
	ours := claimed != nil
	// Predicates that reject a state which their events have made ours go by more than the object.
	return ours && claimed.GetResourceVersion() == obj.GetResourceVersion() || e.accepts(r.Key, obj) || ours && !e.accepts(r.Key, claimed)
}

func (e *engine) leave(ev *watch.Event) {
	before, _ := e.Scheduler.SetStanding(ev.Key, func(schedule.Standing) schedule.Standing { return schedule.Unknown })
	if before != schedule.Excluded && ev.Before.GetDeletionTimestamp() == nil {
		e.letGo(ev.Before, "it is no longer in the cache")
	}
	e.claims.change(ev.Key, func(c *claim) { *c = claim{} })
	e.forget(ev.Key)
}

// letGo leaves a primary as it is, since it may now be another instance's.
func (e *engine) letGo(obj client.Object, why string) {
	key := client.ObjectKeyFromObject(obj)
	e.forget(key)
	if finalizer := e.declared.Finalizer; !e.Adopted && finalizer != "" && controllerutil.ContainsFinalizer(obj, finalizer) {
		e.Log.Info("Leaving an object with its finalizer: unless another instance takes it over, its deletion will hang",
			"object", object.KeyString(key), "finalizer", finalizer, "because", why)
	}
}
