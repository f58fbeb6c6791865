package inspect

import (
	"hash/maphash"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/runtime/internal/cause"
)

// The budgets, in bytes as the size funcs estimate them. Tests hold their sum to the heap.
const (
	timelinesBudget = 12 << 20
	concernBudget   = 3 << 20
	// Events that concern nobody are kept apart, so that a busy cluster does not flush the others out.
	noiseBudget = 1 << 20
)

type changeID struct {
	relation *relation
	key      client.ObjectKey
	version  string
	what     cause.Type
}

// change is an event, and what became of it.
type change struct {
	answer.Change
	id      changeID
	woke    int
	ignored []verdict
	// in is the queue that holds it, and size its share of that one's budget.
	in   *queue
	size int
}

// verdict has the hashes of the primaries that were not woken for one reason, or none where they were never looked for.
type verdict struct {
	reason    answer.Reason
	primaries []uint32
}

var seed = maphash.MakeSeed()

func hashOf(key client.ObjectKey) uint32 { return uint32(maphash.Comparable(seed, key)) }

// changes has the latest events.
type changes struct {
	byID           map[changeID]*change
	concern, noise queue
}

// queue is oldest first.
type queue struct {
	items []*change
	size  int
}

func sizeOfChange(c *answer.Change) int {
	size := 200 + 2*len(c.Object) + len(c.Version) + len(c.Manager)
	for _, field := range c.Fields {
		size += 48 + 2*len(field)
	}
	return size
}

func (all *changes) add(id changeID, described answer.Change, concerns bool) *change {
	if known := all.byID[id]; known != nil {
		return known
	}
	c := &change{Change: described, id: id, in: &all.noise}
	if concerns {
		c.in = &all.concern
	}
	all.byID[id], c.in.items = c, append(c.in.items, c)
	all.grow(c, 400+sizeOfChange(&described))
	return c
}

func (all *changes) ignore(c *change, reason answer.Reason, primaries []client.ObjectKey) {
	i := slices.IndexFunc(c.ignored, func(v verdict) bool { return v.reason == reason })
	if i < 0 {
		i, c.ignored = len(c.ignored), append(c.ignored, verdict{reason: reason})
	}
	for _, key := range primaries {
		c.ignored[i].primaries = append(c.ignored[i].primaries, hashOf(key))
	}
	all.grow(c, 8*len(primaries))
}

func (all *changes) grow(c *change, by int) {
	q, budget := c.in, concernBudget
	if q == &all.noise {
		budget = noiseBudget
	}
	c.size, q.size = c.size+by, q.size+by
	for q.size > budget {
		oldest := q.items[0]
		q.items[0], q.items, q.size = nil, q.items[1:], q.size-oldest.size
		delete(all.byID, oldest.id)
	}
}

// latestChanges returns copies of those that keep accepts, newest first.
func (in *inspector) latestChanges(keep func(*change) bool) (found []change) {
	in.mu.Lock()
	for _, c := range slices.Concat(in.changes.concern.items, in.changes.noise.items) {
		if keep(c) {
			copied := *c
			copied.ignored = slices.Clone(c.ignored)
			found = append(found, copied)
		}
	}
	in.mu.Unlock()
	slices.Reverse(found)
	slices.SortStableFunc(found, func(a, b change) int { return b.Time.Compare(a.Time) })
	return found
}
