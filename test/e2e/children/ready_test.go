package children

import (
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/kindred-gen/kindred/test/e2e/children/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/children/generated/parent"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// awaitEnd is wantEnd for what the controller manager leads to, which Settle cannot foresee.
func (r *rig[C]) awaitEnd(what string, ended func(outcome error) bool) {
	r.T.Helper()
	harness.Until(r.T, what, func() bool {
		runs := r.Manager.Runs()
		return len(runs) > 0 && runs[len(runs)-1].Err == nil && ended(runs[len(runs)-1].Outcome)
	})
	r.Settle()
}

// The relation has on=generation, so only readiness wakes for the status.
func TestReadyFollowsARollout(t *testing.T) {
	roll := func(env ...string) func(*parent.Context) error {
		return func(ctx *parent.Context) error {
			return errors.Join(ctx.Deployment.Sync(deployment(env...)), ctx.Deployment.Ready())
		}
	}
	r := newRig(t, roll())
	finish := func(pods int) {
		t.Helper()
		var list corev1.PodList
		harness.Until(t, "the Pods exist", func() bool {
			must(t, admin.List(t.Context(), &list, client.InNamespace(r.Namespace)))
			return len(list.Items) == pods
		})
		r.wantEnd("Deployment " + r.Namespace + "/web is not ready")
		for _, pod := range list.Items {
			r.PatchStatus(&pod, `{"phase":"Running","conditions":[{"type":"Ready","status":"True","lastTransitionTime":"2020-01-01T00:00:00Z"}]}`)
		}
		r.awaitEnd("it is ready", func(outcome error) bool { return outcome == nil })
		if d := get[appsv1.Deployment](r.Rig, "web"); d.Status.UpdatedReplicas != 1 || d.Status.Replicas != 1 || d.Status.AvailableReplicas != 1 {
			t.Errorf("it was ready in mid-rollout: %+v", d.Status)
		}
	}
	r.launch()
	finish(1)
	// The cache still has the ready Deployment when this run asks.
	r.edit(roll("NEW"))
	finish(2)
}

func TestReadyWaitsForAClaim(t *testing.T) {
	r := newRig(t, func(ctx *parent.Context) error { return errors.Join(ctx.Claim.Sync(claim()), ctx.Claim.Ready()) })
	wantEnd(t, r.start(), "PersistentVolumeClaim", "not Bound")
	r.PatchStatus(get[corev1.PersistentVolumeClaim](r.Rig, "data"), `{"phase":"Bound"}`)
	r.wantEnd()
}

func TestReadyWaitsForAJobToComplete(t *testing.T) {
	const now = `"2020-01-01T00:00:00Z"`
	ends := func(first, last string) string {
		return fmt.Sprintf(`"active":0,"conditions":[{"type":%q,"status":"True"},{"type":%q,"status":"True"}]`, first, last)
	}
	run := func(name string) func(*parent.Context) error {
		return func(ctx *parent.Context) error {
			job := &batchv1.Job{ObjectMeta: named(name), Spec: batchv1.JobSpec{Template: template("job")}}
			job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
			return errors.Join(ctx.Job.Sync(job), ctx.Job.Ready())
		}
	}
	r := newRig(t, run("good"))
	wantEnd(t, r.start(), "good is not ready")
	job := get[batchv1.Job](r.Rig, "good")
	r.PatchStatus(job, `{"active":1,"startTime":`+now+`}`)
	r.WantRuns(0)
	r.PatchStatus(job, `{"succeeded":1,"completionTime":`+now+`,`+ends("SuccessCriteriaMet", "Complete")+`}`)
	wantEnd(t, r.WantRuns(1))

	r.edit(run("bad"))
	wantEnd(t, r.WantRuns(1), "bad is not ready")
	r.PatchStatus(get[batchv1.Job](r.Rig, "bad"), `{"failed":1,"startTime":`+now+`,`+ends("FailureTarget", "Failed")+`}`)
	wantEnd(t, r.WantRuns(1), "bad has failed")
}

func TestReadyReadsACustomKindsConditions(t *testing.T) {
	apply := func(revision int) func(*parent.Context) error {
		return func(ctx *parent.Context) error {
			return errors.Join(ctx.Gadget.Sync(&v1.Gadget{ObjectMeta: named("g"), Spec: v1.Spec{Revision: revision}}), ctx.Gadget.Ready())
		}
	}
	r := newRig(t, apply(1))
	report := func(kind, status string) {
		gadget := get[v1.Gadget](r.Rig, "g")
		r.PatchStatus(gadget, fmt.Sprintf(`{"conditions":[{"type":%q,"status":%q,"observedGeneration":%d,"reason":"Because","message":"its own words","lastTransitionTime":"2020-01-01T00:00:00Z"}]}`,
			kind, status, gadget.Generation))
	}
	wantEnd(t, r.start(), "has not reported yet")
	report("Ready", "False")
	r.wantEnd("is not ready", "its own words")
	report("Ready", "True")
	r.wantEnd()
	r.edit(apply(2))
	r.wantEnd("earlier generation")
	report("Stalled", "True")
	r.wantEnd("has failed", "its own words")
	r.edit(apply(3))
	r.wantEnd("is not ready", "earlier generation")
}

func TestReadyWaitsForThePodsOfAStatefulSetThatUpdatesOnDelete(t *testing.T) {
	r := newRig(t, func(ctx *parent.Context) error {
		set := statefulSet("db")
		set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
		return errors.Join(ctx.StatefulSet.Sync(set), ctx.StatefulSet.Ready())
	})
	wantEnd(t, r.start(), "is not ready", "Ready: 0/1")
	r.PatchStatus(get[appsv1.StatefulSet](r.Rig, "db"), `{"observedGeneration":1,"replicas":1,"readyReplicas":1}`)
	r.wantEnd()
}

func TestReadyAndDigestSeeWhatAnEarlierLeaderWroteAheadOfTheCache(t *testing.T) {
	digests := make(chan string, 10)
	logic := func(ctx *parent.Context) error {
		err := errors.Join(ctx.StatefulSet.Sync(statefulSet("db")), errOf(ctx.Secret.Ensure(secret("value"))))
		sum, problem := ctx.Secret.Digest()
		digests <- sum
		return errors.Join(err, problem, ctx.StatefulSet.Ready())
	}
	r := newRig(t, nothing)
	r.start()
	r.Wire.HoldWatches("statefulsets")
	r.Wire.HoldWatches("secrets")
	harness.Want(t, "the earlier leader finds it ready", logic(parent.NewContext(t.Context(), admin, r.parent)) == nil, false)
	wanted := <-digests
	for _, requests := range [][]string{{"patch statefulsets", "get statefulsets", "create secrets", "get secrets", "get secrets"}, nil} {
		r.edit(logic)
		harness.Until(t, "it has run", func() bool { return len(r.Manager.Runs()) > 0 })
		harness.Want(t, "the digest", <-digests, wanted)
		wantEnd(t, r.Manager.TakeRuns(), "db is not ready")
		r.wantRequests(requests...)
	}
}

func TestDigestFollowsContentAlone(t *testing.T) {
	digests := make(chan string, 10)
	r := newRig(t, func(ctx *parent.Context) error {
		sum, err := ctx.TLS.Digest()
		digests <- sum
		return err
	})
	tls := &corev1.Secret{ObjectMeta: r.Named("tls"), StringData: map[string]string{"key": "first"}}
	r.Create(tls)
	r.start()
	first := <-digests
	after := func(change func()) string {
		change()
		r.WantRuns(1)
		return <-digests
	}
	harness.Want(t, "after a new label", after(func() { r.Patch(tls, `{"metadata":{"labels":{"a":"b"}}}`) }), first)
	harness.Want(t, "it is the same for another primary", after(func() { r.Create(&v1.Parent{ObjectMeta: r.Named("other")}) }) == first, false)
	r.Delete(get[v1.Parent](r.Rig, "other"))
	r.Settle()
	harness.Want(t, "it is the same for new content", after(func() { r.Patch(tls, `{"stringData":{"key":"second"}}`) }) == first, false)
}
