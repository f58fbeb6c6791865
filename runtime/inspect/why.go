package inspect

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

// perReason bounds the ignored events that an answer lists, so that its own writes do not crowd out the others.
const perReason = 5

func (in *inspector) controller(name string) (*controller, error) {
	var names []string
	for _, c := range in.all() {
		if names = append(names, c.name); c.name != name {
			continue
		}
		if !c.Describe().Active {
			return nil, refuse(http.StatusServiceUnavailable, "controller %s is waiting for its watches to sync: see the operator's log", name)
		}
		return c, nil
	}
	return nil, refuse(http.StatusNotFound, "there is no controller %q; this operator has: %s", name, strings.Join(names, ", "))
}

func (in *inspector) why(ctx context.Context, name, text string) (w answer.Why, err error) {
	c, err := in.controller(name)
	if err != nil {
		return w, err
	}
	primary := c.Describe().Relations[0]
	key, err := keyOf(text, primary)
	if err != nil {
		return w, err
	}
	state := c.State(key)
	w = answer.Why{Now: time.Now(), Controller: name, Kind: primary.GVK.Kind, Object: text, Note: noteOn(state), Next: string(state.Next), Runs: []answer.Run{}}
	if state.Next != observe.NoRun {
		w.NextAt = w.Now.Add(state.In)
	}

	in.mu.Lock()
	if t := in.timelines.byPrimary[primaryID{c, key}]; t != nil {
		for _, run := range t.runs {
			w.Runs = append(w.Runs, *run)
		}
	}
	if run := c.running[key]; run != nil {
		w.RunningSince, w.RunningFor = run.Began, run.Causes
	}
	in.mu.Unlock()

	if len(w.Runs) == 0 && w.RunningSince.IsZero() {
		if !state.Cached {
			return w, refuse(http.StatusNotFound, "controller %s knows no %s %s%s", name, w.Kind, text, strings.TrimSuffix(": "+state.Outside, ": "))
		}
		w.Note = cmp.Or(w.Note, "it has not run since the operator started, or its runs have made room for later ones")
	}
	w.Ignored = c.ignoredFor(ctx, key, in.latestChanges(func(e *change) bool { return e.id.relation.controller == c && len(e.ignored) > 0 }))
	return w, nil
}

func noteOn(state observe.State) string {
	switch {
	case !state.Cached:
		return strings.TrimSuffix("it has been deleted, or has left the cache; "+state.Outside, "; ")
	case state.Excluded:
		return "the controller's predicates reject it, whatever the event"
	case state.Suspended:
		return "it is suspended"
	}
	return ""
}

// ignoredFor picks the events that somebody may have expected to wake the primary. Most were dropped before their
// primaries were looked for, so that is done now, with the relations as they stand.
func (c *controller) ignoredFor(ctx context.Context, primary client.ObjectKey, events []change) []answer.Ignored {
	standings := map[changeID]answer.Reason{}
	// standing is "" for an object that is related to the primary.
	standing := func(id changeID) answer.Reason {
		id = changeID{relation: id.relation, key: id.key}
		reason, known := standings[id]
		if !known {
			if woken, _ := c.Affects(ctx, id.relation.Topic, id.key); slices.Contains(woken, primary) {
				reason = ""
			} else if reason = answer.Unrelated; c.OutOfReach(ctx, id.relation.Topic, id.key, primary) {
				reason = answer.OtherNamespace
			}
			standings[id] = reason
		}
		return reason
	}

	picked, counts, hash := []answer.Ignored{}, map[answer.Reason]int{}, hashOf(primary)
	for _, e := range events {
		for _, v := range e.ignored {
			reason := v.reason
			switch nearby := e.id.key.Namespace == primary.Namespace || e.id.key.Namespace == "" || primary.Namespace == ""; {
			case ctx.Err() != nil:
				return picked
			// Looking for primaries may call the Map hook, or list them all. One that is far off may yet count for another reason.
			case counts[reason] >= perReason && (nearby || reason != answer.Unrelated):
				continue
			case v.primaries != nil:
				if !slices.Contains(v.primaries, hash) {
					continue
				}
			case e.Relation == cause.Primary:
				continue
			case reason == answer.Unrelated && nearby:
			case standing(e.id) == answer.OtherNamespace:
				reason = answer.OtherNamespace
			case standing(e.id) != "":
				continue
			}
			if counts[reason]++; counts[reason] <= perReason {
				picked = append(picked, answer.Ignored{Change: e.Change, Because: reason})
			}
		}
	}
	return picked
}
