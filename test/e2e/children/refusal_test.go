package children

import (
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kindred-gen/kindred/test/e2e/children/generated/parent"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func TestDuplicateKeysAreNamed(t *testing.T) {
	r := newRig(t, func(ctx *parent.Context) error { return ctx.Deployment.Sync(deployment("TWICE", "TWICE")) })
	wantEnd(t, r.start(), "duplicate", "TWICE", ".env")
	r.edit(func(ctx *parent.Context) error { return ctx.Service.Sync(service(8080, 8080)) })
	r.wantEnd("duplicate", "8080", ".ports")
}

func TestADefaultThatNoLongerFitsGoes(t *testing.T) {
	inBothCaches(t, func(t *testing.T, tweaks ...harness.Tweak) {
		apply := func(replace appsv1.DeploymentStrategyType, update appsv1.StatefulSetUpdateStrategyType) func(*parent.Context) error {
			return func(ctx *parent.Context) error {
				d, set := deployment(), statefulSet("db")
				d.Spec.Strategy.Type, set.Spec.UpdateStrategy.Type = replace, update
				return errors.Join(ctx.Deployment.Sync(d), ctx.Replaced.Sync(set))
			}
		}
		r := newRig(t, apply("", ""), tweaks...)
		r.start()
		first := get[appsv1.StatefulSet](r.Rig, "db")
		// Neither allows the rollingUpdate that the server has filled in.
		r.edit(apply(appsv1.RecreateDeploymentStrategyType, appsv1.OnDeleteStatefulSetStrategyType))
		r.wantEnd()
		harness.Want(t, "the Deployment's strategy", get[appsv1.Deployment](r.Rig, "web").Spec.Strategy, appsv1.DeploymentStrategy{Type: "Recreate"})
		set := get[appsv1.StatefulSet](r.Rig, "db")
		harness.Want(t, "the StatefulSet's", set.Spec.UpdateStrategy, appsv1.StatefulSetUpdateStrategy{Type: "OnDelete"})
		harness.Want(t, "its UID", set.UID, first.UID)
	})
}

func TestAnImmutableFieldStalls(t *testing.T) {
	r := newRig(t, func(ctx *parent.Context) error {
		return errors.Join(ctx.Deployment.Sync(deployment()), ctx.StatefulSet.Sync(statefulSet("old")))
	})
	r.start()
	r.edit(func(ctx *parent.Context) error { return ctx.StatefulSet.Sync(statefulSet("new")) })
	wantEnd(t, r.WantRuns(1), "StatefulSet", "cannot change spec.selector")

	r.edit(func(ctx *parent.Context) error {
		d := deployment()
		d.Spec.Selector.MatchLabels["app"], d.Spec.Template.Labels["app"] = "new", "new"
		return ctx.Deployment.Sync(d)
	})
	wantEnd(t, r.WantRuns(1), "Deployment", "cannot change spec.selector")

	r.Delete(get[appsv1.Deployment](r.Rig, "web"))
	r.wantEnd()
	harness.Want(t, "the selector", get[appsv1.Deployment](r.Rig, "web").Spec.Selector.MatchLabels["app"], "new")
}

func TestRecreateReplacesOnlyByWhatIsValid(t *testing.T) {
	r := newRig(t, func(ctx *parent.Context) error { return ctx.Replaced.Sync(statefulSet("old")) })
	r.start()
	first := get[appsv1.StatefulSet](r.Rig, "db")

	r.edit(func(ctx *parent.Context) error { return ctx.Replaced.Sync(statefulSet("new")) })
	r.WantRuns(1)
	second := get[appsv1.StatefulSet](r.Rig, "db")
	if second.UID == first.UID || second.Spec.Selector.MatchLabels["app"] != "new" {
		t.Errorf("it has not been replaced: %v", second)
	}

	r.edit(func(ctx *parent.Context) error {
		invalid := statefulSet("newer")
		invalid.Spec.Template.Spec.Containers[0].Name = "Not A Name"
		return ctx.Replaced.Sync(invalid)
	})
	r.wantFailure("containers[0].name")
	harness.Want(t, "the version", get[appsv1.StatefulSet](r.Rig, "db").ResourceVersion, second.ResourceVersion)
}
