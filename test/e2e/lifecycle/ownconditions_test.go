package lifecycle

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/kindred-gen/kindred/test/e2e/lifecycle/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/site"
)

func set(obj *v1.Site, kind string, status metav1.ConditionStatus, reason string) {
	meta.SetStatusCondition(&obj.Status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: "mine", ObservedGeneration: obj.Generation})
}

// withConfig has the Site name a ConfigMap, and returns what runs it again on the same generation.
func (r *rig) withConfig() (wake func()) {
	r.site.Spec.Config = "config"
	config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.site.Namespace, Name: "config"}}
	must(r, admin.Create(r.Context(), config))
	r.settle()
	return func() {
		r.Helper()
		must(r, admin.Patch(r.Context(), config, merge(fmt.Sprintf(`{"data":{"v":"%d"}}`, edits.Add(1)))))
		want(r, "the number of runs", len(r.settle()), 1)
	}
}

func TestARunsOwnConditionIsKept(t *testing.T) {
	type own struct {
		step       step
		conditions string
	}
	each(t, map[string]own{
		"Ready": {func(_ *site.Context, obj *v1.Site) error {
			set(obj, "Ready", "False", "Degraded")
			return nil
		}, "Ready=False/Degraded"},
		"Ready, while it waits": {func(_ *site.Context, obj *v1.Site) error {
			set(obj, "Ready", "True", "Serving")
			return errWaiting
		}, "Ready=True/Serving Reconciling=True/Provisioning"},
		"a pair like kindred's": {func(_ *site.Context, obj *v1.Site) error {
			set(obj, "Ready", "False", "Progressing")
			set(obj, "Reconciling", "True", "Progressing")
			return nil
		}, "Ready=False/Progressing Reconciling=True/Progressing"},
		"before it reads the primary again": {func(ctx *site.Context, obj *v1.Site) error {
			set(obj, "Ready", "False", "Degraded")
			return ctx.Client().Get(ctx, client.ObjectKeyFromObject(obj), obj)
		}, "Ready=False/Degraded"},
	}, func(t *testing.T, o own) {
		r := siteRig(t).does(o.step)
		wake := r.withConfig()
		r.create()
		for range 2 {
			wake()
			want(t, "what was sent", r.requests(), "")
		}
		stored := r.stored().Status.Conditions
		want(t, "the conditions", summary(stored), o.conditions)
		want(t, "the message", stored[0].Message, "mine")

		restarted := newRig(t, operator, cache.Config{}, r.site.Namespace).does(o.step).start()
		want(t, "what was sent after a restart", restarted.requests(), "")

		restarted.does(succeed)
		r.does(succeed)
		wake()
		r.awaitConditions(isReady)
	})
}

func TestARunSeesTheAutomaticConditionsAsStored(t *testing.T) {
	each(t, map[string]Row{"nil": Rows["nil"], "Waiting": Rows["Waiting"], "Stalled": Rows["Stalled"]}, func(t *testing.T, row Row) {
		r := siteRig(t).does(row.step).create()
		stored := fmt.Sprint(r.stored().Status.Conditions)
		r.does(func(_ *site.Context, obj *v1.Site) error {
			want(t, "what the run sees", fmt.Sprint(obj.Status.Conditions), stored)
			return nil
		}).edit()
		r.settle()
		want(t, "the conditions", summary(r.stored().Status.Conditions), isReady)
	})
}

func TestSavingMidwayStoresNoMark(t *testing.T) {
	t.Parallel()
	r := siteRig(t).does(func(_ *site.Context, obj *v1.Site) error { set(obj, "Ready", "False", "Degraded"); return nil }).create()
	r.does(func(ctx *site.Context, obj *v1.Site) error {
		obj.Status.Note = "working"
		err := ctx.Client().Status().Update(ctx, obj)
		want(t, "the message midway", r.stored().Status.Conditions[0].Message, "mine")
		return err
	}).edit()
	must(t, r.settle().Err())
	want(t, "the conditions", summary(r.stored().Status.Conditions), isReady)
}

func TestUnknownAndBackWritesNothing(t *testing.T) {
	t.Parallel()
	long := metav1.NewTime(time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC))
	r := siteRig(t).does(func(_ *site.Context, obj *v1.Site) error {
		set(obj, "Synced", "True", "Done")
		obj.Status.Conditions[0].LastTransitionTime = long
		return nil
	})
	wake := r.withConfig()
	r.create().does(func(_ *site.Context, obj *v1.Site) error {
		set(obj, "Synced", "Unknown", "Checking")
		set(obj, "Synced", "True", "Done")
		return nil
	})
	wake()
	want(t, "what was sent", r.requests(), "")

	r.does(func(_ *site.Context, obj *v1.Site) error { set(obj, "Synced", "False", "Lost"); return nil })
	wake()
	want(t, "whether a transition is dated", r.stored().Status.Conditions[0].LastTransitionTime.After(long.Time), true)
}
