package main

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	gitopsv1 "github.com/kindred-gen/kindred/examples/gitops/api/v1"
	"github.com/kindred-gen/kindred/examples/gitops/internal/generated/release"
	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "default", Name: name} }

var frontend = map[string]string{"tier": "frontend"}

func newDeployment(name string, labels map[string]string) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: named(name)}
	d.Labels = labels
	d.Spec.Replicas = new(int32(1))
	d.Spec.Template.Labels = map[string]string{"app": name}
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: d.Spec.Template.Labels}
	d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "app", Image: "app:1"}}
	return d
}

func newSnapshot(image string) *gitopsv1.Snapshot {
	return &gitopsv1.Snapshot{ObjectMeta: named("main"), Spec: gitopsv1.SnapshotSpec{Images: map[string]string{"app": image}}}
}

func newRelease() *gitopsv1.Release {
	return &gitopsv1.Release{ObjectMeta: named("web"), Spec: gitopsv1.ReleaseSpec{
		Source: gitopsv1.SourceReference{Name: "main"}, Targets: metav1.LabelSelector{MatchLabels: frontend},
	}}
}

func readyReason(rel *gitopsv1.Release) string {
	if ready := meta.FindStatusCondition(rel.Status.Conditions, gitopsv1.ConditionReady); ready != nil {
		return ready.Reason
	}
	return ""
}

// expectState checks the saved Ready reason of a Release and the saved image of a Deployment.
func expectState(t *testing.T, c client.Client, rel *gitopsv1.Release, reason string, d *appsv1.Deployment, image string) {
	t.Helper()
	must(t, c.Get(t.Context(), client.ObjectKeyFromObject(rel), rel))
	must(t, c.Get(t.Context(), client.ObjectKeyFromObject(d), d))
	if got := d.Spec.Template.Spec.Containers[0].Image; readyReason(rel) != reason || got != image {
		t.Fatalf("got %s with %s on %s, want %s with %s", readyReason(rel), got, d.Name, reason, image)
	}
}

// awaitProgressing returns once a reconcile is waiting for a rollout. Settle would wait for its end.
func awaitProgressing(t *testing.T, c client.WithWatch) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	events, err := c.Watch(ctx, &gitopsv1.ReleaseList{})
	must(t, err)
	defer events.Stop()
	for event := range events.ResultChan() {
		if rel, ok := event.Object.(*gitopsv1.Release); ok && readyReason(rel) == gitopsv1.ReasonProgressing {
			return
		}
	}
	t.Fatal("no Release is progressing")
}

func TestOnAnAPIServer(t *testing.T) {
	ctx := t.Context()
	plane, err := controlplane.Start(controlplane.Options{CRDs: []string{"config/crd/bases"}})
	must(t, err)
	t.Cleanup(func() { must(t, plane.Stop()) })
	c, err := client.NewWithWatch(plane.Config, client.Options{})
	must(t, err)

	operator, err := plane.ServiceAccount(ctx, "config/rbac/role.yaml")
	must(t, err)
	mgr, err := kindredtest.NewManager(operator, managerOptions())
	must(t, err)
	must(t, (&ReleaseReconciler{}).SetupWithManager(mgr))
	mgr.StartFor(t)

	// expectRuns checks that there was one run for each relation since its last call, in that order.
	expectRuns := func(relations ...string) kindredtest.Runs {
		t.Helper()
		mgr.Settle(t)
		runs := mgr.TakeRuns()
		var got []string
		for i := range runs {
			got = append(got, runs[i:i+1].Relations()...)
		}
		if !slices.Equal(got, relations) || runs.Err() != nil {
			t.Fatalf("want runs for %v, got:\n%s", relations, runs)
		}
		return runs
	}
	finishRollout := func(d *appsv1.Deployment) {
		t.Helper()
		awaitProgressing(t, c)
		must(t, controlplane.FinishRollout(ctx, c, client.ObjectKeyFromObject(d)))
	}

	web, db, rel := newDeployment("web", frontend), newDeployment("db", nil), newRelease()
	must(t, c.Create(ctx, web))
	must(t, c.Create(ctx, db))
	expectRuns()
	must(t, c.Create(ctx, rel))
	expectRuns(release.RelationPrimary)
	expectState(t, c, rel, gitopsv1.ReasonMissingSource, web, "app:1")

	t.Log("A ConfigMap is not the source, because a reference with no kind means a Snapshot.")
	must(t, c.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("main"), Data: map[string]string{"app": "app:pinned"}}))
	expectRuns()

	t.Log("The Snapshot starts a rollout, and a Hold ends the wait for it.")
	must(t, c.Create(ctx, newSnapshot("app:2")))
	awaitProgressing(t, c)
	hold := &gitopsv1.Hold{ObjectMeta: named("freeze"), Spec: gitopsv1.HoldSpec{Release: rel.Name}}
	must(t, c.Create(ctx, hold))
	if runs := expectRuns(release.RelationSource, release.RelationHolds); !runs[0].Superseded {
		t.Fatalf("the first run was not superseded:\n%s", runs)
	}
	expectState(t, c, rel, gitopsv1.ReasonHeld, web, "app:2")

	t.Log("The source changes to the ConfigMap, which takes effect when the Hold goes.")
	rel.Spec.Source.Kind = "ConfigMap"
	must(t, c.Update(ctx, rel))
	expectRuns(release.RelationPrimary)
	expectState(t, c, rel, gitopsv1.ReasonHeld, web, "app:2")
	must(t, c.Delete(ctx, hold))
	finishRollout(web)
	expectRuns(release.RelationHolds)
	expectState(t, c, rel, gitopsv1.ReasonRolledOut, web, "app:pinned")
	expectState(t, c, rel, gitopsv1.ReasonRolledOut, db, "app:1")

	t.Log("A Deployment that comes to match the selector is updated.")
	db.Labels = frontend
	must(t, c.Update(ctx, db))
	finishRollout(db)
	expectRuns(release.RelationTargets)
	expectState(t, c, rel, gitopsv1.ReasonRolledOut, db, "app:pinned")
}

func TestRolloutThatNeverFinishes(t *testing.T) {
	for name, test := range map[string]struct {
		notify     bool
		wantErr    error
		wantReason string
		wantTook   time.Duration
	}{
		"times out":      {wantReason: gitopsv1.ReasonTimedOut, wantTook: rolloutTimeout},
		"is interrupted": {notify: true, wantErr: context.Canceled, wantReason: gitopsv1.ReasonProgressing, wantTook: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rel, web := newRelease(), newDeployment("web", frontend)
				c := fake.NewClientBuilder().WithObjects(rel, web, newSnapshot("app:2")).WithStatusSubresource(rel).Build()
				ctx := release.NewContext(t.Context(), c, rel)
				if test.notify {
					time.AfterFunc(time.Minute, func() { release.Notify(ctx, release.Cause{Relation: release.RelationSource}) })
				}

				start := time.Now()
				_, err := (&ReleaseReconciler{}).Reconcile(ctx, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(rel)})

				if took := time.Since(start); !errors.Is(err, test.wantErr) || took != test.wantTook {
					t.Errorf("got %v after %s, want %v after %s", err, took, test.wantErr, test.wantTook)
				}
				expectState(t, c, rel, test.wantReason, web, "app:2")
			})
		})
	}
}
