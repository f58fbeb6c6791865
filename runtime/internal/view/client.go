package view

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

// Client is the manager's client for one run. This file has its reads.
type Client struct {
	client.Client
	View  *View
	Actor *Actor
	// Primary is told of the requests that concern the run's own object.
	Primary Primary

	// binding is nil where the client below is the manager's.
	binding *Binding
}

// inside marks the context of a call that a run's client has taken, since the client below may be run-aware too.
type inside struct{ context.Context }

type insideKey struct{}

func (c inside) Value(key any) any {
	if key == (insideKey{}) {
		return true
	}
	return c.Context.Value(key)
}

// Inside reports whether the call has passed a run's client.
func Inside(ctx context.Context) bool { return ctx.Value(insideKey{}) != nil }

// Primary stands between a run's client and the run's own object.
type Primary interface {
	// Left reports whether the key is the run's, and has left the cache. Own writes do not bring it back:
	// it may have moved to another replica's shard, and each write would renew the reason to write.
	Left(t object.Type, key client.ObjectKey) bool
	// Getting and Listing come before each read, so that it can be tracked.
	Getting(kind schema.GroupKind, key client.ObjectKey)
	Listing(kind schema.GroupKind, options *client.ListOptions)
	// Around makes the request, which is a read where it is nil, and which fills obj.
	Around(gvk schema.GroupVersionKind, obj client.Object, request *Request, send func() error) error
	// Wrote comes after each write.
	Wrote(observe.Write)
}

func (c *Client) typeOf(obj runtime.Object) (object.Type, error) {
	gvk, err := c.GroupVersionKindFor(obj)
	if meta.IsListType(obj) {
		gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	}
	return object.Type{GVK: gvk, Form: object.FormOf(obj)}, err
}

// Get implements [client.Reader].
func (c *Client) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	ctx = inside{ctx}
	t, err := c.typeOf(obj)
	if err != nil {
		return err
	}
	if key.Namespace, err = c.confine(ctx, t, key.Namespace); err != nil {
		return err
	}
	c.Primary.Getting(t.GVK.GroupKind(), key)
	return c.Primary.Around(t.GVK, obj, nil, func() error {
		switch err := finalIfUncovered(c.get(ctx, t, key, obj, opts)); {
		case err == nil:
			c.Actor.Got(t.GVK.GroupKind(), client.ObjectKeyFromObject(obj), obj)
		case apierrors.IsNotFound(err):
			c.Actor.Got(t.GVK.GroupKind(), key, nil)
			return err
		default:
			return err
		}
		return nil
	})
}

func (c *Client) get(ctx context.Context, t object.Type, key client.ObjectKey, obj client.Object, opts []client.GetOption) error {
	s, how, err := c.View.route(ctx, t, key.Namespace, func(s *Source) bool {
		return s.Cache == c.View.Cache || s.keepsUp(s.Normalize(key)) || s.standsIn(index.Selection{Namespace: key.Namespace, Selector: labels.Everything()})
	})
	if err != nil {
		return err
	}
	if how == asAsked {
		return c.Client.Get(ctx, key, obj, append(slices.Clip(opts), &tuning{unobserved: s != nil})...)
	}
	own := s.Normalize(key)
	var found client.Object
	switch {
	case how == clientLive:
		return c.View.sightGet(c.Actor, t, own, func() (client.Object, error) {
			if err := c.Client.Get(ctx, key, obj, opts...); err != nil {
				return nil, err
			}
			obj.GetObjectKind().SetGroupVersionKind(t.GVK)
			return obj, nil
		})
	case how == clientCached && (!s.overlays(own) || c.Primary.Left(t, own)):
		return s.Explain(c.Client.Get(ctx, key, obj, opts...), own)
	case how == live:
		found, err = s.fetch(ctx, c.Actor, t, own)
	default:
		found, err = s.Read(ctx, c.Actor, own)
	}
	if err != nil {
		return err
	}
	if found == nil && how == live {
		return apierrors.NewNotFound(s.Kind.GroupResource(), key.Name)
	} else if found == nil {
		return s.Explain(apierrors.NewNotFound(s.Kind.GroupResource(), key.Name), own)
	}
	object.Assign(obj, t.Convert(found, t, c.Scheme()))
	return nil
}

func (s *Source) overlays(key client.ObjectKey) bool {
	if s.size.Load() == 0 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries.Get(key)
	return e != nil && e.weight() > 0
}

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
		objects, err = s.fetchList(ctx, c.Actor, t, options)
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
	_, err := c.View.sightList(c.Actor, t, options, func() ([]client.Object, error) {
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

// finalIfUncovered stops retries for a namespace that the cache was told not to watch. Upstream
// gives that error no type.
func finalIfUncovered(err error) error {
	if uncovered(err) {
		return reconcile.TerminalError(err)
	}
	return err
}

func uncovered(err error) bool {
	return err != nil && !apierrors.IsNotFound(err) && strings.Contains(err.Error(), "unknown namespace for the cache")
}
