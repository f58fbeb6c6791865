package core

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/app"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

const (
	finalizer = "core.example.com/cleanup"
	children  = 5
)

type appFunc func(*app.Context, *v1.App) (reconcile.Result, error)

// appRig runs the App controller. A test can take over a run and act as its reconciler.
type appRig struct {
	*rig
	// app names the ConfigMap config. startWithApp creates both.
	app    *v1.App
	config *corev1.ConfigMap
	// usual and finalize serve the runs that are not taken over, where they are set.
	usual, finalize appFunc

	takers chan chan *takenRun
	// seen is what the last run that was not taken over found in its Deployments.
	seen atomic.Pointer[string]
	// delivered has the versions of Apps and Deployments that the controller's callbacks have been given.
	delivered sync.Map
}

func newAppRig(t *testing.T, tweaks ...tweak) *appRig { return appRigOn(newRig(t, tweaks...)) }

func appRigOn(r *rig) *appRig {
	return &appRig{
		rig: r, takers: make(chan chan *takenRun, 1), config: r.configMap("config"),
		app: &v1.App{ObjectMeta: r.named("app"), Spec: v1.AppSpec{Image: "one", Config: "config"}},
	}
}

func (r *appRig) setup(opts ...app.Option) *appRig {
	r.t.Helper()
	probe := predicate.NewPredicateFuncs(func(obj client.Object) bool {
		r.delivered.Store(obj.GetResourceVersion(), true)
		return true
	})
	must(r.t, app.Setup(r.mgr, r, append(opts, app.WithPredicates(probe), app.ConfigureDeployment(app.Predicates(probe)))...))
	return r
}

// adopt is setup for a reconciler that fetches its own primary.
func (r *appRig) adopt(opts ...app.Option) *appRig {
	r.t.Helper()
	must(r.t, app.Adopt(r.mgr, reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		run, obj := app.From(ctx), &v1.App{}
		if err := run.Client().Get(ctx, request.NamespacedName, obj); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		return r.Reconcile(run, obj)
	}), opts...))
	return r
}

func (r *appRig) startWithApp() *appRig {
	r.t.Helper()
	r.create(r.config, r.app)
	r.start()
	return r
}

func (r *appRig) Reconcile(ctx *app.Context, obj *v1.App) (reconcile.Result, error) {
	return r.serve(ctx, obj, r.usual)
}

func (r *appRig) Finalize(ctx *app.Context, obj *v1.App) (reconcile.Result, error) {
	return r.serve(ctx, obj, r.finalize)
}

func (r *appRig) serve(ctx *app.Context, obj *v1.App, usual appFunc) (reconcile.Result, error) {
	select {
	case taker := <-r.takers:
		run := &takenRun{Context: ctx, obj: obj, finished: make(chan struct{})}
		taker <- run
		select {
		case <-run.finished:
			return run.result, run.err
		case <-r.t.Context().Done():
			return reconcile.Result{}, nil
		}
	default:
	}
	deployments, err := ctx.Deployment.List()
	r.seen.Store(new(describe(deployments)))
	if err != nil || usual == nil {
		return reconcile.Result{}, err
	}
	return usual(ctx, obj)
}

// takenRun is a call of Reconcile or Finalize that lasts until the test finishes it.
type takenRun struct {
	*app.Context
	obj      *v1.App
	finished chan struct{}
	result   reconcile.Result
	err      error
}

func (run *takenRun) finish() { close(run.finished) }

func (run *takenRun) fail(err error) {
	run.err = err
	run.finish()
}

// requeue brings on the next run without the help of any watch.
func (run *takenRun) requeue() {
	run.result.RequeueAfter = time.Millisecond
	run.finish()
}

// takeAfter takes over the run that follows the trigger.
func (r *appRig) takeAfter(trigger func()) *takenRun {
	r.t.Helper()
	taker := make(chan *takenRun, 1)
	r.takers <- taker
	trigger()
	return harness.Receive(r.t, "a run", taker)
}

// take edits the App's spec and takes over the run.
func (r *appRig) take() *takenRun {
	r.t.Helper()
	return r.takeAfter(r.editSpec)
}

func (r *appRig) editSpec() {
	r.t.Helper()
	r.patch(r.app, fmt.Sprintf(`{"spec":{"image":"after-%d"}}`, r.app.Generation))
}

func (r *appRig) awaitDelivery(obj client.Object) {
	r.t.Helper()
	harness.Until(r.t, "the controller has the event of "+obj.GetName(), func() bool {
		_, ok := r.delivered.Load(obj.GetResourceVersion())
		return ok
	})
}

// wantFinalStateSeen wants the last run to have found the Deployments as they are now.
func (r *appRig) wantFinalStateSeen() {
	r.t.Helper()
	want(r.t, "Deployments that the last run saw", *r.seen.Load(), describe(r.deployments()))
}

func (r *rig) deployments() (deployments []*appsv1.Deployment) {
	r.t.Helper()
	list := &appsv1.DeploymentList{}
	must(r.t, admin.List(r.t.Context(), list, client.InNamespace(r.namespace)))
	for i := range list.Items {
		deployments = append(deployments, &list.Items[i])
	}
	return deployments
}

func describe[T client.Object](objects []T) string {
	var states []string
	for _, obj := range objects {
		states = append(states, fmt.Sprintf("%s@%s=%s", obj.GetName(), obj.GetResourceVersion(), valueOf(obj)))
	}
	return fmt.Sprint(states)
}

func childOf(owner *v1.App, name string) *appsv1.Deployment {
	labels := map[string]string{"app": owner.Name}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: owner.Namespace, Name: name,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, v1.GroupVersion.WithKind("App"))},
		},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: owner.Spec.Image}}},
			},
		},
	}
}

// deploy is an ordinary reconciler: five Deployments and a status.
func deploy(ctx *app.Context, obj *v1.App) (reconcile.Result, error) {
	for i := range children {
		child := childOf(obj, fmt.Sprintf("%s-%d", obj.Name, i))
		if _, err := controllerutil.CreateOrUpdate(ctx, ctx.Client(), child, func() error {
			child.Spec.Template.Spec.Containers[0].Image = obj.Spec.Image
			return nil
		}); err != nil {
			return reconcile.Result{}, err
		}
	}
	obj.Status.Note = "runs " + obj.Spec.Image
	setCondition(obj, "Deployed")
	return reconcile.Result{}, nil
}
