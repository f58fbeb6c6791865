package lifecycle

import (
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// The controller's on= lists neither suspend nor every.
func TestSuspend(t *testing.T) {
	t.Parallel()
	r := siteRig(t)
	wake := r.withConfig()
	r.create().patch(`{"spec":{"suspend":true,"every":"1ms"}}`)
	r.edit()
	want(t, "the number of runs", len(r.settle()), 0)
	want(t, "what was sent", r.requests(), "")
	want(t, "the conditions", summary(r.stored().Status.Conditions), isReady)
	want(t, "kstatus", r.kstatus(), kstatus.InProgressStatus)

	r.patch(`{"spec":{"suspend":false,"every":null}}`)
	want(t, "the number of runs", len(r.settle()), 1)
	want(t, "kstatus", r.kstatus(), kstatus.CurrentStatus)
	wake()

	r.patch(`{"spec":{"suspend":true}}`)
	r.settle()
	r.delete()
	r.settle()
	want(t, "the calls", r.calls(), "3 of Reconcile, 1 of Finalize")
	want(t, "whether it is gone", r.gone(), true)
}

func TestSuspensionEndsRetries(t *testing.T) {
	t.Parallel()
	r := siteRig(t).does(Rows["an error"].step)
	must(t, admin.Create(t.Context(), r.site))
	r.awaitConditions(Rows["an error"].conditions())
	r.patch(`{"spec":{"suspend":true}}`)
	r.settle()
	r.edit()
	want(t, "the number of runs", len(r.settle()), 0)
}

func TestSuspensionThatOnlyAConflictShows(t *testing.T) {
	t.Parallel()
	r := siteRig(t)
	r.wire.Refuse(harness.On("sites", "patch"), http.StatusServiceUnavailable)
	adding, send := r.wire.HoldRequest(harness.On("sites", "patch"))
	must(t, admin.Create(t.Context(), r.site))
	harness.Receive(t, "the finalizer's second try", adding)
	release := r.wire.HoldWatches("sites")
	r.patch(`{"spec":{"suspend":true}}`)
	send()
	harness.Until(t, "the finalizer is added", func() bool { return len(r.stored().Finalizers) == 1 })
	release()
	r.settle()
	want(t, "the calls", r.calls(), "0 of Reconcile, 0 of Finalize")
}

func (r *rig) awaitCalls(more int64) {
	r.Helper()
	wanted := r.reconciled.Load() + more
	harness.Until(r, "it has run again", func() bool { return r.reconciled.Load() >= wanted })
}

// The runtime's own tests have the timing.
func TestEvery(t *testing.T) {
	each(t, map[string]Row{"nil": Rows["nil"], "Waiting": Rows["Waiting"], "Stalled": Rows["Stalled"], "TerminalError": Rows["TerminalError"]}, func(t *testing.T, row Row) {
		r := siteRig(t).does(row.step)
		r.site.Spec.Every = &metav1.Duration{Duration: time.Hour}
		r.create()

		r.wire.Refuse(harness.On("sites/status"), http.StatusServiceUnavailable)
		saving, send := r.wire.HoldRequest(harness.On("sites/status"))
		r.patch(`{"spec":{"every":"20ms"}}`)
		harness.Receive(t, "the save's second try", saving)
		release := r.wire.HoldWatches("sites")
		send()
		r.awaitCalls(5)
		release()
		want(t, "what was sent", r.requests(), "patch sites/status, patch sites/status")

		r.patch(`{"spec":{"every":"0s"}}`)
		harness.Until(t, "the change is seen", func() bool { return r.stored().Status.Conditions[0].ObservedGeneration == 3 })
		r.settle()
		want(t, "the number of runs", len(r.settle()), 0)
		awaitEvents(t, r.site, row.event())
	})
}
