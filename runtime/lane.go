package runtime

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	minHookBackoff = 5 * time.Millisecond
	maxHookBackoff = time.Minute
)

// lane is a relation's own queue. It holds one delta for each object, however many events come.
type lane struct {
	link *link
	// work returns what remains to be retried, or nil.
	work    func(context.Context, client.ObjectKey, *delta) *delta
	queue   workqueue.TypedDelayingInterface[client.ObjectKey]
	backoff workqueue.TypedRateLimiter[client.ObjectKey]

	// mu guards the rest, and the deltas in waiting. A worker owns the delta it has taken out.
	mu      sync.Mutex
	waiting table[client.ObjectKey, *delta]
	working int
}

// start comes before the first add.
func (l *lane) start(ctx context.Context, name string, maxBackoff time.Duration) {
	l.queue = workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[client.ObjectKey]{Name: name})
	l.backoff = workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](minHookBackoff, maxBackoff)
	background := &l.link.engine.background
	background.Go(func() {
		<-ctx.Done()
		l.queue.ShutDown()
	})
	for range l.link.workers {
		background.Go(func() {
			for l.next(ctx) {
			}
		})
	}
}

// add reports whether the delta was merged into one that was waiting.
func (l *lane) add(key client.ObjectKey, d *delta) (merged bool) {
	l.mu.Lock()
	older, merged := l.waiting.rows[key]
	if merged {
		older.absorb(d, l.link.sameRelatives)
	} else {
		l.waiting.set(key, d)
	}
	l.mu.Unlock()
	l.queue.Add(key)
	return merged
}

func (l *lane) next(ctx context.Context) bool {
	key, shutdown := l.queue.Get()
	if shutdown || ctx.Err() != nil {
		return false
	}
	defer l.queue.Done(key)

	l.mu.Lock()
	d := l.waiting.rows[key]
	l.waiting.remove(key)
	l.working++
	l.mu.Unlock()

	if d != nil {
		d = l.work(ctx, key, d)
	}

	var wait time.Duration
	l.mu.Lock()
	l.working--
	if d != nil {
		wait = l.backoff.When(key)
		d.retryAt = time.Now().Add(wait)
		if newer := l.waiting.rows[key]; newer != nil {
			d.absorb(newer, l.link.sameRelatives)
		}
		l.waiting.set(key, d)
	}
	l.mu.Unlock()

	if d != nil {
		l.queue.AddAfter(key, wait)
	} else {
		l.backoff.Forget(key)
	}
	return true
}

func (l *lane) idle() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range l.waiting.rows {
		if time.Until(d.retryAt) < imminent {
			return false
		}
	}
	return l.working == 0
}
