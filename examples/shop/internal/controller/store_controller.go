// Package controller reconciles Stores.
package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"

	shopv1 "github.com/kindred-gen/kindred/examples/shop/api/v1"
	"github.com/kindred-gen/kindred/examples/shop/internal/generated/store"
)

// healthTimeout is how long one reconcile waits for a store to answer.
const healthTimeout = 5 * time.Minute

// StoreReconciler runs a Deployment and a Service for each Store.
type StoreReconciler struct {
	// Probe checks a store's health once.
	Probe func(ctx context.Context, url string) error
}

// SetupWithManager sets up the controller with the Manager.
func (r *StoreReconciler) SetupWithManager(mgr ctrl.Manager) error { return store.Setup(mgr, r) }

// Reconcile rolls a Store's Pods to its current catalog and credentials, and waits for their health.
// kindred turns what it returns into the conditions.
func (r *StoreReconciler) Reconcile(ctx *store.Context, s *shopv1.Store) (ctrl.Result, error) {
	catalog, err := ctx.Catalog.Digest() // Missing: Ready=False, CatalogNotFound, and a run when it appears.
	if err != nil {
		return ctrl.Result{}, err
	}
	credentials, err := ctx.Credentials.Digest()
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := errors.Join(ctx.Deployment.Sync(deployment(s, catalog, credentials)), ctx.Service.Sync(service(s))); err != nil {
		return ctrl.Result{}, err
	}
	if err := ctx.Deployment.Ready(); err != nil {
		return ctrl.Result{}, err
	}

	// The wait can take minutes. Any change ends it, because that change may be the fix.
	wait, stop := ctx.UntilEnqueued()
	defer stop()
	err = r.waitUntilHealthy(wait, fmt.Sprintf("http://%s.%s.svc/", s.Name, s.Namespace))
	if errors.Is(err, context.DeadlineExceeded) {
		return ctrl.Result{}, store.Waiting("Unhealthy", "%v", err) // The next check comes after spec.interval.
	}
	return ctrl.Result{}, err
}
