package operators

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/generated/site"
)

// Sites reads a Site's Secret, Pods and children. The result is the number of these objects, and
// zero on the Bare side.
func Sites(mgr manager.Manager, o Operator) error {
	if o.Side == Kindred {
		return site.Setup(mgr, generated[*site.Context, *benchv1.Site](func(ctx *site.Context, s *benchv1.Site) (reconcile.Result, error) {
			return o.Probe.run(s.Name, func() (int, error) {
				_, secretErr := ctx.Secret.Get()
				pods, podsErr := ctx.Pods.List()
				children, err := ctx.ConfigMap.List()
				return 1 + len(pods) + len(children), errors.Join(secretErr, podsErr, err)
			})
		}))
	}

	p := newPeer(mgr, o)
	b := p.controllerFor(&benchv1.Site{})
	if o.Side == Bare {
		return b.Watches(&corev1.Secret{}, handler.Funcs{}).Watches(&corev1.Pod{}, handler.Funcs{}).Watches(&corev1.ConfigMap{}, handler.Funcs{}).
			Complete(reconciler(p, func(context.Context, *benchv1.Site) (int, error) { return 0, nil }))
	}
	if err := errors.Join(
		p.index(&benchv1.Site{}, secretIndex, func(obj client.Object) []string { return []string{obj.(*benchv1.Site).Spec.Secret} }),
		p.index(&corev1.ConfigMap{}, ownerIndex, ownerName),
	); err != nil {
		return err
	}
	return b.Owns(&corev1.ConfigMap{}, p.secondaries()).
		Watches(&corev1.Secret{}, p.enqueue(p.sitesNaming, always), p.secondaries()).
		Watches(&corev1.Pod{}, p.enqueue(p.sitesSelecting, sameLabels), p.secondaries()).
		Complete(reconciler(p, func(ctx context.Context, s *benchv1.Site) (int, error) {
			secretErr := p.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: s.Spec.Secret}, &corev1.Secret{}, p.copying)
			pods, podsErr := p.countPods(ctx, s, s.Spec.Pods)
			var children corev1.ConfigMapList
			err := p.listOwned(ctx, &children, s)
			return 1 + pods + len(children.Items), errors.Join(secretErr, podsErr, err)
		}))
}

func (p peer) listOwned(ctx context.Context, list client.ObjectList, owner client.Object) error {
	return p.List(ctx, list, client.InNamespace(owner.GetNamespace()), client.MatchingFields{ownerIndex: owner.GetName()}, p.copying)
}

func (p peer) sitesNaming(ctx context.Context, secret client.Object) []reconcile.Request {
	var list benchv1.SiteList
	p.listPrimaries(ctx, &list, secret, client.MatchingFields{secretIndex: secret.GetName()})
	return requests(list.Items, nil)
}

func (p peer) sitesSelecting(ctx context.Context, pod client.Object) []reconcile.Request {
	var list benchv1.SiteList
	p.listPrimaries(ctx, &list, pod)
	return requests(list.Items, func(s *benchv1.Site) bool { return selects(s.Spec.Pods, pod) })
}
