package runtime

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// runClient is the manager's client for one run. Its lists are in list.go, its writes in writer.go and request.go.
type runClient struct {
	client.Client
	run *Run
}

func (c *runClient) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	cache, err := c.viewOf(obj)
	if err != nil {
		return err
	}
	var from client.Reader = c.Client
	if !c.cacheServes(ctx, cache, span(key)) && !c.run.hasLeft(cache, key) {
		from = c.run.engine.live
	}
	get := func() error {
		if err := from.Get(ctx, key, obj, opts...); err != nil {
			return finalIfUncovered(err)
		}
		// Even the manager's client reads some kinds from the server.
		c.run.saw(c.run.engine.byKind[cache.gvk.GroupKind()], obj)
		return nil
	}
	if d := c.run.draft; d != nil && obj == d.obj {
		return d.keep(obj, "", get)
	}
	return get()
}

// hasLeft reports whether the key is the run's primary, and was out of the cache before the run began.
// As in fetch, the server is not asked: it may have moved to another replica's shard, and each write
// would renew the reason to ask. One that the controller has just created is on its way in.
func (r *Run) hasLeft(cache view, key client.ObjectKey) bool {
	w := r.engine.primary
	if r.known || cache != w.view || w.normalize(key) != r.key {
		return false
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.getLocked(r.key) == nil && !slices.ContainsFunc(w.ledger.rows[r.key], receipt.creates)
}

func (c *runClient) viewOf(obj apiruntime.Object) (view, error) {
	gvk, err := c.GroupVersionKindFor(obj)
	return view{gvk, formOf(obj)}, err
}

func (c *runClient) cacheServes(ctx context.Context, cache view, in span) bool {
	behind, usable := c.lag(ctx, cache, in)
	return usable && len(behind) == 0
}

// lag returns the keys of the earlier writes that the manager's client would not show. For a kind that
// the controller watches, it is usable only from that very informer: another could lag behind the
// event that caused this run, or hold in full what is meant to be metadata.
func (c *runClient) lag(ctx context.Context, cache view, in span) (behind []client.ObjectKey, usable bool) {
	e := c.run.engine
	if watches := e.byKind[cache.gvk.GroupKind()]; len(watches) > 0 {
		w := watches[0]
		if len(watches) > 1 || w.view != cache || w.cache != e.cache || !w.mirrored || w.state.Load() != synced {
			// The manager's client refuses such a namespace before it starts any informer, or is set to read it live.
			return nil, e.leavesOut(ctx, watches, in.Namespace)
		}
		return w.catchUp(ctx, span(w.normalize(client.ObjectKey(in))), nil), true
	}
	for _, s := range e.storesOf(cache.gvk, false) {
		behind = s.confirm(span(s.normalize(client.ObjectKey(in))), cache, func(key client.ObjectKey) (client.Object, error) {
			obj, err := cache.emptyObject(c.Scheme())
			if err != nil {
				return nil, err
			}
			return obj, c.Client.Get(ctx, key, obj)
		}, func(key client.ObjectKey) bool {
			_, err := e.liveMetadata(ctx, cache.gvk, key)
			return apierrors.IsNotFound(err)
		})
	}
	return behind, true
}

// liveMetadata asks the API server. After an error the object is empty, and so has no version.
func (e *engine) liveMetadata(ctx context.Context, gvk schema.GroupVersionKind, key client.ObjectKey) (client.Object, error) {
	obj := newMetadata(gvk)
	return obj, e.live.Get(ctx, key, obj)
}

// leavesOut reports whether the manager's cache, and any other that watches the kind, leaves a namespace out.
func (e *engine) leavesOut(ctx context.Context, watches []*watch, namespace string) bool {
	return slices.ContainsFunc(watches, func(w *watch) bool { return w.cache == e.cache }) &&
		!slices.ContainsFunc(watches, func(w *watch) bool { return w.covers(ctx, namespace) == nil })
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

// covers returns a terminal error for a namespace that the watch's cache leaves out, where no change
// would ever be seen.
func (w *watch) covers(ctx context.Context, namespace string) error {
	if namespace == "" || w.state.Load() != synced {
		return nil
	}
	if uncovered(w.cache.Get(ctx, client.ObjectKey{Namespace: namespace}, w.newObject())) {
		return reconcile.TerminalError(fmt.Errorf("the manager's cache does not watch %s in namespace %q", w.resource(), namespace))
	}
	return nil
}
