package children

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/kindred-gen/kindred/test/e2e/children/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/children/generated/lean"
	"github.com/kindred-gen/kindred/test/e2e/children/generated/parent"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func secret(value string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named("s"), StringData: map[string]string{"key": value}}
}

func TestMetadataOnlyChildren(t *testing.T) {
	sync := func(value string) func(*lean.Context) error {
		return func(ctx *lean.Context) error {
			return errors.Join(ctx.Secret.Sync(secret(value)), ctx.StatefulSet.Sync(statefulSet("db")))
		}
	}
	r := newLeanRig(t, sync("first"))
	harness.Want(t, "runs", len(r.start()), 1)
	r.wantRequests("patch secrets", "patch statefulsets")

	r.PatchStatus(get[appsv1.StatefulSet](r.Rig, "db"), `{"replicas":1}`)
	r.WantRuns(1)
	r.wantRequests()

	r.Patch(get[corev1.Secret](r.Rig, "s"), `{"stringData":{"key":"theirs"}}`)
	r.WantRuns(1)
	r.wantRequests("get secrets", "patch secrets")
	harness.Want(t, "the value", string(get[corev1.Secret](r.Rig, "s").Data["key"]), "first")

	r.edit(sync("second"))
	r.WantRuns(1)
	harness.Want(t, "the value", string(get[corev1.Secret](r.Rig, "s").Data["key"]), "second")

	r.start()
	r.wantRequests("get secrets", "get statefulsets")
}

// A relist may stand for a restore, after which a generation can come a second time.
func TestAMetadataOnlyChildsGenerationProvesNothingAcrossARelist(t *testing.T) {
	unchanged := statefulSet("db")
	unchanged.Name = "sign-of-the-relist"
	r := newLeanRig(t, func(ctx *lean.Context) error { return ctx.StatefulSet.Sync(statefulSet("db"), unchanged) })
	r.start()
	r.Wire.Forget()
	r.Wire.Relist(t, "statefulsets")
	r.PatchStatus(get[appsv1.StatefulSet](r.Rig, "db"), `{"replicas":1}`)
	r.Settle()
	r.edit(nil)
	r.Settle()
	r.wantRequests("get statefulsets")
}

func TestUnstructuredChildren(t *testing.T) {
	sync := func(spec map[string]any) func(*lean.Context) error {
		return func(ctx *lean.Context) error {
			return ctx.Gizmo.Sync(&unstructured.Unstructured{Object: map[string]any{
				"metadata": map[string]any{"name": "g", "labels": map[string]string{"team": "a"}}, "spec": spec,
			}})
		}
	}
	r := newLeanRig(t, sync(map[string]any{"size": 0, "colour": "red"}))
	gizmo := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "untyped.example.com/v1", "kind": "Gizmo"}}
	wantSpec := func(wanted string) {
		t.Helper()
		must(t, admin.Get(t.Context(), client.ObjectKey{Namespace: r.Namespace, Name: "g"}, gizmo))
		harness.Want(t, "the spec", fmt.Sprint(gizmo.Object["spec"]), wanted)
		harness.Want(t, "the label", gizmo.GetLabels()["team"], "a")
	}
	r.start()
	wantSpec("map[colour:red shape:round size:0]")
	r.start()
	r.wantRequests()

	r.edit(sync(map[string]any{"size": json.Number("2")}))
	r.WantRuns(1)
	wantSpec("map[shape:round size:2]")
	r.Patch(gizmo, `{"spec":{"size":3}}`)
	r.WantRuns(1)
	wantSpec("map[shape:round size:2]")
}

