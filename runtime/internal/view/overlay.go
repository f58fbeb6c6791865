package view

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// entry is all that a controller knows of one object and its watch has yet to show. Each part
// leaves when the watch has passed it, and the entry with the last.
type entry struct {
	// state is what reads get in place of the store's object.
	state *state
	// doubt is set while the result of a write is unknown.
	doubt  *doubt
	writes []*Write
	// ahead has what runs have been told, each with a tick from before the server last said so.
	ahead   map[readAhead]uint64
	flights []*flight
	// stored is the store's object as it was last looked at. Only a relist replaces it with its equal.
	stored client.Object
	// vouchedAt is the store's progress when the server last vouched for reads that it had passed.
	vouchedAt string
}

// state is an object as the server has answered for it. It never changes.
type state struct {
	// obj is of the source's type. It is nil for a tombstone, and where the answer did not hold all of it.
	obj client.Object
	uid types.UID
	// version is, for a deletion, the last that the object is known to have had.
	version string
	// deleted is set once a deletion has been accepted. With gone this is a tombstone; without, the
	// object may linger. confirmed is set where the server has said that it is gone.
	deleted, gone, confirmed bool
	// created is set where the controller has made the object.
	created bool
	// disputed is set where the server has since refused a write as if the object were otherwise.
	disputed bool
	// of has the primaries that have to ask where a deletion or a dispute leaves the object open: its writers. nil is for all.
	of []client.ObjectKey
	// hidden is set where the watch is known not to show it.
	hidden bool
	// at is the tick of the answer.
	at uint64
}

// doubt never changes.
type doubt struct {
	// of has the primaries whose reads it concerns, or the zero key for all. A failed write concerns only its
	// writer, or an outage would have every primary ask about every one.
	of []client.ObjectKey
	at uint64
}

// raise returns a new doubt, which also stands for this one, if there is one.
func (d *doubt) raise(of client.ObjectKey) *doubt {
	raised := &doubt{at: watch.Tick()}
	if d != nil {
		raised.of = d.of
	}
	raised.of = withKey(raised.of, of)
	return raised
}

// withKey never changes the slice.
func withKey(keys []client.ObjectKey, key client.ObjectKey) []client.ObjectKey {
	if slices.Contains(keys, key) {
		return keys
	}
	return with(keys, key)
}

func (d *doubt) concerns(by *Actor) bool {
	return d != nil && (by == nil || slices.Contains(d.of, by.Key) || slices.Contains(d.of, client.ObjectKey{}))
}

// over returns what a read gets where the store, having reached progress, holds cached. It reports
// false where the store is as new as the state.
func (st *state) over(cached client.Object, progress string) (obj client.Object, applies bool) {
	switch {
	case st == nil:
		return cached, false
	case st.deleted && cached != nil && cached.GetUID() == st.uid:
		applies = st.gone || cached.GetDeletionTimestamp() == nil || object.Newer(st.version, cached.GetResourceVersion())
	default:
		applies = !object.AtLeast(progress, st.version) && !object.AtLeast(object.Version(cached), st.version)
	}
	if !applies {
		return cached, false
	}
	return st.obj, true
}

// vague is for a state that says that the store is out of date, and not what holds instead.
func (st *state) vague() bool { return st != nil && st.obj == nil && !st.gone }

// leavesOpen reports whether a reader has to ask the server. The others get an event.
func (st *state) leavesOpen(by *Actor) bool {
	return st != nil && (st.disputed || st.vague()) && (by == nil || st.of == nil || slices.Contains(st.of, by.Key))
}

// passedBy reports whether the event has brought the store up to the state.
func (st *state) passedBy(ev *watch.Event) bool {
	last := ev.Last()
	if st.deleted && last.GetUID() == st.uid {
		return ev.After == nil || !st.gone && last.GetDeletionTimestamp() != nil && passes(last.GetResourceVersion(), st.version)
	}
	return passes(last.GetResourceVersion(), st.version)
}

// passes takes versions that have no order to pass each other, or an entry could stay for good.
func passes(version, other string) bool { return !object.Newer(other, version) }

// change edits a key's entry, and keeps all that is derived from it in step. The caller holds mu.
func (s *Source) change(key client.ObjectKey, edit func(*entry)) {
	e := s.entries.Get(key)
	if e == nil {
		e = &entry{stored: s.Get(key)}
		s.entries.Set(key, e)
	}
	before := *e
	edit(e)

	if before.state != e.state || before.doubt != e.doubt {
		s.vague.Move(key, before.concerns(), e.concerns())
		s.indexes.Update(before.object(), e.object(), func() (string, client.Object) { return object.KeyString(key), e.object() })
		s.size.Add(e.weight() - before.weight())
	}
	// Once the store itself lacks the object, its return is an event like any other.
	maps.DeleteFunc(e.ahead, func(read readAhead, _ uint64) bool {
		if !read.absent {
			return false
		}
		obj, applies := e.state.over(s.Lookup(key))
		return obj == nil && !applies
	})
	if e.state == nil && len(e.writes) > 0 {
		e.disownUnshown(s.Get(key))
	}
	if e.state != nil || e.doubt != nil || len(e.ahead) > 0 {
		select {
		case s.occupied <- struct{}{}:
		default:
		}
		return
	}
	// With the state, the watch has passed every write that has returned.
	if e.writes = without(e.writes, func(w *Write) bool { return w.done() != 0 }); len(e.writes)+len(e.flights) == 0 {
		s.entries.Remove(key)
	}
}

