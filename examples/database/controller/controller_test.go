package controller

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dbv1 "github.com/kindred-gen/kindred/examples/database/api/v1"
	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func in(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func TestALifeOfACluster(t *testing.T) {
	must(t, dbv1.AddToScheme(scheme.Scheme))
	plane, err := controlplane.Start(controlplane.Options{CRDs: []string{"../config/crd/bases"}})
	must(t, err)
	t.Cleanup(func() { must(t, plane.Stop()) })
	admin, err := client.New(plane.Config, client.Options{})
	must(t, err)
	operator, err := plane.ServiceAccount(t.Context(), "../config/rbac/role.yaml")
	must(t, err)
	mgr, err := kindredtest.NewManager(operator, ctrl.Options{})
	must(t, err)
	must(t, Setup(mgr))
	mgr.StartFor(t)
	mgr.Settle(t)

	ctx := t.Context()
	c := &dbv1.Cluster{ObjectMeta: in("default", "orders"), Spec: dbv1.ClusterSpec{Class: "standard", TLS: "tls", Replicas: 2, Storage: resource.MustParse("1Gi")}}
	class := &dbv1.Class{ObjectMeta: in("", "standard"), Spec: dbv1.ClassSpec{Image: "postgres:18", License: corev1.SecretReference{Namespace: "kube-system", Name: "license"}}}
	license, tls := &corev1.Secret{ObjectMeta: in("kube-system", "license")}, &corev1.Secret{ObjectMeta: in("default", "tls")}
	set, readers := &appsv1.StatefulSet{ObjectMeta: c.ObjectMeta}, &corev1.Service{ObjectMeta: in("default", "orders-read")}
	binding := &rbacv1.ClusterRoleBinding{ObjectMeta: in("", "db.example.com:default:orders")}
	exists := func(obj client.Object) bool {
		err := admin.Get(ctx, client.ObjectKeyFromObject(obj), obj)
		must(t, client.IgnoreNotFound(err))
		return !apierrors.IsNotFound(err)
	}
	merge := func(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }
	rollOut := func() error {
		exists(set)
		return admin.Status().Patch(ctx, set, merge(fmt.Sprintf(
			`{"status":{"observedGeneration":%d,"replicas":%[2]d,"readyReplicas":%[2]d,"updatedReplicas":%[2]d}}`, set.Generation, *set.Spec.Replicas)))
	}
	// Each change makes one run.
	expect := func(reason string, change error) {
		t.Helper()
		must(t, change)
		mgr.Settle(t)
		runs := mgr.TakeRuns()
		if exists(c); len(runs) != 1 || meta.FindStatusCondition(c.Status.Conditions, "Ready").Reason != reason {
			t.Fatalf("want one run that ends in %s, got %v after:\n%s", reason, c.Status.Conditions, runs)
		}
	}

	expect("ClassNotFound", admin.Create(ctx, c))
	expect("LicenseNotFound", admin.Create(ctx, class))
	expect("Unlicensed", admin.Create(ctx, license))
	expect("TLSNotFound", admin.Patch(ctx, license, merge(`{"stringData":{"edition":"community"}}`)))
	expect("DatabaseNotReady", admin.Create(ctx, tls))
	expect("Succeeded", rollOut())
	if !exists(readers) || !exists(binding) {
		t.Fatal("a child is missing")
	}

	expect("DatabaseNotReady", admin.Patch(ctx, tls, merge(`{"stringData":{"tls.crt":"renewed"}}`)))
	expect("Succeeded", rollOut())
	expect("DatabaseImmutable", admin.Patch(ctx, c, merge(`{"spec":{"storage":"2Gi"}}`)))
	expect("DatabaseNotReady", admin.Patch(ctx, c, merge(`{"spec":{"storage":"1Gi","replicas":1}}`)))
	must(t, admin.Delete(ctx, c))
	mgr.Settle(t)
	if exists(readers) || exists(binding) || exists(c) {
		t.Fatal("something is left")
	}
}
