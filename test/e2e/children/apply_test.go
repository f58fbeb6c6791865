package children

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/runtime/kindredtest"
	"github.com/kindred-gen/kindred/test/e2e/children/generated/parent"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func stripManagedFields(_ *rest.Config, o *manager.Options) {
	o.Cache.DefaultTransform = cache.TransformStripManagedFields()
}

// inBothCaches runs a test with managedFields in the cache, and without.
func inBothCaches(t *testing.T, test func(*testing.T, ...harness.Tweak)) {
	t.Parallel()
	t.Run("whole", func(t *testing.T) { test(t) })
	t.Run("stripped", func(t *testing.T) { test(t, stripManagedFields) })
}

func injectSidecar(d *appsv1.Deployment, _ bool) error {
	pod := &d.Spec.Template.Spec
	if !slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == "proxy" }) {
		pod.Containers = slices.Insert(pod.Containers, 0, corev1.Container{Name: "proxy", Image: "proxy:1"})
	}
	return nil
}

func TestDefaultsAndSidecarsCostOneWriteAndThenNone(t *testing.T) {
	inBothCaches(t, func(t *testing.T, tweaks ...harness.Tweak) {
		r := newRig(t, func(ctx *parent.Context) error {
			desired := deployment("A")
			live, err := ctx.Deployment.Apply(desired)
			if err == nil && (live.Spec.RevisionHistoryLimit == nil || !equality.Semantic.DeepEqual(desired, deployment("A"))) {
				t.Errorf("Apply returned %v, and left its argument as %v", live, desired)
			}
			return errors.Join(err, ctx.Service.Sync(service(80)), errOf(ctx.StatefulSet.Apply(statefulSet("db"))))
		}, tweaks...)
		harness.Mutate(r.Rig, deployment(), []string{"deployments"}, injectSidecar)

		harness.Want(t, "runs", len(r.start()), 1)
		r.wantRequests("patch deployments", "patch services", "patch statefulsets")
		harness.Want(t, "containers", len(get[appsv1.Deployment](r.Rig, "web").Spec.Template.Spec.Containers), 2)

		r.PatchStatus(get[appsv1.StatefulSet](r.Rig, "db"), `{"replicas":1}`)
		r.WantRuns(1)
		r.wantRequests()

		wantEnd(t, r.start())
		r.wantRequests()
	})
}

func TestAWebhookThatOverridesOurFieldCostsOneWriteForEachProcess(t *testing.T) {
	r := newRig(t, func(ctx *parent.Context) error { return ctx.StatefulSet.Sync(statefulSet("db")) })
	harness.Mutate(r.Rig, statefulSet("db"), []string{"statefulsets"}, func(s *appsv1.StatefulSet, _ bool) error {
		s.Spec.Template.Spec.Containers[0].Image = "mirror/web:1"
		return nil
	})
	for range 2 {
		harness.Want(t, "runs", len(r.start()), 1)
		r.edit(nil)
		r.WantRuns(1)
		r.wantRequests("patch statefulsets")
	}
}

func TestDriftIsRepairedAndOthersFieldsStay(t *testing.T) {
	inBothCaches(t, func(t *testing.T, tweaks ...harness.Tweak) {
		r := newRig(t, func(ctx *parent.Context) error {
			return errors.Join(ctx.Deployment.Sync(deployment("A", "B")), ctx.Service.Sync(service(80)), ctx.ConfigMap.Sync(configMap("c", "ours")))
		}, tweaks...)
		r.start()
		r.Wire.Forget()

		web := get[appsv1.Deployment](r.Rig, "web")
		r.Patch(web, `{"metadata":{"labels":{"team":"a"}},"spec":{"replicas":0,"template":{"metadata":{"annotations":{"kubectl.kubernetes.io/restartedAt":"now"}}}}}`)
		r.WantRuns(1)
		r.wantRequests()

		for _, edit := range []string{
			`{"op":"replace","path":"/spec/template/spec/containers/0/image","value":"theirs"}`,
			`{"op":"remove","path":"/spec/template/spec/containers/0/env/1"}`,
			`{"op":"remove","path":"/spec/template/spec/containers/0/resources"}`,
		} {
			must(t, admin.Patch(t.Context(), web, client.RawPatch(types.JSONPatchType, []byte("["+edit+"]"))))
			r.wantEnd()
			web = get[appsv1.Deployment](r.Rig, "web")
			main := web.Spec.Template.Spec.Containers[0]
			if main.Image != "web:1" || len(main.Env) != 2 || len(main.Resources.Requests) != 2 {
				t.Errorf("after %s the container is %v", edit, main)
			}
		}
		if *web.Spec.Replicas != 0 || web.Labels["team"] != "a" || len(web.Spec.Template.Annotations) != 1 {
			t.Errorf("another writer's fields have not stayed: %v", web)
		}

		r.Wire.Forget()
		r.Patch(get[corev1.Service](r.Rig, "web"), `{"spec":{"selector":{"extra":"theirs"}}}`)
		r.Patch(get[corev1.ConfigMap](r.Rig, "c"), `{"data":null}`)
		r.wantEnd()
		r.wantRequests("patch services", "patch configmaps")
		harness.Want(t, "the selector, which is atomic", len(get[corev1.Service](r.Rig, "web").Spec.Selector), 1)
		harness.Want(t, "the value", get[corev1.ConfigMap](r.Rig, "c").Data["key"], "ours")

		r.Delete(get[corev1.ConfigMap](r.Rig, "c"))
		r.WantRuns(1)
		r.wantRequests("patch configmaps")
	})
}

