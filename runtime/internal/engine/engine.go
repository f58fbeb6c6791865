// Package engine assembles a controller from its watches, relations, scheduler and lifecycle.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/children"
	"github.com/kindred-gen/kindred/runtime/internal/lifecycle"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
	"github.com/kindred-gen/kindred/runtime/internal/view"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// Declaration is a controller as its markers have it, with the types erased.
type Declaration struct {
	lifecycle.Declaration
	Name      string
	Workers   int
	On        func(before, after client.Object) bool
	Relations []*relation.Declaration
}

// Code is the user's. Either Plain is set, or Reconcile and with a finalizer Finalize.
type Code struct {
	Reconcile, Finalize func(*Run, client.Object) (reconcile.Result, error)
	Plain               reconcile.Reconciler
}

// engine is one controller. Apart from what is atomic or guarded, it is fixed before it starts.
type engine struct {
	relation.Controller
	declared  Declaration
	code      Code
	options   *Options
	view      view.View
	lifecycle lifecycle.Lifecycle
	children  children.Controller
	guard     relation.Guard
	narrow    narrowCaches

	// feeds has one for each source, and the primary's first.
	feeds     []*feed
	relations map[cause.Topic]*relation.Relation
	// watched leaves out the relations that are turned off.
	watched []*relation.Relation

	// ctx is the source's, and ends with the manager.
	ctx        context.Context
	prioritize bool
	// Workers also start where the sources have not synced: as the manager stops, and after a failed warm-up.
	synced atomic.Bool
	// start and activation add to background, so both are spent before anybody waits for that.
	start, activation sync.Once
	background        sync.WaitGroup
	// droppedFirstRun is set once a predicate has rejected the creation of a primary that is ours.
	droppedFirstRun atomic.Bool
	claims          claims
	// uncovered holds the namespaces outside the cache that have been reported.
	uncovered sync.Map
}

// assemble builds the sources and relations. Without a cache, every relation is off.
func assemble(d Declaration, code Code, o *Options, c client.Client, live client.Reader, from cache.Cache, narrow narrowCaches, log logr.Logger) *engine {
	e := &engine{declared: d, code: code, options: o, narrow: narrow, relations: map[cause.Topic]*relation.Relation{}}
	e.view.Client, e.view.Live, e.view.Cache, e.view.Log, e.view.Rerun = c, live, from, log, e.rerun
	e.lifecycle.Declaration = d.Declaration
	e.Controller = relation.Controller{
		Name: d.Name, Log: log, Adopted: code.Plain != nil, Finalizes: d.Finalizer != "", Stopping: func() bool { return e.ctx.Err() != nil },
		Scheduler: &schedule.Scheduler{Quiet: code.Plain == nil || o.QuietWrites},
	}
	primary := e.feedFor(d.Kind, d.Kind.Type(), from, from != nil)
	primary.source.Optional, primary.source.Relations = false, []string{cause.Primary}
	e.Primary, e.guard = primary.source, e.Guard(e.primaryTopic())
	e.children.Name, e.children.Primary = d.Name, e.Primary

	// Narrow and metadata-only relations go last, to share any watch that has more.
	for _, turn := range [][2]bool{{false, false}, {false, true}, {true, false}, {true, true}} {
		for _, declared := range d.Relations {
			for _, kind := range declared.Kinds {
				if turn == [2]bool{declared.Narrow, declared.MetadataOnly} {
					e.relate(declared, kind)
				}
			}
		}
	}
	return e
}

func (e *engine) primaryTopic() cause.Topic {
	return cause.Topic{Relation: cause.Primary, GVK: e.declared.Kind.GVK}
}

