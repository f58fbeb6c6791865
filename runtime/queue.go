package runtime

import (
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// queue is the scheduler as controller-runtime's workers and raw sources see it.
type queue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	engine  *engine
	limiter workqueue.TypedRateLimiter[reconcile.Request]
}

func (e *engine) newQueue(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
	e.scheduler.upstream = priorityqueue.New(name, func(o *priorityqueue.Opts[reconcile.Request]) {
		o.Log, o.RateLimiter = e.log, limiter
	})
	return &queue{e.scheduler.upstream, e, limiter}
}

func (q *queue) Add(request reconcile.Request) { q.AddWithOpts(priorityqueue.AddOpts{}, request) }

func (q *queue) AddAfter(request reconcile.Request, after time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: after}, request)
}

func (q *queue) AddRateLimited(request reconcile.Request) {
	q.AddWithOpts(priorityqueue.AddOpts{RateLimited: true}, request)
}

// AddWithOpts takes timers from the workers, and wake-ups and timers from raw sources.
func (q *queue) AddWithOpts(opts priorityqueue.AddOpts, requests ...reconcile.Request) {
	s, priority := &q.engine.scheduler, ptr.Deref(opts.Priority, 0)
	for _, request := range requests {
		request.NamespacedName = q.engine.primary.normalize(request.NamespacedName)
		key, after := request.NamespacedName, max(opts.After, 0)
		if opts.RateLimited {
			if backoff := q.limiter.When(request); after == 0 || backoff < after {
				after = backoff
			}
		}
		if opts.RateLimited || after > 0 {
			s.schedule(key, after, priority, opts.RateLimited)
			continue
		}
		s.wake(&wakeup{
			cause:    &Cause{Relation: RelationSource, Key: key, Type: Generic},
			steps:    []step{{at: s.tick()}},
			priority: priority,
			// Upstream's handlers mark resyncs and initial lists with a low priority.
			silent:    priority < 0,
			strangers: true,
		}, key)
	}
}

func (q *queue) Get() (reconcile.Request, bool) {
	request, _, shutdown := q.GetWithPriority()
	return request, shutdown
}

// GetWithPriority is first called once this replica leads and its sources have synced, which makes
// it the moment to activate. Its last call holds up the manager's stop until hooks have returned.
func (q *queue) GetWithPriority() (reconcile.Request, int, bool) {
	e := q.engine
	e.activation.Do(e.activate)
	for {
		request, handedOutAt, shutdown := q.PriorityQueue.GetWithPriority()
		if shutdown {
			e.background.Wait()
			return request, 0, true
		}
		if priority, ok := e.scheduler.arm(e.newRun(request.NamespacedName), handedOutAt); ok {
			return request, priority, false
		}
		q.PriorityQueue.Done(request)
	}
}

func (q *queue) Done(request reconcile.Request) {
	q.engine.scheduler.disarm(request.NamespacedName)
	q.PriorityQueue.Done(request)
}

func (q *queue) ShutDown() { q.engine.scheduler.stop() }

func (q *queue) ShutDownWithDrain() { q.ShutDown() }
