// Package controller reconciles Stores.
package controller

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
// kindred saves the status, whatever it returns.
func (r *StoreReconciler) Reconcile(ctx *store.Context, s *shopv1.Store) (ctrl.Result, error) {
	if !s.DeletionTimestamp.IsZero() {
		return ctrl.Result{}, nil // The garbage collector is removing the children.
	}
	catalog, err := ctx.Catalog.Get()
	if err != nil {
		return ctrl.Result{}, reportMissing(s, err)
	}
	credentials, err := ctx.Credentials.Get() // nil when the Store names none
	if err != nil {
		return ctrl.Result{}, reportMissing(s, err)
	}

	deployment, err := ensureDeployment(ctx, s, catalog, credentials)
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := ensureService(ctx, s); err != nil {
		return ctrl.Result{}, err
	}
	if !rolledOut(deployment) {
		// The Deployment's progress wakes the Store.
		setReady(s, metav1.ConditionFalse, shopv1.ReasonRollingOut, "waiting for the Pods")
		return ctrl.Result{}, nil
	}

	// The wait can take minutes. Any change ends it, because that change may be the fix.
	wait, stop := ctx.UntilEnqueued()
	defer stop()
	if err := r.waitUntilHealthy(wait, fmt.Sprintf("http://%s.%s.svc/", s.Name, s.Namespace)); err != nil {
		setReady(s, metav1.ConditionFalse, shopv1.ReasonUnhealthy, err.Error())
		return ctrl.Result{}, err
	}
	setReady(s, metav1.ConditionTrue, shopv1.ReasonHealthy, "")
	return ctrl.Result{}, nil
}

// reportMissing turns a missing object into a condition. It needs no retry: creating the object
// wakes the Store.
func reportMissing(s *shopv1.Store, err error) error {
	if !apierrors.IsNotFound(err) {
		return err
	}
	setReady(s, metav1.ConditionFalse, shopv1.ReasonMissingReference, err.Error())
	return nil
}

func setReady(s *shopv1.Store, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&s.Status.Conditions, metav1.Condition{
		Type: shopv1.ConditionReady, Status: status, Reason: reason, Message: message, ObservedGeneration: s.Generation,
	})
}
