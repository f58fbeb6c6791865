package runtime

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/engine"
)

// Run is the context of one reconcile. Generated contexts embed it. It is safe for concurrent use.
type Run struct {
	context.Context

	// Primary signals changes to the primary's generation, labels or annotations, and its deletion.
	Primary Signal
}

// Trigger is something that [Run.UntilEnqueued] can wait for: a handle, or [Run.Primary].
type Trigger interface{ topic() cause.Topic }

// Signal tells a run that a relation has changed.
type Signal engine.Signal

func (s Signal) run() *engine.Run { return engine.Signal(s).Run() }

func (s Signal) topic() cause.Topic { return engine.Signal(s).Topic() }

// Changed returns a channel that is closed when this relation enqueues the object again.
func (s Signal) Changed() <-chan struct{} { return s.run().Changed(s.topic()) }

// Installed reports whether the API server serves the relation's kind, or all of its kinds. It can be false only
// with optional=true, and every primary runs again when it changes.
func (s Signal) Installed() bool { return s.run().Installed(s.topic()) }

// Client returns the manager's client, made aware of this run. Its reads show the controller's earlier writes
// without waiting, and its writes cause no further run of this object where that is provably safe.
func (r *Run) Client() client.Client { return r.Primary.run().Client() }

// Causes says why this run happens, for at most 32 objects.
func (r *Run) Causes() []Cause { return r.Primary.run().Causes.Values() }

// Pending says what has come since this run was dequeued, for at most 32 objects.
func (r *Run) Pending() []Cause { return r.Primary.run().Pending() }

// Enqueued returns a channel that is closed when the object is enqueued again during this run.
func (r *Run) Enqueued() <-chan struct{} { return r.Primary.run().Changed(cause.Topic{}) }

// IsEnqueued reports whether the channel from [Run.Enqueued] is closed.
func (r *Run) IsEnqueued() bool { return r.Primary.run().Notified() }

// UntilEnqueued returns a child context that ends when the object is enqueued again, or has been
// since this run was dequeued: for any cause, or only for the given ones. Its [context.Cause] is
// then an [*EnqueuedError]. The run's own context lives on.
func (r *Run) UntilEnqueued(only ...Trigger) (context.Context, context.CancelFunc) {
	var topics []cause.Topic
	for _, trigger := range only {
		topics = append(topics, trigger.topic())
	}
	return r.Primary.run().Until(r, topics)
}

// Notify tells a unit test's context that its object has been enqueued again. The cause's GVK may be
// left out, and is then the relation's first kind.
func Notify(ctx context.Context, why Cause) {
	if run := engine.From(ctx); run == nil || !run.NotifyInTest(why) {
		panic("kindred: Notify needs a context from NewContext")
	}
}
