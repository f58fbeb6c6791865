package kindredtest_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

func TestRunsListTheirWritesAndOutcome(t *testing.T) {
	f := newFixture(t)
	must(t, setup(f.Manager, func(run *kindred.Run, obj *corev1.ConfigMap) (reconcile.Result, error) {
		c, scratch := run.Client(), secretOf(obj, "scratch")
		obj.Data = map[string]string{"seen": "yes"}
		if err := errors.Join(
			c.Create(run, scratch), client.IgnoreAlreadyExists(c.Create(run, secretOf(obj, "scratch"))),
			c.Delete(run, scratch, client.DryRunAll), c.Delete(run, scratch), c.Update(run, obj),
		); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: time.Hour}, kindred.Waiting("Tea", "the kettle\nis on")
	}))
	f.StartFor(t)
	f.settle()
	app := f.createPrimary("app")
	runs := f.settle()

	want := strings.ReplaceAll("config NS/app, woken by [Primary: ConfigMap NS/app created], wrote [create Secret NS/scratch, "+
		"create Secret NS/scratch (AlreadyExists), delete Secret NS/scratch, update ConfigMap NS/app], again after 1h0m0s, ended early: the kettle; is on", "NS", f.namespace)
	if runs.String() != want {
		t.Fatalf("got:\n%s\nwant:\n%s", runs, want)
	}
	must(t, admin.Get(t.Context(), client.ObjectKeyFromObject(app), app))
	if last := runs.Writes()[3]; last.Verb != kindredtest.Update || last.Version != app.ResourceVersion {
		t.Errorf("got %#v, want an update to version %s", last, app.ResourceVersion)
	}

	untyped := func(kind string) client.Object {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": kind, "metadata": map[string]any{"namespace": f.namespace, "name": "app"}}}
	}
	for obj, want := range map[client.Object]int{
		app: 1, untyped("ConfigMap"): 1, &metav1.PartialObjectMetadata{ObjectMeta: app.ObjectMeta}: 1,
		secretOf(app, "app"): 0, untyped("Secret"): 0, &corev1.ConfigMap{ObjectMeta: secretOf(app, "other").ObjectMeta}: 0,
	} {
		if got := len(runs.Of(obj)); got != want {
			t.Errorf("got %d runs of %#v, want %d", got, obj, want)
		}
	}
}

func TestRecheck(t *testing.T) {
	f := newFixture(t)
	var calls atomic.Int32
	must(t, setup(f.Manager, func(run *kindred.Run, obj *corev1.ConfigMap) (reconcile.Result, error) {
		calls.Add(1)
		// "stepwise" makes one Secret in a run, and counts on being run again for the other.
		for _, suffix := range []string{"-a", "-b"} {
			err := run.Client().Create(run, secretOf(obj, obj.Name+suffix))
			if client.IgnoreAlreadyExists(err) != nil || err == nil && obj.Name == "stepwise" {
				return reconcile.Result{}, err
			}
		}
		return reconcile.Result{}, nil
	}))
	f.Recheck = true
	f.StartFor(t)
	f.createPrimary("thorough")
	if runs := f.settle(); len(runs) != 1 || calls.Load() != 2 {
		t.Fatalf("want two calls of which one is listed, got %d and:\n%s", calls.Load(), runs)
	}

	f.createPrimary("stepwise")
	test := &recorder{T: t}
	f.Settle(test)
	failure := test.wantFailure("ConfigMap "+f.namespace+"/stepwise (controller config)", "create Secret "+f.namespace+"/stepwise-b")
	if runs := f.TakeRuns(); len(runs) != 1 || strings.Contains(failure, "thorough") {
		t.Errorf("want one run and one culprit, got:\n%s\n%s", runs, failure)
	}
}

func TestFireTimers(t *testing.T) {
	f := newFixture(t)
	must(t, setup(f.Manager, func(_ *kindred.Run, obj *corev1.ConfigMap) (reconcile.Result, error) {
		return reconcile.Result{RequeueAfter: map[string]time.Duration{"hourly": time.Hour}[obj.Name]}, nil
	}))
	periodic := primaryOnly("periodic")
	periodic.Every = func(obj *corev1.ConfigMap) time.Duration {
		return map[string]time.Duration{"daily": 24 * time.Hour}[obj.Name]
	}
	must(t, wiring.Setup(f.Manager, periodic, doNothing, nil))
	// Neither of these may fire a timer, or lose one.
	f.Recheck, f.SkipDelays = true, true
	f.StartFor(t)
	hourly, daily := f.createPrimary("hourly"), f.createPrimary("daily")
	f.createPrimary("never")
	f.settle()

	for range 2 {
		fired, runs := f.FireTimers(), f.settle()
		if fired != 2 || len(runs) != 2 || len(runs.Of(hourly)) != 1 || len(runs.Of(daily)) != 1 || runs[0].Causes[0].Type != kindred.Requeued {
			t.Fatalf("want a run for each of two timers, got %d and:\n%s", fired, runs)
		}
	}
}

func TestSkipDelays(t *testing.T) {
	f := newFixture(t)
	const retries = 80
	var calls atomic.Int32
	// Sitting these out would take longer than Settle waits.
	slow := workqueue.NewTypedItemFastSlowRateLimiter[reconcile.Request](900*time.Millisecond, time.Hour, retries)
	debounced := withSecret()
	debounced.Relations[0].Debounce = new(time.Hour)
	must(t, wiring.Setup(f.Manager, debounced, func(_ *kindred.Run, obj *corev1.ConfigMap) (reconcile.Result, error) {
		if obj.Name == "fine" {
			return reconcile.Result{}, nil
		}
		calls.Add(1)
		return reconcile.Result{}, context.DeadlineExceeded
	}, nil, kindred.WithControllerOptions(controller.Options{RateLimiter: slow})))
	f.SkipDelays = true
	f.StartFor(t)
	fine := f.createPrimary("fine")
	f.createPrimary("failing")
	if f.settle(); calls.Load() != retries+1 {
		t.Errorf("got %d calls, want the first and the %d retries that are due within a second", calls.Load(), retries)
	}
	f.createSecret()
	if runs := f.settle(); len(runs.Of(fine)) != 1 {
		t.Errorf("want the debounced run, got:\n%s", runs)
	}
}

func TestAHooksPanicFailsTheTest(t *testing.T) {
	for name, settles := range map[string]bool{"in Settle": true, "at the end": false} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ran := make(chan struct{}, 1)
			must(t, setup(f.Manager, func(*kindred.Run, *corev1.ConfigMap) (reconcile.Result, error) {
				ran <- struct{}{}
				return reconcile.Result{}, nil
			}, kindred.WithPredicates(predicate.NewPredicateFuncs(func(client.Object) bool { panic("out of tea") }))))
			test := &recorder{T: t}
			stop := f.StartFor(test)
			f.createPrimary("app")
			if <-ran; settles {
				f.Settle(test)
				test.wantFailure()
			}
			stop()
			test.wantFailure("controller config, relation Primary: hook Predicate", f.namespace+"/app", "panic: out of tea", "runs_test.go")
		})
	}
}