// A CRD that is updated after the operator wakes nobody.
func TestAFieldThatTheSchemaLacksIsRetried(t *testing.T) {
	r := newLeanRig(t, func(ctx *lean.Context) error {
		return ctx.Gizmo.Sync(&unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": "g"}, "spec": map[string]any{"unknown": 1}}})
	})
	r.launch()
	r.wantFailure("field not declared in schema")
}

func TestAnOptionalKindThatIsMissing(t *testing.T) {
	r := newLeanRig(t, func(ctx *lean.Context) error {
		if ctx.Widget.Installed() || !ctx.Gizmo.Installed() {
			t.Error("Installed is wrong")
		}
		return errors.Join(ctx.Widget.Sync(), ctx.Widget.Ready())
	})
	wantEnd(t, r.start())
	r.edit(func(ctx *lean.Context) error {
		return ctx.Widget.Sync(&unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": "w"}}})
	})
	wantEnd(t, r.WantRuns(1), "does not serve widgets.absent.example.com")
	r.wantRequests()
}

func TestAChildOutsideTheCachesFilterNamesIt(t *testing.T) {
	r := newRig(t, func(ctx *parent.Context) error { return ctx.Service.Sync(service(80)) }, func(_ *rest.Config, o *manager.Options) {
		o.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.Service{}: {Label: labels.SelectorFromSet(labels.Set{"managed": "yes"})}}
	})
	wantEnd(t, r.start(), "Service", `filter "managed=yes"`)
	r.wantRequests()

	r.edit(func(ctx *parent.Context) error {
		s := service(80)
		s.Labels = map[string]string{"managed": "yes"}
		return ctx.Service.Sync(s)
	})
	r.WantRuns(1)
	r.Patch(get[corev1.Service](r.Rig, "web"), `{"metadata":{"labels":null}}`)
	r.wantEnd()
	harness.Want(t, "the label", get[corev1.Service](r.Rig, "web").Labels["managed"], "yes")

	// That error is terminal, and must not keep another child's failure from being retried.
	r.Wire.Refuse(harness.On("services", "patch"), http.StatusInternalServerError)
	r.edit(func(ctx *parent.Context) error {
		inside, outside := service(81), service(80)
		inside.Labels, outside.Name = map[string]string{"managed": "yes"}, "outside"
		return ctx.Service.Sync(inside, outside)
	})
	r.wantEnd("outside would never be seen")
	harness.Want(t, "the port", get[corev1.Service](r.Rig, "web").Spec.Ports[0].Port, 81)
}

func TestASecretsContentReachesNoErrorLogOrAnnotation(t *testing.T) {
	const value, encoded = "hunter2-hunter2", "aHVudGVyMi1odW50ZXIy"
	r := newRig(t, func(ctx *parent.Context) error { return ctx.Secret.Sync(secret("harmless")) })
	harness.Mutate(r.Rig, secret(""), []string{"secrets"}, func(s *corev1.Secret, _ bool) error {
		if string(s.Data["key"]) == value {
			return fmt.Errorf("too weak: %s, or %s, and too much like %s", value, encoded, "earlier")
		}
		return nil
	})
	r.start()
	before := get[corev1.Secret](r.Rig, "s")
	r.edit(func(ctx *parent.Context) error { return ctx.Secret.Sync(secret("earlier")) })
	r.WantRuns(1)
	harness.Want(t, "the annotations", fmt.Sprint(get[corev1.Secret](r.Rig, "s").Annotations), fmt.Sprint(before.Annotations))

	r.edit(func(ctx *parent.Context) error { return ctx.Secret.Sync(secret(value)) })
	r.wantFailure("too weak: <redacted>, or <redacted>, and too much like <redacted>")
	harness.Until(t, "it is logged", func() bool { return len(r.Log.Errors("too weak")) > 0 })
	if all := strings.Join(r.Log.Lines(), "\n"); strings.Contains(all, value) || strings.Contains(all, encoded) {
		t.Errorf("the log has the value:\n%s", all)
	}
}

func TestChildrenWithTheFakeClient(t *testing.T) {
	t.Parallel()
	p := &v1.Parent{ObjectMeta: named("p")}
	p.Namespace, p.UID = "home", "uid"
	theirs := configMap("theirs", "")
	theirs.Namespace = "home"
	c := fake.NewClientBuilder().WithScheme(scheme).WithObjects(p, theirs).Build()
	ctx := parent.NewContext(t.Context(), c, p)

	first, err := ctx.Deployment.Apply(deployment("A", "B"))
	must(t, err)
	again, err := ctx.Deployment.Apply(deployment("A", "B"))
	must(t, err)
	harness.Want(t, "the version after the same apply", again.ResourceVersion, first.ResourceVersion)
	changed, err := ctx.Deployment.Apply(deployment("A"))
	must(t, err)
	harness.Want(t, "env vars", len(changed.Spec.Template.Spec.Containers[0].Env), 1)
	harness.Want(t, "it is ready", ctx.Deployment.Ready() == nil, false)

	must(t, ctx.ConfigMap.Sync(configMap("a", ""), configMap("b", "")))
	must(t, ctx.ConfigMap.Sync(configMap("b", "")))
	must(t, ctx.ClusterRole.Sync(&rbacv1.ClusterRole{ObjectMeta: named("role")}))
	keys, err := ctx.ConfigMap.Keys()
	must(t, err)
	harness.Want(t, "ConfigMaps", fmt.Sprint(keys), "[home/b]")
	harness.Want(t, "a stranger's is refused", errOf(ctx.ConfigMap.Apply(theirs)) != nil, true)

	must(t, errOf(ctx.Secret.Ensure(secret("first"))))
	kept, err := ctx.Secret.Ensure(secret("second"))
	must(t, err)
	harness.Want(t, "the ensured value", string(kept.Data["key"]), "first")
}
