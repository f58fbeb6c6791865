package runtime

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cacheGrace is how long after a write reads wait for the cache before they go to the server.
const cacheGrace = 250 * time.Millisecond

// span is the objects that a read covers: one key, or with no name a namespace, or with neither all.
type span client.ObjectKey

// eachReceipt visits the finished writes in the span. The caller holds mu.
func (s *store) eachReceipt(in span, visit func(client.ObjectKey, receipt)) {
	each := func(key client.ObjectKey) {
		for _, r := range s.ledger.rows[key] {
			if r.filed {
				visit(key, r)
			}
		}
	}
	if in.Name != "" {
		each(client.ObjectKey(in))
		each(client.ObjectKey{Namespace: in.Namespace})
		return
	}
	for key := range s.ledger.rows {
		if in.Namespace == "" || key.Namespace == in.Namespace {
			each(key)
		}
	}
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
		s.eachReceipt(in, func(key client.ObjectKey, r receipt) {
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
func (s *store) confirm(in span, cache view, lookUp func(client.ObjectKey) (client.Object, error)) (behind []client.ObjectKey) {
	latest := map[client.ObjectKey]receipt{}
	s.mu.RLock()
	s.eachReceipt(in, func(key client.ObjectKey, r receipt) {
		if latest[key] = r; r.confirmed == cache {
			delete(latest, key)
		}
	})
	s.mu.RUnlock()

	for key, r := range latest {
		out := r.outcome.Load()
		if out.unknown || !out.shownBy(lookUp(key)) {
			behind = append(behind, key)
			continue
		}
		s.mu.Lock()
		if i := slices.IndexFunc(s.ledger.rows[key], func(other receipt) bool { return other.write == r.write }); i >= 0 {
			s.ledger.rows[key][i].confirmed = cache
		}
		s.mu.Unlock()
	}
	return behind
}

func (o *outcome) shownBy(cached client.Object, err error) bool {
	if err == nil {
		return o.reachedBy(cached, false)
	}
	// Absence shows a deletion only once the cache has had time to show the creation.
	return apierrors.IsNotFound(err) && o.deleted && time.Since(o.at) >= cacheGrace
}

// generateNames returns the prefixes of the creates under a key whose responses were lost.
func (s *store) generateNames(key client.ObjectKey) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var prefixes []string
	for _, r := range s.ledger.rows[key] {
		if key.Name == "" && r.generateName != "" {
			prefixes = append(prefixes, r.generateName)
		}
	}
	return prefixes
}
