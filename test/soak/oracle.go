package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	soakv1 "github.com/kindred-gen/kindred/test/soak/api/v1"
)

// snapshot is one namespace, as the API server lists it. The oracle scans it, and so shares no
// cache, index or extractor with the operator.
type snapshot struct {
	widgets     soakv1.WidgetList
	claims      soakv1.ClaimList
	configMaps  corev1.ConfigMapList
	secrets     corev1.SecretList
	pods        corev1.PodList
	deployments appsv1.DeploymentList
}

// audit returns one line for each primary that is stale and for each thing left behind by one.
func audit(ctx context.Context, live client.Reader) ([]string, error) {
	var findings []string
	for _, namespace := range namespaces {
		var s snapshot
		for _, list := range []client.ObjectList{&s.widgets, &s.claims, &s.configMaps, &s.secrets, &s.pods, &s.deployments} {
			if err := live.List(ctx, list, client.InNamespace(namespace)); err != nil {
				return nil, err
			}
		}
		alive := map[types.UID]bool{}
		for _, w := range s.widgets.Items {
			alive[w.UID] = true
			if faults := s.judge(&w); len(faults) > 0 {
				findings = append(findings, fmt.Sprintf("%s/%s: %s", namespace, w.Name, strings.Join(faults, "; ")))
			}
		}
		for _, configMap := range s.configMaps.Items {
			if uid, isRecord := strings.CutPrefix(configMap.Name, recordPrefix); isRecord && !alive[types.UID(uid)] {
				findings = append(findings, fmt.Sprintf("%s/%s: its Widget has gone without being finalized", namespace, configMap.Name))
			}
		}
	}
	return findings, nil
}

func find[T any, PT interface {
	*T
	metav1.Object
}](items []T, name string) PT {
	for i := range items {
		if item := PT(&items[i]); item.GetName() == name {
			return item
		}
	}
	return nil
}

func (s *snapshot) judge(w *soakv1.Widget) (faults []string) {
	if w.DeletionTimestamp != nil {
		return []string{"is still being deleted"}
	}
	expect := func(what, got, want string) {
		if got != want {
			faults = append(faults, fmt.Sprintf("%s is %q, want %q", what, got, want))
		}
	}
	expect("observedGeneration", fmt.Sprint(w.Status.ObservedGeneration), fmt.Sprint(w.Generation))
	expect("finalizers", strings.Join(w.Finalizers, " "), "soak.example.com/record")
	if find(s.configMaps.Items, recordPrefix+string(w.UID)) == nil {
		faults = append(faults, "has no record")
	}

	var config, secret string
	if found := find(s.configMaps.Items, w.Spec.Config); found != nil {
		config = found.Data[valueKey]
	}
	if found := find(s.secrets.Items, w.Spec.Secret); found != nil {
		secret = string(found.Data[valueKey])
	}
	expect(w.Spec.Config, w.Status.Config, config)
	expect(w.Spec.Secret, w.Status.Secret, secret)

	selector, err := metav1.LabelSelectorAsSelector(w.Spec.Members)
	if err != nil {
		return append(faults, err.Error())
	}
	var members, claims []string
	for i := range s.pods.Items {
		if pod := &s.pods.Items[i]; selector.Matches(labels.Set(pod.Labels)) {
			members = append(members, pod.Name+"="+pod.Annotations[soakv1.ValueAnnotation])
		}
	}
	for i := range s.claims.Items {
		if claim := &s.claims.Items[i]; claim.Spec.Widget == w.Name {
			claims = append(claims, claim.Name+"="+claim.Spec.Value)
		}
	}
	slices.Sort(members)
	slices.Sort(claims)
	expect("members", strings.Join(w.Status.Members, " "), strings.Join(members, " "))
	expect("claims", strings.Join(w.Status.Claims, " "), strings.Join(claims, " "))
	expect("the trail", strings.Join(w.Status.Trail, " "), strings.Join(s.trail(w), " "))

	if rendered := find(s.configMaps.Items, w.Name); rendered == nil || !metav1.IsControlledBy(rendered, w) {
		faults = append(faults, "owns no ConfigMap")
	} else {
		expect("its ConfigMap", rendered.Data[valueKey], w.Spec.Value)
	}
	if w.Spec.Replicas == nil {
		return faults
	}
	deployment := find(s.deployments.Items, w.Name)
	if deployment == nil || !metav1.IsControlledBy(deployment, w) {
		return append(faults, "owns no Deployment")
	}
	replicas := fmt.Sprint(*w.Spec.Replicas)
	expect("its Deployment's spec.replicas", fmt.Sprint(*deployment.Spec.Replicas), replicas)
	expect("its Deployment's status.replicas", fmt.Sprint(deployment.Status.Replicas), replicas)
	expect("status.replicas", fmt.Sprint(w.Status.Replicas), replicas)
	return faults
}

func (s *snapshot) trail(w *soakv1.Widget) []string {
	config := find(s.configMaps.Items, standsFor(w, "config", w.Spec.Value))
	if config == nil {
		return nil
	}
	trail := []string{config.Data[valueKey]}
	secret := find(s.secrets.Items, standsFor(w, "secret", trail[0]))
	if secret == nil {
		return trail
	}
	trail = append(trail, string(secret.Data[valueKey]))
	group := standsFor(w, "group", trail[1])
	for i := range s.pods.Items {
		if pod := &s.pods.Items[i]; pod.Labels["group"] == group {
			trail = append(trail, pod.Name+"="+pod.Annotations[soakv1.ValueAnnotation])
		}
	}
	slices.Sort(trail[2:])
	return trail
}
