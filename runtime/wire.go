package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// relation is a [Relation] with its types erased, so that the engine is compiled once.
type relation struct {
	name                                             string
	shape                                            Shape
	metadataOnly, optional, anyOwner, namesNamespace bool
	kinds                                            []Kind
	refs                                             func(client.Object) []Ref
	keysHook                                         func(client.Object) []client.ObjectKey
	selectors                                        func(client.Object) []Selector
}

// secondary is a [Watch] with its types erased.
type secondary struct {
	kind     Kind
	on       func(before, after client.Object) bool
	backrefs func(client.Object) []Ref
	mapHook  func(context.Context, client.Object) ([]client.ObjectKey, error)
	filter   func(client.Object, Change[client.Object]) bool
	handle   func(context.Context, Change[client.Object]) error
}

// as also serves a metadata-only relation that shares a watch of whole objects.
func as[T client.Object](obj client.Object, kind Kind) T {
	typed, ok := obj.(T)
	if !ok && obj != nil {
		return client.Object(metadataOf(obj, kind.GVK)).(T)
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

func (w Watch[P, S]) erase(P) secondary {
	s := secondary{kind: w.Kind, on: eraseOn(w.On, w.Kind), backrefs: eraseExtractor(w.Backrefs, w.Kind)}
	typed := func(c Change[client.Object]) Change[S] {
		return Change[S]{GVK: c.GVK, Key: c.Key, Type: c.Type, Old: as[S](c.Old, w.Kind), New: as[S](c.New, w.Kind)}
	}
	if w.Map != nil {
		s.mapHook = func(ctx context.Context, obj client.Object) ([]client.ObjectKey, error) { return w.Map(ctx, obj.(S)) }
	}
	if w.Filter != nil {
		s.filter = func(obj client.Object, c Change[client.Object]) bool { return w.Filter(obj.(P), typed(c)) }
	}
	if w.Handle != nil {
		s.handle = func(ctx context.Context, c Change[client.Object]) error { return w.Handle(ctx, typed(c)) }
	}
	return s
}

// wire builds the engine's watches and links. Without a cache every link is off.
func wire[P client.Object](e *engine, c Controller[P], o *options) {
	e.name, e.on, e.predicates = c.Name, eraseOn(c.On, c.Kind), o.predicates
	e.guard, e.counters = e.newGuard(RelationPrimary, c.Kind.GVK.Kind), newEventCounters(c.Name, RelationPrimary, c.Kind.GVK.Kind)
	e.byKind, e.handles = map[schema.GroupKind][]*watch{}, map[topic]*link{}
	e.unwatched, e.uncovered = map[schema.GroupKind]*store{}, map[string]bool{}
	e.scheduler.epoch = time.Now()
	e.primary = e.watchFor(c.Kind, e.cache, false)
	e.primary.mirrored, e.primary.optional = true, false

	var links []*link
	var names []string
	var none P
	for _, declared := range c.Relations {
		r := &relation{
			name: declared.Name, shape: declared.Shape, metadataOnly: declared.MetadataOnly, optional: declared.Optional,
			anyOwner: declared.AnyOwner, namesNamespace: declared.NamesNamespace, refs: eraseExtractor(declared.Refs, c.Kind),
			keysHook: eraseExtractor(declared.Keys, c.Kind), selectors: eraseExtractor(declared.Selectors, c.Kind),
		}
		names = append(names, r.name)
		marked := settings{
			namespace: declared.Namespace, crossNamespace: declared.CrossNamespace, workers: declared.Workers,
			pace: pacing{window: defaultWindow}, cache: e.cache,
		}
		if declared.Debounce != nil {
			marked.pace = pacing{quiet: *declared.Debounce}
		}
		if set := o.settings(marked, r.name, schema.GroupVersionKind{}); r.shape == External && !set.off {
			e.externals = append(e.externals, &external{set, e, r.name, declared.Run})
		}
		for position, kind := range declared.Kinds {
			s := kind.erase(none)
			r.kinds = append(r.kinds, s.kind)
			links = append(links, &link{relation: r, secondary: s, settings: o.settings(marked, r.name, s.kind.GVK), engine: e, position: position})
		}
	}
	e.runs = newRunCounters(c.Name, names)
	// Metadata-only links go last, to share any watch of whole objects.
	for _, metadataOnly := range []bool{false, true} {
		for _, l := range links {
			if l.metadataOnly == metadataOnly {
				e.connect(l)
			}
		}
	}
	for _, w := range e.watches {
		// A kind whose every link is off still needs an entry, which sends its reads to the server.
		kind := w.gvk.GroupKind()
		if w.cache != nil || !slices.ContainsFunc(e.watches, func(other *watch) bool { return other.cache != nil && other.gvk.GroupKind() == kind }) {
			e.byKind[kind] = append(e.byKind[kind], w)
		}
	}
}

func (o *options) settings(s settings, relation string, kind schema.GroupVersionKind) settings {
	// What is set for one kind wins over what is set for the relation.
	for _, scope := range slices.Compact([]schema.GroupVersionKind{{}, kind}) {
		for _, set := range o.relations {
			if set.relation == relation && set.kind == scope {
				for _, apply := range set.options {
					apply(&s)
				}
			}
		}
	}
	s.workers, s.pace = cmp.Or(s.workers, 1), pacing{min(s.pace.window, forever), min(s.pace.quiet, forever)}
	return s
}

func (e *engine) connect(l *link) {
	if l.off {
		l.cache = nil
	}
	w := e.watchFor(l.kind, l.cache, l.metadataOnly)
	l.watch, e.handles[topic{l.name, l.kind.GVK}] = w, l
	if l.cache == nil {
		return
	}
	kind := l.kind.GVK.Kind
	l.guard, l.counters = e.newGuard(l.name, kind), newEventCounters(e.name, l.name, kind)
	l.mapSeconds = mapSeconds.WithLabelValues(e.name, l.name, kind)
	l.mapping, l.handling, l.reviewing = lane{link: l, work: l.route}, lane{link: l, work: l.callHandle}, lane{link: l, work: l.review}
	l.computed.turn = make(chan struct{}, 1)
	e.links, w.links = append(e.links, l), append(w.links, l)

	w.optional = w.optional && l.optional
	w.mirrored = w.mirrored || w.form != metadataForm || l.shape != Refers || l.optional || l.replays() || len(e.predicates) > 0
	if l.shape == Backref && !l.metadataOnly {
		w.listed = w.view
	} else if l.shape != Refers && l.shape != Watches {
		w.listed = cmp.Or(w.listed, view{w.gvk, metadataForm})
	}
	if l.shape == Selects || l.shape == WatchesAll {
		w.labels = cmp.Or(w.labels, &labelIndex{})
		w.labels.keepLabels = w.labels.keepLabels || l.shape == Selects
	}
	if l.shape == WatchesAll {
		e.primary.labels = cmp.Or(e.primary.labels, &labelIndex{})
	}
}

func (e *engine) watchFor(kind Kind, from cache.Cache, metadataOnly bool) *watch {
	wanted := view{kind.GVK, formOf(kind.New())}
	for _, w := range e.watches {
		if w.cache == from && w.gvk == wanted.gvk && (w.form == wanted.form || metadataOnly && w.form == metadataForm) {
			return w
		}
	}
	if metadataOnly {
		wanted.form = metadataForm
	}
	w := &watch{view: wanted, engine: e, kind: kind, cache: from, optional: true, scoped: make(chan struct{}), ready: make(chan struct{})}
	w.namespaced.Store(e.namespaced(kind))
	e.watches = append(e.watches, w)
	return w
}

// namespaced takes a kind that the server does not serve yet for namespaced, until its watch attaches.
func (e *engine) namespaced(kind Kind) bool {
	if kind.Scope != UnknownScope {
		return kind.Scope == Namespaced
	}
	namespaced, err := e.client.IsObjectNamespaced(kind.New())
	return namespaced || err != nil
}

// validate finds what would otherwise show only as a watch that never syncs or never matches.
func (e *engine) validate(o *options) error {
	for _, w := range e.watches {
		if gvk, err := e.client.GroupVersionKindFor(w.kind.New()); err != nil {
			return fmt.Errorf("add %s to the manager's scheme: %w", w.gvk.Kind, err)
		} else if gvk != w.gvk {
			return fmt.Errorf("the scheme knows %s as %s: run kindred generate", w.gvk, gvk)
		}
	}
	for _, l := range e.handles {
		from, to := e.primary, l.watch
		if l.shape == Backref {
			from, to = to, from
		}
		known := to.kind.Scope != UnknownScope || !l.optional
		if (l.shape == Refers || l.shape == Backref) && !from.namespaced.Load() && to.namespaced.Load() && known && !l.namesNamespace && l.namespace == "" {
			return fmt.Errorf("relation %s: %s is cluster-scoped and %s is namespaced: add namespace= to the marker, or pass Configure%[1]s(Namespace(...))",
				l.name, from.gvk.Kind, to.gvk.Kind)
		}
		if l.workers < 0 || l.pace.quiet < 0 || l.pace.window < 0 {
			return fmt.Errorf("relation %s: Workers, Debounce and Window cannot be negative", l.name)
		}
	}
	if o.controller.Reconciler != nil || o.controller.NewQueue != nil {
		return errors.New("controller.Options must leave Reconciler and NewQueue unset")
	}
	return nil
}
