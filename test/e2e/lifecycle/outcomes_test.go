package lifecycle

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/lifecycle/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/site"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/zone"
)

func (row Row) step(ctx *site.Context, _ *v1.Site) error { return row.End(ctx) }

func (row Row) conditions() string {
	if row.True == "Ready" {
		return isReady
	}
	return fmt.Sprintf("Ready=False/%s %s=True/%[1]s", row.Reason, row.True)
}

func (row Row) event() string {
	if row.Logged || row.True == "Stalled" {
		return "Warning/" + row.Reason
	}
	return "Normal/" + row.Reason
}

// Each row follows a wait on the generation before, and is followed by a success.
func TestOutcomes(t *testing.T) {
	each(t, Rows, func(t *testing.T, row Row) {
		r := siteRig(t).does(func(*site.Context, *v1.Site) error { return site.Waiting("Starting", "not yet") })
		r.site.Spec.Config = "missing"
		r.create().does(row.step).edit()
		r.awaitConditions(row.conditions())

		want(t, "kstatus", r.kstatus(), map[string]kstatus.Status{"Ready": kstatus.CurrentStatus, "Reconciling": kstatus.InProgressStatus, "Stalled": kstatus.FailedStatus}[row.True])
		want(t, "kubectl wait for Ready", r.kubectlSees("Ready"), row.True == "Ready")
		if row.True != "Ready" {
			want(t, "kubectl wait for "+row.True, r.kubectlSees(row.True), true)
		}
		want(t, "whether the generation is observed", r.stored().Status.ObservedGeneration == 2, row.True != "Reconciling")
		if row.Retried {
			harness.Until(t, "it is retried twice", func() bool { return len(r.mgr.Runs()) > 2 })
		} else {
			want(t, "the number of runs", len(r.settle()), 1)
		}
		want(t, "whether an error is logged", len(r.log.Errors()) > 0, row.Logged)
		want(t, "what was sent", r.requests(), "patch sites/status")

		r.does(succeed).edit()
		r.awaitConditions(isReady)
		events := []string{"Normal/Starting", row.event(), "Normal/Succeeded"}
		if row.True == "Ready" {
			events = events[:2]
		}
		awaitEvents(t, r.site, events...)
	})
}

// The watch shows none of the run's writes, and each of them fails once and then loses its response.
func TestOutcomesUnderLagAndFaults(t *testing.T) {
	each(t, Rows, func(t *testing.T, row Row) {
		r := siteRig(t).does(row.step)
		r.site.Spec.Config = "missing"
		for _, resource := range []string{"sites", "sites/status"} {
			r.wire.Refuse(harness.On(resource, "patch"), http.StatusServiceUnavailable)
		}
		r.wire.DropResponse(harness.On("sites/status"))
		first, send := r.wire.HoldRequest(harness.On("sites", "patch"))
		must(t, admin.Create(t.Context(), r.site))
		harness.Receive(t, "the finalizer's second try", first)
		release := r.wire.HoldWatches("sites")
		send()
		awaitEvents(t, r.site, row.event())
		release()

		if !row.Retried {
			r.settle()
			want(t, "whether it was called at most twice", r.reconciled.Load() <= 2, true)
		}
		want(t, "the conditions", summary(r.stored().Status.Conditions), row.conditions())
		want(t, "the number of tries at the status", len(r.wire.Requests(harness.On("sites/status"))), 3)
		awaitEvents(t, r.site, row.event())
	})
}

func TestAnEarlierGenerationIsNotReady(t *testing.T) {
	t.Parallel()
	r := siteRig(t)
	release := r.wire.HoldWatches("sites")
	must(t, admin.Create(t.Context(), r.site))
	want(t, "kstatus before the first run", r.kstatus(), kstatus.InProgressStatus)
	release()
	r.settle()

	release = r.wire.HoldWatches("sites")
	r.edit()
	want(t, "kstatus", r.kstatus(), kstatus.InProgressStatus)
	want(t, "kubectl wait", r.kubectlSees("Ready"), false)

	waiting := r.kubectlWait("Ready", "1m")
	must(t, waiting.Start())
	release()
	must(t, waiting.Wait())
	want(t, "kstatus", r.kstatus(), kstatus.CurrentStatus)
}

func TestSupersededRunLeavesTheConditions(t *testing.T) {
	t.Parallel()
	r := siteRig(t).create()
	before := r.stored()
	waits, next := make(chan struct{}), make(chan struct{})
	r.does(func(ctx *site.Context, _ *v1.Site) error {
		wait, stop := ctx.UntilEnqueued()
		defer stop()
		r.does(func(*site.Context, *v1.Site) error { next <- struct{}{}; <-next; return nil })
		close(waits)
		<-wait.Done()
		return context.Cause(wait)
	}).edit()
	harness.Receive(t, "the wait", waits)
	r.edit()
	harness.Receive(t, "the next run", next)
	defer close(next)

	want(t, "the status", fmt.Sprint(r.stored().Status), fmt.Sprint(before.Status))
	want(t, "what was sent", r.requests(), "")
	want(t, "kstatus", r.kstatus(), kstatus.InProgressStatus)
	want(t, "kubectl wait", r.kubectlSees("Ready"), false)
}

