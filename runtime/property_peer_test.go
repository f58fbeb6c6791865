package runtime_test

import (
	"context"
	"errors"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	kindred "github.com/kindred-gen/kindred/runtime"
)

// registerByHand adds the operator's logic as a plain controller with the same watches and predicates. It
// is the yardstick for runs and requests.
func (o *operator) registerByHand() error {
	related := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, obj client.Object) (requests []reconcile.Request) {
		var apps AppList
		_ = o.GetClient().List(ctx, &apps) // It fails only at the stop.
		for i := range apps.Items {
			sees := sight{}
			if obj != nil {
				o.expect(sees, &apps.Items[i], obj)
			}
			if len(sees) > 0 || obj == nil {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&apps.Items[i])})
			}
		}
		return requests
	})
	var own, others []predicate.Predicate
	if o.OnGeneration {
		own = append(own, predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))
	}
	if o.OnValue {
		others = append(others, predicate.Or[client.Object](predicate.AnnotationChangedPredicate{}, predicate.LabelChangedPredicate{}))
	}
	o.fed = make(chan event.GenericEvent, 100)
	b := builder.ControllerManagedBy(o.modelManager).For(&App{}, builder.WithPredicates(own...)).
		Watches(&configMap{}, related, builder.WithPredicates(others...)).
		WatchesMetadata(&corev1.Secret{}, related, builder.WithPredicates(others...)).
		WithOptions(controller.Options{MaxConcurrentReconciles: o.Workers})
	if o.declares("Outside") {
		b = b.WatchesRawSource(source.Channel(o.fed, related))
		o.waker.Store(new(kindred.Waker(feeder(o.fed))))
	}
	return b.Complete(reconcile.Func(o.reconcileByHand))
}

type feeder chan event.GenericEvent

func (f feeder) Wake(client.ObjectKey) { f.WakeAll() }

func (f feeder) WakeAll() { f <- event.GenericEvent{} }

func (o *operator) reconcileByHand(ctx context.Context, request reconcile.Request) (_ reconcile.Result, err error) {
	c, app := o.GetClient(), &App{}
	if err := c.Get(ctx, request.NamespacedName, app); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if finalizes := o.Finalizes && !o.Adopted; finalizes && app.DeletionTimestamp != nil {
		if controllerutil.RemoveFinalizer(app, finalizer) {
			err = c.Update(ctx, app)
		}
		return reconcile.Result{}, err
	} else if finalizes && controllerutil.AddFinalizer(app, finalizer) {
		if err := c.Update(ctx, app); err != nil {
			return reconcile.Result{}, err
		}
	}
	o.runs.Add(1)

	seen, writable, err := o.lookByHand(ctx, app)
	if o.pause(o.RunTime); err == nil && o.Writes != "none" {
		err = o.write(ctx, c, app, writable, seen)
	}
	if err == nil && !o.calm.Load() && o.chance(o.Failures) {
		err = errors.New("run failed")
	}
	if status := (AppStatus{app.Generation, app.Spec.Secret, strconv.Itoa(app.Spec.Edit), app.Status.Foreign}); err == nil && !o.Adopted && app.Status != status {
		app.Status = status
		err = c.Status().Update(ctx, app)
	}
	return reconcile.Result{}, err
}

func (o *operator) lookByHand(ctx context.Context, app *App) (seen sight, writable []*configMap, err error) {
	var configs corev1.ConfigMapList
	seen, err = sight{}, o.GetClient().List(ctx, &configs)
	for i := range configs.Items {
		c := &configs.Items[i]
		o.expect(seen, app, c)
		for _, relation := range o.Relations {
			if c.Namespace == app.Namespace && seen.has(relation, c) && o.writesTo(relation, c) {
				writable = append(writable, clone(c))
			}
		}
	}
	if o.declares("Secret") && app.Spec.Secret != "" {
		err = errors.Join(err, client.IgnoreNotFound(o.GetAPIReader().Get(ctx, client.ObjectKey{Namespace: app.Namespace, Name: app.Spec.Secret}, &corev1.Secret{})))
	}
	if o.declares("All") {
		err = errors.Join(err, o.GetAPIReader().List(ctx, &corev1.SecretList{}, client.InNamespace(app.Namespace)))
	}
	return seen, writable, err
}
