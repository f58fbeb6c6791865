package controller

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	dbv1 "github.com/kindred-gen/kindred/examples/database/api/v1"
	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
)

const role = "../config/rbac/role.yaml"

var (
	plane  *controlplane.Plane
	budget = flag.Int("budget", 20, "the most faults to try, or 0 for all")
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(zap.New(zap.WriteTo(io.Discard)))
	utilruntime.Must(dbv1.AddToScheme(scheme.Scheme))
	os.Exit(controlplane.Run(m, &plane, controlplane.Options{CRDs: []string{"../config/crd/bases"}}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func in(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

// database is a Cluster and what it needs, all of one name but for the certificate.
type database struct {
	cluster      *dbv1.Cluster
	class        *dbv1.Class
	license, tls *corev1.Secret
}

func newDatabase(name string) database {
	return database{
		cluster: &dbv1.Cluster{ObjectMeta: in("default", name), Spec: dbv1.ClusterSpec{Class: name, TLS: name + "-tls", Replicas: 2, Storage: resource.MustParse("1Gi")}},
		class:   &dbv1.Class{ObjectMeta: in("", name), Spec: dbv1.ClassSpec{Image: "postgres:18", License: corev1.SecretReference{Namespace: "kube-system", Name: name}}},
		license: &corev1.Secret{ObjectMeta: in("kube-system", name)},
		tls:     &corev1.Secret{ObjectMeta: in("default", name+"-tls")},
	}
}

// rollOut stands in for the StatefulSet's controller and the nodes.
func (d database) rollOut(ctx context.Context, c client.Client) error {
	set := &appsv1.StatefulSet{}
	if err := c.Get(ctx, client.ObjectKeyFromObject(d.cluster), set); err != nil {
		return err
	}
	return c.Status().Patch(ctx, set, merge(fmt.Sprintf(
		`{"status":{"observedGeneration":%d,"replicas":%[2]d,"readyReplicas":%[2]d,"updatedReplicas":%[2]d}}`, set.Generation, *set.Spec.Replicas)))
}

func TestALifeOfACluster(t *testing.T) {
	admin, err := client.New(plane.Config, client.Options{})
	must(t, err)
	mgr, err := kindredtest.NewManagerWithRole(plane.Config, ctrl.Options{}, role)
	must(t, err)
	must(t, Setup(mgr))
	mgr.Recheck = true
	mgr.StartFor(t)
	mgr.Settle(t)

	ctx, d := t.Context(), newDatabase("orders")
	c := d.cluster
	readers, binding := &corev1.Service{ObjectMeta: in("default", "orders-read")}, &rbacv1.ClusterRoleBinding{ObjectMeta: in("", "db.example.com:default:orders")}
	exists := func(obj client.Object) bool {
		err := admin.Get(ctx, client.ObjectKeyFromObject(obj), obj)
		must(t, client.IgnoreNotFound(err))
		return !apierrors.IsNotFound(err)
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
	expect("LicenseNotFound", admin.Create(ctx, d.class))
	expect("Unlicensed", admin.Create(ctx, d.license))
	expect("TLSNotFound", admin.Patch(ctx, d.license, merge(`{"stringData":{"edition":"community"}}`)))
	expect("DatabaseNotReady", admin.Create(ctx, d.tls))
	expect("Succeeded", d.rollOut(ctx, admin))
	if !exists(readers) || !exists(binding) {
		t.Fatal("a child is missing")
	}

	mgr.FireTimers()
	mgr.Settle(t)
	if runs := mgr.TakeRuns(); len(runs) != 1 || len(runs.Writes()) != 0 {
		t.Fatalf("want every= to bring one run that writes nothing, got:\n%s", runs)
	}

	expect("DatabaseNotReady", admin.Patch(ctx, d.tls, merge(`{"stringData":{"tls.crt":"renewed"}}`)))
	expect("Succeeded", d.rollOut(ctx, admin))
	expect("DatabaseImmutable", admin.Patch(ctx, c, merge(`{"spec":{"storage":"2Gi"}}`)))
	expect("DatabaseNotReady", admin.Patch(ctx, c, merge(`{"spec":{"storage":"1Gi","replicas":1}}`)))
	must(t, admin.Delete(ctx, c))
	mgr.Settle(t)
	if exists(readers) || exists(binding) || exists(c) {
		t.Fatal("something is left")
	}
}

func TestAClusterUnderFaults(t *testing.T) {
	const name = "billing"
	kindredtest.Faults{Config: plane.Config, Setup: Setup, RoleFiles: []string{role}, Budget: *budget}.Test(t,
		func(ctx context.Context, c client.Client) error {
			d := newDatabase(name)
			d.license.StringData = map[string]string{"edition": "community"}
			return errors.Join(c.Create(ctx, d.license), c.Create(ctx, d.class), c.Create(ctx, d.tls), c.Create(ctx, d.cluster))
		},
		newDatabase(name).rollOut,
		func(ctx context.Context, c client.Client) error {
			return c.Patch(ctx, newDatabase(name).tls, merge(`{"stringData":{"tls.crt":"renewed"}}`))
		},
		func(ctx context.Context, c client.Client) error {
			return c.Patch(ctx, newDatabase(name).cluster, merge(`{"spec":{"replicas":1}}`))
		},
		func(ctx context.Context, c client.Client) error { return c.Delete(ctx, newDatabase(name).cluster) },
	)
}