func TestWaitingCostsNothing(t *testing.T) {
	t.Parallel()
	r := siteRig(t).does(func(ctx *site.Context, _ *v1.Site) error {
		_, err := ctx.Config.Get()
		return err
	})
	r.site.Spec.Config = "late"
	r.create()
	awaitEvents(t, r.site, "Normal/ConfigNotFound")
	r.wire.Forget()

	// A retry would be due within milliseconds, which settling waits for.
	must(t, admin.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.site.Namespace, Name: "other"}}))
	r.wire.CutWatches("sites")
	want(t, "the number of runs", len(r.settle()), 0)
	want(t, "the number of calls", r.reconciled.Load(), 1)

	// After a restart it runs once, and has nothing to say.
	again := newRig(t, operator, cache.Config{}, r.site.Namespace)
	again.keeper = r.keeper
	again.start()
	want(t, "the number of calls", r.reconciled.Load(), 2)
	for _, m := range []*rig{r, again} {
		want(t, "the number of writes", len(m.wire.Requests(harness.Writes)), 0)
		want(t, "what was sent", m.requests(), "")
		want(t, "the errors in the log", fmt.Sprint(m.log.Errors()), "[]")
	}

	must(t, admin.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.site.Namespace, Name: "late"}}))
	r.awaitConditions(isReady)
}

func TestOnlyStatusOrReasonMakesAnEvent(t *testing.T) {
	t.Parallel()
	r := siteRig(t).does(func(_ *site.Context, obj *v1.Site) error {
		return site.Waiting("Copying", "100%% of part %d", obj.Generation)
	}).create()
	r.edit()
	r.settle()
	want(t, "the message", r.stored().Status.Conditions[0].Message, "100% of part 2")
	r.does(succeed).edit()
	want(t, "the note", awaitEvents(t, r.site, "Normal/Copying", "Normal/Succeeded")[0].Note, "100% of part 1")
}

func TestWhatTheAPIWouldRefuseIsCut(t *testing.T) {
	long := strings.Repeat("é\xff", 20000)
	each(t, map[string]struct{ given, stored string }{
		"spaces": {"2 not ready!", "notready"},
		"empty":  {"", "Unspecified"},
		"long":   {strings.Repeat("A", 2000), strings.Repeat("A", 1024)},
	}, func(t *testing.T, reason struct{ given, stored string }) {
		r := siteRig(t).does(func(_ *site.Context, obj *v1.Site) error {
			obj.Status.Conditions = append(obj.Status.Conditions, metav1.Condition{Type: "Own", Status: "True", Reason: "Set", Message: long, LastTransitionTime: metav1.Now()})
			return site.Stalled(reason.given, "%s", long)
		}).create()
		conditions := r.stored().Status.Conditions
		want(t, "the conditions", summary(conditions), fmt.Sprintf("Own=True/Set Ready=False/%s Stalled=True/%[1]s", reason.stored))
		for _, c := range conditions {
			want(t, "whether the message was cut well", utf8.ValidString(c.Message) && len(c.Message) > 32000 && strings.HasSuffix(c.Message, "..."), true)
		}
		awaitEvents(t, r.site, "Warning/"+reason.stored[:min(len(reason.stored), 128)])
	})
}

func TestFinalizeThatWaitsKeepsTheFinalizer(t *testing.T) {
	each(t, map[string]Row{"Waiting": Rows["Waiting"], "Stalled": Rows["Stalled"], "NotFound": Rows["NotFound"]}, func(t *testing.T, row Row) {
		r := siteRig(t)
		r.site.Spec.Config = "late"
		r.onFinalize.Store(new(step(row.step)))
		r.create().delete()
		want(t, "the number of runs", len(r.settle()), 1)
		want(t, "the conditions", summary(r.stored().Status.Conditions), row.conditions())
		want(t, "kstatus", r.kstatus(), kstatus.TerminatingStatus)
		want(t, "the errors in the log", fmt.Sprint(r.log.Errors()), "[]")

		r.onFinalize.Store(new(step(succeed)))
		must(t, admin.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.site.Namespace, Name: "late"}}))
		harness.Until(t, "it is gone", r.gone)
	})
}

func TestClusterScopedPrimaryWithNoStatusYet(t *testing.T) {
	t.Parallel()
	account, err := accountWith("config/zone/role.yaml")
	must(t, err)
	r := newRig(t, account, cache.Config{}, "kube-public")
	must(t, zone.Setup(r.mgr, logic[*zone.Context, *v1.Zone](func(*zone.Context, *v1.Zone) error { return errStalled })))
	r.mgr.StartFor(t)
	obj := &v1.Zone{ObjectMeta: metav1.ObjectMeta{GenerateName: "zone-"}}
	must(t, admin.Create(t.Context(), obj))

	want(t, "the Event's namespace", awaitEvents(t, obj, "Warning/BadSpec")[0].Namespace, "default")
	must(t, admin.Get(t.Context(), client.ObjectKeyFromObject(obj), obj))
	want(t, "the conditions", summary(obj.Status.Conditions), Rows["Stalled"].conditions())
}
