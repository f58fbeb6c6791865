package runtime

import (
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// receive takes an event of the primary itself. previous is the state that the indexes hold.
func (e *engine) receive(ev *event, previous client.Object) {
	retargeted := false
	for _, l := range e.links {
		retargeted = l.indexPrimary(ev.key, previous, ev.after) || retargeted
	}
	if ev.before == nil {
		e.scheduler.know(ev.key, true)
	}
	if ev.after == nil {
		defer e.scheduler.know(ev.key, false)
	}

	e.counters.received.Inc()
	// Between a write that retargets and its event, changes to the new target found nobody in the
	// index. So even the writer must run again, whatever the predicates say.
	retargetedItself := retargeted && slices.ContainsFunc(ev.step.receipts, func(r receipt) bool { return r.by == ev.key })
	if !retargetedItself && (!retargeted && !ev.counts(e.on) || !ev.passes(e.predicates, e.guard)) {
		if ev.before == nil {
			e.droppedFirstRun.Store(true)
		}
		e.counters.filtered.Inc()
		return
	}

	change := ev.step
	// A run that creates its own primary anew has not reconciled that one.
	change.at, change.unprovable = e.scheduler.tick(), retargeted || !ev.update()
	w := &wakeup{
		cause: &Cause{Relation: RelationPrimary, GVK: e.primary.gvk, Key: ev.key, ResourceVersion: change.to},
		steps: []step{change},
		// A deletion that is parked on a write resumes when the key is no longer known.
		strangers:  ev.after == nil,
		suppressed: e.counters.suppressed,
	}
	switch {
	case ev.initial:
		w.cause.Type, w.priority = Initial, handler.LowPriority
	case ev.before == nil:
		w.cause.Type = Created
	case ev.after == nil:
		w.cause.Type = Deleted
	case ev.resync():
		w.cause.Type, w.priority, w.silent = Resync, handler.LowPriority, true
	default:
		w.cause.Type, w.silent = Updated, !ev.changesIntent()
	}
	e.scheduler.wake(w, ev.key)
}

// changesIntent leaves status out, so that writing it by any means cannot interrupt a run.
func (ev *event) changesIntent() bool {
	return ev.before.GetGeneration() != ev.after.GetGeneration() || ev.startsDeletion() ||
		!maps.Equal(ev.before.GetLabels(), ev.after.GetLabels()) ||
		!maps.Equal(ev.before.GetAnnotations(), ev.after.GetAnnotations())
}
