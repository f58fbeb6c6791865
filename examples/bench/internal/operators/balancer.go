package operators

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/generated/balancer"
)

// labelIndex is the Custom side's: Pods under each of their labels, and Balancers under one.
const labelIndex = "label"

// unindexed files the selectors that demand no label's value.
const unindexed = "*"

// Balancers runs a Balancer when one of its Pods changes. The result is the number of its Pods.
func Balancers(mgr manager.Manager, o Operator) error {
	if o.Side == Kindred {
		return balancer.Setup(mgr, generated[*balancer.Context, *benchv1.Balancer](func(ctx *balancer.Context, b *benchv1.Balancer) (reconcile.Result, error) {
			return o.Probe.run(b.Name, func() (int, error) { return count(ctx.Pods.List()) })
		}))
	}

	p := newPeer(mgr, o)
	if o.Side == Custom {
		if err := errors.Join(
			p.index(&corev1.Pod{}, labelIndex, labelPairs),
			p.index(&benchv1.Balancer{}, labelIndex, func(obj client.Object) []string { return anchors(obj.(*benchv1.Balancer).Spec.Pods) }),
		); err != nil {
			return err
		}
	}
	return p.controllerFor(&benchv1.Balancer{}).
		Watches(&corev1.Pod{}, p.enqueue(p.balancersOf, sameLabels), p.secondaries()).
		Complete(reconciler(p, func(ctx context.Context, b *benchv1.Balancer) (int, error) { return p.countPods(ctx, b, b.Spec.Pods) }))
}

func count[T any](items []T, err error) (int, error) { return len(items), err }

func sameLabels(a, b client.Object) bool { return maps.Equal(a.GetLabels(), b.GetLabels()) }

func (p peer) balancersOf(ctx context.Context, pod client.Object) (found []reconcile.Request) {
	search := func(opts ...client.ListOption) {
		var list benchv1.BalancerList
		p.listPrimaries(ctx, &list, pod, opts...)
		found = append(found, requests(list.Items, func(b *benchv1.Balancer) bool { return selects(b.Spec.Pods, pod) })...)
	}
	if p.side != Custom {
		search()
		return found
	}
	for _, pair := range append(labelPairs(pod), unindexed) {
		search(client.MatchingFields{labelIndex: pair})
	}
	return found
}

func (p peer) countPods(ctx context.Context, primary client.Object, spelled *metav1.LabelSelector) (total int, err error) {
	selector, err := metav1.LabelSelectorAsSelector(spelled)
	if err != nil {
		return 0, err
	}
	pairs := []string{unindexed}
	if p.side == Custom {
		pairs = anchors(spelled)
	}
	for _, pair := range pairs {
		var pods corev1.PodList
		opts := []client.ListOption{client.InNamespace(primary.GetNamespace()), client.MatchingLabelsSelector{Selector: selector}, p.copying}
		if pair != unindexed {
			opts = append(opts, client.MatchingFields{labelIndex: pair})
		}
		if err := p.List(ctx, &pods, opts...); err != nil {
			return 0, err
		}
		total += len(pods.Items)
	}
	return total, nil
}

func selects(spelled *metav1.LabelSelector, pod client.Object) bool {
	selector, err := metav1.LabelSelectorAsSelector(spelled)
	return err == nil && selector.Matches(labels.Set(pod.GetLabels()))
}

func labelPairs(obj client.Object) (pairs []string) {
	for key, value := range obj.GetLabels() {
		pairs = append(pairs, key+"="+value)
	}
	return pairs
}

// anchors returns labels of which every match has one. It takes the first key, which in this
// benchmark is also the rarest.
func anchors(selector *metav1.LabelSelector) (pairs []string) {
	if len(selector.MatchLabels) > 0 {
		key := slices.Min(slices.Collect(maps.Keys(selector.MatchLabels)))
		return []string{key + "=" + selector.MatchLabels[key]}
	}
	for _, expression := range selector.MatchExpressions {
		if expression.Operator == metav1.LabelSelectorOpIn {
			for _, value := range expression.Values {
				pairs = append(pairs, expression.Key+"="+value)
			}
			return pairs
		}
	}
	return []string{unindexed}
}
