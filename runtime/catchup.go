package runtime

import (
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cacheGrace is how long after a write reads wait for the cache before they go to the server.
const cacheGrace = 250 * time.Millisecond

// lookUpBudget ends a read's look-ups. Where the manager's client makes them on the server, as for
// unstructured objects, one list is quicker than the rest of them.
const lookUpBudget = 25 * time.Millisecond

// span is the objects that a read covers: one key, or with no name a namespace, or with neither all.
type span client.ObjectKey

// eachAwaited visits the finished writes in the span that the cache may lack. The caller holds mu for writing.
func (s *store) eachAwaited(cache view, in span, visit func(client.ObjectKey, receipt)) {
	index := s.awaitedBy(cache)
	keys := index.get(in.Namespace)
	if in.Name != "" {
		keys = slices.DeleteFunc([]client.ObjectKey{client.ObjectKey(in), {Namespace: in.Namespace}}, func(key client.ObjectKey) bool {
			return !index.has(key.Namespace, key)
		})
	} else if in.Namespace == "" {
		keys = index.all()
	}
	for _, key := range keys {
		for _, r := range s.ledger.rows[key] {
			if r.filed && (in.Name == "" || key.Name != "" || r.mayHaveNamed(in.Name)) {
				visit(key, r)
			}
		}
	}
}

func (s *store) awaitedBy(cache view) *postings[string, client.ObjectKey] {
	index := s.awaited[cache]
	if index == nil {
		index = &postings[string, client.ObjectKey]{}
		for key := range s.ledger.rows {
			index.add(key.Namespace, key)
		}
		if s.awaited == nil {
			s.awaited = map[view]*postings[string, client.ObjectKey]{}
		}
		s.awaited[cache] = index
	}
	return index
}

// maxNamePrefix is how much of a generateName the API server keeps.
const maxNamePrefix = 58

func (w *write) mayHaveNamed(name string) bool {
	return strings.HasPrefix(name, w.generateName[:min(len(w.generateName), maxNamePrefix)])
}

// mayHaveCreated reports whether the object may come from a create whose response was lost.
func (s *store) mayHaveCreated(obj client.Object) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.ContainsFunc(s.ledger.rows[client.ObjectKey{Namespace: obj.GetNamespace()}], func(r receipt) bool {
		return r.generateName == obj.GetGenerateName()
	})
}

// catchUp waits briefly for the earlier writes in the span to come back, and returns the keys of
// those that have not. With relevant, it minds only those that pass; cached may be nil.
func (s *store) catchUp(ctx context.Context, in span, relevant func(r receipt, cached client.Object) bool) []client.ObjectKey {
	s.mu.RLock()
	nothingWritten := len(s.ledger.rows) == 0
	s.mu.RUnlock()
	if nothingWritten {
		return nil
	}
	for start := time.Now(); ; {
		var behind []client.ObjectKey
		var deadline time.Time
		s.mu.Lock()
		s.eachAwaited(view{}, in, func(key client.ObjectKey, r receipt) {
			out := r.outcome.Load()
			if out.at.After(start) || relevant != nil && !relevant(r, s.getLocked(key)) {
				return
			}
			behind = append(behind, key)
			if until := out.at.Add(cacheGrace); !out.unknown && until.After(deadline) {
				deadline = until
			}
		})
		if len(behind) == 0 || !time.Now().Before(deadline) {
			s.mu.Unlock()
			return sortedKeys(behind)
		}
		if s.arrived == nil {
			s.arrived = make(chan struct{})
		}
		arrived := s.arrived
		s.mu.Unlock()

		select {
		case <-arrived:
		case <-time.After(time.Until(deadline)):
		case <-ctx.Done():
			return sortedKeys(behind)
		}
	}
}

// confirm is catchUp for a kind that is not watched. No event says when a write has arrived, so it
// looks each one up in the cache that the read is about to use, and returns those that it lacks.
func (s *store) confirm(in span, cache view, lookUp func(client.ObjectKey) (client.Object, error), gone func(client.ObjectKey) bool) (behind []client.ObjectKey) {
	latest := map[client.ObjectKey]receipt{}
	s.mu.Lock()
	s.eachAwaited(cache, in, func(key client.ObjectKey, r receipt) { latest[key] = r })
	s.mu.Unlock()

	began := time.Now()
	for key, r := range latest {
		out, shown := r.outcome.Load(), false
		if !out.unknown && time.Since(began) < lookUpBudget {
			cached, err := lookUp(key)
			// Absence shows a deletion only once the cache has had time to show the creation. Where the
			// deletion is somebody else's, only the server knows, and it is asked once.
			absent := apierrors.IsNotFound(err) && time.Since(out.at) >= cacheGrace
			if absent && !out.deleted && !r.asked {
				r.asked, r.vanished = true, gone(key)
			}
			shown = err == nil && out.reachedBy(cached, false) || absent && (out.deleted || r.vanished)
			s.noteLookUp(cache, key, r, shown)
		}
		if !shown {
			behind = append(behind, key)
		}
	}
	return behind
}

// noteLookUp does nothing where the object has been written again in the meantime.
func (s *store) noteLookUp(cache view, key client.ObjectKey, r receipt, shown bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	receipts := s.ledger.rows[key]
	if last := len(receipts) - 1; last >= 0 && receipts[last].write == r.write {
		if receipts[last] = r; shown {
			s.awaited[cache].remove(key.Namespace, key)
		}
	}
}
