package operators

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/generated/mirror"
)

// MapperDelay is how long it takes to learn which Mirror a ConfigMap belongs to.
const MapperDelay = 5 * time.Millisecond

func slowLookUp(key client.ObjectKey) client.ObjectKey {
	time.Sleep(MapperDelay)
	return key
}

// Mirrors runs a Mirror when the ConfigMap of its name changes. The result is that one's load.
func Mirrors(mgr manager.Manager, o Operator) error {
	if o.Side == Kindred {
		return mirror.Setup(mgr, generatedMirrors{o.Probe})
	}

	p := newPeer(mgr, o)
	b := p.controllerFor(&benchv1.Mirror{})
	if o.Side == Custom {
		if err := p.mapInSecondController(); err != nil {
			return err
		}
	} else {
		b = b.Watches(&corev1.ConfigMap{}, p.enqueue(func(_ context.Context, obj client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: slowLookUp(client.ObjectKeyFromObject(obj))}}
		}, always), p.secondaries())
	}
	return b.Complete(reconciler(p, func(ctx context.Context, m *benchv1.Mirror) (int, error) { return mirroredLoad(ctx, p, m, p.copying) }))
}

// mapInSecondController gets the mapper a queue that merges events. It has one worker, as a
// generated relation does by default.
func (p peer) mapInSecondController() error {
	return builder.ControllerManagedBy(p.mgr).For(&corev1.ConfigMap{}, p.secondaries()).
		WithOptions(controller.Options{MaxConcurrentReconciles: 1}).
		Complete(reconcile.Func(func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
			(*p.probe.queue.Load()).Add(reconcile.Request{NamespacedName: slowLookUp(request.NamespacedName)})
			return reconcile.Result{}, nil
		}))
}

func mirroredLoad(ctx context.Context, c client.Reader, m *benchv1.Mirror, opts ...client.GetOption) (int, error) {
	var source corev1.ConfigMap
	err := c.Get(ctx, client.ObjectKeyFromObject(m), &source, opts...)
	return loadOf(&source), client.IgnoreNotFound(err)
}

type generatedMirrors struct{ probe *Probe }

func (r generatedMirrors) Reconcile(ctx *mirror.Context, m *benchv1.Mirror) (reconcile.Result, error) {
	return r.probe.run(m.Name, func() (int, error) { return mirroredLoad(ctx, ctx.Client(), m) })
}

func (generatedMirrors) MapConfigMap(_ context.Context, obj *corev1.ConfigMap) ([]client.ObjectKey, error) {
	return []client.ObjectKey{slowLookUp(client.ObjectKeyFromObject(obj))}, nil
}
