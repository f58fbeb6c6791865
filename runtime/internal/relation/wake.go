package relation

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
	"github.com/kindred-gen/kindred/runtime/internal/view"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// HooksSeeAll reports whether a hook has to be given the objects that exist at the start.
func (r *Relation) HooksSeeAll() bool { return r.Handle != nil || r.Shape == Watches }

// Receive is called from the informer's callback, and only enqueues.
func (r *Relation) Receive(ev *watch.Event, step view.Step) {
	d := &delta{first: ev.Before, last: ev.Last(), deleted: ev.After == nil, initial: ev.Initial, resync: ev.Resync(), steps: []view.Step{step}, beganAt: cmp.Or(ev.WaitingSince, step.At)}
	why := r.causeOf(ev.Key, d)
	r.observe(observe.Received, why, d, 0)
	if ev.Before != nil && !d.resync {
		r.sums.drop(ev.Key)
	}
	d.counts = ev.Counts(r.On) || r.Shape == Owns && owns{r}.matters(ev)
	switch {
	case !r.admits(ev.Key):
		r.observe(observe.OtherNamespace, why, d, 0)
		return
	case !d.counts && r.mapper.same(ev.Before, ev.After):
		r.observe(observe.ExcludedByOn, why, d, 0)
		return
	case d.resync && r.Filter != nil:
		r.observe(observe.ExcludedByFilter, why, d, 0)
		return
	case !r.guard.Passes(r.Predicates, ev):
		r.observe(observe.ExcludedByPredicate, why, d, 0)
		return
	}

	for _, state := range [...]client.Object{ev.Before, ev.After} {
		if state != nil {
			d.remember(state, r.mapper.same)
		}
	}
	if d.tentative = r.Shape == Watches && !d.counts; !d.tentative && !step.Written() {
		d.changes = 1
	}
	if r.Shape == Watches && d.counts {
		r.passToHandle(ev.Key, d)
	}
	if told := d.change(); r.mapping.add(task{key: ev.Key}, d) {
		r.observe(observe.Merged, why, told, 0)
	}
}

func (r *Relation) causeOf(key client.ObjectKey, d *delta) *cause.Cause {
	return &cause.Cause{Relation: r.Name, GVK: r.Kind.GVK, Key: key, Type: d.changeType(), ResourceVersion: d.last.GetResourceVersion()}
}

// process is the mapping queue's work.
func (r *Relation) process(ctx context.Context, t task, d *delta) (retry *delta) {
	if c, ok := r.mapper.(*computed); ok {
		if done := c.catchUp(t.kind == retryKeys); t.kind == retryKeys && !done {
			return d
		}
	}
	switch t.kind {
	case mapChange:
		return r.wake(ctx, t.key, d)
	case reviewVetoes:
		r.review(t.key, d.vetoes)
	default:
	}
	return nil
}

// wake wakes the primaries that a delta concerns.
func (r *Relation) wake(ctx context.Context, key client.ObjectKey, d *delta) (retry *delta) {
	began, why := time.Now(), r.causeOf(key, d)
	keys, failed := r.concerned(ctx, d)
	var others []client.ObjectKey
	all := keys
	// While Map fails, others are woken only once for the states that it has lost, or their runs' writes would lose more.
	loses := len(failed) > maxStates
	if d.overflowed() || loses && !d.lost || d.lost && len(failed) == 0 {
		others, _ = withoutCommon(object.SortedKeys(r.withinReach(key)), keys)
		all = slices.Concat(keys, others)
	}
	r.observe(observe.Mapped, why, d, time.Since(began), all...)

	if len(all) == 0 && len(failed) == 0 {
		r.observe(observe.Unrelated, why, d, 0)
	} else if r.Shape != Watches {
		r.passToHandle(key, d)
	}
	// A merged delta hides states that Filter might have let through.
	if r.Filter != nil && !d.merged {
		keys = r.screen(keys, why, d)
	}
	r.controller.Scheduler.Wake(r.wakeup(why, d), keys...)
	if others != nil {
		// They may have been related to a state that was left out. No hook has seen that, so any run since the events serves.
		w := r.wakeup(why, d)
		w.AfterHook = false
		r.controller.Scheduler.Wake(w, others...)
	}
	r.makeUpForSkipped(key, d)
	if len(failed) == 0 {
		return nil
	}
	if d.overflowed() {
		d.changes = 0
	}
	if loses {
		d.lost, failed = true, failed[len(failed)-1:]
	}
	d.states, d.tentative, d.counts = failed, false, true
	return d
}

