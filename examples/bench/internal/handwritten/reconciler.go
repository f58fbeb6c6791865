// Package handwritten is the operator of examples/database on controller-runtime alone, with the tuning that
// upstream offers. It uses the same manifests, and leaves the same conditions and Events.
package handwritten

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	dbv1 "github.com/kindred-gen/kindred/examples/database/api/v1"
	"github.com/kindred-gen/kindred/examples/database/manifests"
)

const (
	finalizer = "db.example.com/cleanup"
	noCopy    = client.UnsafeDisableDeepCopy
)

type reconciler struct {
	client.Client
	events  events.EventRecorder
	secrets *secrets
	write   Writer
}

// notReadyError ends a run that a retry would not help.
type notReadyError struct {
	reason, message string
	stalled         bool
}

func (e *notReadyError) Error() string { return e.message }

func waitingIfMissing(err error, reason string) error {
	if apierrors.IsNotFound(err) {
		return &notReadyError{reason: reason, message: err.Error()}
	}
	return err
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	c := &dbv1.Cluster{}
	if err := r.Get(ctx, request.NamespacedName, c, noCopy); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if c.DeletionTimestamp != nil {
		return reconcile.Result{}, r.finalize(ctx, c)
	}
	if !controllerutil.ContainsFinalizer(c, finalizer) {
		var err error
		if c, err = r.setFinalizers(ctx, c, append(slices.Clip(c.Finalizers), finalizer)); err != nil {
			return reconcile.Result{}, err
		}
	}
	if c.Spec.Suspend {
		return reconcile.Result{}, nil
	}
	err := r.converge(ctx, c)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return reconcile.Result{}, err // The cache is behind, which says nothing about the Cluster.
	}
	if err = r.report(ctx, c, err); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: wait.Jitter(9*time.Minute, 2.0/9)}, nil
}

func (r *reconciler) finalize(ctx context.Context, c *dbv1.Cluster) error {
	if !controllerutil.ContainsFinalizer(c, finalizer) {
		return nil
	}
	if err := r.Delete(ctx, manifests.Binding(c)); client.IgnoreNotFound(err) != nil {
		return err
	}
	_, err := r.setFinalizers(ctx, c, slices.DeleteFunc(slices.Clone(c.Finalizers), func(name string) bool { return name == finalizer }))
	return client.IgnoreNotFound(err)
}

func (r *reconciler) setFinalizers(ctx context.Context, c *dbv1.Cluster, finalizers []string) (*dbv1.Cluster, error) {
	list, err := json.Marshal(finalizers)
	if err != nil {
		return nil, err
	}
	saved := &dbv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Name}}
	return saved, r.Patch(ctx, saved, mergePatch(`{"metadata":{"resourceVersion":%q,"finalizers":%s}}`, c.ResourceVersion, list))
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func (r *reconciler) converge(ctx context.Context, c *dbv1.Cluster) error {
	class := &dbv1.Class{}
	if err := r.Get(ctx, client.ObjectKey{Name: c.Spec.Class}, class, noCopy); err != nil {
		return waitingIfMissing(err, "ClassNotFound")
	}
	edition, err := r.secrets.read(ctx, licenseOf(class), editionOf)
	if err != nil {
		return waitingIfMissing(err, "LicenseNotFound")
	} else if edition == "" {
		return &notReadyError{"Unlicensed", "the license of Class " + class.Name + " names no edition", true}
	}
	certificate, err := r.secrets.read(ctx, client.ObjectKey{Namespace: c.Namespace, Name: c.Spec.TLS}, digestOf)
	if err != nil {
		return waitingIfMissing(err, "TLSNotFound")
	}
	if err := r.ensurePassword(ctx, c); err != nil {
		return err
	}
	if err := r.syncServices(ctx, c); err != nil {
		return err
	}
	if _, err := r.write(ctx, r.Client, owned(c, manifests.Binding(c))); err != nil {
		return err
	}
	license := &corev1.Secret{Data: map[string][]byte{"edition": []byte(edition)}}
	live, err := r.write(ctx, r.Client, owned(c, manifests.StatefulSet(c, class, license, certificate)))
	switch {
	case apierrors.IsInvalid(err):
		return &notReadyError{"DatabaseImmutable", err.Error(), true}
	case err == nil && !rolledOut(live.(*appsv1.StatefulSet)):
		return &notReadyError{reason: "DatabaseNotReady", message: "StatefulSet " + c.Namespace + "/" + c.Name + " has not rolled out"}
	}
	return err
}

