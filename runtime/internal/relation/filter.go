package relation

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// veto is Filter's no to one change, for one version of a primary.
type veto struct {
	change  *delta
	version string
}

// joinVetoes keeps changes apart, because Filter might pass one of them and not their sum. Past the
// cap they become one merged change, which bypasses Filter.
func joinVetoes(older, newer []veto) []veto {
	all := slices.Concat(older, newer)
	if len(all) <= maxStates {
		return all
	}
	last := *all[len(all)-1].change
	last.merged, last.steps = true, []view.Step{{At: last.steps[0].At}}
	return []veto{{&last, all[0].version}}
}

// screen returns the primaries that Filter lets a change wake.
//
// Filter may judge by the primary, such as by the revision in its status, and a run's own writes
// change that without waking it. So a veto during a run is reviewed after it.
func (r *Relation) screen(primaries []client.ObjectKey, why *cause.Cause, d *delta) []client.ObjectKey {
	var vetoed []client.ObjectKey
	change := d.change()
	primaries = slices.DeleteFunc(primaries, func(primary client.ObjectKey) bool {
		run := r.controller.Scheduler.Running(primary)
		judged, _ := r.controller.Primary.Peek(primary) // What is not known is not vetoed.
		if judged == nil || !r.vetoes(judged, why.Key, d) {
			return false
		}
		if vetoed = append(vetoed, primary); run != nil {
			r.reviewLater(run, why.Key, veto{change, judged.GetResourceVersion()})
		}
		return true
	})
	if len(vetoed) > 0 {
		r.observe(observe.ExcludedByFilter, why, d, 0, vetoed...)
	}
	return primaries
}

func (r *Relation) reviewLater(run *schedule.Run, key client.ObjectKey, v veto) {
	primary := run.Key
	r.vetoed.Lock()
	waiting := r.vetoed.byRun.Get(run)
	first := waiting == nil
	if first {
		waiting = map[client.ObjectKey][]veto{}
		r.vetoed.byRun.Set(run, waiting)
	}
	waiting[key] = joinVetoes(waiting[key], []veto{v})
	r.vetoed.Unlock()

	submit := func() {
		r.vetoed.Lock()
		r.vetoed.byRun.Remove(run)
		r.vetoed.Unlock()
		r.mapping.add(task{reviewVetoes, primary}, &delta{vetoes: waiting})
	}
	if first && !r.controller.Scheduler.AfterRun(primary, submit) {
		submit()
	}
}

// review asks Filter again where the primary has changed. A run that has begun since a change makes its veto moot.
func (r *Relation) review(primary client.ObjectKey, vetoes map[client.ObjectKey][]veto) {
	s := r.controller.Scheduler
	obj, sure := r.controller.Primary.Peek(primary)
	if obj == nil && sure {
		return
	}
	for key, all := range vetoes {
		for _, v := range all {
			if v.version == object.Version(obj) || s.BeganSince(primary, v.change.steps[0].At) {
				continue
			}
			if obj == nil || v.change.merged || !r.vetoes(obj, key, v.change) {
				w := r.wakeup(r.causeOf(key, v.change), v.change)
				w.AfterHook, w.EvenUnknown, w.Silent = false, false, true
				s.Wake(w, primary)
			}
		}
	}
}

// vetoes asks the Filter hook. One that panics has not said no.
func (r *Relation) vetoes(primary client.Object, key client.ObjectKey, d *delta) bool {
	pass := true
	r.guard.call("Filter", key, func() error {
		pass = r.Filter(object.Copy(primary, r.controller.Primary.Kind.GVK), r.changeForHook(key, d))
		return nil
	})
	return !pass
}
