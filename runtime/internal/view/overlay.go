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
	// seen has the versions that runs have gone by, and the tick of that. A relist may skip one, and show no
	// change that counts, or none at all for an object that came and went. The primary runs again then.
	seen    map[sighting]uint64
	flights []*flight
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
	// at is the tick of the answer.
	at uint64
}

type doubt struct {
	// by is the primary whose searches it concerns.
	by client.ObjectKey
	at uint64
}

type sighting struct {
	by      client.ObjectKey
	version string
	// beyond means that the run saw some state later than version, and not which.
	beyond bool
	// absent means that the run went by the tombstone. It lasts as long as that.
	absent bool
}

// over returns what a read gets where the store, having reached progress, holds cached. It reports
// false where the store is as new as the state.
func (st *state) over(cached client.Object, progress string) (obj client.Object, applies bool) {
	switch {
	case st == nil:
		return cached, false
	case cached == nil:
		applies = !object.AtLeast(progress, st.version)
	case st.deleted && cached.GetUID() == st.uid:
		applies = st.gone || cached.GetDeletionTimestamp() == nil
	default:
		applies = !object.AtLeast(cached.GetResourceVersion(), st.version)
	}
	if !applies {
		return cached, false
	}
	return st.obj, true
}

// vague is for a state that says that the store is out of date, and not what holds instead.
func (st *state) vague() bool { return st != nil && st.obj == nil && !st.gone }

// passedBy reports whether the event has brought the store up to the state.
func (st *state) passedBy(ev *watch.Event) bool {
	last := ev.Last()
	switch same := last.GetUID() == st.uid; {
	case same && ev.After == nil:
		// An object that has left the cache's filter is let go, whatever was written to it since.
		return true
	case same && st.deleted:
		return !st.gone && last.GetDeletionTimestamp() != nil
	}
	return passes(last.GetResourceVersion(), st.version)
}

// passes takes versions that have no order to pass each other, or an entry could stay for good.
func passes(version, other string) bool { return !object.Newer(other, version) }

