package view

import (
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// readAhead is something that a run has been told of an object, by the overlay or the server, and the watch has
// yet to show. A relist may skip it and a restore of etcd may undo it, with no event that wakes the primary.
// So it stays on record until the watch shows that very thing, and whatever else ends it runs the primary again.
type readAhead struct {
	by      client.ObjectKey
	version string
	// absent means that the run has found the object missing, or left out of a list, at some time after version.
	absent bool
}

// tell records a read. by is nil outside a run.
func (e *entry) tell(by *Actor, read readAhead, at uint64) {
	if by == nil {
		return
	}
	if e.ahead == nil {
		e.ahead = map[readAhead]uint64{}
	}
	read.by = by.Key
	e.ahead[read] = max(e.ahead[read], at)
}

// catchUp ends the reads that an event reaches, and returns the primaries of those that it passes without showing them.
func (e *entry) catchUp(ev *watch.Event) (skipped []client.ObjectKey) {
	from, to := object.Version(ev.Before), ev.Last().GetResourceVersion()
	for read := range e.ahead {
		reached, shown := passes(to, read.version), read.version == to || read.version == from
		if read.absent {
			// An update that a tombstone covers changes nothing for a reader.
			shown = reached && ev.After == nil
			reached = object.Newer(to, read.version) && (e.state == nil || !e.state.gone)
		}
		if reached || shown {
			delete(e.ahead, read)
		}
		if reached && !shown {
			skipped = append(skipped, read.by)
		}
	}
	return skipped
}

// inDoubt reports whether no event may come for the read. What the store holds, the handler is about to be given.
func (r readAhead) inDoubt(cached client.Object, passed, relisted bool) bool {
	held := object.AtLeast(object.Version(cached), r.version)
	if r.absent {
		return relisted || passed && !held && cached != nil
	}
	return !held && (passed || relisted)
}

// misled holds the reads to the server's object, which is empty where it is missing. It returns the
// primaries that went by something else, and that no event will tell.
func (s *Source) misled(e *entry, f *flight, key client.ObjectKey, obj client.Object) (missed []client.ObjectKey) {
	current := obj.GetResourceVersion()
	// The answer says nothing of what the store has passed since the request.
	progress, stored, vouchedAt := f.progress, object.Version(s.Get(key)), e.vouchedAt
	for read, at := range e.ahead {
		held := object.AtLeast(stored, read.version)
		passed, undone := !held && object.AtLeast(progress, read.version), current != "" && object.Newer(read.version, current)
		var wrong bool
		switch {
		case at > f.at, !read.absent && held:
			// The answer may be older than the read, or the event is on its way.
			continue
		case read.absent:
			undone = undone || current == read.version
			wrong = current != "" && (undone || passed || object.AtLeast(stored, current))
		case stored == "" && !undone && e.ahead[readAhead{by: read.by, version: current}] > 0:
			// The primary knows how it has ended, and no event would have told it more.
		case stored == "" && !undone && current != "" && !s.RelistedSince(at) && s.Visibility(obj) == watch.Unknown:
			// Only a relist skips a version, so with no sign of one it is a filter that keeps the object out.
		default:
			wrong = read.version != current && (passed || !object.AtLeast(current, read.version))
		}
		if undone {
			s.view.suspectSince(at)
		}
		if e.ahead[read] = f.at; wrong {
			delete(e.ahead, read)
			missed = append(missed, read.by)
		} else if passed {
			e.vouchedAt = progress
		}
	}
	// A store from before a restore stands still. One that moves on and passes a read twice has a filter that it does not tell of.
	if vouchedAt != "" && object.Newer(progress, vouchedAt) {
		maps.DeleteFunc(e.ahead, func(read readAhead, at uint64) bool {
			return at <= f.at && !object.AtLeast(stored, read.version) && object.AtLeast(vouchedAt, read.version) && object.AtLeast(progress, read.version)
		})
	}
	return missed
}

// recordFound records that a run has been given obj by the server.
func (s *Source) recordFound(e *entry, f *flight, by *Actor, obj client.Object) (missed []client.ObjectKey) {
	if by == nil || s.Listener == nil {
		return nil
	}
	key, version := s.Normalize(client.ObjectKeyFromObject(obj)), obj.GetResourceVersion()
	visibility, cached := s.Visibility(obj), s.Get(key)
	if visibility == watch.Hidden && cached == nil {
		return nil
	}
	switch f.standing(key, version) {
	case ahead:
		e.tell(by, readAhead{version: version}, f.at)
	case skipped:
		return []client.ObjectKey{by.Key}
	case shown:
		// Only a store from before a restore lacks what it has passed.
		if visibility == watch.Visible && object.Version(cached) != version && f.shown[key] == nil && !f.secondhand {
			e.tell(by, readAhead{version: version}, f.at)
		}
	}
	return nil
}

// recordGet records, for every watch of the kind, what a read of the API server gives a run. sharer is the source
// whose earlier answer it may be, or nil.
func (v *View) recordGet(by *Actor, sharer *Source, as object.Type, key client.ObjectKey, get func() (client.Object, error)) (err error) {
	var obj client.Object
	sources, _ := v.sources(as.GVK.GroupKind())
	for _, s := range sources {
		key := s.Normalize(key)
		f := s.depart(key, nil)
		defer s.land(key, f, func(e *entry) []client.ObjectKey {
			f.secondhand = sharer != nil && sharer != s
			if obj != nil {
				return s.recordFound(e, f, by, obj)
			}
			if known := s.knownLocked(key); client.IgnoreNotFound(err) == nil && known.uid != "" && known.uid == f.known.uid {
				e.tell(by, readAhead{version: known.version, absent: true}, f.at)
			}
			return nil
		})
	}
	obj, err = get()
	return err
}

// recordList is [View.recordGet] for a list.
func (v *View) recordList(by *Actor, sharer *Source, as object.Type, options *client.ListOptions, list func() ([]client.Object, error)) (objects []client.Object, err error) {
	sources, _ := v.sources(as.GVK.GroupKind())
	for _, s := range sources {
		f := &flight{at: watch.Tick(), secondhand: sharer != nil && sharer != s}
		s.mu.Lock()
		s.lists, f.byNamespace = append(s.lists, f), s.AllProgress()
		f.progress = f.byNamespace[""]
		s.mu.Unlock()
		// Only a whole list by labels alone says anything of the objects that it lacks.
		var expected []client.Object
		if sent := options.AsListOptions(); sent.FieldSelector == "" && sent.Limit == 0 && sent.Continue == "" && sent.LabelSelector == selectionOf(options).Selector.String() {
			expected = s.known(index.Query{Selection: selectionOf(options)})
		}
		defer func() {
			if err != nil {
				expected = nil
			}
			s.landList(f, by, objects, expected)
		}()
	}
	return list()
}

// known returns the objects that match in the overlay, and those that match in the store.
func (s *Source) known(q index.Query) (found []client.Object) {
	s.mu.Lock()
	for _, key := range s.overlaid(q) {
		if obj, applies := s.entries.Get(key).state.over(s.Lookup(key)); applies {
			found = append(found, obj)
		}
	}
	s.mu.Unlock()
	return append(found, s.Search(q)...)
}

// landList records the objects in a list, and those that the server has left out although they were known to match.
func (s *Source) landList(f *flight, by *Actor, listed, expected []client.Object) {
	var missed []client.ObjectKey
	sorted := object.Sorted(slices.Clone(listed))
	s.mu.Lock()
	s.lists = slices.DeleteFunc(s.lists, func(other *flight) bool { return other == f })
	for _, obj := range listed {
		if key := client.ObjectKeyFromObject(obj); object.Version(s.Get(key)) != obj.GetResourceVersion() {
			s.change(key, func(e *entry) { missed = append(missed, s.recordFound(e, f, by, obj)...) })
		}
	}
	for _, obj := range expected {
		switch key, version := client.ObjectKeyFromObject(obj), obj.GetResourceVersion(); {
		case by == nil || object.Find(sorted, key) != nil:
		case object.Version(s.Get(key)) == version, s.knownLocked(key).version == version:
			s.change(key, func(e *entry) { e.tell(by, readAhead{version: version, absent: true}, f.at) })
		default:
			missed = append(missed, by.Key)
		}
	}
	s.mu.Unlock()
	s.rerun(missed)
}
