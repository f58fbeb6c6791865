package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/diff"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dbv1 "github.com/kindred-gen/kindred/examples/database/api/v1"
)

// outcome is what the server has of one Cluster.
type outcome struct {
	summary
	// details has the rest, as far as it must be the same on every side.
	details []string
}

type summary struct {
	reason string
	// observed is set where observedGeneration is the generation.
	observed bool
	children int
	// rollouts is the StatefulSet's generation.
	rollouts int64
}

var clusterInName = regexp.MustCompile(`\bdb-\d+`)

// outcomes reads one namespace, or all for "". Its keys are the Clusters' names.
func (d *databases) outcomes(ctx context.Context, namespace string) (map[string]*outcome, error) {
	all := map[string]*outcome{}
	for _, list := range []client.ObjectList{
		&dbv1.ClusterList{}, &appsv1.StatefulSetList{}, &corev1.ServiceList{}, &corev1.SecretList{}, &rbacv1.ClusterRoleBindingList{}, &corev1.EventList{},
	} {
		// The unrelated Secrets have that label.
		if err := d.api.List(ctx, list, client.InNamespace(namespace), &client.ListOptions{Raw: &metav1.ListOptions{LabelSelector: "!app"}}); err != nil {
			return nil, err
		}
		if err := apimeta.EachListItem(list, func(item runtime.Object) error {
			obj := item.(client.Object)
			if name := clusterInName.FindString(obj.GetName()); name != "" && strings.Contains(obj.GetNamespace()+obj.GetName(), d.name+"-") {
				if all[name] == nil {
					all[name] = &outcome{}
				}
				all[name].add(obj)
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (o *outcome) add(obj client.Object) {
	note := func(facts ...any) {
		text, _ := json.Marshal(facts) // They came as JSON or protobuf.
		o.details = append(o.details, string(text))
	}
	switch obj := obj.(type) {
	case *dbv1.Cluster:
		note(obj.Finalizers, obj.Status.ObservedGeneration)
		o.observed = obj.Status.ObservedGeneration == obj.Generation
		for _, c := range obj.Status.Conditions {
			if note(c.Type, c.Status, c.Reason, c.ObservedGeneration); c.Type == "Ready" {
				o.reason = c.Reason
			}
		}
		return
	case *corev1.Event:
		note("Event", obj.Type, obj.Reason)
		return
	case *appsv1.StatefulSet:
		// Each side has its own way to make the digest. That it rolls the Pods shows in the generation.
		obj.Spec.Template.Annotations, o.rollouts = nil, obj.Generation
		note(&obj.Spec)
	case *corev1.Service:
		note(&obj.Spec)
	case *corev1.Secret:
		note("password of length", len(obj.Data["password"]))
	case *rbacv1.ClusterRoleBinding:
		note(obj.RoleRef, obj.Subjects)
	}
	o.children++
	for _, owner := range obj.GetOwnerReferences() {
		note(obj.GetName(), "is owned by", owner.Kind, owner.Name)
	}
}

// upset is something that an operator has to deal with, beyond what is measured.
type upset struct {
	what  string
	cause func(number int) error
	leads summary
}

// upsets are for Clusters that have all come to the same summary.
func (d *databases) upsets(ctx context.Context, was summary) []upset {
	edit := func(spec string) func(int) error {
		return func(i int) error { return d.patch(ctx, d.cluster(i), `{"spec":{%s}}`, spec) }
	}
	return []upset{
		{"one replica", edit(`"replicas":1`), summary{"DatabaseNotReady", false, 4, was.rollouts + 1}},
		{"a missing Class", edit(`"class":"missing"`), summary{"ClassNotFound", false, 5, was.rollouts}},
		{"a missing certificate", edit(`"tls":"missing"`), summary{"TLSNotFound", false, 5, was.rollouts}},
		{"an immutable field", edit(`"storage":"2Gi"`), summary{"DatabaseImmutable", true, 5, was.rollouts}},
		{"suspension", edit(`"suspend":true,"replicas":1`), summary{was.reason, false, 5, was.rollouts}},
		{"deletion", func(i int) error { return d.api.Delete(ctx, d.cluster(i)) }, summary{"", false, 4, was.rollouts}},
		{"a new certificate", func(i int) error {
			return d.patch(ctx, &corev1.Secret{ObjectMeta: d.meta(i, "tls-", "")}, `{"stringData":{"tls.crt":%q}}`, rand.Text())
		}, summary{"DatabaseNotReady", was.observed, 5, was.rollouts + 1}},
		{"drift", func(i int) error {
			return d.patch(ctx, d.statefulSet(i), `{"spec":{"replicas":7}}`)
		}, summary{"DatabaseNotReady", was.observed, 5, was.rollouts + 2}},
		{"a deleted password", func(i int) error {
			return d.api.Delete(ctx, &corev1.Secret{ObjectMeta: d.meta(i, "db-", "-password")})
		}, was},
		{"a deleted binding", func(i int) error { return d.api.Delete(ctx, d.binding(i)) }, was},
	}
}

// check gives each of the first Clusters an upset. Every Cluster must then have the right summary, and the
// details that the first side has left.
func (d *databases) check(ctx context.Context, operator *child, usual summary) error {
	upsets := d.upsets(ctx, usual)
	if err := inParallel(len(upsets), func(i int) error { return upsets[i].cause(i) }); err != nil {
		return err
	}
	compare := func(found, first map[string]*outcome, count int) error {
		for i := range count {
			name, want := d.key(i, "db-").Name, upset{what: "no upset", leads: usual}
			if i < len(upsets) {
				want = upsets[i]
			}
			got := cmp.Or(found[name], &outcome{})
			if got.summary != want.leads {
				return fmt.Errorf("%s, after %s: got %+v, want %+v", name, want.what, got.summary, want.leads)
			}
			if slices.Sort(got.details); first != nil && !slices.Equal(got.details, first[name].details) {
				return fmt.Errorf("%s, after %s, differs from what the first side left:\n%s", name, want.what, diff.Diff(first[name].details, got.details))
			}
		}
		return nil
	}
	var wrong error
	if err := await(ctx, "the upsets to be dealt with", quietSpell/3, func() (bool, error) {
		found, err := d.outcomes(ctx, d.key(0, "").Namespace)
		if err == nil {
			wrong = compare(found, nil, len(upsets))
		}
		return wrong == nil, err
	}); err != nil {
		return errors.Join(err, wrong)
	}
	if _, err := operator.settled(ctx, 0, question{}); err != nil {
		return err
	}
	found, err := d.outcomes(ctx, "")
	if err == nil {
		err = compare(found, d.wanted, d.count)
	}
	d.wanted = found
	return err
}
