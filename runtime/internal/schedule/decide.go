package schedule

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/view"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// Wakeup asks for a run of some primaries. It never changes.
type Wakeup struct {
	Cause         *cause.Cause
	Before, After client.Object
	// Steps are the events behind it. With none, it is as new as the call of Wake.
	Steps []view.Step
	// Pace is zero for a wake-up that is never delayed.
	Pace     Pace
	Priority int
	// Silent wake-ups do not notify a run in progress.
	Silent bool
	// AfterHook is set where a run is needed even if one has begun since the events, because that run
	// may have depended on what a hook has done since.
	AfterHook bool
	// EvenUnknown also runs keys that are not in the cache.
	EvenUnknown bool
}

// wakeBatch lets workers start on a large wake-up's first keys while the rest are judged.
const wakeBatch = 256

// waiting is the decision for a wake-up that is judged again once a write has returned.
const waiting = observe.Received

// Wake decides for each key.
func (s *Scheduler) Wake(w *Wakeup, keys ...client.ObjectKey) {
	tick := watch.Tick()
	var decisions [wakeBatch]observe.Decision
	for batch := range slices.Chunk(keys, wakeBatch) {
		s.mu.Lock()
		now := s.now()
		for i, key := range batch {
			decisions[i] = observe.NotOurs
			if e := s.entry(key, w.EvenUnknown); e != nil {
				decisions[i] = s.decide(e, w, tick, now)
				s.tidy(e)
			}
		}
		s.mu.Unlock()

		for from, to := 0, 1; to <= len(batch); to++ {
			if to < len(batch) && decisions[to] == decisions[from] {
				continue
			}
			if decisions[from] != waiting {
				s.Observer.Event(observe.Event{Decision: decisions[from], Cause: w.Cause, Before: w.Before, After: w.After, Primaries: batch[from:to]})
			}
			from = to
		}
	}
}

func (s *Scheduler) decide(e *entry, w *Wakeup, tick uint64, now time.Duration) observe.Decision {
	decision, notifies := s.judge(e, w)
	if decision != observe.Enqueued && decision != observe.RateLimited {
		return decision
	}
	e.causes, e.wokenAt = e.causes.With(w.Cause), max(e.wokenAt, tick)
	if e.run != nil {
		e.run.Record(w.Cause)
		e.run.WokenAt(tick)
		if change := (watch.Event{Before: w.Before, After: w.After}); change.StepsBack() {
			e.run.ForgetReads()
		}
	}
	if decision == observe.RateLimited && !e.queued {
		if e.run != nil {
			e.run.echoes, e.run.echoPace = true, w.Pace
		} else {
			s.limit(e, w.Pace)
		}
		return decision
	}
	if s.hold(e, w, notifies, now) {
		return observe.Debounced
	}
	e.echo = e.echo && decision == observe.RateLimited
	s.enqueue(e, w.Priority)
	if e.run != nil && notifies {
		e.run.Notify(w.Cause)
	}
	s.release(e, now)
	return observe.Enqueued
}

// judge applies the rule that an event wakes nobody who has seen it. It also says whether a run in
// progress should hear of it.
func (s *Scheduler) judge(e *entry, w *Wakeup) (decision observe.Decision, notifies bool) {
	if len(w.Steps) == 0 {
		return observe.Enqueued, !w.Silent
	}
	decision = observe.Seen
	var inFlight *view.Write
	for i := range w.Steps {
		step := &w.Steps[i]
		seen := step.At < e.dequeuedAt
		if seen && !w.AfterHook {
			continue
		}
		switch author, writtenAt, write := step.Author(e.key); {
		case write != nil:
			inFlight = write
		case author == view.Foreign:
			decision, notifies = observe.Enqueued, notifies || !seen && !w.Silent
		case s.Quiet && (author == view.Proven || writtenAt < e.dequeuedAt):
			decision = max(decision, observe.OwnWrite)
		default:
			decision = max(decision, observe.RateLimited)
		}
	}
	switch key := e.key; {
	case inFlight == nil || notifies:
		return decision, notifies
	case inFlight.Then(func() { s.Wake(w, key) }):
		return waiting, false
	}
	return s.judge(e, w)
}

// Runs for own writes slow down as retries do, but only this far: a chain of them may be making progress, one
// deletion at a time. The controller's rate limiter is left to failures, since it may ration all keys together.
const (
	firstEcho  = 5 * time.Millisecond
	steadyEcho = time.Second
)

// limit arranges a run for the primary's own writes, which neither skips a backoff nor spins. A
// reconciler that is not quiet counts on such runs, so after a success it gets one at once.
func (s *Scheduler) limit(e *entry, pace Pace) {
	switch {
	case e.queued, e.timer != nil && e.timer.limited:
	case !s.Quiet && pace.Quiet == 0:
		s.enqueue(e, 0)
	default:
		var delay time.Duration
		if s.Quiet {
			if delay = min(firstEcho<<e.echoes, steadyEcho); delay < steadyEcho {
				e.echoes++
			}
		}
		e.echo = true
		s.schedule(e, max(delay, pace.Quiet), 0, true)
	}
}
