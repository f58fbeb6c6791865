package runtime

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Run is the context of one reconcile. Generated contexts embed it. It is safe for concurrent use.
type Run struct {
	context.Context

	// Primary signals changes to the primary's generation, labels or annotations, and its deletion.
	Primary Signal

	engine     *engine
	key        client.ObjectKey
	causes     causes
	dequeuedAt uint64
	// known is set where the watch held the primary at the dequeue.
	known  bool
	client client.Client
	// object returns the primary that handles start from.
	object func() (client.Object, error)
	// draft is nil unless the run's status is saved for it.
	draft *draft

	// mu guards the rest. The scheduler notifies from the dequeue on, before Context is set.
	mu      sync.Mutex
	pending causes
	// fired holds the first notification for each relation and kind.
	fired       causes
	channels    map[topic]chan struct{}
	waits       []*wait
	interrupted bool
	ended       bool
}

// topic selects notifications. A zero field matches everything.
type topic struct {
	relation string
	kind     schema.GroupVersionKind
}

func (t topic) matches(cause *Cause) bool {
	return (t.relation == "" || t.relation == cause.Relation) && (t.kind.Empty() || t.kind == cause.GVK)
}

func (list causes) hasTopicOf(cause *Cause) bool {
	return slices.ContainsFunc(list, topic{cause.Relation, cause.GVK}.matches)
}

// wait is a context from UntilEnqueued that has not ended yet.
type wait struct {
	topics []topic
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// Trigger is something that [Run.UntilEnqueued] can wait for: a handle, or [Run.Primary].
type Trigger interface{ subject() topic }

// Signal tells a run that a relation has changed.
type Signal struct {
	run   *Run
	topic topic
}

// SignalOf returns the signal for every kind of a relation.
func SignalOf(run *Run, relation string) Signal { return Signal{run, topic{relation: relation}} }

func (s Signal) subject() topic { return s.topic }

// Changed returns a channel that is closed when this relation enqueues the object again.
func (s Signal) Changed() <-chan struct{} {
	r := s.run
	r.mu.Lock()
	defer r.mu.Unlock()
	channel, ok := r.channels[s.topic]
	if !ok {
		channel = make(chan struct{})
		if slices.ContainsFunc(r.fired, s.topic.matches) {
			close(channel)
			return channel
		}
		if r.channels == nil {
			r.channels = map[topic]chan struct{}{}
		}
		r.channels[s.topic] = channel
	}
	return channel
}

type runKey struct{}

// From returns the run of the named controller that ctx belongs to. It panics outside one.
func From(ctx context.Context, controller string) *Run {
	run, ok := ctx.Value(runKey{}).(*Run)
	if !ok || run.engine.name != controller {
		panic(fmt.Sprintf("kindred: From needs the context of a run of controller %q: "+
			"register the reconciler with Adopt, or in a unit test pass it the result of NewContext", controller))
	}
	return run
}

// Value implements [context.Context].
func (r *Run) Value(key any) any {
	if key == (runKey{}) {
		return r
	}
	return r.Context.Value(key)
}

// Client returns the manager's client, made aware of this run. Its writes cause no further run of
// this object where that is provably safe, and its reads are never older than its earlier writes.
func (r *Run) Client() client.Client { return r.client }

// Causes says why this run happens, for at most 32 objects.
func (r *Run) Causes() []Cause { return r.causes.values() }

// Pending says what has come since this run was dequeued, for at most 32 objects.
func (r *Run) Pending() []Cause {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pending.values()
}

// Enqueued returns a channel that is closed when the object is enqueued again during this run.
func (r *Run) Enqueued() <-chan struct{} { return Signal{run: r}.Changed() }

// IsEnqueued reports whether the channel from [Run.Enqueued] is closed.
func (r *Run) IsEnqueued() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.fired) > 0
}

// UntilEnqueued returns a child context that ends when the object is enqueued again, or has been
// since this run was dequeued: for any cause, or only for the given ones. Its [context.Cause] is
// then an [*EnqueuedError]. The run's own context lives on.
func (r *Run) UntilEnqueued(only ...Trigger) (context.Context, context.CancelFunc) {
	w := &wait{}
	for _, trigger := range only {
		w.topics = append(w.topics, trigger.subject())
	}
	w.ctx, w.cancel = context.WithCancelCause(r)

	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.fired, func(cause *Cause) bool { return r.interrupt(w, cause) }) {
		r.waits = append(r.waits, w)
	}
	return w.ctx, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.waits = slices.DeleteFunc(r.waits, func(other *wait) bool { return other == w })
		w.cancel(nil)
	}
}

// interrupt ends the wait if cause concerns it. The caller holds mu.
func (r *Run) interrupt(w *wait, cause *Cause) bool {
	if len(w.topics) > 0 && !slices.ContainsFunc(w.topics, func(t topic) bool { return t.matches(cause) }) {
		return false
	}
	r.interrupted = r.interrupted || w.ctx.Err() == nil
	w.cancel(&EnqueuedError{*cause})
	return true
}

func (r *Run) record(cause *Cause) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = r.pending.with(cause)
}

// notify is called once the next run is queued.
func (r *Run) notify(cause *Cause) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.fired.hasTopicOf(cause) {
		return
	}
	r.fired = append(r.fired, cause)
	r.waits = slices.DeleteFunc(r.waits, func(w *wait) bool { return r.interrupt(w, cause) })
	for t, channel := range r.channels {
		if t.matches(cause) {
			close(channel)
			delete(r.channels, t)
		}
	}
}

// end marks the return of the user's code, and reports whether a notification ended one of its
// waits. Waits left open end too, or the manager's context would hold them for good.
func (r *Run) end() (interrupted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.waits {
		w.cancel(nil)
	}
	r.waits = nil
	return r.interrupted
}

// release makes later writes through the run's client count as anybody else's.
func (r *Run) release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended = true
}

func (r *Run) released() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ended
}
