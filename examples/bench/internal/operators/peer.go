package operators

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// peer has what the hand-written controllers share. All but the book's are tuned.
type peer struct {
	client.Client
	mgr   manager.Manager
	side  Side
	probe *Probe
	// copying is the option for a run's reads.
	copying client.UnsafeDisableDeepCopyOption
}

func newPeer(mgr manager.Manager, o Operator) peer {
	return peer{mgr.GetClient(), mgr, o.Side, o.Probe, o.Side != Book && o.Side != Copying}
}

func (p peer) controllerFor(primary client.Object) *builder.Builder {
	b := builder.ControllerManagedBy(p.mgr).WatchesRawSource(p.probe.source())
	if p.side == Book {
		return b.For(primary)
	}
	return b.For(primary, builder.WithPredicates(predicate.GenerationChangedPredicate{}))
}

// secondaries has a tuned peer skip the initial list: every primary's first run is still ahead.
func (p peer) secondaries() builder.Predicates {
	if p.side == Book {
		return builder.WithPredicates()
	}
	return builder.WithPredicates(predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }})
}

func (p peer) index(obj client.Object, name string, values client.IndexerFunc) error {
	return p.mgr.GetFieldIndexer().IndexField(context.Background(), obj, name, values)
}

const ownerIndex = "owner"

func ownerName(obj client.Object) []string {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return []string{owner.Name}
	}
	return nil
}

// object is a pointer to the kind T.
type object[T any] interface {
	*T
	client.Object
}

// reconciler fetches the primary and reports the work on it.
func reconciler[T any, P object[T]](p peer, work func(context.Context, P) (int, error)) reconcile.Func {
	return func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		obj := P(new(T))
		if err := p.Get(ctx, request.NamespacedName, obj, p.copying); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		return p.probe.run(request.Name, func() (int, error) { return work(ctx, obj) })
	}
}

// requests returns those for the items that pass. A nil test passes them all.
func requests[T any, P object[T]](items []T, pass func(P) bool) []reconcile.Request {
	var found []reconcile.Request
	if pass == nil {
		found = make([]reconcile.Request, 0, len(items))
	}
	for i := range items {
		if item := P(&items[i]); pass == nil || pass(item) {
			found = append(found, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: item.GetNamespace(), Name: item.GetName()}})
		}
	}
	return found
}

// listPrimaries serves map funcs, which cannot fail. Neither can a synced cache.
func (p peer) listPrimaries(ctx context.Context, list client.ObjectList, near client.Object, opts ...client.ListOption) {
	utilruntime.Must(p.List(ctx, list, append(opts, client.InNamespace(near.GetNamespace()), client.UnsafeDisableDeepCopyOption(p.side != Book))...))
}

// enqueue returns the side's handler. alike reports whether two states of an object map alike.
func (p peer) enqueue(find handler.MapFunc, alike func(a, b client.Object) bool) handler.EventHandler {
	timed := func(ctx context.Context, obj client.Object) []reconcile.Request {
		began := time.Now()
		found := find(ctx, obj)
		peerMapSeconds.Observe(time.Since(began).Seconds())
		return found
	}
	if p.side == Book {
		return handler.EnqueueRequestsFromMapFunc(timed)
	}
	return batchHandler{timed, alike}
}

func always(_, _ client.Object) bool { return true }

// batchHandler improves on upstream's: it maps an update once where it can, and enqueues in one call.
type batchHandler struct {
	find  handler.MapFunc
	alike func(a, b client.Object) bool
}

func (h batchHandler) add(ctx context.Context, obj client.Object, q queue) {
	q.(priorityqueue.PriorityQueue[reconcile.Request]).AddWithOpts(priorityqueue.AddOpts{}, h.find(ctx, obj)...)
}

func (h batchHandler) Create(ctx context.Context, e event.CreateEvent, q queue) {
	h.add(ctx, e.Object, q)
}

func (h batchHandler) Delete(ctx context.Context, e event.DeleteEvent, q queue) {
	h.add(ctx, e.Object, q)
}

func (h batchHandler) Generic(ctx context.Context, e event.GenericEvent, q queue) {
	h.add(ctx, e.Object, q)
}

func (h batchHandler) Update(ctx context.Context, e event.UpdateEvent, q queue) {
	if !h.alike(e.ObjectOld, e.ObjectNew) {
		h.add(ctx, e.ObjectOld, q)
	}
	h.add(ctx, e.ObjectNew, q)
}
