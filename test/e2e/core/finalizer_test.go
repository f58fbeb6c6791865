package core

import (
	"fmt"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func TestFinalizerIsStoredBeforeTheFirstReconcile(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup()
	r.start()
	run := r.takeAfter(func() { r.create(r.app) })
	want(t, "stored", fmt.Sprint(stored(t, r.app).Finalizers), "["+finalizer+"]")
	want(t, "given", fmt.Sprint(run.obj.Finalizers), "["+finalizer+"]")
}

func TestUnfinishedFinalizeKeepsTheFinalizer(t *testing.T) {
	cases(t, map[string]func(*appRig, *takenRun){
		"interrupted":                       func(r *appRig, run *takenRun) { run.err = r.interrupt(run).Err() },
		"interrupted, and returns no error": func(r *appRig, run *takenRun) { r.interrupt(run) },
		"failed":                            func(_ *appRig, run *takenRun) { run.err = errBroken },
		"RequeueAfter":                      func(_ *appRig, run *takenRun) { run.result.RequeueAfter = time.Millisecond },
	}, func(t *testing.T, cutShort func(*appRig, *takenRun)) {
		r := newAppRig(t).setup().startWithApp()
		run := r.takeAfter(func() { r.delete(r.app) })
		run.obj.Status.Phase = "Draining"
		cutShort(r, run)

		next := r.takeAfter(run.finish)
		got := stored(t, r.app)
		want(t, "finalizers", fmt.Sprint(got.Finalizers), "["+finalizer+"]")
		want(t, "phase", got.Status.Phase, "Draining")
		next.finish()
		want(t, "calls of Finalize", len(r.settle()), 2)
		r.wantGone(r.app)
	})
}

func TestFinalizeIsNotRepeatedOnAStaleCache(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	run := r.takeAfter(func() { r.delete(r.app) })
	release := r.wire.HoldWatches("apps")
	r.set(r.config, "wakes it again")
	harness.Receive(t, "Enqueued", run.Enqueued())
	run.finish()
	harness.Until(t, "it is gone", func() bool {
		return apierrors.IsNotFound(admin.Get(t.Context(), client.ObjectKeyFromObject(r.app), &v1.App{}))
	})
	harness.Until(t, "the next run is over", r.mgr.Idle)
	release()
	r.wantRuns(1)
	want(t, "live reads", len(r.wire.Requests(harness.On("apps", "get"))), 0)
	r.wantGone(r.app)
}

func TestFinalizeLeavesOtherFinalizers(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup()
	r.app.Finalizers = []string{"example.com/leaves", "example.com/stays"}
	r.startWithApp()
	run := r.takeAfter(func() { r.delete(r.app) })
	r.patch(r.app, `{"metadata":{"finalizers":["example.com/stays","`+finalizer+`"]}}`)
	run.finish()
	r.wantRuns(1)
	want(t, "finalizers", fmt.Sprint(stored(t, r.app).Finalizers), "[example.com/stays]")
}
