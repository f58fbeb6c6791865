package wiring

// Types are erased here, so that the engine is compiled once.

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/internal/engine"
	"github.com/kindred-gen/kindred/runtime/internal/lifecycle"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
)

// as also serves a metadata-only relation that shares a watch of whole objects.
func as[T client.Object](obj client.Object, kind Kind) T {
	typed, ok := obj.(T)
	if !ok && obj != nil {
		return client.Object(object.MetadataOf(obj, kind.GVK)).(T)
	}
	return typed
}

func eraseExtractor[T client.Object, R any](extract func(T) R, kind Kind) func(client.Object) R {
	if extract == nil {
		return nil
	}
	return func(obj client.Object) R { return extract(as[T](obj, kind)) }
}

func eraseOn[T client.Object](on func(before, after T) bool, kind Kind) func(before, after client.Object) bool {
	if on == nil {
		return nil
	}
	return func(before, after client.Object) bool { return on(as[T](before, kind), as[T](after, kind)) }
}

func (w Watch[P, S]) erase(P) relation.Secondary {
	s := relation.Secondary{Kind: w.Kind, On: eraseOn(w.On, w.Kind), Backrefs: eraseExtractor(w.Backrefs, w.Kind)}
	typed := func(c runtime.Change[client.Object]) runtime.Change[S] {
		return runtime.Change[S]{GVK: c.GVK, Key: c.Key, Type: c.Type, Old: as[S](c.Old, w.Kind), New: as[S](c.New, w.Kind)}
	}
	if w.Map != nil {
		s.Map = func(ctx context.Context, obj client.Object) ([]client.ObjectKey, error) { return w.Map(ctx, obj.(S)) }
	}
	if w.Filter != nil {
		s.Filter = func(obj client.Object, c runtime.Change[client.Object]) bool { return w.Filter(obj.(P), typed(c)) }
	}
	if w.Handle != nil {
		s.Handle = func(ctx context.Context, c runtime.Change[client.Object]) error { return w.Handle(ctx, typed(c)) }
	}
	return s
}

func (r Relation[P]) erase(primary Kind) *relation.Declaration {
	d := &relation.Declaration{
		Name: r.Name, Shape: r.Shape, MetadataOnly: r.MetadataOnly, Optional: r.Optional, AnyOwner: r.AnyOwner, NamesNamespace: r.NamesNamespace,
		Adopt: r.Adopt, Recreate: r.Recreate, Narrow: r.Narrow, NarrowTo: r.NarrowTo,
		Marked: relation.Settings{Namespace: r.Namespace, CrossNamespace: r.CrossNamespace, Workers: r.Workers, Pace: schedule.Pace{Window: schedule.DefaultWindow}},
		Refs:   eraseExtractor(r.Refs, primary), Keys: eraseExtractor(r.Keys, primary), Selectors: eraseExtractor(r.Selectors, primary), Run: r.Run,
	}
	if r.Debounce != nil {
		d.Marked.Pace = schedule.Pace{Quiet: *r.Debounce}
	}
	for _, kind := range r.Kinds {
		d.Kinds = append(d.Kinds, kind.erase(*new(P)))
	}
	return d
}

func (c Controller[P]) erase() engine.Declaration {
	d := engine.Declaration{Name: c.Name, Workers: c.Workers, On: eraseOn(c.On, c.Kind), Declaration: lifecycle.Declaration{
		Kind: c.Kind, Finalizer: c.Finalizer, Status: c.Status.at, Conditions: eraseExtractor(c.Conditions, c.Kind),
		Suspended: eraseExtractor(c.Suspended, c.Kind), Every: eraseExtractor(c.Every, c.Kind),
	}}
	if c.SetObservedGeneration != nil && c.Status.at != nil {
		d.SetObservedGeneration = func(obj client.Object, generation int64) { c.SetObservedGeneration(obj.(P), generation) }
	}
	var owning []string
	for _, r := range c.Relations {
		if d.Relations = append(d.Relations, r.erase(c.Kind)); r.Shape == Owns {
			owning = append(owning, r.Name)
		}
	}
	for _, r := range d.Relations {
		r.Siblings = owning
	}
	return d
}
