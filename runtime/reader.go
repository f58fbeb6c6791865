package runtime

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// maxLiveReads bounds the requests that one handle call has in flight.
const maxLiveReads = 8

// live reports whether the store cannot say which objects exist.
func (r reader) live() bool { return !r.watch.mirrored || r.watch.state.Load() == unsynced }

// get returns nil for an object that does not exist.
func (r reader) get(key client.ObjectKey) (client.Object, error) {
	w := r.watch
	current := !r.live() && len(w.catchUp(r.run, span(key), nil)) == 0
	cached := w.get(key)
	if cached == nil {
		if err := w.covers(r.run, key.Namespace); err != nil {
			return nil, fmt.Errorf("relation %s: %w", r.name, err)
		}
	}
	switch {
	case !current, w.form == metadataForm && w.state.Load() != absent:
		return r.getLive(key)
	case cached == nil:
		return nil, nil
	}
	return copyOf(cached, w.gvk), nil
}

func (r reader) getLive(key client.ObjectKey) (client.Object, error) {
	// The client would refuse to ask, with an error that is retried for ever. No object has such a key.
	if len(rest.IsValidPathSegmentName(key.Name))+len(rest.IsValidPathSegmentName(key.Namespace)) > 0 {
		return nil, nil
	}
	obj := r.kind.New()
	err := r.engine.live.Get(r.run, key, obj)
	if apierrors.IsNotFound(err) || r.optional && meta.IsNoMatchError(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("relation %s: %w", r.name, err)
	}
	obj.GetObjectKind().SetGroupVersionKind(r.kind.GVK)
	r.run.saw([]*watch{r.watch}, obj)
	return obj, nil
}

// getAll returns the objects that exist.
func (r reader) getAll(keys []client.ObjectKey, get func(client.ObjectKey) (client.Object, error), parallel bool) ([]client.Object, error) {
	objects, problems := make([]client.Object, len(keys)), make([]error, len(keys))
	var group errgroup.Group
	group.SetLimit(maxLiveReads)
	for i, key := range keys {
		if parallel {
			group.Go(func() error {
				objects[i], problems[i] = get(key)
				return problems[i]
			})
		} else {
			objects[i], problems[i] = get(key)
		}
	}
	_ = group.Wait() // problems has every error, not just the first
	if slices.ContainsFunc(problems, retriable) {
		// One terminal error among them would stop the retry that the others need.
		problems = slices.DeleteFunc(problems, func(err error) bool { return !retriable(err) })
	}
	return slices.DeleteFunc(objects, func(obj client.Object) bool { return obj == nil }), errors.Join(problems...)
}

func retriable(err error) bool { return err != nil && !errors.Is(err, reconcile.TerminalError(nil)) }

// query describes the objects of a relation that does not name them.
type query struct {
	// within bounds the search: every match is in one of these.
	within  []*selection
	matches func(client.Object) bool
}

func (r reader) query() (query, error) {
	primary := client.ObjectKeyFromObject(r.primary)
	if r.shape == Selects {
		selections, err := r.compile(primary.Namespace, r.selectors(r.primary))
		return query{selections, func(obj client.Object) bool {
			return slices.ContainsFunc(selections, func(s *selection) bool { return s.matches(obj) })
		}}, err
	}

	all := &selection{selector: labels.Everything()}
	if r.watch.namespaced.Load() {
		if all.namespace = r.reach(primary); all.namespace == "" && r.shape != Backref {
			all.namespace = r.namespace
		}
	}
	if r.shape == WatchesAll {
		return query{[]*selection{all}, all.matches}, nil
	}
	return query{[]*selection{all}, func(obj client.Object) bool {
		// The children of an earlier primary of this name are not this one's.
		owned := r.shape != Owns
		r.eachOwner(obj, func(name string, uid types.UID) { owned = owned || name == primary.Name && uid == r.primary.GetUID() })
		return owned && slices.Contains(r.link.named(obj), primary)
	}}, nil
}

