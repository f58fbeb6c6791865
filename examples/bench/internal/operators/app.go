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
		return app.Setup(mgr, generatedApps{o.Probe, func(ctx *app.Context, a *benchv1.App) (load int, err error) {
			if load, err = syncChildren(ctx, ctx.Client(), a); err == nil {
				a.Status.Load = load
			}
			return load, err
		}})
	}
	p := newPeer(mgr, o)
	work := p.syncAppTuned
	if o.Side == Book {
		work = p.syncAppByTheBook
	}
	return p.controllerFor(&benchv1.App{}).Owns(&corev1.ConfigMap{}, p.secondaries()).Complete(reconciler(p, work))
}

// ListingApps is Apps with a list of the children after their creation. The result is its length.
func ListingApps(mgr manager.Manager, o Operator) error {
	if o.Side == Kindred {
		return app.Setup(mgr, generatedApps{o.Probe, func(ctx *app.Context, a *benchv1.App) (int, error) {
			if _, err := syncChildren(ctx, ctx.Client(), a); err != nil {
				return 0, err
			}
			return count(ctx.ConfigMap.ViewAll())
		}})
	}
	p := newPeer(mgr, o)
	if err := p.index(&corev1.ConfigMap{}, ownerIndex, ownerName); err != nil {
		return err
	}
	return p.controllerFor(&benchv1.App{}).Owns(&corev1.ConfigMap{}, p.secondaries()).Complete(reconciler(p, func(ctx context.Context, a *benchv1.App) (int, error) {
		var children corev1.ConfigMapList
		_, err := p.syncAppTuned(ctx, a)
		if err == nil {
			err = p.listOwned(ctx, &children, a)
		}
		return len(children.Items), err
	}))
}

// ShardedApps is generated, and gives an App's children its ShardLabel. The result is its value, as a number.
func ShardedApps(mgr manager.Manager, o Operator) error {
	return app.Setup(mgr, generatedApps{o.Probe, func(ctx *app.Context, a *benchv1.App) (int, error) {
		children := make([]*corev1.ConfigMap, Children)
		for i := range children {
			children[i] = Child(a, i)
			children[i].Labels, children[i].Data = map[string]string{ShardLabel: a.Labels[ShardLabel]}, map[string]string{ValueKey: a.Spec.Value}
		}
		value, _ := strconv.Atoi(a.Spec.Value) // Any other is zero.
		return value, ctx.ConfigMap.Sync(children...)
	}})
}

type generatedApps struct {
	probe *Probe
	work  func(*app.Context, *benchv1.App) (int, error)
}

func (r generatedApps) Reconcile(ctx *app.Context, a *benchv1.App) (reconcile.Result, error) {
	return r.probe.run(a.Name, func() (int, error) { return r.work(ctx, a) })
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
