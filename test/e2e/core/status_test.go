package core

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/app"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/mount"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

var errBroken = errors.New("broken on purpose")

func setCondition(obj *v1.App, kind string) {
	meta.SetStatusCondition(&obj.Status.Conditions, metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: "Test"})
}

func conditionsOf(obj *v1.App) string {
	var kinds []string
	for _, condition := range obj.Status.Conditions {
		kinds = append(kinds, condition.Type)
	}
	return fmt.Sprint(kinds)
}

func (r *rig) wantGone(obj *v1.App) {
	r.t.Helper()
	if err := admin.Get(r.t.Context(), client.ObjectKeyFromObject(obj), &v1.App{}); !apierrors.IsNotFound(err) {
		r.t.Errorf("want %s gone, got error %v", obj.Name, err)
	}
}

// The next run is taken over, so what is stored is the first one's doing.
func TestStatusSurvives(t *testing.T) {
	type mishap struct {
		options controller.Options
		// strike returns the run's error.
		strike   func(*appRig, *takenRun) error
		finished bool
	}
	cases(t, map[string]mishap{
		"a concurrent spec edit": {finished: true, strike: func(r *appRig, _ *takenRun) error {
			r.editSpec()
			return nil
		}},
		"an error": {strike: func(*appRig, *takenRun) error { return errBroken }},
		"a timeout": {options: controller.Options{ReconciliationTimeout: 2 * time.Second}, strike: func(r *appRig, run *takenRun) error {
			harness.Receive(r.t, "the timeout", run.Done())
			return run.Err()
		}},
		"an interruption": {strike: func(r *appRig, run *takenRun) error { return r.interrupt(run).Err() }},
		"an interruption that the run swallows": {strike: func(r *appRig, run *takenRun) error {
			r.interrupt(run)
			return nil
		}},
	}, func(t *testing.T, m mishap) {
		r := newAppRig(t).setup(app.WithControllerOptions(m.options)).startWithApp()
		run := r.take()
		observed := run.obj.Status.ObservedGeneration
		if m.finished {
			observed = run.obj.Generation
		}
		run.obj.Status.Phase = "Ours"
		run.obj.Spec.Image, run.obj.Labels = "never saved", map[string]string{"never": "saved"}
		err := m.strike(r, run)
		r.takeAfter(func() { run.fail(err) })

		got := stored(t, r.app)
		want(t, "phase", got.Status.Phase, "Ours")
		want(t, "observedGeneration", got.Status.ObservedGeneration, observed)
		want(t, "spec", got.Spec, r.app.Spec)
		want(t, "labels", len(got.Labels), 0)
	})
}

func TestStatusSurvivesShutdown(t *testing.T) {
	t.Parallel()
	r := newAppRig(t)
	running := make(chan struct{})
	r.usual = func(ctx *app.Context, obj *v1.App) (reconcile.Result, error) {
		obj.Status.Phase = "Stopping"
		close(running)
		<-ctx.Done()
		return reconcile.Result{}, ctx.Err()
	}
	stop := r.setup().start()
	r.create(r.app)
	harness.Receive(t, "the run", running)
	stop()
	want(t, "phase", stored(t, r.app).Status.Phase, "Stopping")
}

func TestStatusMergesWithAnotherWriter(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	write := func(change func(*v1.App)) {
		theirs := stored(t, r.app)
		change(theirs)
		must(t, admin.Status().Update(t.Context(), theirs))
		r.awaitDelivery(theirs)
	}
	write(func(theirs *v1.App) {
		setCondition(theirs, "WeRemove")
		setCondition(theirs, "TheyRemove")
	})
	r.settle()

	run := r.take()
	run.obj.Status.Phase = "Ours"
	setCondition(run.obj, "Ours")
	meta.RemoveStatusCondition(&run.obj.Status.Conditions, "WeRemove")
	write(func(theirs *v1.App) {
		theirs.Status.Phase, theirs.Status.Note = "Theirs", "theirs"
		setCondition(theirs, "Theirs")
		meta.RemoveStatusCondition(&theirs.Status.Conditions, "TheyRemove")
	})
	harness.Until(t, "their write is pending", func() bool { return len(run.Pending()) > 0 })
	want(t, "IsEnqueued after a status write", run.IsEnqueued(), false)

	// They write again between the first conflict and the retry.
	_, pass := r.wire.HoldRequest(harness.On("apps/status"))
	pass()
	retry, release := r.wire.HoldRequest(harness.On("apps/status"))
	run.finish()
	harness.Receive(t, "the retry", retry)
	write(func(theirs *v1.App) { setCondition(theirs, "Late") })
	release()

	r.wantRuns(2)
	got := stored(t, r.app)
	want(t, "phase", got.Status.Phase, "Ours")
	want(t, "note", got.Status.Note, "theirs")
	want(t, "conditions", conditionsOf(got), "[Theirs Late Ours]")
}

