// Package relation finds the primaries that a change to a secondary concerns, and the secondaries
// of a primary. Each shape of relation is one small mapper.
package relation

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/marks"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
	"github.com/kindred-gen/kindred/runtime/internal/view"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// Shape says how a relation ties secondaries to primaries.
type Shape int

// The shapes, one for each marker. WatchesAll is watches with all=true.
const (
	Owns Shape = iota + 1
	Refers
	Selects
	Backref
	Watches
	WatchesAll
	External
	Reads
)

// Declaration is a relation as its marker has it, with the types erased. Package wiring documents the fields.
type Declaration struct {
	Name                                             string
	Shape                                            Shape
	MetadataOnly, Optional, AnyOwner, NamesNamespace bool
	Adopt, Recreate, Narrow                          bool
	// NarrowTo is the label selector of a narrow selects or backref.
	NarrowTo string
	// Siblings names the controller's owns relations.
	Siblings  []string
	Marked    Settings
	Refs      func(client.Object) []Ref
	Keys      func(client.Object) []client.ObjectKey
	Selectors func(client.Object) []Selector
	Run       func(context.Context, Waker) error
	Kinds     []Secondary
}

// Selector returns the labels that a narrow relation of the controller watches by, or "".
func (d *Declaration) Selector(controller string) string {
	if d.Narrow && d.Shape == Owns {
		return marks.Controller + "=" + controller
	}
	return d.NarrowTo
}

// Secondary is one kind of a relation.
type Secondary struct {
	Kind     object.Kind
	On       func(before, after client.Object) bool
	Backrefs func(client.Object) []Ref
	Map      func(context.Context, client.Object) ([]client.ObjectKey, error)
	Filter   func(client.Object, cause.Change[client.Object]) bool
	Handle   func(context.Context, cause.Change[client.Object]) error
}

// Settings is what markers set and options override.
type Settings struct {
	Off            bool
	Predicates     []predicate.Predicate
	Namespace      string
	CrossNamespace bool
	Workers        int
	Pace           schedule.Pace
	Cache          cache.Cache
}

// Controller is what its relations share.
type Controller struct {
	Name      string
	Log       logr.Logger
	Primary   *view.Source
	Scheduler *schedule.Scheduler
	Observer  observe.Observer
	// Adopted reconcilers also hear of primaries that are gone.
	Adopted bool
	// Finalizes is set where the primary has a finalizer.
	Finalizes bool
	// Stopping reports whether a cancellation is the manager's doing.
	Stopping func() bool
}

// Relation is one kind of one relation.
type Relation struct {
	*Declaration
	Secondary
	Settings
	Source *view.Source

	controller *Controller
	mapper     mapper
	guard      Guard
	// mapping finds primaries. handling calls Handle, apart, so that it can hold nobody up.
	mapping, handling backlog
	// read has what runs have read, for reads, and the strangers' objects that they wait for, for owns.
	read tracked
	sums sums
	// awaited is set once a run has asked whether its children are ready.
	awaited atomic.Bool
	// vetoed has the vetoes that wait for the end of a run, by run and secondary.
	vetoed struct {
		sync.Mutex
		byRun index.Table[*schedule.Run, map[client.ObjectKey][]veto]
	}
}

// mapper is what each shape has.
type mapper interface {
	// primaries returns each primary that is related to one state of a secondary, once.
	primaries(ctx context.Context, state client.Object) (keys []client.ObjectKey, ok bool)
	// same reports whether two states of a secondary are surely related to the same primaries.
	same(a, b client.Object) bool
}

// tracker is a mapper with an index of primaries.
type tracker interface {
	// track follows a primary from one state to the next, and reports whether it now has other targets.
	track(*watch.Event, view.Step) (retargeted bool)
	// retrack starts over from the primaries that all returns.
	retrack(all func() []client.Object)
	rows() int
}

// namer is a mapper whose primaries name their secondaries. An error comes with the keys that are valid.
type namer interface {
	names(primary client.Object) ([]client.ObjectKey, error)
}

// searcher is a mapper whose secondaries have to be looked for. An error comes with the queries that are valid.
type searcher interface {
	queries(primary client.Object) ([]index.Query, error)
}

// lister is a mapper whose primaries may have several label selectors.
type lister interface {
	selections(primary client.ObjectKey) []index.Selection
}

var (
	_ = []searcher{owns{}, (*backref)(nil), (*selects)(nil), all{}}
	_ = []lister{(*selects)(nil), (*tracked)(nil)}
)

// New returns the relation for one of the declaration's kinds.
func New(c *Controller, d *Declaration, kind Secondary, settings Settings, source *view.Source) *Relation {
	r := &Relation{Declaration: d, Secondary: kind, Settings: settings, Source: source, controller: c}
	r.guard = c.Guard(r.Topic())
	r.mapping, r.handling = backlog{relation: r, work: r.process}, backlog{relation: r, work: r.callHandle}
	switch {
	case d.Shape == Owns:
		r.mapper = owns{r}
	case d.Shape == Backref:
		r.mapper = &backref{r}
	case d.Shape == Selects:
		r.mapper = &selects{Relation: r}
	case d.Shape == Watches:
		r.mapper = mapped{r}
	case d.Shape == WatchesAll:
		r.mapper = all{r}
	case d.Shape == Reads:
		r.mapper = &r.read
	case d.Keys != nil:
		r.mapper = &computed{references: references{Relation: r}, turn: make(chan struct{}, 1)}
	default:
		r.mapper = &references{Relation: r}
	}
	return r
}

// Topic selects the relation's causes.
func (r *Relation) Topic() cause.Topic { return cause.Topic{Relation: r.Name, GVK: r.Kind.GVK} }

// Track follows an event of a primary, and reports whether that now names or selects other objects.
func (r *Relation) Track(ev *watch.Event, step view.Step) (retargeted bool) {
	t, ok := r.mapper.(tracker)
	return ok && t.track(ev, step)
}

// Retrack builds the index of primaries again, after a scope or an informer has changed.
func (r *Relation) Retrack() {
	if t, ok := r.mapper.(tracker); ok {
		r.controller.Primary.Pause(func() { t.retrack(func() []client.Object { return r.controller.Primary.All("") }) })
	}
}

// Start begins all that a standby replica must not do.
func (r *Relation) Start(ctx context.Context, run func(func()), prioritize bool) {
	ctx = logr.NewContext(ctx, r.guard.log)
	name := r.controller.Name + "/" + r.Name + "/" + r.Kind.GVK.Kind
	r.mapping.start(ctx, name, run, prioritize)
	if r.Handle != nil {
		r.handling.start(ctx, name+"/handle", run, prioritize)
	}
	if c, ok := r.mapper.(*computed); ok {
		c.start()
	}
}

// Idle reports whether the relation has no work, other than retries that are far off.
func (r *Relation) Idle() bool { return r.mapping.idle() && r.handling.idle() }

// Len counts the rows that the relation holds.
func (r *Relation) Len() int {
	rows := r.mapping.len() + r.handling.len() + r.read.rows() + r.sums.rows()
	if t, ok := r.mapper.(tracker); ok {
		rows += t.rows()
	}
	return rows
}

func (r *Relation) observe(decision observe.Decision, c *cause.Cause, d *delta, took time.Duration, primaries ...client.ObjectKey) {
	before, after := d.ends()
	r.controller.Observer.Event(observe.Event{Decision: decision, Cause: c, Before: before, After: after, Primaries: primaries, Took: took})
}
