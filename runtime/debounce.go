package runtime

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	defaultWindow = 250 * time.Millisecond
	// maxQuietSpells bounds a debounce under a stream of events that never pauses.
	maxQuietSpells = 10
)

// pacing says how a relation's bursts collapse. At most one field is set.
type pacing struct {
	// window: the first event goes at once, and those within the window go together at its end.
	window time.Duration
	// quiet: events go together after this long without one.
	quiet time.Duration
}

// held is what a primary's next run is being held back for. It has a timer of its own because
// upstream's can only be brought forward, and because RequeueAfter must stay as it is.
type held struct {
	timer *time.Timer
	holds []hold
	// notifies is what a run in progress is to hear of: the first cause for each relation and kind.
	notifies causes
}

// hold is one burst across the relations that share a pacing.
type hold struct {
	pace       pacing
	due, limit time.Duration
}

// hold reports whether the wake-up is held back. Nothing is where a run is queued anyway.
func (s *scheduler) hold(e *entry, w *wakeup, notifies bool, now time.Duration) bool {
	pace := w.pace
	if e.queued {
		return false
	}
	due, limit := now+pace.quiet, now+maxQuietSpells*pace.quiet
	if pace.quiet == 0 {
		if pace.window == 0 || now >= e.windowEnd {
			e.windowEnd = max(e.windowEnd, now+pace.window)
			return false
		}
		due = min(e.windowEnd, now+pace.window)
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
	if notifies && !h.notifies.hasTopicOf(w.cause) {
		h.notifies = append(h.notifies, w.cause)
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

func (s *scheduler) expire(e *entry, h *held) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// The timer may have fired just as it was stopped or put off.
	if now := s.now(); e.held == h && h.due() <= now {
		s.release(e, now)
	}
}

// release enqueues what was held back, and opens the next window.
func (s *scheduler) release(e *entry, now time.Duration) {
	h := e.held
	if h == nil {
		return
	}
	e.dropHeld()
	if s.owe(e, 0, now, now) {
		s.submit(priorityqueue.AddOpts{}, reconcile.Request{NamespacedName: e.key})
	}
	for _, burst := range h.holds {
		e.windowEnd = max(e.windowEnd, now+burst.pace.window)
	}
	if e.run != nil {
		for _, cause := range h.notifies {
			e.run.notify(cause)
		}
	}
}

func (e *entry) dropHeld() {
	if e.held != nil {
		e.held.timer.Stop()
		e.held = nil
	}
}
