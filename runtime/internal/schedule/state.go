package schedule

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// State says what the scheduler knows of a key.
func (s *Scheduler) State(key client.ObjectKey) (state observe.State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.find(key)
	if e == nil {
		return state
	}
	state.Excluded, state.Running = e.standing == Excluded, e.run != nil
	switch t := e.timer; {
	case e.queued:
		state.Next = observe.Queued
	case e.held != nil && (t == nil || e.held.due() < t.due):
		state.Next, state.In = observe.Debounce, e.held.due()-s.now()
	case t == nil:
	case e.echo:
		state.Next, state.In = observe.Echo, t.due-s.now()
	case t.limited:
		state.Next, state.In = observe.Backoff, t.due-s.now()
	default:
		state.Next, state.In = observe.Timer, t.due-s.now()
	}
	state.In = max(state.In, 0)
	return state
}

// FireTimers queues every key that has a timer, and counts them.
func (s *Scheduler) FireTimers() (fired int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for e := range s.entries.Values {
		if e.timer != nil && !e.queued {
			e.wokenAt = watch.Tick()
			s.enqueue(e, e.Priority())
			fired++
		}
	}
	return fired
}

// SkipDelays queues every key that is held back or about to be retried.
func (s *Scheduler) SkipDelays() {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	for e := range s.entries.Values {
		s.release(e, now)
		if t := e.timer; t != nil && t.limited && t.due < now+Imminent && !e.queued {
			e.wokenAt = watch.Tick()
			s.enqueue(e, e.Priority())
		}
	}
}
