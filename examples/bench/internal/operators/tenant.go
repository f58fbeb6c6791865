package operators

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/generated/tenant"
)

// SecretKey is where a Tenant's profile names its Secret.
const SecretKey = "secret"

const profileIndex = "profile"

// Tenants reads the Secret that a Tenant's profile names. The result is the number of its keys.
func Tenants(mgr manager.Manager, o Operator) error {
	if o.Side == Kindred {
		return tenant.Setup(mgr, generated[*tenant.Context, *benchv1.Tenant](func(ctx *tenant.Context, t *benchv1.Tenant) (reconcile.Result, error) {
			return o.Probe.run(t.Name, func() (int, error) {
				profile, err := ctx.Profile.View()
				if err != nil {
					return 0, err
				}
				secret, err := ctx.Secret.View(client.ObjectKey{Name: profile.Data[SecretKey]})
				if err != nil {
					return 0, err
				}
				return len(secret.Data), nil
			})
		}))
	}

	p := newPeer(mgr, o)
	if err := errors.Join(
		p.index(&benchv1.Tenant{}, profileIndex, func(obj client.Object) []string { return []string{obj.(*benchv1.Tenant).Spec.Profile} }),
		p.index(&corev1.ConfigMap{}, secretIndex, func(obj client.Object) []string { return []string{obj.(*corev1.ConfigMap).Data[SecretKey]} }),
	); err != nil {
		return err
	}
	return p.controllerFor(&benchv1.Tenant{}).
		Watches(&corev1.ConfigMap{}, p.enqueue(p.tenantsOfProfile, always), p.secondaries()).
		Watches(&corev1.Secret{}, p.enqueue(p.tenantsOfSecret, always), p.secondaries()).
		Complete(reconciler(p, func(ctx context.Context, t *benchv1.Tenant) (int, error) {
			var profile corev1.ConfigMap
			var secret corev1.Secret
			err := p.Get(ctx, client.ObjectKey{Namespace: t.Namespace, Name: t.Spec.Profile}, &profile, p.copying)
			if err == nil {
				err = p.Get(ctx, client.ObjectKey{Namespace: t.Namespace, Name: profile.Data[SecretKey]}, &secret, p.copying)
			}
			return len(secret.Data), err
		}))
}

func (p peer) tenantsOfProfile(ctx context.Context, profile client.Object) []reconcile.Request {
	var list benchv1.TenantList
	p.listPrimaries(ctx, &list, profile, client.MatchingFields{profileIndex: profile.GetName()})
	return requests(list.Items, nil)
}

func (p peer) tenantsOfSecret(ctx context.Context, secret client.Object) (found []reconcile.Request) {
	var profiles corev1.ConfigMapList
	p.listPrimaries(ctx, &profiles, secret, client.MatchingFields{secretIndex: secret.GetName()})
	for i := range profiles.Items {
		found = append(found, p.tenantsOfProfile(ctx, &profiles.Items[i])...)
	}
	return found
}