// disownUnshown is for when reads get the store's object. A write is quiet only while they show it, and a store from
// before a restore seems to have passed writes that it lacks.
func (e *entry) disownUnshown(cached client.Object) {
	e.writes = without(e.writes, func(w *Write) bool {
		if w.done() != 0 && w.deletes {
			return cached != nil && cached.GetUID() == w.uid && cached.GetDeletionTimestamp() == nil
		}
		return w.done() != 0 && !object.AtLeast(object.Version(cached), w.to)
	})
}

func (e *entry) weight() int32 {
	if e.state == nil && e.doubt == nil {
		return 0
	}
	return 1
}

func (e *entry) object() client.Object {
	if e.state == nil {
		return nil
	}
	return e.state.obj
}

// concerns returns the terms of the entry in Source.vague.
func (e *entry) concerns() (primaries []client.ObjectKey) {
	if e.doubt != nil {
		primaries = slices.Clip(e.doubt.of)
	}
	switch st := e.state; {
	case st == nil:
	case st.of != nil && st.disputed:
		primaries = append(primaries, st.of...)
	case st.vague() && !st.deleted:
		primaries = append(primaries, client.ObjectKey{})
	}
	return primaries
}

func (s *Source) states(yield func(string, client.Object) bool) {
	for key, e := range s.entries.All() {
		if obj := e.object(); obj != nil && !yield(object.KeyString(key), obj) {
			return
		}
	}
}

// OnEvent lets go of what the event shows, and passes it on with the writes that may have caused it.
func (s *Source) OnEvent(ev *watch.Event) {
	var step Step
	var skipped []client.ObjectKey
	if ev.Relisted || ev.StepsBack() {
		s.view.suspect()
	}
	s.mu.Lock()
	for _, f := range s.lists {
		f.show(ev)
	}
	if s.entries.Get(ev.Key) != nil {
		s.change(ev.Key, func(e *entry) {
			if slices.ContainsFunc(e.writes, func(w *Write) bool { return w.undoneBy(ev) }) {
				s.view.suspect()
				e.writes = without(e.writes, func(w *Write) bool { return w.done() != 0 })
			}
			step = stepOf(ev, e.writes)
			for read := range e.ahead {
				step.ReadAhead = step.ReadAhead || read.version == ev.Last().GetResourceVersion()
			}
			skipped = e.observe(ev)
		})
	}
	s.mu.Unlock()

	if s.Listener != nil {
		step.At = watch.Tick()
		s.Listener.OnEvent(ev, step)
	}
	s.rerun(skipped)
}

// OnRestart has the sweep look at every entry, whose events may have been missed.
func (s *Source) OnRestart() {
	s.view.suspect()
	if s.Listener != nil {
		s.Listener.OnRestart()
	}
}

func (s *Source) rerun(primaries []client.ObjectKey) {
	if s.Listener == nil {
		return // A kind that is not related wakes nobody.
	}
	for _, primary := range object.SortedKeys(primaries) {
		s.view.Rerun(primary)
	}
}

// observe returns the primaries that have seen a version which the event skips.
func (e *entry) observe(ev *watch.Event) (skipped []client.ObjectKey) {
	to := ev.Last().GetResourceVersion()
	e.stored = ev.After
	for _, f := range e.flights {
		f.show(ev)
	}
	e.writes = without(e.writes, func(w *Write) bool { return w.done() != 0 && !w.deletes && passes(to, w.to) })

	switch st := e.state; {
	case st == nil:
	case st.passedBy(ev):
		e.state = nil
	case st.gone && !st.confirmed && ev.Last().GetUID() == st.uid && object.Newer(to, st.version):
		// It had changed before we deleted it, and may have gained a finalizer.
		lingering := *st
		lingering.gone = false
		if e.state = &lingering; lingering.passedBy(ev) {
			e.state = nil
		}
	case st.gone && (ev.Before == nil && ev.After.GetUID() != st.uid || ev.Last().GetUID() == st.uid && object.Newer(to, st.version)):
		// An earlier object of that name, or an update from before the deletion, unless a restore has undone that.
		e.doubt = e.doubt.raise(client.ObjectKey{})
	}
	return e.catchUp(ev)
}
