package observe

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
)

// Controller is what an observer may ask of one.
type Controller interface {
	Describe() Description
	// Idle reports whether it has started and has no work, not counting RequeueAfter timers and retries that
	// are over a second away.
	Idle() bool
	// Rows counts all that it holds about objects.
	Rows() int
	State(primary client.ObjectKey) State
	// Affects returns the primaries that a change to the object would wake through one kind of a relation, and
	// whether the cache has the object. It may call the Map hook.
	Affects(ctx context.Context, topic cause.Topic, key client.ObjectKey) (primaries []client.ObjectKey, cached bool)
	// OutOfReach reports whether only its namespace keeps the object from being related to the primary.
	OutOfReach(ctx context.Context, topic cause.Topic, key, primary client.ObjectKey) bool
	// FireTimers runs the primaries that wait for a RequeueAfter, an interval or a backoff, and counts them.
	FireTimers() int
	// SkipDelays runs the primaries that only a debounce or an imminent retry keeps from being idle.
	SkipDelays()
	// RunAll runs every primary once more.
	RunAll()
}

// Description is what does not change while a controller runs, but for Active.
type Description struct {
	Name string
	// Relations starts with the primary itself. It has an entry for each kind, and none for a relation that is turned off.
	Relations []Relation
	// Active is set once this replica leads and the watches have synced.
	Active bool
}

// Relation is one kind of one. An external one has no kind.
type Relation struct {
	cause.Topic
	// Marker is the name of the one that declares it.
	Marker     string
	Resource   schema.GroupResource
	Namespaced bool
}

// State is where a primary stands.
type State struct {
	// Cached is set for one that the cache has. Excluded is one that the predicates reject whatever the event.
	Cached, Excluded, Suspended bool
	// Outside says why the cache may lack an object that exists, or is empty.
	Outside string
	Running bool
	// Next is why it will run again, and In how soon.
	Next Next
	In   time.Duration
}

// Next says what the next run of a primary waits for.
type Next string

// With [NoRun], only a change leads to another.
const (
	NoRun    Next = ""
	Queued   Next = "queued"
	Debounce Next = "debounce"
	Backoff  Next = "backoff"
	Echo     Next = "own write"
	Timer    Next = "timer"
)
