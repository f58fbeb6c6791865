package inspect

import (
	"context"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/content"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/outcome"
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
	// running has when each run in progress began. The inspector's lock guards it.
	running map[client.ObjectKey]time.Time
}

// relation is one kind of one.
type relation struct {
	cause.Topic
	controller    *controller
	events, wakes atomic.Uint64
}

func newController(in *inspector, observed observe.Controller) *controller {
	d := observed.Describe()
	c := &controller{Controller: observed, in: in, name: d.Name, relations: map[cause.Topic]*relation{}, running: map[client.ObjectKey]time.Time{}}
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

// Begin implements [observe.Observer].
func (c *controller) Begin(ctx context.Context, run observe.Run) context.Context {
	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	c.running[run.Key] = run.Began
	return ctx
}

// End implements [observe.Observer].
func (c *controller) End(_ context.Context, run observe.Run) {
	kept := summarize(run)
	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	if delete(c.running, run.Key); !run.Called && run.Err == nil && len(run.Writes) == 0 {
		return
	}
	if c.runs.Add(1); run.Err != nil {
		c.failures.Add(1)
	}
	for i := range kept.Causes {
		why := &run.Causes[i]
		if known := c.in.changes.byID[changeID{c.relations[why.Topic()], why.Key, why.ResourceVersion, why.Type}]; known != nil {
			kept.Causes[i] = known.Change
		} else {
			kept.Causes[i] = changeOf(why)
		}
	}
	c.in.timelines.add(primaryID{c, run.Key}, kept)
}

// summarize leaves the causes to be filled in.
func summarize(run observe.Run) *answer.Run {
	causes, writes := min(len(run.Causes), maxCauses), min(len(run.Writes), maxWrites)
	kept := &answer.Run{
		Began: run.Began, Seconds: run.Took.Seconds(), Outcome: answer.Succeeded,
		Causes: make([]answer.Change, causes), MoreCauses: len(run.Causes) - causes,
		Writes: make([]answer.Write, writes), MoreWrites: len(run.Writes) - writes,
	}
	for i, w := range run.Writes[:writes] {
		// The server's message may quote what was sent.
		if kept.Writes[i] = (answer.Write{What: w.String(), Version: w.Version}); w.Err != nil {
			if kept.Writes[i].Failure = string(apierrors.ReasonForError(w.Err)); kept.Writes[i].Failure == "" {
				kept.Writes[i].Failure = answer.Failed
			}
		}
	}
	switch class, reason := outcome.Of(run.Outcome); {
	case run.Err != nil:
		kept.Outcome, kept.Message = answer.Failed, shorten(run.Err.Error())
	case class == outcome.Stalled:
		kept.Outcome, kept.Reason, kept.Message = answer.Stalled, shorten(reason), shorten(run.Outcome.Error())
	case run.Outcome != nil:
		kept.Outcome, kept.Reason, kept.Message = answer.Waiting, shorten(reason), shorten(run.Outcome.Error())
	case run.Superseded:
		kept.Outcome = answer.Superseded
	}
	return kept
}

func shorten(text string) string {
	if len(text) <= maxMessageBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessageBytes], "") + "…"
}
