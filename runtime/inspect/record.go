package inspect

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/content"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/summary"
)

// What is kept of one run.
const (
	maxCauses       = 8
	maxWrites       = 16
	maxMessageBytes = 1024
)

// controller records what one does.
type controller struct {
	observe.Ignore
	observe.Controller
	in             *inspector
	name           string
	relations      map[cause.Topic]*relation
	runs, failures atomic.Uint64
	// The inspector's lock guards these. running has the runs in progress, with their causes.
	running map[client.ObjectKey]*answer.Run
	// forgotStuck is set once a primary that is stuck has had to make room.
	forgotStuck bool
}

// relation is one kind of one.
type relation struct {
	cause.Topic
	controller    *controller
	events, wakes atomic.Uint64
}

func newController(in *inspector, observed observe.Controller) *controller {
	d := observed.Describe()
	c := &controller{Controller: observed, in: in, name: d.Name, relations: map[cause.Topic]*relation{}, running: map[client.ObjectKey]*answer.Run{}}
	for _, r := range d.Relations {
		c.relations[r.Topic] = &relation{Topic: r.Topic, controller: c}
	}
	return c
}

var reasons = map[observe.Decision]answer.Reason{
	observe.OtherNamespace: answer.OtherNamespace, observe.ExcludedByOn: answer.ByOn, observe.ExcludedByPredicate: answer.ByPredicate,
	observe.Unrelated: answer.Unrelated, observe.ExcludedByFilter: answer.ByFilter, observe.NotOurs: answer.NotOurs,
	observe.Seen: answer.Seen, observe.OwnWrite: answer.OwnWrite,
}

// Event implements [observe.Observer].
func (c *controller) Event(e observe.Event) {
	r, wakes := c.relations[e.Cause.Topic()], e.Decision >= observe.RateLimited
	switch {
	case r == nil:
		return
	case e.Decision == observe.Received:
		r.events.Add(1)
	case wakes:
		r.wakes.Add(uint64(len(e.Primaries)))
	}
	if t := e.Cause.Type; t != cause.Created && t != cause.Updated && t != cause.Deleted ||
		reasons[e.Decision] == "" && len(e.Primaries) == 0 {
		return
	}

	// A change is described at its first mention, which comes before any run for it, and outside the lock.
	in, id := c.in, changeID{r, e.Cause.Key, e.Cause.ResourceVersion, e.Cause.Type}
	in.mu.Lock()
	defer in.mu.Unlock()
	known := in.changes.byID[id]
	if known == nil {
		concerns := e.Decision != observe.Unrelated && e.Decision != observe.OtherNamespace
		in.mu.Unlock()
		described := describe(e, concerns)
		in.mu.Lock()
		known = in.changes.add(id, described, concerns)
	}
	if wakes {
		known.woke += len(e.Primaries)
	} else if reason := reasons[e.Decision]; reason != "" {
		in.changes.ignore(known, reason, e.Primaries)
	} else if r.Relation == cause.Primary && e.After == nil {
		in.timelines.markGone(primaryID{c, e.Cause.Key})
	}
}

func changeOf(c *cause.Cause) answer.Change {
	described := answer.Change{Relation: c.Relation, Kind: c.GVK.Kind, Type: string(c.Type), Version: c.ResourceVersion}
	if c.Key.Name != "" {
		described.Object = object.KeyString(c.Key)
	}
	return described
}

func describe(e observe.Event, inDetail bool) answer.Change {
	described := changeOf(e.Cause)
	if described.Time = time.Now(); inDetail && e.After != nil {
		if e.Before != nil {
			described.Fields = content.Changed(e.Before, e.After)
		}
		described.Manager = managerOf(e.Before, e.After, described.Fields)
	}
	return described
}

// Begin implements [observe.Observer]. It looks the causes up now, since a long run may outlast their record.
func (c *controller) Begin(ctx context.Context, run observe.Run) context.Context {
	causes := make([]answer.Change, min(len(run.Causes), maxCauses))
	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	for i := range causes {
		why := &run.Causes[i]
		if known := c.in.changes.byID[changeID{c.relations[why.Topic()], why.Key, why.ResourceVersion, why.Type}]; known != nil {
			causes[i] = known.Change
		} else {
			causes[i] = changeOf(why)
		}
	}
	c.running[run.Key] = &answer.Run{Began: run.Began, Causes: causes, MoreCauses: len(run.Causes) - len(causes)}
	return ctx
}

// End implements [observe.Observer].
func (c *controller) End(_ context.Context, run observe.Run) {
	id, kept := primaryID{c, run.Key}, summarize(run)
	c.in.mu.Lock()
	kept.Causes, kept.MoreCauses = c.running[run.Key].Causes, c.running[run.Key].MoreCauses
	if delete(c.running, run.Key); !summary.Skipped(run) {
		if c.runs.Add(1); run.Err != nil {
			c.failures.Add(1)
		}
		c.in.timelines.add(id, kept)
	}
	c.in.mu.Unlock()

	// Asked last, so that no deletion falls between, and without the lock, since it takes the controller's own.
	if !c.State(run.Key).Cached {
		c.in.mu.Lock()
		defer c.in.mu.Unlock()
		c.in.timelines.markGone(id)
	}
}

// summarize leaves out the causes.
func summarize(run observe.Run) *answer.Run {
	name, reason := summary.Outcome(run)
	writes := make([]answer.Write, min(len(run.Writes), maxWrites))
	for i := range writes {
		w := &run.Writes[i]
		writes[i] = answer.Write{What: w.String(), Version: w.Version, Failure: summary.Failure(w.Err)}
	}
	return &answer.Run{
		Began: run.Began, Seconds: run.Took.Seconds(), Writes: writes, MoreWrites: len(run.Writes) - len(writes),
		Outcome: name, Reason: shorten(reason), Message: shorten(summary.Message(run)),
	}
}

func shorten(text string) string {
	if len(text) <= maxMessageBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessageBytes], "") + "…"
}
