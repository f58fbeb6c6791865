package core

import (
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func TestReadsReturnToTheCacheOnceWritesArrive(t *testing.T) {
	cases(t, map[string]target{"watched": watchedKind, "unwatched": unwatchedKind}, func(t *testing.T, kind target) {
		r := newAppRig(t).setup().startWithApp()
		run, obj := r.take(), kind.object(r.app)
		must(t, run.Client().List(run, kind.list()))
		must(t, run.Client().Create(run, obj))
		must(t, run.Client().Update(run, withValue(obj, "new")))
		run.finish()
		r.wantRuns(1)

		run = r.take()
		r.wire.Forget()
		must(t, run.Client().Get(run, client.ObjectKeyFromObject(obj), kind.object(r.app)))
		must(t, run.Client().List(run, kind.list(), client.InNamespace(r.namespace)))
		want(t, "requests", fmt.Sprint(r.wire.Requests(harness.On(kind.resource, "get", "list"))), "[]")
	})
}

func TestDeleteAllOfCostsOtherReadsNothing(t *testing.T) {
	t.Parallel()
	r := newAppRig(t, caching(&appsv1.Deployment{}, "cached", "yes")).setup().startWithApp()
	kept, doomed := childOf(r.app, "kept"), childOf(r.app, "doomed")
	kept.Labels, doomed.Labels = map[string]string{"cached": "yes"}, map[string]string{"cached": "yes"}
	r.create(kept, doomed, childOf(r.app, "outside-the-filter"))
	r.settle()

	run := r.take()
	must(t, run.Client().DeleteAllOf(run, &appsv1.Deployment{}, client.InNamespace(r.namespace), client.MatchingFields{"metadata.name": doomed.Name}))
	owned, err := run.Deployment.List()
	must(t, err)
	want(t, "the handle", describe(owned), describe([]client.Object{kept}))
	want(t, "IsEnqueued", run.IsEnqueued(), false)
	run.finish()
	r.wantRuns(2)

	run = r.take()
	r.wire.Forget()
	_, err = run.Deployment.List()
	must(t, errors.Join(err, run.Client().List(run, &appsv1.DeploymentList{}), run.Client().Get(run, client.ObjectKeyFromObject(kept), kept)))
	want(t, "requests", fmt.Sprint(r.wire.Requests(harness.On("deployments", "get", "list"))), "[]")
}

func TestScaleIsReadBackAndThenCostsReadsNothing(t *testing.T) {
	t.Parallel()
	r := newRace(t)
	replicas := func() int32 {
		owned, err := r.run.Deployment.List()
		must(t, err)
		return *owned[0].Spec.Replicas
	}
	release := r.wire.HoldWatches("deployments")
	must(t, r.run.Client().SubResource("scale").Patch(r.run, r.ours, mergePatch(`{"spec":{"replicas":2}}`), client.WithSubResourceBody(&autoscalingv1.Scale{})))
	want(t, "replicas while the cache stands still", replicas(), 2)
	release()
	r.run.finish()
	r.wantRuns(2)

	r.run = r.take()
	r.wire.Forget()
	want(t, "replicas", replicas(), 2)
	want(t, "requests", fmt.Sprint(r.wire.Requests(harness.On("deployments", "get", "list"))), "[]")
}

func TestDryRunsCostReadsNothing(t *testing.T) {
	t.Parallel()
	r := newRace(t)
	c := r.run.Client()
	must(t, errors.Join(
		c.Delete(r.run, r.ours, client.DryRunAll),
		c.DeleteAllOf(r.run, r.ours, client.InNamespace(r.namespace), client.DryRunAll),
		c.Create(r.run, childOf(r.app, "new"), client.DryRunAll),
		c.SubResource("scale").Patch(r.run, r.ours, mergePatch(`{"spec":{"replicas":2}}`), client.DryRunAll, client.WithSubResourceBody(&autoscalingv1.Scale{})),
	))
	r.wire.Forget()
	owned, err := r.run.Deployment.List()
	must(t, err)
	want(t, "the handle", describe(owned), describe(r.deployments()))
	want(t, "requests", fmt.Sprint(r.wire.Requests(harness.On("deployments", "get", "list"))), "[]")
}

// An apply has no precondition, so its event causes a run, whose apply changes nothing.
func TestServerSideApplyConverges(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	apply := func(run *takenRun) {
		must(t, run.Client().Apply(run, coreapply.ConfigMap(r.config.Name, r.namespace).WithData(map[string]string{"k": "v"}), client.FieldOwner("test")))
		config, err := run.Config.Get()
		must(t, err)
		want(t, "data", config.Data["k"], "v")
		want(t, "IsEnqueued", run.IsEnqueued(), false)
	}
	first := r.take()
	apply(first)
	second := r.takeAfter(first.finish)
	apply(second)
	second.finish()
	r.wantRuns(2)
}
