// Package queue is client-go's work queue with priorities that starve nothing.
package queue

import (
	"cmp"
	"slices"
	"sync/atomic"

	"k8s.io/client-go/util/workqueue"
)

// turnsPerLow is how often an item of negative priority gets a turn while others wait. Strict
// priorities would keep start-up items and resyncs waiting for ever under sustained load.
const turnsPerLow = 5

// Slot is embedded in what a queue holds.
type Slot struct {
	priority atomic.Int32
	// ticket is that of the item's valid place in the order, or zero. The queue's lock guards it.
	ticket uint32
}

func (s *Slot) slot() *Slot { return s }

// Priority is the one that was set last.
func (s *Slot) Priority() int { return int(s.priority.Load()) }

// SetPriority takes effect when the item is added, or added again.
func (s *Slot) SetPriority(priority int) {
	const limit = 1<<31 - 1
	s.priority.Store(int32(min(max(priority, -limit), limit)))
}

// Item is a pointer to a struct with a [Slot].
type Item interface {
	comparable
	slot() *Slot
}

// New returns a queue that reports upstream's workqueue metrics under the name. Without prioritize,
// it is first in, first out.
func New[T Item](name string, prioritize bool) workqueue.TypedDelayingInterface[T] {
	config := workqueue.TypedQueueConfig[T]{Name: name}
	if prioritize {
		config.Queue = &order[T]{}
	}
	return workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[T]{Name: name, Queue: workqueue.NewTypedWithConfig(config)})
}

// order implements [workqueue.Queue].
type order[T Item] struct {
	// levels is sorted from the highest priority down.
	levels  []*level[T]
	size    int
	tickets uint32
	passed  int
}

type level[T Item] struct {
	priority int
	places   []place[T]
}

// place is void once its item has moved to another level.
type place[T Item] struct {
	item   T
	ticket uint32
}

func (o *order[T]) Len() int { return o.size }

func (o *order[T]) Push(item T) {
	o.size++
	o.Touch(item)
}

// Touch files the item anew, so callers add a waiting item again only to change its priority.
func (o *order[T]) Touch(item T) {
	s := item.slot()
	priority := s.Priority()
	i, found := slices.BinarySearchFunc(o.levels, priority, func(l *level[T], p int) int { return cmp.Compare(p, l.priority) })
	if !found {
		o.levels = slices.Insert(o.levels, i, &level[T]{priority: priority})
	}
	o.tickets = max(o.tickets+1, 1)
	s.ticket = o.tickets
	o.levels[i].places = append(o.levels[i].places, place[T]{item, s.ticket})
}

func (o *order[T]) Pop() T {
	o.size--
	for {
		i := 0
		if low := slices.IndexFunc(o.levels, func(l *level[T]) bool { return l.priority < 0 }); low > 0 && o.passed >= turnsPerLow-1 {
			i = low
		}
		l := o.levels[i]
		first := l.places[0]
		if l.places[0], l.places = (place[T]{}), l.places[1:]; len(l.places) == 0 {
			o.levels = slices.Delete(o.levels, i, i+1)
		}
		if s := first.item.slot(); s.ticket == first.ticket {
			s.ticket = 0
			if o.passed++; l.priority < 0 {
				o.passed = 0
			}
			if o.size == 0 {
				o.levels, o.passed = o.levels[:0], 0
			}
			return first.item
		}
	}
}
