package main

import (
	"context"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/examples/bench/internal/etcd"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	dbv1 "github.com/kindred-gen/kindred/examples/database/api/v1"
	"github.com/kindred-gen/kindred/examples/database/manifests"
)

const (
	clustersPerNamespace = 100
	// replicas gives each Cluster five children: a StatefulSet, two Services, a Secret and a ClusterRoleBinding.
	replicas = 2
)

// databases are the Clusters of examples/database, each with a certificate of its own. They share a
// Class, and through that a license. The lab's name keeps them apart from any others.
type databases struct {
	*lab
	count int
	store etcd.Store
	// wanted is the state that the first side has left.
	wanted map[string]*outcome
}

// newDatabases makes all but the Clusters, and for each of them so many unrelated Secrets and Pods.
func (l *lab) newDatabases(ctx context.Context, count, unrelated int) (*databases, error) {
	d := &databases{lab: l, count: count, store: etcd.Store{URL: l.plane.Env.ControlPlane.Etcd.URL}}
	if err := d.store.Clear(ctx, "secrets/"+l.row+"-", "pods/"+l.row+"-"); err != nil {
		return nil, err
	}
	license := d.license()
	if err := l.create(ctx, append(
		objects((count-1)/clustersPerNamespace+1, func(i int) *corev1.Namespace {
			return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: d.key(i*clustersPerNamespace, "").Namespace}}
		}),
		&dbv1.Class{ObjectMeta: metav1.ObjectMeta{Name: l.name}, Spec: dbv1.ClassSpec{
			Image: "postgres:18", License: corev1.SecretReference{Namespace: license.Namespace, Name: license.Name},
		}},
	)); err != nil {
		return nil, err
	}
	certificate := &corev1.Secret{Data: map[string][]byte{"tls.crt": noise(1200), "tls.key": noise(1700)}}
	other := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Labels: appLabels(0)}, Data: map[string][]byte{"token": noise(1000)}}
	for _, kind := range []struct {
		resource, prefix string
		model            client.Object
		each             int
	}{{"secrets", "tls-", certificate, 1}, {"secrets", "other-", other, unrelated}, {"pods", "other-", newPod("", 0, 0), unrelated}} {
		keys := make([]client.ObjectKey, count*kind.each)
		for i := range keys {
			keys[i] = client.ObjectKey{Namespace: d.key(i/kind.each, "").Namespace, Name: kind.prefix + strconv.Itoa(i)}
		}
		if err := d.fill(ctx, kind.resource, kind.model, keys); err != nil {
			return nil, err
		}
	}
	return d, l.api.Create(ctx, license)
}

// fill stores copies of the model, and waits until the API server has them.
func (d *databases) fill(ctx context.Context, resource string, model client.Object, keys []client.ObjectKey) error {
	if len(keys) == 0 {
		return nil
	}
	model.SetNamespace(keys[0].Namespace)
	model.SetName(keys[0].Name)
	if err := d.api.Create(ctx, model, client.DryRunAll); err != nil {
		return err
	}
	if err := d.store.Fill(ctx, resource, model, keys); err != nil {
		return err
	}
	return await(ctx, "the API server to cache the "+resource, quietSpell, func() (bool, error) {
		err := d.api.Get(ctx, keys[len(keys)-1], model, &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: "0"}})
		return err == nil, client.IgnoreNotFound(err)
	})
}

// reset removes the Clusters and all that an operator has made.
func (d *databases) reset(ctx context.Context) error {
	var prefixes []string
	for _, resource := range []string{"db.example.com/clusters/", "statefulsets/", "services/specs/", "events/", "clusterrolebindings/db.example.com:"} {
		prefixes = append(prefixes, resource+d.name+"-")
	}
	for i := 0; i < d.count; i += clustersPerNamespace {
		prefixes = append(prefixes, "secrets/"+d.key(i, "").Namespace+"/db-")
	}
	if err := d.store.Clear(ctx, prefixes...); err != nil {
		return err
	}
	if err := d.setEdition(ctx, "community"); err != nil {
		return err
	}
	return await(ctx, "the Clusters to go", quietSpell, func() (bool, error) {
		left, err := d.outcomes(ctx, "")
		return len(left) == 0, err
	})
}

func (d *databases) key(number int, prefix string) client.ObjectKey {
	return client.ObjectKey{Namespace: fmt.Sprint(d.name, "-", number/clustersPerNamespace), Name: prefix + strconv.Itoa(number)}
}

func (d *databases) meta(number int, prefix, suffix string) metav1.ObjectMeta {
	key := d.key(number, prefix)
	return metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name + suffix}
}

func (d *databases) cluster(number int) *dbv1.Cluster {
	c := &dbv1.Cluster{ObjectMeta: d.meta(number, "db-", ""), Spec: dbv1.ClusterSpec{
		Class: d.name, TLS: d.key(number, "tls-").Name, Replicas: replicas, Storage: resource.MustParse("1Gi"),
	}}
	c.Labels = map[string]string{operators.ShardLabel: d.name}
	return c
}

func (d *databases) statefulSet(number int) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{ObjectMeta: d.meta(number, "db-", "")}
}

func (d *databases) binding(number int) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: manifests.Binding(d.cluster(number)).Name}}
}

func (d *databases) license() *corev1.Secret {
	return &corev1.Secret{ObjectMeta: d.meta(0, "license-", "")}
}

func (d *databases) setEdition(ctx context.Context, edition string) error {
	return d.patch(ctx, d.license(), `{"stringData":{"edition":%q}}`, edition)
}

// report stands in for the controller of StatefulSets, which a plane does not have.
func (d *databases) report(ctx context.Context, number int, format string, args ...any) error {
	return d.api.Status().Patch(ctx, d.statefulSet(number), mergePatch(`{"status":{`+format+`}}`, args...))
}
