package core

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/kindredtest"
	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/app"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

const defaultWindow = 250 * time.Millisecond

// burstLimit is three runs, and one more for each whole window that a slow machine has stretched
// the burst over.
func burstLimit(took time.Duration) int { return 3 + int(took/defaultWindow) }

func TestOneRunPerCreateAndPerEdit(t *testing.T) {
	t.Parallel()
	r := newAppRig(t, withRole(t, "config/app/role.yaml"))
	r.usual = deploy
	r.setup().start()

	r.create(r.app)
	r.wantRuns(1)
	want(t, "writes for a finalizer, the children and a status", len(r.wire.Requests(harness.Writes)), children+2)
	want(t, "finalizers", fmt.Sprint(stored(t, r.app).Finalizers), "["+finalizer+"]")

	for range 5 {
		r.editSpec()
		r.wantRuns(1)
		status := stored(t, r.app).Status
		want(t, "note", status.Note, "runs "+r.app.Spec.Image)
		want(t, "observedGeneration", status.ObservedGeneration, r.app.Generation)
	}
	deployments := r.deployments()
	want(t, "children", len(deployments), children)
	for _, child := range deployments {
		want(t, child.Name, child.Spec.Template.Spec.Containers[0].Image, r.app.Spec.Image)
	}

	r.wire.Forget()
	r.create(r.config)
	r.wantRuns(1)
	want(t, "writes once converged", fmt.Sprint(r.wire.Requests(harness.Writes)), "[]")
	want(t, "reads past the cache", fmt.Sprint(r.wire.Requests(func(req harness.Request) bool { return req.Verb == "get" })), "[]")

	r.delete(r.app)
	r.wantRuns(1)
	r.wantGone(r.app)
	want(t, "errors logged", fmt.Sprint(r.log.Errors()), "[]")
}

func TestBurstCollapses(t *testing.T) {
	r := newAppRig(t)
	r.usual = deploy
	r.setup().startWithApp()
	deployments := r.deployments()

	began, pace := time.Now(), time.Tick(10*time.Millisecond)
	var writers errgroup.Group
	written := make([]*appsv1.Deployment, 20)
	for i := range written {
		// Each write goes on time, however long the ones before it take.
		written[i] = deployments[i%children].DeepCopy()
		writers.Go(func() error { return admin.Patch(t.Context(), written[i], valuePatch(strconv.Itoa(i))) })
		<-pace
	}
	must(t, writers.Wait())
	for _, child := range written {
		r.awaitDelivery(child)
	}
	took := time.Since(began)

	runs := r.settle()
	t.Logf("20 updates in %v: %d runs", took.Round(time.Millisecond), len(runs))
	if len(runs) > burstLimit(took) || runs.Err() != nil {
		t.Errorf("want at most %d runs and no failure, got:\n%s", burstLimit(took), runs)
	}
	r.wantFinalStateSeen()
}

// A busy machine can delay any one event, but a window would delay them all.
func TestIsolatedEventIsNotDelayed(t *testing.T) {
	r := newAppRig(t).setup()
	r.start()
	harness.Eventually(t, func() error {
		owner := &v1.App{ObjectMeta: r.named(""), Spec: r.app.Spec}
		owner.GenerateName = "app-"
		r.create(owner)
		r.wantRuns(1)

		began := time.Now()
		run := r.takeAfter(func() { r.create(childOf(owner, owner.Name)) })
		took := time.Since(began)
		run.finish()
		r.wantRuns(1)
		if took >= defaultWindow {
			return fmt.Errorf("the run began %v after the write", took)
		}
		t.Logf("the run began %v after the write was sent", took.Round(time.Millisecond))
		return nil
	})
}

func TestPrimaryIsNeverHeldBack(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup(app.ConfigureConfig(app.Debounce(time.Hour))).startWithApp()
	run := r.take()
	r.set(r.config, "held back")
	harness.Until(t, "the change is pending", func() bool { return len(run.Pending()) > 0 })
	want(t, "IsEnqueued while debouncing", run.IsEnqueued(), false)
	run.finish()

	r.editSpec()
	want(t, "causes", fmt.Sprint(r.wantRuns(2)[1:].Relations()), "[Config Primary]")
}

