package engine

// This file has what observers may ask of a controller: [observe.Controller].

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

func (e *engine) Describe() observe.Description {
	d := observe.Description{Name: e.Name, Active: e.feeds[0].active.Load()}
	add := func(topic cause.Topic, marker string, s *view.Source) {
		d.Relations = append(d.Relations, observe.Relation{Topic: topic, Marker: marker, Resource: s.Kind.GroupResource(), Namespaced: s.Namespaced()})
	}
	add(e.primaryTopic(), "controller", e.Primary)
	for _, r := range e.watched {
		add(r.Topic(), r.Shape.Marker(), r.Source)
	}
	for _, external := range e.externals() {
		d.Relations = append(d.Relations, observe.Relation{Topic: cause.Topic{Relation: external.Name}, Marker: external.Shape.Marker()})
	}
	return d
}

// Idle asks in the order in which work flows, and again for the reviews that follow a run, so that none
// slips between two questions.
func (e *engine) Idle() bool {
	relationsIdle := func() bool {
		return !slices.ContainsFunc(e.watched, func(r *relation.Relation) bool { return !r.Idle() })
	}
	return !slices.ContainsFunc(e.view.Sources(), func(s *view.Source) bool { return !s.Settled() }) &&
		relationsIdle() && e.Scheduler.Idle() && relationsIdle() && e.Scheduler.Idle()
}

func (e *engine) Rows() int {
	rows := e.Scheduler.Len() + e.lifecycle.Len() + e.children.Len() + e.claims.len()
	for _, s := range e.view.Sources() {
		rows += s.Len()
	}
	for _, r := range e.watched {
		rows += r.Len()
	}
	return rows
}

func (e *engine) State(key client.ObjectKey) observe.State {
	state, obj := e.Scheduler.State(key), e.Primary.Get(key)
	switch err := e.Primary.Covers(key.Namespace); {
	case obj != nil:
		state.Cached, state.Suspended = true, !e.Adopted && e.declared.Suspended != nil && e.declared.Suspended(obj)
	case err != nil:
		state.Outside = fmt.Sprintf("the cache does not watch namespace %q", key.Namespace)
	default:
		state.Outside = e.Primary.FilterNote(key.Namespace)
	}
	return state
}

func (e *engine) Affects(ctx context.Context, topic cause.Topic, key client.ObjectKey) (primaries []client.ObjectKey, cached bool) {
	if r := e.relations[topic]; r != nil && r.Source.Watched {
		primaries, cached = r.Affects(ctx, key)
	} else if cached = topic == e.primaryTopic() && e.Primary.Get(key) != nil; cached {
		primaries = []client.ObjectKey{key}
	}
	return slices.DeleteFunc(primaries, func(primary client.ObjectKey) bool {
		return e.Primary.Get(primary) == nil || e.Scheduler.State(primary).Excluded
	}), cached
}

func (e *engine) OutOfReach(ctx context.Context, topic cause.Topic, key, primary client.ObjectKey) bool {
	r, obj := e.relations[topic], e.Primary.Get(primary)
	return r != nil && obj != nil && r.OutOfReach(ctx, key, obj)
}

func (e *engine) FireTimers() int { return e.Scheduler.FireTimers() }

func (e *engine) SkipDelays() { e.Scheduler.SkipDelays() }

func (e *engine) RunAll() {
	for _, key := range object.Keys(e.Primary.All("")) {
		e.Scheduler.Wake(&schedule.Wakeup{Cause: e.resyncOf(key), Silent: true}, key)
	}
}
