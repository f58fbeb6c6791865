// Package observe is how a controller tells what it decides and does. Metrics and the test kit listen here.
package observe

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
)

// Observer follows one controller. It is called from many goroutines, must be quick, and must
// neither change nor keep the objects and slices of an event.
type Observer interface {
	Event(Event)
	Run(Run)
}

// Observers tells each of several.
type Observers []Observer

// Event implements [Observer].
func (all Observers) Event(e Event) {
	for _, o := range all {
		o.Event(e)
	}
}

// Run implements [Observer].
func (all Observers) Run(r Run) {
	for _, o := range all {
		o.Run(r)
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
	// Mapped says that the primaries have been looked for, and how long that took.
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

// Run describes a run of the user's code that has ended.
type Run struct {
	Controller string
	GVK        schema.GroupVersionKind
	Key        client.ObjectKey
	Causes     []cause.Cause
	Result     reconcile.Result
	// Err is a failure. Outcome is a Waiting or Stalled, which is none.
	Err, Outcome error
	Superseded   bool
}

// Controller is what an observer may ask of one.
type Controller struct {
	Name string
	// Idle reports whether it has started and has no work, not counting RequeueAfter timers and retries that
	// are over a second away.
	Idle func() bool
	// Rows counts all that it holds about objects.
	Rows func() int
}

// Host is a manager that follows the controllers which are set up on it.
type Host interface {
	ObserveController(Controller) Observer
}
