package schedule

import (
	"slices"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/queue"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// Queue is the scheduler as controller-runtime's workers and raw sources see it.
type Queue struct {
	*Scheduler
	// Normalize drops the namespace from a cluster-scoped primary's key.
	Normalize func(client.ObjectKey) client.ObjectKey
	// BeforeGet is called before each dequeue. The first comes once this replica leads.
	BeforeGet func()
	// AfterShutDown holds up a worker's end, and with that the manager's stop.
	AfterShutDown func()
}

var _ priorityqueue.PriorityQueue[reconcile.Request] = Queue{}

// Open comes before any other call of the scheduler.
func (s *Scheduler) Open(name string, limiter workqueue.TypedRateLimiter[reconcile.Request], prioritize bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.epoch, s.queue, s.limiter = time.Now(), queue.New[*entry](name, prioritize), limiter
}

// Add takes a wake-up from a raw source.
func (q Queue) Add(request reconcile.Request) { q.AddWithOpts(priorityqueue.AddOpts{}, request) }

// AddAfter sets a timer.
func (q Queue) AddAfter(request reconcile.Request, after time.Duration) {
	q.AddWithOpts(priorityqueue.AddOpts{After: after}, request)
}

// AddRateLimited sets a timer by the rate limiter.
func (q Queue) AddRateLimited(request reconcile.Request) {
	q.AddWithOpts(priorityqueue.AddOpts{RateLimited: true}, request)
}

// AddWithOpts takes timers from the workers, and wake-ups and timers from raw sources.
func (q Queue) AddWithOpts(opts priorityqueue.AddOpts, requests ...reconcile.Request) {
	priority := ptr.Deref(opts.Priority, 0)
	for _, request := range requests {
		key, after := q.Normalize(request.NamespacedName), max(opts.After, 0)
		if !opts.RateLimited && after == 0 {
			// Upstream's handlers mark resyncs and initial lists with a low priority.
			why := &cause.Cause{Relation: cause.RawSource, Key: key, Type: cause.Generic}
			q.Wake(&Wakeup{Cause: why, Priority: priority, Silent: priority < 0, EvenUnknown: true}, key)
			continue
		}
		if opts.RateLimited {
			if backoff := q.limiter.When(reconcile.Request{NamespacedName: key}); after == 0 || backoff < after {
				after = backoff
			}
		}
		q.mu.Lock()
		if e := q.entry(key, true); e != nil {
			q.schedule(e, after, priority, opts.RateLimited)
		}
		q.mu.Unlock()
	}
}

// Get is [Queue.GetWithPriority] without the priority.
func (q Queue) Get() (reconcile.Request, bool) {
	request, _, shutdown := q.GetWithPriority()
	return request, shutdown
}

// GetWithPriority begins a run.
func (q Queue) GetWithPriority() (reconcile.Request, int, bool) {
	q.BeforeGet()
	for {
		e, shutdown := q.queue.Get()
		if shutdown {
			q.AfterShutDown()
			return reconcile.Request{}, 0, true
		}
		if priority, ok := q.begin(e); ok {
			return reconcile.Request{NamespacedName: e.key}, priority, false
		}
	}
}

// begin reports false where nothing is due, since an earlier run has served what brought the entry here.
func (s *Scheduler) begin(e *entry) (priority int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !e.queued || s.stopped {
		s.queue.Done(e)
		return 0, false
	}
	if !e.echo {
		e.echoes = 0
	}
	// The standing follows a deletion only after its wake-up.
	deleted := slices.ContainsFunc(e.causes, func(c *cause.Cause) bool { return c.Type == cause.Deleted && c.Relation == cause.Primary })
	e.run, e.dequeuedAt = &Run{Causes: e.causes, Known: e.standing != Unknown && !deleted}, watch.Tick()
	e.run.Key = e.key
	e.run.WokenAt(e.wokenAt)
	e.settle()
	return e.Priority(), true
}

// Done ends a run.
func (q Queue) Done(request reconcile.Request) {
	// The run is not over for Idle until what follows it has been handed on.
	for {
		q.mu.Lock()
		e := q.find(request.NamespacedName)
		if e == nil || e.run == nil {
			q.mu.Unlock()
			return
		}
		run, after := e.run, e.run.after
		if run.after = nil; after == nil {
			e.run, e.endedAt = nil, watch.Tick()
			if run.echoes && q.entry(e.key, true) != nil {
				q.limit(e, run.echoPace)
			}
			q.queue.Done(e)
			q.tidy(e)
		}
		q.mu.Unlock()
		if after == nil {
			return
		}
		for _, then := range after {
			then()
		}
	}
}

// Forget ends a backoff.
func (q Queue) Forget(request reconcile.Request) { q.limiter.Forget(request) }

// NumRequeues asks the rate limiter.
func (q Queue) NumRequeues(request reconcile.Request) int { return q.limiter.NumRequeues(request) }

// Len counts the keys that wait for a worker.
func (q Queue) Len() int { return q.queue.Len() }

// ShuttingDown reports whether ShutDown has been called.
func (q Queue) ShuttingDown() bool { return q.queue.ShuttingDown() }

// ShutDown stops every timer, and lets no further run begin.
func (q Queue) ShutDown() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stopped = true
	for e := range q.entries.Values {
		e.settle()
	}
	q.queue.ShutDown()
}

// ShutDownWithDrain is [Queue.ShutDown].
func (q Queue) ShutDownWithDrain() { q.ShutDown() }
