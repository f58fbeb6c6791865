package runtime

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxReviewBackoff paces the wait for a run to end.
const maxReviewBackoff = defaultWindow

// veto is Filter's no to one change, for one version of a primary.
type veto struct {
	change  *delta
	version string
}

// joinVetoes keeps changes apart, because Filter might pass one of them and not their sum. Past the
// cap they become one merged change, which bypasses Filter.
func joinVetoes(older, newer []veto) []veto {
	all := slices.Concat(older, newer)
	if len(all) <= maxRemembered {
		return all
	}
	last := *all[len(all)-1].change
	last.merged, last.steps = true, []step{{at: last.steps[0].at}}
	return []veto{{&last, all[0].version}}
}

// screen returns the primaries that Filter lets a change wake.
//
// Filter may judge by the primary, such as by the revision in its status, and a run's own writes
// change that without waking it. So a veto for a primary that is busy is reviewed once it is not.
func (l *link) screen(primaries []client.ObjectKey, key client.ObjectKey, d *delta) []client.ObjectKey {
	change := &delta{first: d.first, last: d.last, deleted: d.deleted, initial: d.initial, steps: d.steps}
	vetoed := map[client.ObjectKey][]veto{}
	primaries = slices.DeleteFunc(primaries, func(primary client.ObjectKey) bool {
		busy, judged := l.engine.busy(primary), l.engine.primary.get(primary)
		vetoes := judged != nil && l.vetoes(judged, key, d)
		if busy && vetoes {
			vetoed[primary] = []veto{{change, judged.GetResourceVersion()}}
		}
		return vetoes
	})
	if len(vetoed) > 0 {
		l.reviewing.add(key, &delta{vetoed: vetoed})
	}
	return primaries
}

// review is the reviewing lane's work. A run that has begun since the change makes a veto moot.
func (l *link) review(_ context.Context, key client.ObjectKey, d *delta) (retry *delta) {
	e := l.engine
	for primary, vetoes := range d.vetoed {
		busy, obj := e.busy(primary), e.primary.get(primary)
		vetoes = slices.DeleteFunc(vetoes, func(v veto) bool { return obj == nil || e.scheduler.hasRunSince(primary, v.change.steps[0].at) })
		if d.vetoed[primary] = vetoes; busy && len(vetoes) > 0 {
			continue
		}
		delete(d.vetoed, primary)
		for _, v := range vetoes {
			if v.version != obj.GetResourceVersion() && (v.change.merged || !l.vetoes(obj, key, v.change)) {
				w := l.wakeup(key, v.change)
				w.insistent, w.strangers = false, false
				e.scheduler.wake(w, primary)
			}
		}
	}
	if len(d.vetoed) == 0 {
		return nil
	}
	return d
}

// vetoes asks the Filter hook. One that panics has not said no.
func (l *link) vetoes(primary client.Object, key client.ObjectKey, d *delta) bool {
	l.filtering <- struct{}{}
	defer func() { <-l.filtering }()
	pass := true
	l.guard.call("Filter", key, func() error {
		pass = l.filter(copyOf(primary, l.engine.primary.gvk), l.change(key, d))
		return nil
	})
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
