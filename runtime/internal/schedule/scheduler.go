// Package schedule decides what becomes of each wake-up, and hands runs to controller-runtime's workers.
package schedule

import (
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/queue"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

const (
	// maxStandbyKeys bounds what raw sources can pile up on a standby replica.
	maxStandbyKeys = 10_000
	// Imminent is how soon a retry has to be for a controller not to count as idle.
	Imminent = time.Second
	// Forever caps spans of time, so that sums of them cannot overflow.
	Forever = 20 * 365 * 24 * time.Hour
)

// Scheduler is one controller's. Its exported fields are fixed before it gets a queue.
type Scheduler struct {
	Observer observe.Observer
	// Quiet is set where a primary's proven writes do not wake it.
	Quiet bool

	epoch   time.Time
	queue   workqueue.TypedDelayingInterface[*entry]
	limiter workqueue.TypedRateLimiter[reconcile.Request]

	// mu guards the rest, and every entry.
	mu sync.Mutex
	// entries has a row for each primary in the cache, and for other keys while they have work. It is by the
	// hash of the key, which the entry has anyway.
	entries index.Postings[index.Term, *entry]
	// started is set when this replica's workers are. Until then nothing enters the queue, which could
	// not forget a deleted primary.
	started, stopped bool
	standbyKeys      int
}

// Standing says whether a key is the controller's to run.
type Standing uint8

const (
	// Unknown keys are not in the cache. Only some wake-ups run them.
	Unknown Standing = iota
	// Ours is a primary in the cache.
	Ours
	// Proven is one that is ours although the predicates seem to reject it: one of its events has passed.
	Proven
	// Excluded is one that the predicates reject whatever the event. It never runs.
	Excluded
)

// entry is the state of one key. Its times count from the scheduler's epoch.
type entry struct {
	queue.Slot
	key      client.ObjectKey
	standing Standing
	// queued means that a run is due now.
	queued bool
	// echo is set where only own writes call for the next run.
	echo bool
	// echoes counts the runs in a chain of such, as far as their delay grows.
	echoes uint8
	// causes is for the next run. wokenAt is the tick of the latest.
	causes  cause.List
	wokenAt uint64
	// dequeuedAt and endedAt are the ticks of the latest run, and run is set while that lasts.
	dequeuedAt, endedAt uint64
	run                 *Run
	timer               *timer
	windowEnd           time.Duration
	held                *held
}

// timer is a RequeueAfter, or with limited a backoff or the delay after own writes. Any run replaces it.
type timer struct {
	*time.Timer
	due     time.Duration
	limited bool
}

func (s *Scheduler) now() time.Duration { return time.Since(s.epoch) }

func (s *Scheduler) find(key client.ObjectKey) *entry {
	for _, e := range s.entries.Append(make([]*entry, 0, 1), index.TermOf(key)) {
		if e.key == key {
			return e
		}
	}
	return nil
}

// entry returns nil for a key that gets no run.
func (s *Scheduler) entry(key client.ObjectKey, evenUnknown bool) *entry {
	e := s.find(key)
	switch {
	case s.stopped, e != nil && e.standing == Excluded, !evenUnknown && (e == nil || e.standing == Unknown):
		return nil
	case e != nil:
		return e
	case !s.started:
		if s.standbyKeys == maxStandbyKeys {
			return nil
		}
		s.standbyKeys++
	}
	e = &entry{key: key}
	s.entries.Add(index.TermOf(key), e)
	return e
}

// SetStanding follows the primary's watch, and returns the standing before.
func (s *Scheduler) SetStanding(key client.ObjectKey, next func(Standing) Standing) (before, after Standing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.find(key)
	if e == nil {
		e = &entry{key: key}
		s.entries.Add(index.TermOf(key), e)
	}
	before, e.standing = e.standing, next(e.standing)
	if e.standing == Excluded || e.standing == Unknown && !s.started {
		e.settle()
	}
	s.tidy(e)
	return before, e.standing
}

func (s *Scheduler) tidy(e *entry) {
	if e.standing == Unknown && !e.queued && e.timer == nil && e.run == nil && e.held == nil && s.find(e.key) == e {
		s.entries.Remove(index.TermOf(e.key), e)
		s.limiter.Forget(reconcile.Request{NamespacedName: e.key})
	}
}

// settle forgets what was owed to the entry.
func (e *entry) settle() {
	if e.timer != nil {
		e.timer.Stop()
	}
	e.queued, e.echo, e.causes, e.timer = false, false, nil, nil
	e.dropHeld()
}

// raise merges priorities as upstream's queue does, and reports whether the entry's has changed.
func (e *entry) raise(priority int) bool {
	if (e.queued || e.timer != nil) && priority <= e.Priority() {
		return false
	}
	e.SetPriority(priority)
	return true
}

func (s *Scheduler) enqueue(e *entry, priority int) {
	if news := e.raise(priority) || !e.queued; news && s.started {
		s.queue.Add(e)
	}
	e.queued = true
}

// schedule keeps the earlier of two timers.
func (s *Scheduler) schedule(e *entry, after time.Duration, priority int, limited bool) {
	if e.queued {
		s.enqueue(e, priority)
		return
	}
	e.raise(priority)
	t := &timer{due: s.now() + min(after, Forever), limited: limited}
	if old := e.timer; old != nil {
		if t.limited = limited || old.limited; old.due <= t.due {
			old.limited = t.limited
			return
		}
		old.Stop()
	}
	e.timer = t
	t.Timer = time.AfterFunc(min(after, Forever), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if e.timer != t || e.queued {
			return
		}
		if e.queued, e.wokenAt = true, watch.Tick(); s.started {
			s.queue.AddAfter(e, 0) // That counts a retry in upstream's metrics.
		}
	})
}

// Start lets everything that is due so far into the queue.
func (s *Scheduler) Start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = true
	for e := range s.entries.Values {
		if e.queued {
			s.queue.Add(e)
		}
	}
}

// Running returns the key's run in progress, if any.
func (s *Scheduler) Running(key client.ObjectKey) *Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.find(key); e != nil {
		return e.run
	}
	return nil
}

// AfterRun has then called once the key's run in progress is over. It reports false, and does not, if there is none.
func (s *Scheduler) AfterRun(key client.ObjectKey, then func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.find(key)
	if e == nil || e.run == nil {
		return false
	}
	e.run.after = append(e.run.after, then)
	return true
}

// BeganSince reports whether a run of the key has been dequeued after the tick.
func (s *Scheduler) BeganSince(key client.ObjectKey, tick uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.find(key)
	return e != nil && e.dequeuedAt > tick
}

// RanSince returns those of the keys that have had a run in progress after the tick.
func (s *Scheduler) RanSince(tick uint64, keys []client.ObjectKey) (ran []client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		if e := s.find(key); e != nil && (e.run != nil || e.endedAt > tick) {
			ran = append(ran, key)
		}
	}
	return ran
}

// Idle reports whether no run is in progress, held back, queued or about to be retried.
func (s *Scheduler) Idle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for e := range s.entries.Values {
		if e.run != nil || e.held != nil || e.queued || e.timer != nil && (e.timer.due <= now || e.timer.limited && e.timer.due < now+Imminent) {
			return false
		}
	}
	return s.started
}

// Len counts the keys that the scheduler holds.
func (s *Scheduler) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries.Len()
}