func TestStatusIsNotSavedOnAReplacement(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	run := r.take()
	run.obj.Status.Phase = "Predecessor"
	r.patch(r.app, `{"metadata":{"finalizers":null}}`)
	r.delete(r.app)
	r.create(&v1.App{ObjectMeta: r.named(r.app.Name)})
	run.finish()

	must(t, r.settle().Err())
	got := stored(t, r.app)
	want(t, "phase", got.Status.Phase, "")
	want(t, "observedGeneration", got.Status.ObservedGeneration, 1)
}

func TestFailedSaveIsRetriedAfterATerminalError(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	run := r.take()
	run.obj.Status.Phase = "Failed"
	// Without the event, only a retry can cause the next run.
	defer r.wire.HoldWatches("apps")()
	r.wire.Refuse(harness.On("apps/status"), http.StatusForbidden)
	r.takeAfter(func() { run.fail(reconcile.TerminalError(errBroken)) }).finish()
}

func TestWritingThePrimaryKeepsItsUnsavedStatus(t *testing.T) {
	type write struct {
		send func(*takenRun) error
		runs int
	}
	cases(t, map[string]write{
		"update": {func(run *takenRun) error { return run.Client().Update(run, withValue(run.obj, "ours")) }, 1},
		"update of the spec": {func(run *takenRun) error {
			run.obj.Spec.Image = "defaulted"
			return run.Client().Update(run, withValue(run.obj, "ours"))
		}, 1},
		"update of the spec after a dry run": {func(run *takenRun) error {
			run.obj.Spec.Image = "defaulted"
			return errors.Join(run.Client().Update(run, withValue(run.obj, "ours"), client.DryRunAll), run.Client().Update(run, run.obj))
		}, 1},
		"update of a copy": {func(run *takenRun) error { return run.Client().Update(run, withValue(run.obj.DeepCopy(), "ours")) }, 1},
		"patch with an optimistic lock": {func(run *takenRun) error {
			patch := client.MergeFromWithOptions(run.obj.DeepCopy(), client.MergeFromWithOptimisticLock{})
			return run.Client().Patch(run, withValue(run.obj, "ours"), patch)
		}, 1},
		"patch without": {func(run *takenRun) error { return run.Client().Patch(run, run.obj, valuePatch("ours")) }, 2},
	}, func(t *testing.T, w write) {
		r := newAppRig(t).setup().startWithApp()
		run := r.take()
		run.obj.Status.Phase = "Unsaved"
		setCondition(run.obj, "Unsaved")
		must(t, w.send(run))
		want(t, "phase after the write", run.obj.Status.Phase, "Unsaved")
		run.finish()
		r.wantRuns(w.runs)

		got := stored(t, r.app)
		want(t, "value", valueOf(got), "ours")
		want(t, "phase", got.Status.Phase, "Unsaved")
		want(t, "conditions", conditionsOf(got), "[Unsaved]")
		want(t, "observedGeneration", got.Status.ObservedGeneration, got.Generation)
	})
}

func TestAnotherWritersGenerationIsNotClaimed(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	run := r.take()
	given := run.obj.Generation
	r.editSpec()
	locked := fmt.Sprintf(`{"metadata":{"resourceVersion":%q},"status":{"note":"working"}}`, r.app.ResourceVersion)
	must(t, run.Client().Status().Patch(run, &v1.App{ObjectMeta: r.named(r.app.Name)}, mergePatch(locked)))
	r.takeAfter(run.finish)
	want(t, "observedGeneration", stored(t, r.app).Status.ObservedGeneration, given)
}

