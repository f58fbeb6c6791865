// Package controller reconciles Clusters.
package controller

import (
	"errors"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dbv1 "github.com/kindred-gen/kindred/examples/database/api/v1"
	"github.com/kindred-gen/kindred/examples/database/internal/generated/cluster"
	"github.com/kindred-gen/kindred/examples/database/manifests"
)

// +kubebuilder:rbac:groups=rbac.authorization.k8s.io,resources=clusterroles,resourceNames="system:auth-delegator",verbs=bind

// Setup adds the controller to the manager.
func Setup(mgr ctrl.Manager) error { return cluster.Setup(mgr, Reconciler{}) }

// Reconciler runs a database for each Cluster.
type Reconciler struct{}

// Reconcile makes a Cluster's children what its spec, its Class and that one's license ask for.
func (Reconciler) Reconcile(ctx *cluster.Context, c *dbv1.Cluster) (ctrl.Result, error) {
	class, err := ctx.Class.Get()
	if err != nil {
		return ctrl.Result{}, err
	}
	license, err := ctx.License.Get(client.ObjectKey{Namespace: class.Spec.License.Namespace, Name: class.Spec.License.Name})
	if err != nil {
		return ctrl.Result{}, err
	}
	if len(license.Data["edition"]) == 0 {
		return ctrl.Result{}, cluster.Stalled("Unlicensed", "the license of Class %s names no edition", class.Name)
	}
	certificate, err := ctx.TLS.Digest()
	if err != nil {
		return ctrl.Result{}, err
	}
	if _, err := ctx.Password.Ensure(manifests.Password(c)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, errors.Join(
		ctx.Service.Sync(manifests.Services(c)...),
		ctx.Binding.Sync(manifests.Binding(c)),
		ctx.Database.Sync(manifests.StatefulSet(c, class, license, certificate)),
		ctx.Database.Ready(),
	)
}

// Finalize has nothing to add: kindred deletes the ClusterRoleBinding, and Kubernetes the other children.
func (Reconciler) Finalize(*cluster.Context, *dbv1.Cluster) (ctrl.Result, error) {
	return ctrl.Result{}, nil
}
