package runtime

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	polling "k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// listing is one List through a run's client.
type listing struct {
	*runClient
	cache   view
	options *client.ListOptions
	watches []*watch
}

func (c *runClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	cache, err := c.viewOf(list)
	if err != nil {
		return err
	}
	cache.gvk.Kind = strings.TrimSuffix(cache.gvk.Kind, "List")
	e := c.run.engine
	l := listing{c, cache, (&client.ListOptions{}).ApplyOptions(opts), e.byKind[cache.gvk.GroupKind()]}

	behind, usable := c.lag(ctx, cache, l.span())
	if !usable {
		err := l.fromServer(ctx, list)
		if !l.needsIndex(err) || cache.form != metadataForm && e.onlyMetadata(cache.gvk) {
			return err
		}
		l.makeUpLater(ctx)
	}
	if err := c.Client.List(ctx, list, opts...); err != nil {
		return finalIfUncovered(err)
	}
	if cache.form == unstructuredForm {
		// The manager's client reads these from the server.
		l.saw(l.options.Namespace, itemsOf(list))
	}
	if len(behind) == 0 {
		return nil
	}
	if err := l.refresh(ctx, list, behind); !l.needsIndex(err) {
		return err
	}
	l.makeUpLater(ctx)
	return c.Client.List(ctx, list, opts...)
}

func (l listing) span() span { return span{Namespace: l.options.Namespace} }

// needsIndex reports whether the server has refused a field that only the cache has an index for.
func (l listing) needsIndex(err error) bool {
	return l.options.FieldSelector != nil && apierrors.IsBadRequest(err)
}

// makeUpLater has the writes that a list from the cache lacks cause another run when they arrive.
func (l listing) makeUpLater(ctx context.Context) {
	e := l.run.engine
	if len(l.watches) > 0 {
		for _, w := range l.watches {
			w.disown(l.run.key)
		}
		return
	}
	caughtUp := func(ctx context.Context) (bool, error) { return l.cacheServes(ctx, l.cache, l.span()), nil }
	if polling.PollUntilContextTimeout(ctx, cacheGrace/25, cacheGrace, false, caughtUp) != nil {
		e.noteStaleList(staleList{l.run.key, l.cache, l.span()}, l.run)
	}
}

// fromServer lists a watched kind for which the cache cannot answer.
func (l listing) fromServer(ctx context.Context, list client.ObjectList) error {
	namespaces, err := l.watches[0].namespacesIn(ctx, l.options.Namespace)
	if err != nil {
		return err
	}
	if slices.Equal(namespaces, []string{l.options.Namespace}) {
		// As asked, so that paging works.
		if err = l.run.engine.live.List(ctx, list, l.options); err == nil {
			l.saw(l.options.Namespace, itemsOf(list))
		}
		return err
	}
	items, err := l.live(ctx, namespaces)
	if err != nil {
		return err
	}
	return l.fill(list, items)
}

// refresh brings a list from the cache up to the writes that it lacks. Of the server's answer it takes
// only what the cache had or the controller wrote: the rest may lie outside the cache's filter.
func (l listing) refresh(ctx context.Context, list client.ObjectList, behind []client.ObjectKey) error {
	namespaces, inScope, stores := sets.New[string](), sets.New(behind...), l.run.engine.storesOf(l.cache.gvk, false)
	for _, key := range behind {
		namespaces.Insert(key.Namespace)
	}
	fresh, err := l.live(ctx, sets.List(namespaces))
	if err != nil {
		return err
	}
	items := slices.DeleteFunc(itemsOf(list), func(obj client.Object) bool {
		inScope.Insert(client.ObjectKeyFromObject(obj))
		return namespaces.Has(obj.GetNamespace())
	})
	for _, obj := range fresh {
		if inScope.Has(client.ObjectKeyFromObject(obj)) || slices.ContainsFunc(stores, func(s *store) bool { return s.mayHaveCreated(obj) }) {
			items = append(items, obj)
		}
	}
	return l.fill(list, items)
}

func (l listing) live(ctx context.Context, namespaces []string) ([]client.Object, error) {
	var all []client.Object
	for _, namespace := range namespaces {
		items, err := l.run.engine.listLive(ctx, l.cache,
			&client.ListOptions{Namespace: namespace, LabelSelector: l.options.LabelSelector, FieldSelector: l.options.FieldSelector})
		if err != nil {
			return nil, err
		}
		l.saw(namespace, items)
		all = append(all, items...)
	}
	return all, nil
}

func (l listing) fill(list client.ObjectList, objects []client.Object) error {
	var items []apiruntime.Object
	for _, obj := range objects {
		if l.options.Limit == 0 || int64(len(items)) < l.options.Limit {
			items = append(items, obj)
		}
	}
	return meta.SetList(list, items)
}

func (l listing) saw(namespace string, objects []client.Object) {
	asked := &selection{namespace: namespace, selector: labels.Everything()}
	if l.options.LabelSelector != nil {
		asked.selector = l.options.LabelSelector
	}
	// Only a whole list by labels alone says anything of the objects that it lacks.
	whole := l.options.FieldSelector == nil && l.options.Limit == 0 && l.options.Continue == ""
	for _, w := range l.watches {
		l.run.sawList(w, []*selection{asked}, func(obj client.Object) bool { return whole && asked.matches(obj) }, objects)
	}
}

func itemsOf(list client.ObjectList) []client.Object {
	var objects []client.Object
	_ = meta.EachListItem(list, func(item apiruntime.Object) error { // A list that a client has filled has items.
		objects = append(objects, item.(client.Object))
		return nil
	})
	return objects
}

func (e *engine) listLive(ctx context.Context, of view, options *client.ListOptions) ([]client.Object, error) {
	items, err := of.list(ctx, e.live, e.client.Scheme(), options)
	for _, obj := range items {
		obj.GetObjectKind().SetGroupVersionKind(of.gvk)
	}
	return items, err
}

// namespacesIn returns where to ask the server for the objects in a namespace, or in all for "". Under
// a cache of only some, a cluster-wide list would show other tenants, if the roles allowed it at all.
func (w *watch) namespacesIn(ctx context.Context, namespace string) ([]string, error) {
	const noSuchNamespace = "-"
	if namespace != "" || w.covers(ctx, noSuchNamespace) == nil {
		return []string{namespace}, nil
	}
	namespaces := sets.New[string]()
	if !w.mirrored {
		cached, err := w.list(ctx, w.cache, w.engine.client.Scheme(), client.UnsafeDisableDeepCopy)
		if err != nil {
			return nil, err
		}
		for _, obj := range cached {
			namespaces.Insert(obj.GetNamespace())
		}
	}
	w.mu.RLock()
	w.each("", func(place *slot) { namespaces.Insert(place.obj.GetNamespace()) })
	for written := range w.ledger.rows {
		namespaces.Insert(written.Namespace)
	}
	w.mu.RUnlock()
	return slices.DeleteFunc(sets.List(namespaces), func(namespace string) bool { return w.covers(ctx, namespace) != nil }), nil
}
