package inspect

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

const (
	maxAffected = 1000
	maxEvents   = 5
)

// isNamed takes a kind or its plural in any case, with or without its group.
func isNamed(r observe.Relation, text string) bool {
	name, group, grouped := strings.Cut(text, ".")
	return r.GVK.Kind != "" && (strings.EqualFold(name, r.GVK.Kind) || strings.EqualFold(name, r.Resource.Resource)) && (!grouped || group == r.GVK.Group)
}

func (in *inspector) affects(ctx context.Context, kind, text string) (a answer.Affects, err error) {
	a = answer.Affects{Now: time.Now(), Object: text}
	var watched, matched []string
	for _, c := range in.all() {
		for _, r := range c.Describe().Relations {
			// The core group is written as an empty one where it has to be told from another.
			if watched = append(watched, r.GVK.Kind); !isNamed(r, kind) {
				continue
			}
			a.Kind, matched = r.GVK.Kind, append(matched, r.GVK.Kind+"."+r.GVK.Group)
			affected, err := c.affected(ctx, r, text)
			if err != nil {
				return a, err
			}
			a.Relations = append(a.Relations, affected)
		}
	}
	if matched = distinct(matched); len(matched) > 1 {
		return a, refuse(http.StatusBadRequest, "%q is ambiguous: write one of %q", kind, matched)
	} else if len(matched) == 0 {
		return a, refuse(http.StatusNotFound, "no controller watches the kind %q; they watch: %s", kind, strings.Join(distinct(watched), ", "))
	}
	return a, nil
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

func (c *controller) affected(ctx context.Context, r observe.Relation, text string) (a answer.Affected, err error) {
	key, err := keyOf(text, r)
	if err == nil {
		_, err = c.in.controller(c.name)
	}
	if err != nil {
		return a, err
	}
	primaries, cached := c.Affects(ctx, r.Topic, key)
	a = answer.Affected{Controller: c.name, Relation: r.Relation, Cached: cached, Count: len(primaries), Primaries: []string{}, Events: []answer.Event{}}
	for _, primary := range primaries[:min(len(primaries), maxAffected)] {
		a.Primaries = append(a.Primaries, object.KeyString(primary))
	}

	asked := c.relations[r.Topic]
	events := c.in.latestChanges(func(e *change) bool { return e.id.relation == asked && e.id.key == key })
	for _, e := range events[:min(len(events), maxEvents)] {
		event := answer.Event{Change: e.Change, Woke: e.woke}
		for _, v := range e.ignored {
			event.Because = append(event.Because, v.reason)
		}
		a.Events = append(a.Events, event)
	}
	return a, nil
}
