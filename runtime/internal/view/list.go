package view

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// List implements [client.Reader].
func (c *Client) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	ctx = inside{ctx}
	t, err := c.typeOf(list)
	if err != nil {
		return err
	}
	options := (&client.ListOptions{}).ApplyOptions(opts)
	c.confineList(ctx, t, options)
	c.Primary.Listing(t.GVK.GroupKind(), options)
	indexed := func(s *Source) bool { _, known := s.queryOf(options); return known && s.Type == t }
	s, how, err := c.View.route(ctx, t, options.Namespace, func(s *Source) bool {
		if options.FieldSelector != nil {
			return indexed(s)
		}
		return s.Cache == c.View.Cache || s.standsIn(selectionOf(options))
	})
	if how == live && options.FieldSelector != nil {
		// The server has refused this field before.
		if other := c.View.unrelatedSource(t, options.Namespace); other != nil && indexed(other) {
			s, how = other, clientCached
		}
	}
	if err == nil {
		err = c.list(ctx, s, how, t, list, options)
	}
	// Only the manager's cache has a user's field index, so the read is served as for any other kind.
	if s != nil && options.FieldSelector != nil && apierrors.IsBadRequest(err) && how == live && (t.Form == object.Metadata || s.Whole()) {
		if s, how, err = c.View.routeUnrelated(ctx, t, options.Namespace); err == nil {
			err = c.list(ctx, s, how, t, list, options)
		}
	}
	if _, related := c.View.related[t.GVK.GroupKind()]; related && err == nil {
		for _, obj := range object.Items(list) {
			c.Actor.Got(t.GVK.GroupKind(), client.ObjectKeyFromObject(obj), obj)
		}
	}
	return finalIfUncovered(err)
}

func (c *Client) list(ctx context.Context, s *Source, how route, t object.Type, list client.ObjectList, options *client.ListOptions) (err error) {
	if how == asAsked {
		return c.Client.List(ctx, list, options, &tuning{unobserved: s != nil})
	}
	var objects []client.Object
	switch {
	case how == clientCached:
		return c.listCached(ctx, s, c.Client, list, options)
	case how == direct && s.Type == t:
		return c.listCached(ctx, s, s.Cache, list, options)
	case how == direct:
		objects, err = s.Find(ctx, c.Actor, index.Query{Selection: selectionOf(options)})
	case how == clientLive:
		return c.listAsAsked(ctx, c.Client, t, list, options)
	case options.Limit > 0 && (options.Namespace != "" || s.Namespaces()[0] == ""):
		// As asked, so that paging works.
		return c.listAsAsked(ctx, c.View.Live, t, list, options)
	default:
		objects, err = s.fetchList(ctx, c.Actor, s.clientSharer(), t, options)
	}
	if err != nil {
		return err
	}
	return c.fill(list, t, objects, options.Limit)
}

func (c *Client) listAsAsked(ctx context.Context, from client.Reader, t object.Type, list client.ObjectList, options *client.ListOptions) error {
	if _, selectable := selectionOf(options).Selector.Requirements(); !selectable {
		return c.fill(list, t, nil, 0)
	}
	_, err := c.View.recordList(c.Actor, nil, t, options, func() ([]client.Object, error) {
		if err := from.List(ctx, list, options); err != nil {
			return nil, err
		}
		return itemsOf(list, t), nil
	})
	return err
}

func (c *Client) listCached(ctx context.Context, s *Source, from client.Reader, list client.ObjectList, options *client.ListOptions) error {
	if s.size.Load() == 0 {
		return from.List(ctx, list, options)
	}
	q, known := s.queryOf(options)
	if !known {
		s.disown(c.Actor.Key)
		return from.List(ctx, list, options)
	}
	written, _ := s.written(c.Actor, q)
	// Only the keys are taken from this list. Tombstones may cover its first items, so it has no limit.
	whole := *options
	whole.Limit, whole.UnsafeDisableDeepCopy = 0, new(true)
	if err := from.List(ctx, list, &whole); err != nil {
		return err
	}
	objects, err := s.layOver(ctx, c.Actor, q, object.Items(list), written)
	if err != nil {
		objects = nil
	}
	if problem := c.fill(list, s.Type, objects, options.Limit); problem != nil {
		return problem
	}
	return err
}

func (c *Client) fill(list client.ObjectList, t object.Type, objects []client.Object, limit int64) error {
	if limit > 0 && int64(len(objects)) > limit {
		objects = objects[:limit]
	}
	items := make([]runtime.Object, len(objects))
	for i, obj := range objects {
		items[i] = t.Convert(obj, t, c.Scheme())
	}
	return meta.SetList(list, items)
}

func selectionOf(options *client.ListOptions) index.Selection {
	if options.LabelSelector == nil {
		return index.Selection{Namespace: options.Namespace, Selector: labels.Everything()}
	}
	return index.Selection{Namespace: options.Namespace, Selector: options.LabelSelector}
}

// queryOf says what the cache would list. It reports false for a field index that it cannot reach.
func (s *Source) queryOf(options *client.ListOptions) (q index.Query, known bool) {
	if q.Selection = selectionOf(options); options.FieldSelector == nil {
		return q, true
	}
	var tests []func(client.Object) bool
	for _, r := range options.FieldSelector.Requirements() {
		extract := s.FieldIndex(r.Field)
		if extract == nil {
			return q, false
		}
		// The cache files each value under the object's namespace, and once more under a name for all.
		tests = append(tests, func(obj client.Object) bool {
			return slices.ContainsFunc(extract(obj), func(value string) bool { _, value, _ = strings.Cut(value, "/"); return value == r.Value })
		})
	}
	q.Accepts = func(obj client.Object) bool {
		return !slices.ContainsFunc(tests, func(passes func(client.Object) bool) bool { return !passes(obj) })
	}
	return q, true
}

// disown lets the primary's unseen writes wake it when they come, as under plain controller-runtime.
func (s *Source) disown(primary client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries.All() {
		e.writes = without(e.writes, func(w *Write) bool { return w.by == primary })
	}
}
