package view

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/outcome"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// maxLiveReads bounds the requests that one read has in flight.
const maxLiveReads = 8

// Read returns the object in the informer's form, or nil. Like every object from a source, it is shared and
// must not be changed. by is nil outside a run.
func (s *Source) Read(ctx context.Context, by *Actor, key client.ObjectKey) (client.Object, error) {
	if err := s.Await(ctx); err != nil {
		return nil, err
	}
	obj, sure := s.peek(by, key)
	if sure {
		return obj, nil
	}
	// Readers take turns, so that the first one's request serves all.
	if _, _, err := s.Share(ctx, watch.Question{Key: key}, math.MaxUint64, func() ([]client.Object, error) {
		if _, sure := s.peek(nil, key); sure {
			return nil, nil
		}
		return nil, s.resolve(ctx, key)
	}); err != nil {
		return nil, err
	}
	// A doubt that has come since is about a write that this read need not show.
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.readLocked(by, key), nil
}

// ReadCached is [Source.Read] for an object that the store holds, and otherwise returns nil.
func (s *Source) ReadCached(ctx context.Context, by *Actor, key client.ObjectKey) (client.Object, error) {
	if err := s.Await(ctx); err != nil {
		return nil, err
	}
	overlaid := s.size.Load() > 0
	if cached := s.Get(key); cached == nil || !overlaid {
		return cached, nil
	}
	return s.Read(ctx, by, key)
}

// Peek is [Source.Read] outside a run, for one who cannot wait. It reports false where the server would have to be asked.
func (s *Source) Peek(key client.ObjectKey) (obj client.Object, sure bool) { return s.peek(nil, key) }

// peek reports false where the server has to be asked.
func (s *Source) peek(by *Actor, key client.ObjectKey) (obj client.Object, sure bool) {
	// An entry leaves only after the store has caught up, so it is looked at first.
	if s.size.Load() == 0 {
		return s.Get(key), true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries.Get(key); e != nil && e.doubt.concerns(by) {
		return nil, false
	} else if e != nil && e.state.leavesOpen(by) {
		if _, applies := e.state.over(s.Lookup(key)); applies {
			return nil, false
		}
	}
	return s.readLocked(by, key), true
}

// readLocked gives a run the best that is known, and records where that is not what the watch will have shown.
func (s *Source) readLocked(by *Actor, key client.ObjectKey) client.Object {
	e := s.entries.Get(key)
	if e == nil || e.state == nil {
		return s.Get(key)
	}
	cached, progress := s.Lookup(key)
	obj, applies := e.state.over(cached, progress)
	switch {
	case applies && e.state.vague(), !applies && !e.state.deleted:
		e.disownUnshown(cached)
		return cached
	case applies && s.Listener != nil && (cached != nil || !e.state.hidden):
		e.tell(by, readAhead{version: e.state.version, absent: obj == nil}, e.state.at)
	}
	return obj
}

// Version returns the latest version of an object that is known without a request, or "".
func (s *Source) Version(key client.ObjectKey) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.knownLocked(key).version
}

// Created reports whether the controller has made the object, and the watch has yet to show it.
func (s *Source) Created(key client.ObjectKey) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries.Get(key)
	return e != nil && e.state != nil && e.state.created
}

// ReadAll is [Source.Read] for each key, without those that are missing.
func (s *Source) ReadAll(ctx context.Context, by *Actor, keys []client.ObjectKey) ([]client.Object, error) {
	if err := s.Await(ctx); err != nil {
		return nil, err
	}
	return gather(keys, func(key client.ObjectKey) (client.Object, bool) { return s.peek(by, key) },
		func(key client.ObjectKey) (client.Object, error) { return s.Read(ctx, by, key) })
}

// gather keeps the order of the keys. It asks in parallel for those that quick, which may be nil, does not
// have, until the server fails.
func gather(keys []client.ObjectKey, quick func(client.ObjectKey) (client.Object, bool), ask func(client.ObjectKey) (client.Object, error)) ([]client.Object, error) {
	objects := make([]client.Object, len(keys))
	var problems []error
	var group *errgroup.Group
	var failing atomic.Bool
	for i, key := range keys {
		if quick != nil {
			if obj, ok := quick(key); ok {
				objects[i] = obj
				continue
			}
		}
		if len(keys) == 1 {
			// A new goroutine would first have to grow its stack for the request.
			obj, err := ask(key)
			if obj == nil {
				return nil, err
			}
			return append(objects[:0], obj), err
		}
		if group == nil {
			group, problems = &errgroup.Group{}, make([]error, len(keys))
			group.SetLimit(maxLiveReads)
		}
		group.Go(func() error {
			if failing.Load() {
				return nil
			}
			objects[i], problems[i] = ask(key)
			if class, _ := outcome.Of(problems[i]); class == outcome.Failed && outcome.MayPass(problems[i]) {
				failing.Store(true)
			}
			return problems[i]
		})
	}
	if group != nil {
		_ = group.Wait() // problems has every error, not just the first
	}
	return slices.DeleteFunc(objects, func(obj client.Object) bool { return obj == nil }), outcome.Join(problems)
}

// Find returns the objects that match, in the informer's form and in no order.
func (s *Source) Find(ctx context.Context, by *Actor, q index.Query) ([]client.Object, error) {
	if err := s.Await(ctx); err != nil {
		return nil, err
	}
	written, overlaid := s.written(by, q)
	found := s.Search(q)
	if !overlaid {
		return found, nil
	}
	return s.layOver(ctx, by, q, found, written)
}

// written returns the keys in the overlay that may match, and whether there is an overlay at all. It comes
// before the cache is read, since an entry leaves only after the store and its indexes have caught up.
func (s *Source) written(by *Actor, q index.Query) (keys []client.ObjectKey, overlaid bool) {
	if s.size.Load() == 0 {
		return nil, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	keys = s.overlaid(q)
	vague := s.vague.Append(nil, client.ObjectKey{})
	if by != nil {
		vague = s.vague.Append(vague, by.Key)
	}
	for _, key := range vague {
		if q.Namespace == "" || q.Namespace == key.Namespace {
			keys = append(keys, key)
		}
	}
	return keys, true
}

// overlaid returns the keys of the overlay's objects that match. The caller holds mu.
func (s *Source) overlaid(q index.Query) (keys []client.ObjectKey) {
	candidates, indexed := s.indexes.Candidates(q)
	if indexed {
		for _, key := range candidates {
			keys = append(keys, object.ParseKey(key))
		}
		return slices.DeleteFunc(keys, func(key client.ObjectKey) bool { return !q.Matches(s.entries.Get(key).object()) })
	}
	for key, e := range s.entries.All() {
		if obj := e.object(); obj != nil && q.Matches(obj) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (s *Source) layOver(ctx context.Context, by *Actor, q index.Query, cached []client.Object, written []client.ObjectKey) ([]client.Object, error) {
	objects, err := s.ReadAll(ctx, by, object.SortedKeys(append(written, object.Keys(cached)...)))
	return slices.DeleteFunc(objects, func(obj client.Object) bool { return !q.Matches(obj) }), err
}
