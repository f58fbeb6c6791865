package runtime

import (
	"context"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// staleList is a list by a cache index that lacked earlier writes to a kind that is not watched. No
// event will say when they arrive, so the cache is asked again until they have.
type staleList struct {
	by    client.ObjectKey
	cache view
	in    span
}

func (e *engine) noteStaleList(list staleList, run *Run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.staleLists.set(list, run)
}

// retryStaleLists runs a primary again once its list would be whole, unless it has run since.
func (e *engine) retryStaleLists(ctx context.Context) {
	e.mu.Lock()
	lists := maps.Clone(e.staleLists.rows)
	e.mu.Unlock()
	for list, run := range lists {
		if !(&runClient{e.client, run}).cacheServes(ctx, list.cache, list.in) {
			continue
		}
		e.mu.Lock()
		if e.staleLists.rows[list] == run {
			e.staleLists.remove(list)
		}
		e.mu.Unlock()
		e.rerun(list.by, run.dequeuedAt)
	}
}