// change edits a key's entry, and keeps all that is derived from it in step. The caller holds mu.
func (s *Source) change(key client.ObjectKey, edit func(*entry)) {
	e := s.entries.Get(key)
	if e == nil {
		e = &entry{}
		s.entries.Set(key, e)
	}
	before := *e
	edit(e)

	if before.state != e.state || before.doubt != e.doubt {
		s.vague.Move(key, before.concerns(), e.concerns())
		s.indexes.Update(before.object(), e.object(), func() (string, client.Object) { return object.KeyString(key), e.object() })
		s.size.Add(e.weight() - before.weight())
		if e.state == nil || !e.state.deleted {
			maps.DeleteFunc(e.seen, func(seen sighting, _ uint64) bool { return seen.absent })
		}
	}
	if e.state != nil || e.doubt != nil || len(e.seen) > 0 {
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

// concerns returns the terms of the entry in Source.vague. A failed write concerns only its writer,
// or an outage would have every primary ask about every one.
func (e *entry) concerns() (primaries []client.ObjectKey) {
	if e.doubt != nil {
		primaries = append(primaries, e.doubt.by)
	}
	if e.state.vague() && !e.state.deleted {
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

func (e *entry) saw(by *Actor, seen sighting) {
	if by == nil {
		return
	}
	if e.seen == nil {
		e.seen = map[sighting]uint64{}
	}
	seen.by = by.Key
	e.seen[seen] = watch.Tick()
}

// OnEvent lets go of what the event shows, and passes it on with the writes that may have caused it.
func (s *Source) OnEvent(ev *watch.Event) {
	var step Step
	var skipped []client.ObjectKey
	s.mu.Lock()
	if ev.Relisted {
		s.relistedAt = watch.Tick()
	}
	for _, f := range s.lists {
		f.show(ev)
	}
	if s.entries.Get(ev.Key) != nil {
		s.change(ev.Key, func(e *entry) { step, skipped = stepOf(ev, e.writes), e.observe(ev) })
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
	s.mu.Lock()
	s.relistedAt = watch.Tick()
	s.mu.Unlock()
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
	from, to := object.Version(ev.Before), ev.Last().GetResourceVersion()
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
	}

	for seen := range e.seen {
		switch {
		case seen.absent, seen.beyond && !object.Newer(to, seen.version) && ev.After != nil:
		case !seen.beyond && (seen.version == to || seen.version == from):
			delete(e.seen, seen)
		case seen.beyond, passes(to, seen.version):
			delete(e.seen, seen)
			skipped = append(skipped, seen.by)
		}
	}
	return skipped
}

// flight is a request on its way. Its answer may come after the events for the versions in it.
type flight struct {
	at uint64
	// progress is the store's at the start, by namespace for a list.
	progress map[string]string
	// known is the object as it was known at the start, if at all. It has the UID and the version.
	known state
	shown map[client.ObjectKey][]string
}

func (f *flight) show(ev *watch.Event) {
	if f.shown == nil {
		f.shown = map[client.ObjectKey][]string{}
	}
	f.shown[ev.Key] = append(f.shown[ev.Key], object.Version(ev.Before), ev.Last().GetResourceVersion())
}

// depart begins a request about one object. w may be nil.
func (s *Source) depart(key client.ObjectKey, w *Write) *flight {
	f := &flight{at: watch.Tick()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.change(key, func(e *entry) {
		if e.flights = append(e.flights, f); w != nil {
			e.writes = append(slices.Clip(e.writes), w)
		}
		f.progress = map[string]string{"": s.Progress(key.Namespace)}
		f.known = s.knownLocked(key)
	})
	return f
}

func (s *Source) knownLocked(key client.ObjectKey) state {
	progress := s.Progress(key.Namespace)
	cached := s.Get(key)
	if e := s.entries.Get(key); e != nil {
		if _, applies := e.state.over(cached, progress); applies {
			return *e.state
		}
	}
	if cached == nil {
		return state{}
	}
	return state{obj: cached, uid: cached.GetUID(), version: cached.GetResourceVersion()}
}

// land ends a request about one object.
func (s *Source) land(key client.ObjectKey, f *flight, edit func(*entry) (skipped []client.ObjectKey)) {
	var skipped []client.ObjectKey
	s.mu.Lock()
	s.change(key, func(e *entry) {
		e.flights = slices.DeleteFunc(e.flights, func(other *flight) bool { return other == f })
		skipped = edit(e)
	})
	s.mu.Unlock()
	s.rerun(skipped)
}

// Where a version that a flight has brought back stands with the watch.
type standing int

const (
	// ahead: the watch has yet to show it.
	ahead standing = iota
	// shown: it has, or it never will, because the object lies outside the cache's filter.
	shown
	// skipped: a relist has jumped over it.
	skipped
)

func (f *flight) standing(key client.ObjectKey, version string) standing {
	progress, ok := f.progress[key.Namespace]
	if !ok {
		progress = f.progress[""]
	}
	switch events := f.shown[key]; {
	case object.AtLeast(progress, version), slices.Contains(events, version):
		return shown
	case slices.ContainsFunc(events, func(later string) bool { return object.Newer(later, version) }):
		return skipped
	}
	return ahead
}

// sight notes that a run has been given obj by the server.
func (s *Source) sight(e *entry, f *flight, by *Actor, obj client.Object) (missed []client.ObjectKey) {
	key, version := s.Normalize(client.ObjectKeyFromObject(obj)), obj.GetResourceVersion()
	if by == nil || s.Listener == nil || !s.Admits(obj) && s.Get(key) == nil {
		return nil
	}
	switch f.standing(key, version) {
	case ahead:
		e.saw(by, sighting{version: version})
	case skipped:
		return []client.ObjectKey{by.Key}
	case shown:
	}
	return nil
}

// put lays an answer over the store, unless the watch or another answer is ahead of it.
func (s *Source) put(e *entry, f *flight, key client.ObjectKey, st state) {
	old := e.state
	switch {
	case old != nil && old.at > f.at && (object.Newer(old.version, st.version) || old.deleted && old.uid == st.uid && !st.confirmed):
		return
	case old != nil && old.at < f.at && !st.deleted && object.Newer(old.version, st.version):
		// The server has gone back in time, so other entries may be wrong too.
		s.relistedAt = watch.Tick()
	}
	st.created = st.created || old != nil && old.created && old.uid == st.uid
	st.at, e.state = watch.Tick(), &st
	if !st.deleted && f.standing(key, st.version) != ahead {
		e.state = nil
		s.Index(key)
	}
}