func TestFiveDeploymentsBecomeReadyTogether(t *testing.T) {
	r := newAppRig(t)
	var announced atomic.Int32
	r.usual = func(ctx *app.Context, obj *v1.App) (reconcile.Result, error) {
		if _, err := deploy(ctx, obj); err != nil {
			return reconcile.Result{}, err
		}
		deployments, err := ctx.Deployment.List()
		if err != nil {
			return reconcile.Result{}, err
		}
		if obj.Status.Phase != "Done" && !slices.ContainsFunc(deployments, func(d *appsv1.Deployment) bool { return d.Status.ReadyReplicas == 0 }) {
			obj.Status.Phase = "Done"
			announced.Add(1)
		}
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	r.setup().startWithApp()
	deployments := r.deployments()

	// The cache never learns of Done, which is what makes a plain controller announce it again.
	release := r.wire.HoldWatches("apps")
	began := time.Now()
	var writers errgroup.Group
	for _, child := range deployments {
		writers.Go(func() error {
			return admin.Status().Patch(t.Context(), child, mergePatch(`{"status":{"replicas":1,"readyReplicas":1}}`))
		})
	}
	must(t, writers.Wait())
	for _, child := range deployments {
		r.awaitDelivery(child)
	}
	took := time.Since(began)
	harness.Until(t, "it is done", func() bool { return announced.Load() > 0 })
	timed := countTimed(r.mgr.Runs())
	harness.Until(t, "the timer has fired twice more", func() bool { return countTimed(r.mgr.Runs()) >= timed+2 })
	release()

	runs := r.settle()
	woken := len(runs) - countTimed(runs)
	t.Logf("5 updates in %v: %d runs besides the timer's, %d announcement", took.Round(time.Millisecond), woken, announced.Load())
	want(t, "announcements", announced.Load(), 1)
	if woken > burstLimit(took) || runs.Err() != nil {
		t.Errorf("want at most %d runs besides the timer's and no failure, got:\n%s", burstLimit(took), runs)
	}
}

func countTimed(runs kindredtest.Runs) (count int) {
	for _, run := range runs {
		if run.Causes[0].Type == app.Requeued {
			count++
		}
	}
	return count
}

// With two chains, a timer would fire less than a period after some run.
func TestRequeueAfterChainsNeverMultiply(t *testing.T) {
	t.Parallel()
	const period = 200 * time.Millisecond
	r := newAppRig(t)
	var previous sync.Map
	r.usual = func(ctx *app.Context, obj *v1.App) (reconcile.Result, error) {
		last, _ := previous.Swap(client.ObjectKeyFromObject(obj), time.Now())
		if ctx.Causes()[0].Type == app.Requeued && time.Since(last.(time.Time)) < period {
			t.Errorf("a timer fired %v after the previous run, want %v or more", time.Since(last.(time.Time)), period)
		}
		return reconcile.Result{RequeueAfter: period}, nil
	}
	r.create(r.config, r.app)
	r.setup().mgr.StartFor(t)
	r.awaitRun(r.app, app.RelationPrimary)

	for i := range 10 {
		r.editSpec()
		r.set(r.config, strconv.Itoa(i))
	}
	r.mgr.TakeRuns()
	harness.Until(t, "the chain has gone on", func() bool { return countTimed(r.mgr.Runs()) >= 5 })
}

func TestDebounceNeitherLosesNorPostponesRequeueAfter(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup(app.ConfigureConfig(app.Debounce(time.Hour))).startWithApp()
	first := r.take()
	r.set(r.config, "before the timer is set")
	harness.Until(t, "the change is pending", func() bool { return len(first.Pending()) > 0 })

	first.result.RequeueAfter = 100 * time.Millisecond
	second := r.takeAfter(first.finish)
	want(t, "the held change rides along", second.Causes()[0].Relation, app.RelationConfig)

	second.result.RequeueAfter = time.Second
	third := r.takeAfter(func() {
		second.finish()
		r.set(r.config, "while the timer runs")
	})
	third.finish()
}

// Its patches carry no version, so one that changes something costs one more run, and no more.
func TestCreateOrPatchConverges(t *testing.T) {
	t.Parallel()
	r := newAppRig(t)
	r.usual = func(ctx *app.Context, obj *v1.App) (reconcile.Result, error) {
		child := childOf(obj, "child")
		_, err := controllerutil.CreateOrPatch(ctx, ctx.Client(), child, func() error {
			child.Spec.Template.Spec.Containers[0].Image = obj.Spec.Image
			return nil
		})
		return reconcile.Result{}, err
	}
	r.setup().start()
	r.create(r.app)
	r.wantRuns(1)

	r.wire.Forget()
	r.editSpec()
	r.wantRuns(2)
	want(t, "writes of the child", len(r.wire.Requests(harness.On("deployments", "patch", "update"))), 1)
	want(t, "image", r.deployments()[0].Spec.Template.Spec.Containers[0].Image, r.app.Spec.Image)
}