func (e *engine) relate(d *relation.Declaration, kind relation.Secondary) {
	settings, t := e.options.settings(d, kind.Kind.GVK), kind.Kind.Type()
	from := cmp.Or(settings.Cache, e.view.Cache)
	watched := e.view.Cache != nil && !settings.Off
	if d.MetadataOnly && e.findFeed(t, t, from, watched) == nil {
		t.Form = object.Metadata
	}
	if narrowed := e.narrow[narrowing{kind.Kind.GVK, d.Selector(e.Name)}]; narrowed != nil && watched && settings.Cache == nil && e.findFeed(kind.Kind.Type(), t, from, true) == nil {
		from = narrowed
	}
	f := e.feedFor(kind.Kind, t, from, watched)
	r := relation.New(&e.Controller, d, kind, settings, f.source)
	e.relations[r.Topic()] = r
	f.source.Optional, f.source.Relations = f.source.Optional && d.Optional, append(f.source.Relations, d.Name)
	if watched {
		e.watched, f.relations = append(e.watched, r), append(f.relations, r)
	}
}

func (e *engine) findFeed(whole, t object.Type, from cache.Cache, watched bool) *feed {
	for _, f := range e.feeds {
		if s := f.source; s.Type == t && s.Kind.Type() == whole && s.Cache == from && s.Watched == watched {
			return f
		}
	}
	return nil
}

func (e *engine) feedFor(kind object.Kind, t object.Type, from cache.Cache, watched bool) *feed {
	if f := e.findFeed(kind.Type(), t, from, watched); f != nil {
		return f
	}
	f := &feed{engine: e, source: e.view.Relate(watch.Config{Kind: kind, Type: t, Cache: from, Optional: true}, watched)}
	f.source.Listener, f.namespaced = f, f.source.Namespaced()
	e.feeds = append(e.feeds, f)
	return f
}

// externals returns the relations to something outside the cluster that are not turned off.
func (e *engine) externals() []*relation.Declaration {
	return slices.DeleteFunc(slices.Clone(e.declared.Relations), func(d *relation.Declaration) bool {
		return d.Shape != relation.External || e.options.settings(d, cause.Topic{}.GVK).Off
	})
}

// validate finds what would otherwise show only as a watch that never syncs or never matches.
func (e *engine) validate() error {
	for _, f := range e.feeds {
		kind := f.source.Kind
		if gvk, err := e.view.Client.GroupVersionKindFor(kind.New()); err != nil {
			return fmt.Errorf("add %s to the manager's scheme: %w", kind.GVK.Kind, err)
		} else if gvk != kind.GVK {
			return fmt.Errorf("the scheme knows %s as %s: run kindred generate", kind.GVK, gvk)
		}
	}
	for _, r := range e.relations {
		if err := r.Validate(); err != nil {
			return fmt.Errorf("relation %s: %w", r.Name, err)
		}
	}
	if e.options.Controller.Reconciler != nil || e.options.Controller.NewQueue != nil {
		return errors.New("controller.Options must leave Reconciler and NewQueue unset")
	}
	return nil
}

// activate starts all that a standby replica must not do. It ends before the first dequeue.
func (e *engine) activate() {
	for _, r := range e.watched {
		r.Start(e.ctx, e.background.Go, e.prioritize)
	}
	if e.lifecycle.Events != nil {
		e.lifecycle.Events.Start(e.ctx, e.Log, e.background.Go)
	}
	e.Scheduler.Start()
	for _, f := range e.feeds {
		f.activate()
	}
	for _, d := range e.externals() {
		e.background.Go(func() { e.RunExternal(e.ctx, d, e.options.settings(d, cause.Topic{}.GVK).Pace) })
	}
}

// rerun makes up for what a run has seen and a watch has skipped.
func (e *engine) rerun(primary client.ObjectKey) {
	e.Scheduler.Wake(&schedule.Wakeup{Cause: e.resyncOf(primary), Pace: schedule.Pace{Window: schedule.DefaultWindow}, Silent: true}, primary)
}

func (e *engine) resyncOf(primary client.ObjectKey) *cause.Cause {
	return &cause.Cause{Relation: cause.Primary, GVK: e.declared.Kind.GVK, Key: primary, Type: cause.Resync}
}