// ensurePassword needs no cache of whole Secrets: their metadata shows that it exists.
func (r *reconciler) ensurePassword(ctx context.Context, c *dbv1.Cluster) error {
	password := manifests.Password(c)
	err := r.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: password.Name}, secretMetadata(), noCopy)
	if !apierrors.IsNotFound(err) {
		return err
	}
	// With that consistency, this write would start an informer for every whole Secret.
	return client.IgnoreAlreadyExists(r.Create(ctx, owned(c, password), client.DisableReadYourWritesConsistency))
}

func (r *reconciler) syncServices(ctx context.Context, c *dbv1.Cluster) error {
	// A consistent list would wait for the Services of every other Cluster.
	var existing corev1.ServiceList
	if err := r.List(ctx, &existing, client.InNamespace(c.Namespace), client.MatchingFields{ownerIndex: string(c.UID)}, noCopy, client.DisableReadYourWritesConsistency); err != nil {
		return err
	}
	desired := manifests.Services(c)
	for _, service := range desired {
		if _, err := r.write(ctx, r.Client, owned(c, service)); err != nil {
			return err
		}
	}
	for i := range existing.Items {
		if service := &existing.Items[i]; !slices.ContainsFunc(desired, func(s *corev1.Service) bool { return s.Name == service.Name }) {
			if err := r.Delete(ctx, service.DeepCopy(), client.Preconditions{UID: &service.UID}); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

// rolledOut is kstatus's verdict on a StatefulSet with no partition, without its conversion to unstructured.
func rolledOut(set *appsv1.StatefulSet) bool {
	want, s := *set.Spec.Replicas, &set.Status
	return set.DeletionTimestamp == nil && s.ObservedGeneration == set.Generation && s.Replicas == want && s.ReadyReplicas >= want && s.UpdatedReplicas >= want
}

// report saves the conditions where they change. It returns the error that calls for a retry.
func (r *reconciler) report(ctx context.Context, c *dbv1.Cluster, outcome error) (retry error) {
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Succeeded", Message: "The last run succeeded", ObservedGeneration: c.Generation}
	abnormal, eventType := "", corev1.EventTypeNormal
	if outcome != nil {
		ready.Status, ready.Message, abnormal = metav1.ConditionFalse, outcome.Error(), "Reconciling"
		if known, ok := errors.AsType[*notReadyError](outcome); !ok {
			ready.Reason, eventType, retry = "Failed", corev1.EventTypeWarning, outcome
		} else if ready.Reason = known.reason; known.stalled {
			abnormal, eventType = "Stalled", corev1.EventTypeWarning
		}
	}
	status := dbv1.ClusterStatus{ObservedGeneration: c.Status.ObservedGeneration, Conditions: slices.Clone(c.Status.Conditions)}
	if abnormal != "Reconciling" {
		status.ObservedGeneration = c.Generation
	}
	changed := meta.SetStatusCondition(&status.Conditions, ready)
	for _, name := range []string{"Reconciling", "Stalled"} {
		if name == abnormal {
			condition := ready
			condition.Type, condition.Status = name, metav1.ConditionTrue
			changed = meta.SetStatusCondition(&status.Conditions, condition) || changed
		} else {
			changed = meta.RemoveStatusCondition(&status.Conditions, name) || changed
		}
	}
	if !changed && status.ObservedGeneration == c.Status.ObservedGeneration {
		return retry
	}

	encoded, err := json.Marshal(status)
	saved := &dbv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Name}}
	if err == nil {
		err = r.Status().Patch(ctx, saved, mergePatch(`{"metadata":{"resourceVersion":%q},"status":%s}`, c.ResourceVersion, encoded))
	}
	if was := meta.FindStatusCondition(c.Status.Conditions, "Ready"); err == nil && (was == nil || was.Reason != ready.Reason) {
		r.events.Eventf(saved, nil, eventType, ready.Reason, "Reconcile", "%s", ready.Message)
	}
	return errors.Join(retry, err)
}