func TestWhatIsNoLongerSetGoes(t *testing.T) {
	build := func(full bool) (*appsv1.Deployment, *corev1.Service, *corev1.Secret) {
		d, s, secret := deployment("A"), service(80), &corev1.Secret{ObjectMeta: named("s"), StringData: map[string]string{"a": "1"}}
		if full {
			d, s, secret.StringData["b"] = deployment("A", "B"), service(80, 443), "2"
			d.Labels = map[string]string{"dropped": "soon"}
		}
		return d, s, secret
	}
	apply := func(full bool) func(*parent.Context) error {
		return func(ctx *parent.Context) error {
			d, s, secret := build(full)
			return errors.Join(ctx.Deployment.Sync(d), ctx.Service.Sync(s), ctx.Secret.Sync(secret))
		}
	}
	wantDropped := func(r *harness.Rig) {
		r.T.Helper()
		d := get[appsv1.Deployment](r, "web")
		harness.Want(r.T, "env vars", len(d.Spec.Template.Spec.Containers[0].Env), 1)
		harness.Want(r.T, "the label", d.Labels["dropped"], "")
		harness.Want(r.T, "ports", len(get[corev1.Service](r, "web").Spec.Ports), 1)
		harness.Want(r.T, "keys", len(get[corev1.Secret](r, "s").Data), 1)
	}
	inBothCaches(t, func(t *testing.T, tweaks ...harness.Tweak) {
		t.Parallel()
		t.Run("after Apply", func(t *testing.T) {
			r := newRig(t, apply(true), tweaks...)
			r.start()
			r.edit(apply(false))
			r.wantEnd()
			wantDropped(r.Rig)
		})
		t.Run("after Update", func(t *testing.T) {
			r := newRig(t, apply(false), tweaks...)
			d, s, secret := build(true)
			for _, obj := range []client.Object{d, s, secret} {
				obj.SetNamespace(r.Namespace)
				must(t, admin.Create(t.Context(), obj, client.FieldOwner("old-operator")))
				must(t, controllerutil.SetControllerReference(r.parent, obj, scheme))
				obj.SetResourceVersion("")
				must(t, admin.Update(t.Context(), obj, client.FieldOwner("old-operator")))
			}
			r.Patch(s, `{"metadata":{"labels":{"team":"a"}}}`)
			wantEnd(t, r.start())
			wantDropped(r.Rig)
			harness.Want(t, "another writer's label", get[corev1.Service](r.Rig, "web").Labels["team"], "a")
			harness.Want(t, "the cluster IP", get[corev1.Service](r.Rig, "web").Spec.ClusterIP, s.Spec.ClusterIP)

			r.Wire.Forget()
			r.edit(nil)
			r.WantRuns(1)
			r.wantRequests()
		})
	})
}

func TestEnsureNeverOverwrites(t *testing.T) {
	ensure := func(value string) func(*parent.Context) error {
		return func(ctx *parent.Context) error {
			live, err := ctx.Secret.Ensure(&corev1.Secret{ObjectMeta: named("password"), StringData: map[string]string{"key": value}})
			if err == nil && string(live.Data["key"]) != "first" {
				t.Errorf("Ensure returned %q", live.Data)
			}
			return errors.Join(err, ctx.Secret.Sync())
		}
	}
	r := newRig(t, ensure("first"))
	r.start()
	r.wantRequests("create secrets")
	r.edit(ensure("second"))
	r.WantRuns(1)
	r.wantRequests()
}

func TestAChildThatWasAppliedAndIsNowEnsuredIsNotPruned(t *testing.T) {
	r := newRig(t, func(ctx *parent.Context) error { return ctx.Secret.Sync(secret("first")) })
	r.start()
	r.wantRequests("patch secrets")
	r.edit(func(ctx *parent.Context) error {
		return errors.Join(errOf(ctx.Secret.Ensure(secret("second"))), ctx.Secret.Sync())
	})
	r.WantRuns(1)
	r.wantRequests()
	harness.Want(t, "the value", string(get[corev1.Secret](r.Rig, "s").Data["key"]), "first")
}

func TestLagAndFailuresCostNoExtraWrites(t *testing.T) {
	sync := func(value string, names ...string) func(*parent.Context) error {
		return func(ctx *parent.Context) error {
			var all []*corev1.ConfigMap
			for _, name := range names {
				all = append(all, configMap(name, value))
			}
			return ctx.ConfigMap.Sync(all...)
		}
	}
	r := newRig(t, sync(""))
	r.start()
	release := r.Wire.HoldWatches("configmaps")
	run := func(logic func(*parent.Context) error, requests ...string) {
		t.Helper()
		r.edit(logic)
		harness.Until(t, "a run succeeds", func() bool {
			return slices.ContainsFunc(r.Manager.TakeRuns(), func(run kindredtest.Run) bool { return run.Err == nil })
		})
		r.wantRequests(requests...)
	}
	run(sync("1", "a", "b"), "patch configmaps", "patch configmaps")
	run(nil)
	run(sync("1", "a"), "delete configmaps")
	run(nil)
	r.Wire.Refuse(harness.On("configmaps", "patch"), http.StatusInternalServerError)
	run(sync("2", "a"), "patch configmaps", "get configmaps", "patch configmaps")
	release()
	r.WantRuns(0)

	release = r.Wire.HoldWatches("configmaps")
	r.Wire.DropResponse(harness.On("configmaps", "patch"))
	run(sync("2", "a", "c"), "patch configmaps", "get configmaps")
	release()
	r.Settle()
	r.wantRequests()
}
