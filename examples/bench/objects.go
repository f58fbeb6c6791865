package main

import (
	"crypto/rand"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
)

func objects[T client.Object](count int, build func(number int) T) []client.Object {
	all := make([]client.Object, count)
	for i := range all {
		all[i] = build(i)
	}
	return all
}

func meta(namespace string, number int) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: operators.Name(number), Generation: 1}
}

func ownedMeta(namespace string, number int, kind string, owner metav1.Object) metav1.ObjectMeta {
	owned := meta(namespace, number)
	owned.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, benchv1.GroupVersion.WithKind(kind))}
	return owned
}

func newConsumer(namespace string, number, secret int) *benchv1.Consumer {
	return &benchv1.Consumer{ObjectMeta: meta(namespace, number), Spec: benchv1.ConsumerSpec{Secret: operators.Name(secret)}}
}

func newSecret(namespace string, number int) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: meta(namespace, number)}
}

func newConfigMap(namespace string, number, load int) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: meta(namespace, number), Data: map[string]string{operators.LoadKey: strconv.Itoa(load)}}
}

// appLabels has one label that tells apps apart, and one that all share.
func appLabels(app int) map[string]string {
	return map[string]string{"app": operators.Name(app), "tier": "web"}
}

func byLabels(app int) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: appLabels(app)}
}

func byExpressions(app int) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: "tier", Operator: metav1.LabelSelectorOpExists},
		{Key: "app", Operator: metav1.LabelSelectorOpIn, Values: []string{operators.Name(app), operators.Name(app) + "-next"}},
		{Key: "track", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"canary"}},
	}}
}

func newBalancer(namespace string, number int, selector *metav1.LabelSelector) *benchv1.Balancer {
	return &benchv1.Balancer{ObjectMeta: meta(namespace, number), Spec: benchv1.BalancerSpec{Pods: selector}}
}

func newPod(namespace string, number, app int) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: meta(namespace, number), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}}}
	pod.Labels = appLabels(app)
	return pod
}

// noise returns bytes that no compression shrinks, as with keys and tokens.
func noise(length int) []byte {
	data := make([]byte, length)
	_, _ = rand.Read(data) // It never fails.
	return data
}
