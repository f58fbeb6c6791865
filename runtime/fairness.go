package runtime

import (
	"container/heap"
	"time"
)

// runsPerPromotion is how many ordinary runs may pass before a low-priority one gets a turn.
const runsPerPromotion = 4

// starving holds the entries that are owed a run at low priority: start-up items, resyncs, and
// their timers and retries. Upstream's priorities are strict, so under sustained load they would
// wait for ever. It is a heap by readyAt; entry.starvingIndex is the position plus one.
type starving struct {
	entries []*entry
	passed  int
}

// update follows a change to what the entry is owed.
func (s *starving) update(e *entry) {
	switch low, i := e.owed && e.priority < 0, int(e.starvingIndex)-1; {
	case low && i < 0:
		heap.Push(s, e)
	case low:
		heap.Fix(s, i)
	case i >= 0:
		heap.Remove(s, i)
	}
}

// next counts a run, and returns the entry to promote now, if any.
func (s *starving) next(priority int, now time.Duration) *entry {
	if priority < 0 || len(s.entries) == 0 || s.entries[0].readyAt > now {
		return nil
	}
	if s.passed++; s.passed%runsPerPromotion != 0 {
		return nil
	}
	oldest := s.entries[0]
	heap.Pop(s)
	return oldest
}

func (s *starving) Len() int { return len(s.entries) }

func (s *starving) Less(i, j int) bool { return s.entries[i].readyAt < s.entries[j].readyAt }

func (s *starving) Swap(i, j int) {
	a, b := s.entries[i], s.entries[j]
	s.entries[i], s.entries[j] = b, a
	a.starvingIndex, b.starvingIndex = b.starvingIndex, a.starvingIndex
}

func (s *starving) Push(item any) {
	e := item.(*entry)
	s.entries = append(s.entries, e)
	e.starvingIndex = int32(len(s.entries))
}

func (s *starving) Pop() any {
	last := len(s.entries) - 1
	e := s.entries[last]
	s.entries[last], e.starvingIndex = nil, 0
	if s.entries = s.entries[:last]; last == 0 {
		s.entries = nil
	}
	return e
}
