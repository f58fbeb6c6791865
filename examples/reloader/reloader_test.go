package main

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/kindred-gen/kindred/examples/reloader/internal/generated/reloader"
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

// newDeployment returns a Deployment whose Pods use Secret db and ConfigMap settings.
func newDeployment(name string, labels map[string]string) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: named(name)}
	d.Labels = labels
	d.Spec.Template.Labels = map[string]string{"app": name}
	d.Spec.Selector = &metav1.LabelSelector{MatchLabels: d.Spec.Template.Labels}
	d.Spec.Template.Spec = corev1.PodSpec{
		Containers: []corev1.Container{{Name: "app", Image: "app", EnvFrom: []corev1.EnvFromSource{{
			ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}},
		}}}},
		Volumes: []corev1.Volume{{Name: "db", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "db"}}}},
	}
	return d
}

func TestOnAnAPIServer(t *testing.T) {
	ctx := t.Context()
	plane, err := controlplane.Start(controlplane.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, plane.Stop()) })
	c, err := client.New(plane.Config, client.Options{})
	must(t, err)

	operator, err := plane.ServiceAccount(ctx, "config/rbac/role.yaml")
	must(t, err)
	mgr, err := kindredtest.NewManager(operator, managerOptions())
	must(t, err)
	must(t, reloader.Setup(mgr, Reloader{}))
	mgr.StartFor(t)

	web := newDeployment("web", optIn)
	// expect checks the one run since its last call, or with no relation that there was none.
	expect := func(rolled bool, relation ...string) {
		t.Helper()
		mgr.Settle(t)
		runs := mgr.TakeRuns()
		if len(runs) != len(relation) || !slices.Equal(runs.Of(web).Relations(), relation) || runs.Err() != nil {
			t.Fatalf("want runs for %v, got:\n%s", relation, runs)
		}
		before := web.Spec.Template.Annotations[reloadedAnnotation]
		must(t, c.Get(ctx, client.ObjectKeyFromObject(web), web))
		if got := web.Spec.Template.Annotations[reloadedAnnotation] != before; got != rolled {
			t.Fatalf("rolled = %t, want %t", got, rolled)
		}
	}

	secret := &corev1.Secret{ObjectMeta: named("db"), StringData: map[string]string{"password": "one"}}
	must(t, c.Create(ctx, secret))
	mgr.Settle(t)
	must(t, c.Create(ctx, newDeployment("not-opted-in", nil)))
	must(t, c.Create(ctx, web))
	expect(false, reloader.RelationPrimary)

	secret.Data["password"] = []byte("two")
	must(t, c.Update(ctx, secret))
	expect(true, reloader.RelationSecrets)

	secret.Labels = map[string]string{"only": "metadata"}
	must(t, c.Update(ctx, secret))
	expect(false, reloader.RelationSecrets)

	must(t, c.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("settings")}))
	expect(true, reloader.RelationConfigMaps)

	must(t, c.Create(ctx, &corev1.ConfigMap{ObjectMeta: named(secret.Name)}))
	must(t, controlplane.FinishRollout(ctx, c, client.ObjectKeyFromObject(web)))
	expect(false)

	must(t, c.Delete(ctx, secret))
	expect(false, reloader.RelationSecrets)
}

func TestWhatRolls(t *testing.T) {
	for record, rolls := range map[string]bool{
		``:                        false,
		`{damaged`:                false,
		`{"Secret/other":"0123"}`: false,
		`{"Secret/db":"0123"}`:    true,
		`{"Secret/db":"missing"}`: true,
	} {
		d := newDeployment("web", optIn)
		d.Annotations = map[string]string{seenAnnotation: record}
		c := fake.NewClientBuilder().WithObjects(d, &corev1.Secret{ObjectMeta: named("db")}).Build()

		_, err := Reloader{}.Reconcile(reloader.NewContext(t.Context(), c, d), d)
		must(t, err)

		saved := &appsv1.Deployment{}
		must(t, c.Get(t.Context(), client.ObjectKeyFromObject(d), saved))
		if _, rolled := saved.Spec.Template.Annotations[reloadedAnnotation]; rolled != rolls {
			t.Errorf("with the record %q: rolled = %t, want %t", record, rolled, rolls)
		}
	}
}
