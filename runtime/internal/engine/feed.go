package engine

import (
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/relation"
	"github.com/kindred-gen/kindred/runtime/internal/view"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// feed passes one source's events to the relations that share it.
type feed struct {
	engine    *engine
	source    *view.Source
	relations []*relation.Relation
	// active is set once the relations take events.
	active atomic.Bool
	// namespaced is the scope that the relations' indexes go by. It changes only during a pause.
	namespaced bool
}

func (f *feed) OnEvent(ev *watch.Event, step view.Step) {
	e := f.engine
	if f.source == e.Primary {
		e.receivePrimary(ev, step)
		// A relation to the primary's own kind is told once its indexes have the event.
		step.At = watch.Tick()
	}
	// Before activation every primary still has its first run ahead, and that sees this event. A list
	// that comes later ends in a restart.
	if !f.active.Load() || ev.Initial {
		return
	}
	// Each primary has a resync of its own, unless predicates drop it, and an adopted one may count on more.
	if ev.Resync() && (ev.Relisted || !e.Adopted && len(e.options.Predicates) == 0) {
		return
	}
	for _, r := range f.relations {
		r.Receive(ev, step)
	}
}

// activate lets events through to the relations.
func (f *feed) activate() {
	f.source.Pause(func() { f.active.Store(true) })
	f.catchUp(true)
}

func (f *feed) OnRestart() {
	if f.source == f.engine.Primary {
		for _, r := range f.engine.watched {
			r.Retrack()
		}
	}
	if !f.active.Load() {
		return
	}
	f.catchUp(false)
	for _, r := range f.relations {
		r.WakeAll()
	}
}

// catchUp gives the objects that exist to the relations that cannot count on every primary's run: a hook
// must see them, a predicate has dropped a first run, or they may name a primary that is gone, which
// adopted reconcilers hear of.
func (f *feed) catchUp(initial bool) {
	e, rescoped := f.engine, false
	f.source.Pause(func() { rescoped, f.namespaced = f.namespaced != f.source.Namespaced(), f.source.Namespaced() })
	for _, r := range f.relations {
		if rescoped {
			r.Retrack()
		}
		if !r.HooksSeeAll() && !e.droppedFirstRun.Load() && (!e.Adopted || r.Shape != relation.Owns && r.Shape != relation.Backref) {
			continue
		}
		f.source.Pause(func() {
			for _, obj := range f.source.All("") {
				r.Receive(&watch.Event{Key: client.ObjectKeyFromObject(obj), After: obj, Initial: initial}, view.Step{At: watch.Tick()})
			}
		})
	}
}
