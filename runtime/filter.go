package runtime

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxReviewBackoff paces the wait for a run to end.
const maxReviewBackoff = defaultWindow

// screen returns the primaries that Filter lets a change wake.
//
// Filter may judge by the primary, such as by the revision in its status, and a run's own writes
// change that without waking it. So a veto for a primary that is busy is reviewed once it is not.
func (l *link) screen(primaries []client.ObjectKey, key client.ObjectKey, d *delta) []client.ObjectKey {
	var vetoed []client.ObjectKey
	primaries = slices.DeleteFunc(primaries, func(primary client.ObjectKey) bool {
		busy, vetoes := l.engine.busy(primary), l.vetoes(primary, key, d)
		if busy && vetoes {
			vetoed = append(vetoed, primary)
		}
		return vetoes
	})
	if len(vetoed) > 0 {
		l.reviewing.add(key, &delta{first: d.first, last: d.last, deleted: d.deleted, initial: d.initial, steps: d.steps, vetoed: vetoed})
	}
	return primaries
}

// review is the reviewing lane's work. A run that has begun since the change makes a veto moot.
func (l *link) review(_ context.Context, key client.ObjectKey, d *delta) (retry *delta) {
	e, w := l.engine, l.wakeup(key, d)
	w.insistent, w.strangers = false, false
	d.vetoed = slices.DeleteFunc(d.vetoed, func(primary client.ObjectKey) bool {
		switch {
		case e.primary.get(primary) == nil, e.scheduler.hasRunSince(primary, d.steps[len(d.steps)-1].at):
		case e.busy(primary):
			return false
		case !l.vetoes(primary, key, d):
			e.scheduler.wake(w, primary)
		}
		return true
	})
	if len(d.vetoed) == 0 {
		return nil
	}
	return d
}

// vetoes asks the Filter hook. One that panics has not said no.
func (l *link) vetoes(primary, key client.ObjectKey, d *delta) bool {
	l.filtering <- struct{}{}
	defer func() { <-l.filtering }()
	obj, pass := l.engine.primary.get(primary), true
	if obj != nil {
		l.guard.call("Filter", key, func() error {
			pass = l.filter(copyOf(obj, l.engine.primary.gvk), l.change(key, d))
			return nil
		})
	}
	return !pass
}

// busy reports whether the store may yet get a write of the primary from a run that has begun. It asks
// in the order in which a write travels.
func (e *engine) busy(primary client.ObjectKey) bool {
	if e.scheduler.running(primary) != nil {
		return true
	}
	e.primary.mu.RLock()
	defer e.primary.mu.RUnlock()
	return len(e.primary.ledger.rows[primary]) > 0
}
