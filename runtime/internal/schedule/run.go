package schedule

import (
	"context"
	"slices"
	"sync"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// Run is a reconcile as the scheduler knows it. It listens from the dequeue on.
type Run struct {
	view.Actor
	Causes cause.List
	// Known is set where the cache held the primary at the dequeue.
	Known bool

	// The scheduler's lock guards these. echoes is set where own writes call for another run.
	echoes   bool
	echoPace Pace
	after    []func()

	// mu guards the rest.
	mu      sync.Mutex
	pending cause.List
	// fired holds the first notification for each relation and kind.
	fired       cause.List
	channels    map[cause.Topic]chan struct{}
	waits       []*wait
	interrupted bool
}

// wait is a context from Until that has not ended yet.
type wait struct {
	topics []cause.Topic
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// Changed returns a channel that is closed at the first notification for the topic.
func (r *Run) Changed(topic cause.Topic) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	channel, ok := r.channels[topic]
	if !ok {
		channel = make(chan struct{})
		if slices.ContainsFunc(r.fired, topic.Matches) {
			close(channel)
			return channel
		}
		if r.channels == nil {
			r.channels = map[cause.Topic]chan struct{}{}
		}
		r.channels[topic] = channel
	}
	return channel
}

// Pending says what has come since the dequeue.
func (r *Run) Pending() []cause.Cause {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pending.Values()
}

// Notified reports whether there has been any notification.
func (r *Run) Notified() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.fired) > 0
}

// Until returns a child context that ends at the first notification for one of the topics, or for any.
func (r *Run) Until(parent context.Context, topics []cause.Topic) (context.Context, context.CancelFunc) {
	w := &wait{topics: topics}
	w.ctx, w.cancel = context.WithCancelCause(parent)

	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.fired, func(c *cause.Cause) bool { return r.interrupt(w, c) }) {
		r.waits = append(r.waits, w)
	}
	return w.ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.waits = slices.DeleteFunc(r.waits, func(other *wait) bool { return other == w })
		w.cancel(nil)
	}
}

// interrupt ends the wait if the cause concerns it. The caller holds mu.
func (r *Run) interrupt(w *wait, c *cause.Cause) bool {
	if len(w.topics) > 0 && !slices.ContainsFunc(w.topics, func(t cause.Topic) bool { return t.Matches(c) }) {
		return false
	}
	r.interrupted = r.interrupted || w.ctx.Err() == nil
	w.cancel(&cause.EnqueuedError{Cause: *c})
	return true
}

// Record adds to what is pending.
func (r *Run) Record(c *cause.Cause) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = r.pending.With(c)
}

// Notify is called once the next run is queued. It does nothing for a change that the run has read.
func (r *Run) Notify(c *cause.Cause) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(r.fired, c.Topic().Matches) ||
		c.ResourceVersion != "" && r.HasRead(c.GVK.GroupKind(), c.Relation, c.Key, c.ResourceVersion, c.Type == cause.Deleted) {
		return
	}
	r.fired = append(r.fired, c)
	r.waits = slices.DeleteFunc(r.waits, func(w *wait) bool { return r.interrupt(w, c) })
	for topic, channel := range r.channels {
		if topic.Matches(c) {
			close(channel)
			delete(r.channels, topic)
		}
	}
}

// End marks the return of the user's code, and reports whether a notification ended one of its
// waits. Waits left open end too, or the manager's context would hold them for good.
func (r *Run) End() (interrupted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.waits {
		w.cancel(nil)
	}
	r.waits = nil
	return r.interrupted
}