// affects tells which writes a search has to wait for. One whose result is not known is taken to
// concern only its writer, or an outage would have every primary ask about every failed write.
func (r reader) affects(q query) func(receipt, client.Object) bool {
	return func(write receipt, cached client.Object) bool {
		obj, out := write.written, write.outcome.Load()
		judgeable := r.shape != Backref || r.metadataOnly || formOf(obj) != metadataForm
		switch {
		case cached != nil && q.matches(cached), judgeable && q.matches(obj):
			return true
		case out.unknown:
			return write.by == r.run.key
		}
		return !judgeable && !out.deleted
	}
}

func (r reader) search(q query) ([]client.Object, error) {
	w, indexed := r.watch, r.shape == Owns || r.shape == Backref
	var behind []client.ObjectKey
	for _, s := range q.within {
		if err := w.covers(r.run, s.namespace); err != nil {
			return nil, fmt.Errorf("relation %s: %w", r.name, err)
		}
		behind = append(behind, w.catchUp(r.run, span{Namespace: s.namespace}, r.affects(q))...)
	}
	behind = sortedKeys(behind)
	isBehind := func(key client.ObjectKey) bool {
		_, found := slices.BinarySearchFunc(behind, key, compareKeys)
		return found
	}
	if r.live() || w.form == metadataForm && !indexed && w.state.Load() != absent {
		return r.searchLive(q)
	}
	if slices.ContainsFunc(behind, func(key client.ObjectKey) bool { return key.Name == "" }) {
		// Only a list finds what a lost create has made. The rest of it may lie outside the cache's filter.
		objects, err := r.searchLive(q)
		return slices.DeleteFunc(objects, func(obj client.Object) bool {
			key := client.ObjectKeyFromObject(obj)
			return !isBehind(key) && !w.mayHaveCreated(obj) && w.get(key) == nil
		}), err
	}

	var cached []client.Object
	visit := func(place *slot) {
		if q.matches(place.obj) {
			cached = append(cached, place.obj)
		}
	}
	w.mu.RLock()
	if indexed {
		for _, place := range r.byPrimary.get(client.ObjectKeyFromObject(r.primary)) {
			visit(place)
		}
	} else {
		for _, s := range q.within {
			w.candidates(s, visit)
		}
	}
	w.mu.RUnlock()

	var objects []client.Object
	toFetch := slices.Clone(behind)
	for _, obj := range distinct(cached, len(q.within)) {
		key := client.ObjectKeyFromObject(obj)
		if isBehind(key) {
			continue
		}
		if w.form == metadataForm {
			toFetch = append(toFetch, key)
		} else {
			objects = append(objects, copyOf(obj, w.gvk))
		}
	}
	fetched, err := r.getAll(toFetch, r.getLive, true)
	for _, obj := range fetched {
		if r.shape == Backref && isBehind(client.ObjectKeyFromObject(obj)) {
			w.complete(w.snapshot(obj, w.gvk))
		}
	}
	return append(objects, slices.DeleteFunc(fetched, func(obj client.Object) bool { return !q.matches(obj) })...), err
}

func (r reader) searchLive(q query) ([]client.Object, error) {
	var objects []client.Object
	for _, s := range q.within {
		found, err := r.selectLive(s)
		if r.optional && (apierrors.IsNotFound(err) || meta.IsNoMatchError(err)) {
			return nil, nil
		}
		if err != nil {
			return nil, fmt.Errorf("relation %s: %w", r.name, err)
		}
		objects = append(objects, slices.DeleteFunc(found, func(obj client.Object) bool { return !q.matches(obj) })...)
	}
	r.run.sawList(r.watch, q.within, q.matches, objects)
	return distinct(objects, len(q.within)), nil
}

func (r reader) selectLive(s *selection) ([]client.Object, error) {
	namespaces, err := r.watch.namespacesIn(r.run, s.namespace)
	var objects []client.Object
	for _, namespace := range namespaces {
		found, err := r.engine.listLive(r.run, view{r.kind.GVK, formOf(r.kind.New())}, &client.ListOptions{Namespace: namespace, LabelSelector: s.selector})
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, err
}

// distinct drops the repeats that several searches can find.
func distinct(objects []client.Object, searches int) []client.Object {
	if searches < 2 {
		return objects
	}
	seen := map[client.ObjectKey]bool{}
	return slices.DeleteFunc(objects, func(obj client.Object) bool {
		key := client.ObjectKeyFromObject(obj)
		repeat := seen[key]
		seen[key] = true
		return repeat
	})
}
