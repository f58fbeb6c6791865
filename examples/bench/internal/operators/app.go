package operators

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/generated/app"
)

// What an App has. The operator writes a child's ValueKey, and others write its LoadKey.
const (
	Children  = 5
	Finalizer = "bench.example.com/cleanup"
	ValueKey  = "value"
	LoadKey   = "load"
)

// Child returns an empty ConfigMap with the name of one of an App's children.
func Child(owner client.Object, number int) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: owner.GetNamespace(), Name: owner.GetName() + "-" + strconv.Itoa(number)}}
}

// Apps keeps an App's finalizer, children and status. The result is its load. Apps are never deleted.
func Apps(mgr manager.Manager, o Operator) error {
	if o.Side == Kindred {
		return app.Setup(mgr, generatedApps{o.Probe})
	}
	p := newPeer(mgr, o)
	work := p.syncAppTuned
	if o.Side == Book {
		work = p.syncAppByTheBook
	}
	return p.controllerFor(&benchv1.App{}).Owns(&corev1.ConfigMap{}, p.secondaries()).Complete(reconciler(p, work))
}

type generatedApps struct{ probe *Probe }

func (r generatedApps) Reconcile(ctx *app.Context, a *benchv1.App) (reconcile.Result, error) {
	return r.probe.run(a.Name, func() (load int, err error) {
		if load, err = syncChildren(ctx, ctx.Client(), a); err == nil {
			a.Status.Load = load
		}
		return load, err
	})
}

func (generatedApps) Finalize(*app.Context, *benchv1.App) (reconcile.Result, error) {
	return reconcile.Result{}, nil
}

func (p peer) syncAppByTheBook(ctx context.Context, a *benchv1.App) (load int, err error) {
	if controllerutil.AddFinalizer(a, Finalizer) {
		if err := p.Update(ctx, a); err != nil {
			return 0, err
		}
	}
	for i := range Children {
		child := Child(a, i)
		if _, err := controllerutil.CreateOrUpdate(ctx, p, child, func() error { return fill(child, a) }); err != nil {
			return 0, err
		}
		load += loadOf(child)
	}
	if status := (benchv1.AppStatus{ObservedGeneration: a.Generation, Load: load}); a.Status != status {
		a.Status = status
		return load, p.Status().Update(ctx, a)
	}
	return load, nil
}

// syncAppTuned copies only what it writes, and patches the status so that it cannot conflict.
func (p peer) syncAppTuned(ctx context.Context, cached *benchv1.App) (load int, err error) {
	if !controllerutil.ContainsFinalizer(cached, Finalizer) {
		a := cached.DeepCopy()
		controllerutil.AddFinalizer(a, Finalizer)
		if err := p.Update(ctx, a); err != nil {
			return 0, err
		}
	}
	if load, err = syncChildren(ctx, p, cached); err != nil || cached.Status == (benchv1.AppStatus{ObservedGeneration: cached.Generation, Load: load}) {
		return load, err
	}
	patch := fmt.Appendf(nil, `{"status":{"observedGeneration":%d,"load":%d}}`, cached.Generation, load)
	target := &benchv1.App{ObjectMeta: metav1.ObjectMeta{Namespace: cached.Namespace, Name: cached.Name}}
	return load, p.Status().Patch(ctx, target, client.RawPatch(types.MergePatchType, patch))
}

// syncChildren is shared by the tuned and the generated side.
func syncChildren(ctx context.Context, c client.Client, a *benchv1.App) (load int, err error) {
	for i := range Children {
		child := Child(a, i)
		err := c.Get(ctx, client.ObjectKeyFromObject(child), child, client.UnsafeDisableDeepCopy)
		if missing := apierrors.IsNotFound(err); missing || err == nil && child.Data[ValueKey] != a.Spec.Value {
			child = child.DeepCopy()
			if err = fill(child, a); err == nil && missing {
				err = c.Create(ctx, child)
			} else if err == nil {
				err = c.Update(ctx, child)
			}
		}
		if err != nil {
			return 0, err
		}
		load += loadOf(child)
	}
	return load, nil
}

func fill(child *corev1.ConfigMap, a *benchv1.App) error {
	child.Data = map[string]string{ValueKey: a.Spec.Value, LoadKey: child.Data[LoadKey]}
	return controllerutil.SetControllerReference(a, child, Scheme)
}

func loadOf(child *corev1.ConfigMap) int {
	load, _ := strconv.Atoi(child.Data[LoadKey]) // None yet is zero.
	return load
}
