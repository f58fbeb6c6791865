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
	// Writing comes before each write, and Wrote after it.
	Writing(observe.Write)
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
	if (how == clientCached || how == direct) && s.trails(own) {
		how = live
	}
	var found client.Object
	switch {
	case how == clientLive:
		return c.View.recordGet(c.Actor, nil, t, own, func() (client.Object, error) {
			if err := c.Client.Get(ctx, key, obj, opts...); err != nil {
				return nil, err
			}
			obj.GetObjectKind().SetGroupVersionKind(t.GVK)
			return obj, nil
		})
	case how == clientCached && (!s.overlays(own) || c.Primary.Left(t, own)):
		return s.Explain(c.Client.Get(ctx, key, obj, opts...), own)
	case how == live:
		found, err = s.fetch(ctx, c.Actor, s.clientSharer(), t, own)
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
