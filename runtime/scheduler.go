package runtime

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// scheduler decides which wake-ups become runs. Order, timers and the promise of one run per object
// at a time are upstream's queue's.
type scheduler struct {
	upstream priorityqueue.PriorityQueue[reconcile.Request]
	// clock orders informer callbacks and dequeues.
	clock atomic.Uint64
	epoch time.Time

	// mu guards the rest, every entry, and write.parked.
	mu sync.Mutex
	// entries has a row for each known primary, and for other keys while they have work.
	entries table[client.ObjectKey, *entry]
	// started is set when this replica's workers are. Until then nothing enters upstream's queue,
	// which could not forget a deleted primary.
	started, stopped bool
	earlyStrangers   int
	starving         starving
}

// entry is the scheduler's state for one key. Its times count from the scheduler's epoch.
type entry struct {
	key   client.ObjectKey
	known bool
	// owed means that upstream's queue holds the key, at this priority, from readyAt on.
	// queued means that it is ready now, and retrying that it waits out a backoff.
	owed, queued, retrying bool
	starvingIndex          int32
	priority               int
	readyAt                time.Duration
	// causes is for the next run.
	causes causes
	// dequeuedAt is the tick of the latest run, and run is set while that lasts.
	dequeuedAt uint64
	run        *Run
	windowEnd  time.Duration
	held       *held
}

// wakeup asks for a run of some primaries.
type wakeup struct {
	cause *Cause
	steps []step
	// pace is zero for a wake-up that is never delayed.
	pace     pacing
	priority int
	// silent wake-ups do not notify.
	silent bool
	// insistent wake-ups need a run even where one has begun since their callback, because that
	// run may have depended on what a hook has done since.
	insistent bool
	// strangers are keys that the primary's watch has not seen. They are dropped unless this is set.
	strangers  bool
	suppressed prometheus.Counter
}

// submitBatch lets upstream's queue file a large wake-up's first keys while the rest are judged.
const submitBatch = 128

// maxEarlyStrangers bounds what raw sources can pile up on a standby replica.
const maxEarlyStrangers = 10_000

// imminent is how soon a retry has to be for a controller not to count as idle.
const imminent = time.Second

// forever caps spans of time, so that sums of them cannot overflow.
const forever = 20 * 365 * 24 * time.Hour

func (s *scheduler) tick() uint64 { return s.clock.Add(1) }

func (s *scheduler) now() time.Duration { return time.Since(s.epoch) }

// wake takes each key through the wake-up's verdict and pacing.
func (s *scheduler) wake(w *wakeup, keys ...client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	batch := make([]reconcile.Request, 0, len(keys))
	var running []*entry
	for _, key := range keys {
		e := s.entry(key, w.strangers)
		if e == nil {
			continue
		}
		needed, notifies := w.judge(e)
		if !needed {
			s.tidy(e)
			continue
		}
		e.causes = e.causes.with(w.cause)
		if e.run != nil {
			e.run.record(w.cause)
		}
		if s.hold(e, w, notifies, now) {
			continue
		}
		if s.owe(e, w.priority, now, now) {
			batch = append(batch, reconcile.Request{NamespacedName: key})
		}
		if e.run != nil && notifies {
			running = append(running, e)
		}
		s.release(e, now)
		if len(batch) == submitBatch {
			s.submit(priorityqueue.AddOpts{Priority: &w.priority}, batch...)
			batch = batch[submitBatch:]
		}
	}
	s.submit(priorityqueue.AddOpts{Priority: &w.priority}, batch...)
	for _, e := range running {
		e.run.notify(w.cause)
	}
}

// judge says whether the entry needs another run, and whether its current one should hear of it.
// Where that depends on a write in flight, the wake-up is parked on that write.
func (w *wakeup) judge(e *entry) (needed, notifies bool) {
	suppressed := false
	for i := range w.steps {
		step := &w.steps[i]
		seen := step.at < e.dequeuedAt
		if seen && !w.insistent {
			continue
		}
		own, returned, inFlight := step.authorship(e.key)
		if inFlight != nil {
			inFlight.parked = append(inFlight.parked, w)
			return false, false
		}
		suppressed = suppressed || own
		needed = needed || !own
		notifies = notifies || !own && !returned && !seen && !w.silent
	}
	if suppressed && !needed {
		w.suppressed.Inc()
	}
	return needed, notifies
}

// resume judges again what was parked on a write that now has its outcome.
func (s *scheduler) resume(finished *write) {
	s.mu.Lock()
	parked := finished.parked
	finished.parked = nil
	s.mu.Unlock()
	for _, w := range parked {
		s.wake(w, finished.by)
	}
}

