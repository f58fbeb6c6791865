package view

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// flight is a request on its way. Its answer may come after the events for the versions in it.
type flight struct {
	at uint64
	// secondhand is set where another watch may have kept the answer, which can then be older than this one's store.
	secondhand bool
	// write may be nil.
	write *Write
	// progress is the store's at the start. A list has it in byNamespace, where a namespace has an informer of its own.
	progress    string
	byNamespace map[string]string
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
	f := &flight{at: watch.Tick(), write: w}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.change(key, func(e *entry) {
		if e.flights = append(e.flights, f); w != nil {
			e.writes = append(slices.Clip(e.writes), w)
		}
		f.progress = s.Progress(key.Namespace)
		f.known = s.knownLocked(key)
	})
	return f
}

func (s *Source) knownLocked(key client.ObjectKey) state {
	cached, progress := s.Lookup(key)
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
	progress, ok := f.byNamespace[key.Namespace]
	if !ok {
		progress = f.progress
	}
	switch events := f.shown[key]; {
	case object.AtLeast(progress, version), slices.Contains(events, version):
		return shown
	case slices.ContainsFunc(events, func(later string) bool { return object.Newer(later, version) }):
		return skipped
	}
	return ahead
}

// put lays an answer over the store, unless the watch or another answer is ahead of it.
func (s *Source) put(e *entry, f *flight, key client.ObjectKey, st state) {
	old := e.state
	switch {
	case old != nil && old.at > f.at && (object.Newer(old.version, st.version) || old.deleted && old.uid == st.uid && !st.confirmed):
		return
	case old != nil && old.at < f.at && !st.deleted && object.Newer(old.version, st.version):
		// The server has gone back in time, so other entries may be wrong too.
		s.view.suspect()
	}
	st.created = st.created || old != nil && old.created && old.uid == st.uid
	st.at, e.state = watch.Tick(), &st
	// Reads now show something else than the writes of others, whose events may be all that a restore leaves.
	for _, w := range e.writes {
		if w.done() != 0 && !w.deletes && object.Newer(st.version, w.to) && (f.write == nil || f.write.by != w.by) {
			w.overtaken.Store(true)
		}
	}
	// Searches pass a tombstone by, so those who have known the object are taken to go by it.
	for read := range e.ahead {
		if st.gone {
			e.ahead[readAhead{by: read.by, version: st.version, absent: true}] = f.at
		}
	}
	if !st.deleted && f.standing(key, st.version) != ahead {
		e.state = nil
		s.Index(key)
	}
}
