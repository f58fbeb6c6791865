package relation

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/queue"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
)

// task names a piece of work in a relation's queue.
type task struct {
	kind taskKind
	// key is a secondary's, or for a review a primary's.
	key client.ObjectKey
}

type taskKind uint8

const (
	mapChange taskKind = iota
	reviewVetoes
	computeKeys
	retryKeys
)

// backlog is a relation's own queue. It holds one delta for each object, however many events come.
type backlog struct {
	relation *Relation
	// work returns what remains to be retried, or nil.
	work  func(context.Context, task, *delta) *delta
	queue workqueue.TypedDelayingInterface[*item]

	// mu guards the rest, and every item. A worker owns the delta that it has taken out.
	mu    sync.Mutex
	items index.Table[task, *item]
}

// item lasts while its task waits or is worked on, so that no two workers get the same task.
type item struct {
	queue.Slot
	task    task
	waiting *delta
	working bool
	backoff time.Duration
	// retryAt is set while the delta waits out a backoff.
	retryAt time.Time
}

// start comes before the first add.
func (b *backlog) start(ctx context.Context, name string, run func(func()), prioritize bool) {
	b.queue = queue.New[*item](name, prioritize)
	run(func() {
		<-ctx.Done()
		b.queue.ShutDown()
	})
	for range b.relation.Workers {
		run(func() {
			for b.next(ctx) {
			}
		})
	}
}

// add reports whether the delta was merged into one that was waiting.
func (b *backlog) add(t task, d *delta) (merged bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	it := b.items.Get(t)
	if it == nil {
		it = &item{task: t}
		b.items.Set(t, it)
	}
	if merged = it.waiting != nil; merged {
		it.waiting.absorb(d, b.relation.mapper.same)
	} else {
		it.waiting = d
	}
	priority := 0
	if it.waiting.initial || it.waiting.resync {
		priority = handler.LowPriority
	}
	if !merged || priority != it.Priority() || !it.retryAt.IsZero() {
		it.SetPriority(priority)
		it.retryAt = time.Time{}
		b.queue.Add(it)
	}
	return merged
}

// inherit lets the delta that waits behind the task's current one take something over. It reports whether there is one.
func (b *backlog) inherit(t task, take func(*delta)) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	next := b.items.Get(t).waiting
	if next != nil {
		take(next)
	}
	return next != nil
}

func (b *backlog) next(ctx context.Context) bool {
	it, shutdown := b.queue.Get()
	if shutdown || ctx.Err() != nil {
		return false
	}
	defer b.queue.Done(it)

	b.mu.Lock()
	d := it.waiting
	it.waiting, it.working, it.retryAt = nil, d != nil, time.Time{}
	b.mu.Unlock()
	if d == nil {
		return true // A retry's timer has outlived its delta.
	}
	d = b.work(ctx, it.task, d)

	b.mu.Lock()
	defer b.mu.Unlock()
	it.working = false
	switch {
	case d == nil && it.waiting == nil:
		b.items.Remove(it.task)
	case d == nil:
		it.backoff = 0
	case it.waiting != nil:
		d.absorb(it.waiting, b.relation.mapper.same)
		it.waiting = d
	default:
		it.backoff = min(max(2*it.backoff, minHookBackoff), maxHookBackoff)
		it.waiting, it.retryAt = d, time.Now().Add(it.backoff)
		b.queue.AddAfter(it, it.backoff)
	}
	return true
}

func (b *backlog) idle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, it := range b.items.All() {
		if it.working || time.Until(it.retryAt) < schedule.Imminent {
			return false
		}
	}
	return true
}

func (b *backlog) len() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.items.Len()
}