func (r *Relation) wakeup(why *cause.Cause, d *delta) *schedule.Wakeup {
	w := &schedule.Wakeup{
		Cause: why, Steps: d.steps, Pace: r.Pace,
		AfterHook: r.Map != nil || r.Filter != nil, EvenUnknown: r.controller.Adopted || r.Shape == Watches,
	}
	if w.Before, w.After = d.ends(); d.initial || d.resync {
		w.Pace, w.Priority, w.AfterHook, w.Silent = schedule.Pace{}, handler.LowPriority, false, d.resync
	}
	return w
}

// concerned returns the primaries of the states that are kept, and the states that the Map hook failed on.
func (r *Relation) concerned(ctx context.Context, d *delta) (keys []client.ObjectKey, failed []client.Object) {
	for _, state := range d.states {
		switch found, ok := r.mapper.primaries(ctx, state); {
		case !ok:
			failed = append(failed, state)
		case keys == nil:
			keys = found
		default:
			keys = append(keys, found...)
		}
	}
	switch {
	case d.overflowed():
		return object.SortedKeys(keys), failed
	case len(d.states) == 1 && d.counts:
		return keys, failed
	case d.counts || len(failed) > 0:
		return object.SortedKeys(keys), failed
	}
	// No update counts, so the primaries that every state has need not hear of it.
	times := map[client.ObjectKey]int{}
	for _, primary := range keys {
		times[primary]++
	}
	return slices.DeleteFunc(object.SortedKeys(keys), func(primary client.ObjectKey) bool {
		return times[primary] == len(d.states) && !r.tellsApart(primary, d.states)
	}), nil
}

// tellsApart reports whether one of the primary's lists holds the object in only some of the states. A run
// that makes them one after another may find it in none.
func (r *Relation) tellsApart(primary client.ObjectKey, states []client.Object) bool {
	l, ok := r.mapper.(lister)
	return ok && slices.ContainsFunc(l.selections(primary), func(s index.Selection) bool {
		return slices.ContainsFunc(states, func(state client.Object) bool { return s.Matches(state) != s.Matches(states[0]) })
	})
}

// makeUpForSkipped runs again those that ran while the object went through states that were never mapped, and
// did not write them all. It waits until the object's changes pause, or those runs would call for more of the same.
func (r *Relation) makeUpForSkipped(key client.ObjectKey, d *delta) {
	since := d.skippedAt
	if d.skippedAt = 0; since == 0 || r.mapping.inherit(task{key: key}, func(next *delta) { next.skippedAt, next.steps = since, view.Join(d.steps, next.steps) }) {
		return
	}
	why, s := r.causeOf(key, d), r.controller.Scheduler
	why.Type = cause.Resync
	s.Wake(&schedule.Wakeup{Cause: why, Steps: d.steps, AfterHook: true, Priority: handler.LowPriority, Silent: true}, s.RanSince(since, r.withinReach(key))...)
}

// WakeAll runs every primary, after the relation's kind has been installed or removed, or its informer replaced.
func (r *Relation) WakeAll() {
	why := &cause.Cause{Relation: r.Name, GVK: r.Kind.GVK, Type: cause.Resync}
	r.controller.Scheduler.Wake(&schedule.Wakeup{Cause: why}, object.Keys(r.controller.Primary.All(""))...)
}
