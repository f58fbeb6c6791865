package runtime

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	polling "k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// runClient is the manager's client for one run. This file has its reads, writer.go its writes.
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
	if !c.cacheServes(ctx, cache, span(key)) {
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
		return d.keep(obj, false, get)
	}
	return get()
}

func (c *runClient) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	cache, err := c.viewOf(list)
	if err != nil {
		return err
	}
	cache.gvk.Kind = strings.TrimSuffix(cache.gvk.Kind, "List")
	options, e := (&client.ListOptions{}).ApplyOptions(opts), c.run.engine
	serves := func(ctx context.Context) (bool, error) {
		return c.cacheServes(ctx, cache, span{Namespace: options.Namespace}), nil
	}
	if current, _ := serves(ctx); !current {
		err := e.live.List(ctx, list, opts...)
		if err == nil {
			return c.sawList(e.byKind[cache.gvk.GroupKind()], list, options)
		}
		if options.FieldSelector == nil || !apierrors.IsBadRequest(err) || cache.form != metadataForm && e.onlyMetadata(cache.gvk) {
			return err
		}
		// Only the cache has this index. The answer may be stale, so the writes that it lacks must
		// cause another run when they arrive.
		for _, s := range e.storesOf(cache.gvk, false) {
			s.disown(c.run.key)
		}
		if len(e.byKind[cache.gvk.GroupKind()]) == 0 && polling.PollUntilContextTimeout(ctx, cacheGrace/25, cacheGrace, false, serves) != nil {
			e.noteStaleList(staleList{c.run.key, cache, span{Namespace: options.Namespace}}, c.run)
		}
	}
	if err := c.Client.List(ctx, list, opts...); err != nil || cache.form != unstructuredForm {
		return finalIfUncovered(err)
	}
	return c.sawList(e.byKind[cache.gvk.GroupKind()], list, options)
}

func (c *runClient) sawList(watches []*watch, list client.ObjectList, options *client.ListOptions) error {
	var objects []client.Object
	err := meta.EachListItem(list, func(item apiruntime.Object) error {
		objects = append(objects, item.(client.Object))
		return nil
	})
	asked := &selection{namespace: options.Namespace, selector: labels.Everything()}
	if options.LabelSelector != nil {
		asked.selector = options.LabelSelector
	}
	// Only a whole list by labels alone says anything of the objects that it lacks.
	whole := options.FieldSelector == nil && options.Limit == 0 && options.Continue == ""
	for _, w := range watches {
		c.run.sawList(w, []*selection{asked}, func(obj client.Object) bool { return whole && asked.matches(obj) }, objects)
	}
	return err
}

func (c *runClient) viewOf(obj apiruntime.Object) (view, error) {
	gvk, err := c.GroupVersionKindFor(obj)
	return view{gvk, formOf(obj)}, err
}

// cacheServes reports whether the manager's client may answer a read. For a kind that the controller
// watches it may only from that very informer: another could lag behind the event that caused this
// run, or hold in full what is meant to be metadata.
func (c *runClient) cacheServes(ctx context.Context, cache view, in span) bool {
	e := c.run.engine
	if watches := e.byKind[cache.gvk.GroupKind()]; len(watches) > 0 {
		w := watches[0]
		return len(watches) == 1 && w.view == cache && w.cache == e.cache && w.mirrored && w.state.Load() == synced &&
			len(w.catchUp(ctx, span(w.normalize(client.ObjectKey(in))), nil)) == 0
	}
	for _, s := range e.storesOf(cache.gvk, false) {
		if !s.confirm(span(s.normalize(client.ObjectKey(in))), cache, func(key client.ObjectKey) (client.Object, error) {
			obj, err := c.newObject(cache)
			if err != nil {
				return nil, err
			}
			return obj, c.Client.Get(ctx, key, obj)
		}) {
			return false
		}
	}
	return true
}

func (c *runClient) newObject(of view) (client.Object, error) {
	switch of.form {
	case metadataForm:
		return newMetadata(of.gvk), nil
	case unstructuredForm:
		obj := &unstructured.Unstructured{}
		obj.SetGroupVersionKind(of.gvk)
		return obj, nil
	default:
		obj, err := c.Scheme().New(of.gvk)
		if err != nil {
			return nil, err
		}
		return obj.(client.Object), nil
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
