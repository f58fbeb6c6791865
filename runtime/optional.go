package runtime

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// removed reports whether the CRD has gone, which discovery may be slow to say. It asks in a namespace
// where it can, because a Role's refusal would come before the answer.
func (w *watch) removed(ctx context.Context, namespace string) bool {
	ctx, cancel := context.WithTimeout(ctx, auditInterval)
	defer cancel()
	_, err := w.engine.listLive(ctx, view{w.gvk, metadataForm}, &client.ListOptions{Namespace: namespace, Limit: 1})
	return apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

// purge reports the deletions that the informer misses when an optional CRD is removed while the
// watch is broken: its relist then fails until the CRD is back.
func (w *watch) purge(ctx context.Context) {
	if !w.optional || w.state.Load() < synced {
		return
	}
	if len(w.purged) > 0 && !w.removed(ctx, w.purged[0].GetNamespace()) {
		w.restore(ctx)
	}
	var held []client.Object
	w.mu.RLock()
	w.each("", func(place *slot) { held = append(held, place.obj) })
	w.mu.RUnlock()
	if len(held) == 0 || !w.removed(ctx, held[0].GetNamespace()) {
		return
	}
	w.state.Store(purged)
	w.purged = append(w.purged, held...)
	for _, obj := range held {
		w.dispatch(&event{before: obj, inferred: true})
	}
}

// restore brings back the objects that were only not served for a while. To the informer they are
// unchanged, so it has no event for them.
func (w *watch) restore(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, auditInterval)
	defer cancel()
	w.purged = slices.DeleteFunc(w.purged, func(obj client.Object) bool {
		current, err := w.engine.liveMetadata(ctx, w.gvk, client.ObjectKeyFromObject(obj))
		if err == nil && current.GetResourceVersion() == obj.GetResourceVersion() {
			w.dispatch(&event{after: obj, inferred: true})
		}
		return client.IgnoreNotFound(err) == nil
	})
}
