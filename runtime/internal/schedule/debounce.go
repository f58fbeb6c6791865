package schedule

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
)

const (
	// DefaultWindow is a relation's pace unless it says otherwise.
	DefaultWindow = 250 * time.Millisecond
	// maxQuietSpells bounds a debounce under a stream of events that never pauses.
	maxQuietSpells = 10
)

// Pace says how a relation's bursts collapse. At most one field is set.
type Pace struct {
	// Window: the first event goes at once, and those within the window go together at its end.
	Window time.Duration
	// Quiet: events go together after this long without one.
	Quiet time.Duration
}

// held is what a primary's next run is being held back for. It has a timer of its own because
// RequeueAfter must stay as it is.
type held struct {
	timer *time.Timer
	holds []hold
	// notifies is what a run in progress is to hear of, unless it has read it by then.
	notifies map[subject]*cause.Cause
}

type subject struct {
	cause.Topic
	key client.ObjectKey
}

// hold is one burst across the relations that share a pace.
type hold struct {
	pace       Pace
	due, limit time.Duration
}

// hold reports whether the wake-up is held back. Nothing is where a run is queued anyway.
func (s *Scheduler) hold(e *entry, w *Wakeup, notifies bool, now time.Duration) bool {
	pace := w.Pace
	if e.queued {
		return false
	}
	due, limit := now+pace.Quiet, now+maxQuietSpells*pace.Quiet
	if pace.Quiet == 0 {
		if pace.Window == 0 || now >= e.windowEnd {
			e.windowEnd = max(e.windowEnd, now+pace.Window)
			return false
		}
		due = min(e.windowEnd, now+pace.Window)
		limit = due
	}

	if e.held == nil {
		h := &held{}
		h.timer = time.AfterFunc(due-now, func() { s.expire(e, h) })
		e.held = h
	}
	h := e.held
	i := slices.IndexFunc(h.holds, func(other hold) bool { return other.pace == pace })
	if i < 0 {
		i, h.holds = len(h.holds), append(h.holds, hold{pace: pace, limit: limit})
	}
	burst := &h.holds[i]
	burst.due = min(due, burst.limit)
	if notifies && e.run != nil {
		if h.notifies == nil {
			h.notifies = map[subject]*cause.Cause{}
		}
		h.notifies[subject{w.Cause.Topic(), w.Cause.Key}] = w.Cause
	}
	h.timer.Reset(h.due() - now)
	return true
}

// due is the earliest of the holds' times: one run serves them all.
func (h *held) due() time.Duration {
	due := h.holds[0].due
	for _, other := range h.holds[1:] {
		due = min(due, other.due)
	}
	return due
}

func (s *Scheduler) expire(e *entry, h *held) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The timer may have fired just as it was stopped or put off.
	if now := s.now(); e.held == h && h.due() <= now {
		s.release(e, now)
	}
}

// release enqueues what was held back, and opens the next window.
func (s *Scheduler) release(e *entry, now time.Duration) {
	h := e.held
	if h == nil {
		return
	}
	e.dropHeld()
	e.echo = false
	s.enqueue(e, 0)
	for _, burst := range h.holds {
		e.windowEnd = max(e.windowEnd, now+burst.pace.Window)
	}
	if e.run != nil {
		for _, c := range h.notifies {
			e.run.Notify(c)
		}
	}
}

func (e *entry) dropHeld() {
	if e.held != nil {
		e.held.timer.Stop()
		e.held = nil
	}
}