func TestStatusSavedMidwayCanBeTakenBack(t *testing.T) {
	untyped := func(run *takenRun) *unstructured.Unstructured {
		obj := &unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"phase": "Working"}}}
		obj.SetGroupVersionKind(v1.GroupVersion.WithKind("App"))
		obj.SetNamespace(run.obj.Namespace)
		obj.SetName(run.obj.Name)
		obj.SetResourceVersion(run.obj.ResourceVersion)
		return obj
	}
	working := func(obj *v1.App) *v1.App {
		obj.Status.Phase = "Working"
		return obj
	}
	cases(t, map[string]func(*takenRun) error{
		"the object":   func(run *takenRun) error { return run.Client().Status().Update(run, working(run.obj)) },
		"a copy":       func(run *takenRun) error { return run.Client().Status().Update(run, working(run.obj.DeepCopy())) },
		"unstructured": func(run *takenRun) error { return run.Client().Status().Update(run, untyped(run)) },
		"apply": func(run *takenRun) error {
			return run.Client().Status().Apply(run, client.ApplyConfigurationFromUnstructured(untyped(run)), client.FieldOwner("test"), client.ForceOwnership)
		},
	}, func(t *testing.T, save func(*takenRun) error) {
		r := newAppRig(t).setup().startWithApp()
		run := r.take()
		must(t, save(run))
		want(t, "phase midway", stored(t, r.app).Status.Phase, "Working")
		run.obj.Status.Phase = ""
		run.finish()
		r.wantRuns(1)
		want(t, "phase", stored(t, r.app).Status.Phase, "")
	})
}

func TestDryRunNeitherLosesNorSavesAStatus(t *testing.T) {
	cases(t, map[string]func(*takenRun) error{
		"of the status that the run has set": func(run *takenRun) error {
			return run.Client().Status().Patch(run, run.obj, mergePatch(`{"status":{"phase":"Ours"}}`), client.DryRunAll)
		},
		"of another status": func(run *takenRun) error {
			return run.Client().Status().Patch(run, run.obj, mergePatch(`{"status":{"note":"tried"}}`), client.DryRunAll)
		},
		"of the rest": func(run *takenRun) error {
			return run.Client().Patch(run, run.obj, valuePatch("tried"), client.DryRunAll)
		},
	}, func(t *testing.T, try func(*takenRun) error) {
		r := newAppRig(t).setup().startWithApp()
		run := r.takeAfter(func() { r.set(r.config, "changed") })
		// The dry run is then answered with a version that the run has not seen.
		r.set(r.app, "theirs")
		run.obj.Status.Phase = "Ours"
		must(t, try(run))
		r.takeAfter(run.finish)
		got := stored(t, r.app).Status
		want(t, "phase", got.Phase, "Ours")
		want(t, "note", got.Note, "")
	})
}

func TestAdoptLeavesTheLifecycleAlone(t *testing.T) {
	t.Parallel()
	r := newAppRig(t)
	r.usual = deploy
	r.adopt(app.WithQuietWrites()).start()
	r.create(r.app)
	r.wantRuns(1)
	want(t, "children", len(r.deployments()), children)
	want(t, "version of the App", stored(t, r.app).ResourceVersion, r.app.ResourceVersion)

	r.delete(r.app)
	want(t, "cause", r.wantRuns(1)[0].Causes[0].Type, app.Deleted)
}

func TestManualStatusIsTheReconcilersToSave(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	must(t, mount.Setup(r.mgr, &mounter{reconcile: func(ctx *mount.Context, obj *v1.Mount) error {
		if obj.Status.Phase = "Set"; valueOf(obj) == "save" {
			return ctx.Client().Status().Update(ctx, obj)
		}
		return nil
	}, mapObject: func(*metav1.PartialObjectMetadata) []client.ObjectKey { return nil }}))
	r.start()

	obj := &v1.Mount{ObjectMeta: r.named("mount")}
	r.create(obj)
	r.wantRuns(1)
	want(t, "writes", fmt.Sprint(r.wire.Requests(harness.Writes)), "[]")

	r.set(obj, "save")
	r.wantRuns(1)
	want(t, "status", stored(t, obj).Status, v1.MountStatus{Phase: "Set"})
}
