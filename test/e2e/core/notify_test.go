package core

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	corev1 "k8s.io/api/core/v1"

	"github.com/kindred-gen/kindred/test/e2e/core/generated/app"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// interrupt changes the ConfigMap under a run that waits, and returns the wait once it has ended.
func (r *appRig) interrupt(run *takenRun) context.Context {
	r.t.Helper()
	wait, stop := run.UntilEnqueued()
	defer stop()
	r.set(r.config, "after "+r.config.ResourceVersion)
	harness.Receive(r.t, "the end of the wait", wait.Done())
	return wait
}

func (r *appRig) configUpdated() app.Cause {
	return app.Cause{
		Relation: app.RelationConfig, GVK: corev1.SchemeGroupVersion.WithKind("ConfigMap"),
		Key: client.ObjectKeyFromObject(r.config), Type: app.Updated, ResourceVersion: r.config.ResourceVersion,
	}
}

func wantEndedBy(t *testing.T, wait context.Context, cause app.Cause) {
	t.Helper()
	enqueued, ok := errors.AsType[*app.EnqueuedError](context.Cause(wait))
	if !ok || enqueued.Cause != cause {
		t.Errorf("the wait's cause is %v, want %v", context.Cause(wait), cause)
	}
}

func TestWaitEndsWhenTheObjectIsEnqueuedAgain(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	run := r.take()
	want(t, "IsEnqueued at first", run.IsEnqueued(), false)
	enqueued, changed := run.Enqueued(), run.Config.Changed()

	wait := r.interrupt(run)
	wantEndedBy(t, wait, r.configUpdated())
	harness.Receive(t, "Enqueued", enqueued)
	harness.Receive(t, "Changed", changed)
	want(t, "Pending", fmt.Sprint(run.Pending()), fmt.Sprint([]app.Cause{r.configUpdated()}))

	must(t, run.Err())
	run.obj.Status.Phase = "Interrupted"
	must(t, run.Client().Status().Update(run, run.obj))
	want(t, "phase", stored(t, r.app).Status.Phase, "Interrupted")

	next := r.takeAfter(run.finish)
	want(t, "the next run's cause", next.Causes()[0], r.configUpdated())
	want(t, "IsEnqueued in the next run", next.IsEnqueued(), false)
	next.finish()
	r.wantRuns(2)
}

func TestChangeBeforeUntilEnqueuedIsNotMissed(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup()
	r.create(r.config)
	r.start()

	// The finalizer is added after the dequeue and before Reconcile is called.
	dequeued, release := r.wire.HoldRequest(harness.On("apps", "patch"))
	run := r.takeAfter(func() {
		r.create(r.app)
		harness.Receive(t, "the dequeue", dequeued)
		r.set(r.config, "early")
		harness.Until(t, "the cache has the change", func() bool {
			cached := &corev1.ConfigMap{}
			must(t, r.mgr.GetCache().Get(t.Context(), client.ObjectKeyFromObject(r.config), cached))
			return valueOf(cached) == "early"
		})
		release()
	})
	harness.Until(t, "the change has landed", run.IsEnqueued)

	wait, stop := run.UntilEnqueued()
	defer stop()
	wantEndedBy(t, wait, r.configUpdated())
	run.finish()
	r.wantRuns(2)
}

func TestWaitHeedsOnlyItsTriggers(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	run := r.take()
	wait, stop := run.UntilEnqueued(run.Primary, run.Deployment)
	defer stop()

	r.set(r.config, "ignored")
	harness.Receive(t, "Changed", run.Config.Changed())
	must(t, wait.Err())

	r.editSpec()
	harness.Receive(t, "the end of the wait", wait.Done())
	run.finish()
	want(t, "the next run's causes", fmt.Sprint(r.wantRuns(2)[1:].Relations()), "[Config Primary]")
}

func TestSupersededRunIsNoFailure(t *testing.T) {
	type ending struct {
		err        func(wait context.Context) error
		superseded bool
	}
	cases(t, map[string]ending{
		"Canceled":      {context.Context.Err, true},
		"wrapped cause": {func(wait context.Context) error { return fmt.Errorf("health check: %w", context.Cause(wait)) }, true},
		"another error": {func(context.Context) error { return errBroken }, false},
	}, func(t *testing.T, e ending) {
		limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Hour, time.Hour)
		r := newAppRig(t).setup(app.WithControllerOptions(controller.Options{RateLimiter: limiter})).startWithApp()
		run := r.take()
		err := e.err(r.interrupt(run))
		r.takeAfter(func() { run.fail(err) })

		failures := 1
		if e.superseded {
			failures = 0
		}
		want(t, "superseded", r.mgr.Runs()[0].Superseded, e.superseded)
		want(t, "errors logged", len(r.log.Errors()), failures)
		want(t, "backoffs", limiter.NumRequeues(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(r.app)}), failures)
	})
}

func TestCancellationOfTheRunsOwnIsAFailure(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	run := r.take()
	wait, stop := run.UntilEnqueued()
	stop()
	r.set(r.config, "after the wait")
	harness.Receive(t, "Enqueued", run.Enqueued())
	run.fail(wait.Err())
	want(t, "failed", errors.Is(r.settle().Err(), context.Canceled), true)
}