// entry returns nil for a key that gets no run.
func (s *scheduler) entry(key client.ObjectKey, strangers bool) *entry {
	e := s.entries.rows[key]
	switch {
	case s.stopped, !strangers && (e == nil || !e.known):
		return nil
	case e != nil:
		return e
	case !s.started:
		if s.earlyStrangers == maxEarlyStrangers {
			return nil
		}
		s.earlyStrangers++
	}
	e = &entry{key: key}
	s.entries.set(key, e)
	return e
}

// know records whether the primary's watch holds the key.
func (s *scheduler) know(key client.ObjectKey, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries.rows[key]
	if e == nil {
		e = &entry{key: key}
		s.entries.set(key, e)
	}
	e.known = known
	if !known && !s.started {
		s.settle(e)
	}
	s.tidy(e)
}

func (s *scheduler) tidy(e *entry) {
	if !e.known && !e.owed && e.run == nil && e.held == nil {
		s.entries.remove(e.key)
	}
}

// owe mirrors how upstream merges entries, by the highest priority and the earliest time. It
// reports whether upstream has anything to learn.
func (s *scheduler) owe(e *entry, priority int, readyAt, now time.Duration) bool {
	if !e.owed {
		e.owed, e.priority, e.readyAt = true, priority, readyAt
	} else if priority <= e.priority && (e.queued || readyAt >= e.readyAt && readyAt > now) {
		return false
	}
	e.priority, e.readyAt = max(e.priority, priority), min(e.readyAt, readyAt)
	e.queued = e.queued || readyAt <= now
	s.starving.update(e)
	return true
}

// settle forgets what was owed to the entry.
func (s *scheduler) settle(e *entry) {
	e.owed, e.queued, e.retrying, e.causes = false, false, false, nil
	s.starving.update(e)
	e.dropHeld()
}

// submit is called with mu held, so that nobody finds an entry queued that upstream does not hold.
func (s *scheduler) submit(opts priorityqueue.AddOpts, requests ...reconcile.Request) {
	if s.started {
		s.upstream.AddWithOpts(opts, requests...)
	}
}

// schedule sets a timer for the key.
func (s *scheduler) schedule(key client.ObjectKey, after time.Duration, priority int, retry bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, now := s.entry(key, true), s.now()
	if e == nil {
		return
	}
	e.retrying, after = e.retrying || retry, min(after, forever)
	if s.owe(e, priority, now+after, now) {
		s.submit(priorityqueue.AddOpts{After: after, Priority: &priority}, reconcile.Request{NamespacedName: key})
	}
}

// start hands upstream everything that has been owed so far.
func (s *scheduler) start() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = true
	now := s.now()
	for key, e := range s.entries.rows {
		if e.owed {
			opts := priorityqueue.AddOpts{After: max(e.readyAt-now, 0), Priority: new(e.priority)}
			s.submit(opts, reconcile.Request{NamespacedName: key})
		}
	}
}

// arm begins a run for a key that upstream has handed out at the given priority, and returns the
// priority that the run carries. It reports false when nothing is due: an entry that went in while
// upstream was handing out the previous one is served by that one's run.
func (s *scheduler) arm(run *Run, handedOutAt int) (priority int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, now := s.entries.rows[run.key], s.now()
	if e == nil || !e.owed {
		return 0, false
	}
	if e.readyAt > now {
		// The leftover has taken that run's timer with it.
		s.submit(priorityqueue.AddOpts{After: e.readyAt - now, Priority: new(e.priority)}, reconcile.Request{NamespacedName: e.key})
		return 0, false
	}
	run.causes, priority = e.causes, e.priority
	e.run, e.dequeuedAt = run, s.tick()
	run.dequeuedAt, run.known = e.dequeuedAt, e.known
	s.settle(e)
	if promoted := s.starving.next(priority, now); promoted != nil {
		s.submit(priorityqueue.AddOpts{Priority: new(max(handedOutAt, priority))}, reconcile.Request{NamespacedName: promoted.key})
	}
	return priority, true
}

// running returns the key's armed run, if any.
func (s *scheduler) running(key client.ObjectKey) *Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries.rows[key]; e != nil {
		return e.run
	}
	return nil
}

// hasRunSince reports whether a run of the key has been dequeued after the tick.
func (s *scheduler) hasRunSince(key client.ObjectKey, at uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries.rows[key]
	return e != nil && e.dequeuedAt > at
}

func (s *scheduler) disarm(key client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries.rows[key]; e != nil {
		e.run = nil
		s.tidy(e)
	}
}

// idle reports whether no run is in progress, held back, queued or about to be retried.
func (s *scheduler) idle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for _, e := range s.entries.rows {
		if e.run != nil || e.held != nil || e.owed && e.readyAt <= now || e.retrying && e.readyAt < now+imminent {
			return false
		}
	}
	return s.started
}

func (s *scheduler) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return
	}
	s.stopped = true
	for _, e := range s.entries.rows {
		e.dropHeld()
	}
	s.upstream.ShutDown()
}
