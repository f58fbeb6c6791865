package relations

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/rollout"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/vendored"
	zones "github.com/kindred-gen/kindred/test/e2e/relations/generated/zone"
)

func deployment(id string, pod corev1.PodSpec) client.Object {
	pod.Containers = append(pod.Containers, corev1.Container{Name: "idle", Image: "none"})
	return &appsv1.Deployment{ObjectMeta: metaOf(id), Spec: appsv1.DeploymentSpec{
		Selector: matching("app=a"),
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pairs("app=a")}, Spec: pod},
	}}
}

func event(id, kind, name string) client.Object {
	return &eventsv1.Event{
		ObjectMeta: metaOf(id), EventTime: metav1.NewMicroTime(time.Now()), Type: "Normal", Reason: "Test", Action: "Test",
		ReportingController: "example.com/test", ReportingInstance: "test",
		Regarding: corev1.ObjectReference{APIVersion: "apps/v1", Kind: kind, Namespace: "home", Name: name},
	}
}

func volumeClaim(id string) client.Object {
	return &corev1.PersistentVolumeClaim{
		// The server would add this finalizer anyway. Spelled out, it is removed with the object.
		ObjectMeta: metav1.ObjectMeta{Namespace: "home", Name: id, Finalizers: []string{"kubernetes.io/pvc-protection"}},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{"storage": resource.MustParse("1Mi")}},
		},
	}
}

func TestBuiltInPrimary(t *testing.T) {
	w := newWorld(t)
	w.start(rollout.Setup(w.mgr, probe[*rollout.Context, *appsv1.Deployment]{w, func(ctx *rollout.Context, r reading) {
		many(r, "Secret", ctx.Mounts.Secret)
		many(r, "ConfigMap", ctx.Mounts.ConfigMap)
		many(r, "PersistentVolumeClaim", ctx.Mounts.PersistentVolumeClaim)
		many(r, "ServiceAccount", ctx.Mounts.ServiceAccount)
		many(r, "Short", ctx.Short)
		many(r, "Qualified", ctx.Qualified)
		many(r, "GoType", ctx.GoType)
		many(r, "Untyped", ctx.Untyped)
		many(r, "Irregular", ctx.Irregular)
	}}))

	w.in("a pod template gives each kind its own names", func() {
		w.create(deployment("q", corev1.PodSpec{}), deployment("p", corev1.PodSpec{
			ServiceAccountName: "account",
			ImagePullSecrets:   []corev1.LocalObjectReference{local("pull")},
			Containers:         []corev1.Container{{Name: "main", Image: "none", Env: env("env")}},
			InitContainers:     []corev1.Container{{Name: "init", Image: "none", EnvFrom: envFrom("init")[1:]}},
			Volumes: []corev1.Volume{
				{Name: "a", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "mounted"}}},
				{Name: "b", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "disk"}}},
			},
		}))
		w.settle()
		w.create(configMap("pull"), secret("env"))
		w.wokeNobody()
		for _, obj := range []client.Object{
			secret("pull"), secret("mounted"), configMap("env"), configMap("init"), volumeClaim("disk"), account("account"),
		} {
			w.create(obj)
			w.woke("Mounts", "p")
		}
		w.lists("p", "Secret", "mounted=1", "pull=1")
		w.lists("p", "ConfigMap", "env=1", "init=1")
		w.lists("p", "PersistentVolumeClaim", "disk")
		w.lists("p", "ServiceAccount", "account")
	})

	w.in("every form of kind", func() {
		w.create(deployment("p", corev1.PodSpec{}), deployment("q", corev1.PodSpec{}))
		w.settle()
		for relation, obj := range map[string]client.Object{
			"Short":     labelled(&coordinationv1.Lease{ObjectMeta: metaOf("a")}, "deployment=p"),
			"Qualified": event("a", "Deployment", "p"),
			"GoType":    partWith("a", v1.PartSpec{Hub: "p"}),
			"Untyped":   gizmos.object("a", "deployment=p"),
			"Irregular": labelled(cacti.object("a"), "deployment=p"),
		} {
			w.create(obj)
			w.woke(relation, "p")
			w.lists("p", relation, describe(obj))
		}
		w.create(event("b", "StatefulSet", "p"))
		w.patch(gizmos.object("a"), `{"spec":{"other":"x"}}`)
		w.wokeNobody()
		w.set(gizmos.object("a"), "2")
		w.woke("Untyped", "p")
		w.lists("p", "Untyped", "a=2")
	})

	if writes := w.transport.Requests(harness.Writes); len(writes) > 0 {
		t.Errorf("a for= controller wrote: %v", writes)
	}
}

func TestUnstructuredPrimary(t *testing.T) {
	w := newWorld(t)
	p := gizmos.object("p", "config=a")
	w.create(p, gizmos.object("q"), gizmos.object("mistyped"))
	w.patch(gizmos.object("mistyped"), `{"spec":{"config":true}}`)
	w.start(vendored.Setup(w.mgr, probe[*vendored.Context, *unstructured.Unstructured]{w, func(ctx *vendored.Context, r reading) {
		many(r, "Config", ctx.Config.Many)
		many(r, "Secret", ctx.Secret)
	}}))
	w.lists("mistyped", "Config")

	w.create(configMap("a"))
	w.woke("Config", "p")
	w.lists("p", "Config", "a=1")
	w.create(controlledBy(p, secret("a")))
	w.woke("Secret", "p")
	w.lists("p", "Secret", "a=1")
}

func (w *world) setupZone(opts ...zones.Option) error {
	return zones.Setup(w.mgr, probe[*zones.Context, *v1.Zone]{w, func(ctx *zones.Context, r reading) {
		many(r, "Children", ctx.Children)
		many(r, "Residents", ctx.Residents)
		one(r, "Secret", ctx.Secret)
		one(r, "Config", ctx.Config)
		many(r, "Parts", ctx.Parts)
	}}, opts...)
}

func TestClusterScopedPrimary(t *testing.T) {
	w := newWorld(t)
	if err := w.setupZone(); !mentions(err, "Config", "cluster-scoped", "namespace=", "ConfigureConfig") {
		t.Errorf("with no namespace for Config, Setup returned %v", err)
	}

	p := zoneWith("/p", v1.ZoneSpec{Secret: &corev1.SecretReference{Namespace: "away", Name: "a"}, Config: "a", Parts: matching("tier=web")})
	w.create(p, zoneWith("/q", v1.ZoneSpec{Secret: &corev1.SecretReference{Name: "a"}}))
	w.start(w.setupZone(zones.ConfigureConfig(zones.Namespace("system"))))
	w.refused("/q", "Secret.Get", "", "Secret", "without a namespace")

	w.create(secret("a"), configMap("a"))
	w.wokeNobody()
	w.create(secret("away/a"))
	w.woke("Secret", "/p")
	w.sees("/p", "Secret.Get", "away/a=1")
	w.create(configMap("system/a"))
	w.woke("Config", "/p")
	w.sees("/p", "Config.Get", "system/a=1")

	w.create(controlledBy(p, configMap("child")), controlledBy(p, configMap("away/child")))
	w.woke("Children", "/p")
	w.lists("/p", "Children", "away/child=1", "child=1")
	w.create(labelled(part("web"), "tier=web"), labelled(part("away/web"), "tier=web"))
	w.woke("Parts", "/p")
	w.lists("/p", "Parts", "away/web=1", "web=1")
	w.create(partWith("b", v1.PartSpec{Zone: "q"}), partWith("away/b", v1.PartSpec{Zone: "q"}))
	w.woke("Residents", "/q")
	w.lists("/q", "Residents", "away/b=1", "b=1")
}
