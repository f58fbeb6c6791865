// Package observe is how a controller tells what it decides and does. Metrics, loop detection, inspection,
// tracing and the test kit all listen here.
package observe

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// Observer follows one controller. It is called from many goroutines, must be quick, and must
// neither change nor keep the objects and slices of an event.
type Observer interface {
	Event(Event)
	// Begin gets a run with its causes, and returns the context for it and for the next three.
	Begin(context.Context, Run) context.Context
	// Send comes before a request, and so before its event. Write may not follow: it may prove a dry run, or outlast the run.
	Send(context.Context, Write)
	// Write is called when a request has returned.
	Write(context.Context, Write)
	End(context.Context, Run)
	HookFailed(HookFailure)
}

// Ignore is embedded for the methods that an observer does without.
type Ignore struct{}

func (Ignore) Event(Event)                                      {}             //nolint:revive // See Observer.
func (Ignore) Begin(ctx context.Context, _ Run) context.Context { return ctx } //nolint:revive // See Observer.
func (Ignore) Send(context.Context, Write)                      {}             //nolint:revive // See Observer.
func (Ignore) Write(context.Context, Write)                     {}
func (Ignore) End(context.Context, Run)                         {} //nolint:revive // See Observer.
func (Ignore) HookFailed(HookFailure)                           {} //nolint:revive // See Observer.

// Observers tells each of several.
type Observers []Observer

// Event implements [Observer].
func (all Observers) Event(e Event) {
	for _, o := range all {
		o.Event(e)
	}
}

// Begin implements [Observer].
func (all Observers) Begin(ctx context.Context, r Run) context.Context {
	for _, o := range all {
		ctx = o.Begin(ctx, r)
	}
	return ctx
}

// Send implements [Observer].
func (all Observers) Send(ctx context.Context, w Write) {
	for _, o := range all {
		o.Send(ctx, w)
	}
}

// Write implements [Observer].
func (all Observers) Write(ctx context.Context, w Write) {
	for _, o := range all {
		o.Write(ctx, w)
	}
}

// End implements [Observer].
func (all Observers) End(ctx context.Context, r Run) {
	for _, o := range all {
		o.End(ctx, r)
	}
}

// HookFailed implements [Observer].
func (all Observers) HookFailed(f HookFailure) {
	for _, o := range all {
		o.HookFailed(f)
	}
}

// Decision is what becomes of an event, for everybody or for some primaries.
type Decision uint8

// The decisions, in the order in which an event meets them.
const (
	// Received comes first for every event.
	Received Decision = iota
	// OtherNamespace is for an object that the relation's namespace rules keep away.
	OtherNamespace
	// ExcludedByOn is for an update that on= does not list.
	ExcludedByOn
	// ExcludedByPredicate is a predicate's no.
	ExcludedByPredicate
	// Merged joins a change that waits in the relation's queue.
	Merged
	// Mapped has the primaries that have been found, and how long that took.
	Mapped
	// Unrelated is for an object that concerns no primary.
	Unrelated
	// ExcludedByFilter is the Filter hook's no.
	ExcludedByFilter
	// NotOurs is for a key that the cache lacks, or a primary that the predicates reject whatever the event.
	NotOurs
	// Seen is for an event that a run has seen, since it began afterwards.
	Seen
	// OwnWrite is for an event that the primary's own writes account for.
	OwnWrite
	// RateLimited is a run for the primary's own write, which may include another writer's.
	RateLimited
	// Debounced is a run at the end of a burst.
	Debounced
	// Enqueued is a run at once.
	Enqueued
)

// Event is one decision about one change.
type Event struct {
	Decision Decision
	Cause    *cause.Cause
	// Before and After are the cache's own objects, or nil.
	Before, After client.Object
	// Primaries is empty where the decision was made before they were looked for.
	Primaries []client.ObjectKey
	Took      time.Duration
}

// Run describes one. Until its end it has only the fields down to Began.
type Run struct {
	Controller string
	GVK        schema.GroupVersionKind
	Key        client.ObjectKey
	Causes     []cause.Cause
	Began      time.Time

	Took time.Duration
	// Called is set where the user's code has run. The primary may be gone or suspended, or its finalizer may have failed.
	Called bool
	// Writes has the requests through the run's client and handles, and those for the status and the finalizer.
	Writes []Write
	Result reconcile.Result
	// Err is a failure. Outcome is a Waiting or Stalled, which is none.
	Err, Outcome error
	Superseded   bool
}

// Verb is what a write is meant to do. Every patch and apply of an object that exists is an update.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Update Verb = "update"
	Delete Verb = "delete"
)

// Write is a request that may have changed an object. Dry runs are none.
type Write struct {
	Verb Verb
	GVK  schema.GroupVersionKind
	Key  client.ObjectKey
	// Status is set for a write to that subresource.
	Status bool
	// Version is that of the object as written. It is empty after a deletion, a failure, or a write that is known to have changed nothing.
	Version string
	// Deletes is set after a deletion, and after the removal of the last finalizer.
	Deletes bool
	Began   time.Time
	Took    time.Duration
	Err     error
}

// String reads like "update Store shop/corner (status)".
func (w Write) String() string {
	text := string(w.Verb) + " " + w.GVK.Kind + " " + object.KeyString(w.Key)
	if w.Status {
		text += " (status)"
	}
	return text
}

// HookFailure is a call of a hook or a predicate that has returned an error, or panicked.
type HookFailure struct {
	cause.Topic
	Hook     string
	Key      client.ObjectKey
	Err      error
	Panicked bool
}
