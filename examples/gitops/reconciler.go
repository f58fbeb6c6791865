package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gitopsv1 "github.com/kindred-gen/kindred/examples/gitops/api/v1"
	"github.com/kindred-gen/kindred/examples/gitops/internal/generated/release"
)

const (
	rolloutTimeout = 10 * time.Minute
	// Polling is cheap: it reads the cache.
	pollInterval = 200 * time.Millisecond
)

// ReleaseReconciler is an ordinary reconcile.Reconciler: it gets its object and saves the status.
type ReleaseReconciler struct{}

// SetupWithManager stands in for a builder chain with four watches, their map funcs and their indexes.
func (r *ReleaseReconciler) SetupWithManager(mgr ctrl.Manager) error {
	return release.Adopt(mgr, r, release.WithQuietWrites())
}

// Reconcile sets the source's images on the targets and waits for them to roll out.
func (r *ReleaseReconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	run := release.From(ctx)
	rel := &gitopsv1.Release{}
	// Unlike the manager's client, the run's never returns a status older than the last one it saved.
	if err := run.Client().Get(ctx, req.NamespacedName, rel); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}

	holds, err := run.Holds.List()
	if err != nil {
		return ctrl.Result{}, err
	}
	if len(holds) > 0 {
		return ctrl.Result{}, setReady(run, rel, metav1.ConditionFalse, gitopsv1.ReasonHeld, "held by "+holds[0].Name)
	}

	images, err := sourceImages(run)
	if apierrors.IsNotFound(err) {
		return ctrl.Result{}, setReady(run, rel, metav1.ConditionFalse, gitopsv1.ReasonMissingSource, err.Error())
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if err := setImages(run, images); err != nil {
		return ctrl.Result{}, err
	}

	// A newer source, a Hold, another target or an edit makes this rollout pointless to wait for.
	interruptible, stop := run.UntilEnqueued()
	defer stop()
	err = wait.PollUntilContextTimeout(interruptible, pollInterval, rolloutTimeout, true, func(context.Context) (bool, error) {
		targets, err := run.Targets.List()
		if err != nil {
			return false, err
		}
		i := slices.IndexFunc(targets, isRollingOut)
		if i < 0 {
			return true, nil
		}
		return false, setReady(run, rel, metav1.ConditionUnknown, gitopsv1.ReasonProgressing, "waiting for "+targets[i].Name)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		message := fmt.Sprintf("not rolled out after %s", rolloutTimeout)
		return ctrl.Result{RequeueAfter: rolloutTimeout}, setReady(run, rel, metav1.ConditionFalse, gitopsv1.ReasonTimedOut, message)
	} else if err != nil {
		// kindred takes an interrupted wait's context.Canceled as superseded: no error log, no backoff.
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, setReady(run, rel, metav1.ConditionTrue, gitopsv1.ReasonRolledOut, "")
}

// sourceImages reads whichever kind the Release names. The other kind's handle returns nil.
func sourceImages(run *release.Context) (map[string]string, error) {
	snapshot, err := run.Source.Snapshot.Get()
	if err != nil {
		return nil, err
	}
	if snapshot != nil {
		return snapshot.Spec.Images, nil
	}
	configMap, err := run.Source.ConfigMap.Get()
	if err != nil {
		return nil, err
	}
	return configMap.Data, nil
}

func setImages(run *release.Context, images map[string]string) error {
	targets, err := run.Targets.List()
	if err != nil {
		return err
	}
	for _, target := range targets {
		// Sent through the run's client with a precondition, the patch does not wake this Release again.
		patch := client.MergeFromWithOptions(target.DeepCopy(), client.MergeFromWithOptimisticLock{})
		changed := false
		for i, container := range target.Spec.Template.Spec.Containers {
			if image, listed := images[container.Name]; listed && image != container.Image {
				target.Spec.Template.Spec.Containers[i].Image, changed = image, true
			}
		}
		if !changed {
			continue
		}
		if err := run.Client().Patch(run, target, patch); err != nil {
			return err
		}
	}
	return nil
}

func isRollingOut(d *appsv1.Deployment) bool {
	want, status := *d.Spec.Replicas, d.Status
	return status.ObservedGeneration != d.Generation ||
		status.Replicas != want || status.UpdatedReplicas != want || status.AvailableReplicas != want
}

func setReady(run *release.Context, rel *gitopsv1.Release, status metav1.ConditionStatus, reason, message string) error {
	patch := client.MergeFrom(rel.DeepCopy())
	changed := meta.SetStatusCondition(&rel.Status.Conditions, metav1.Condition{
		Type: gitopsv1.ConditionReady, Status: status, Reason: reason, Message: message, ObservedGeneration: rel.Generation,
	})
	if !changed {
		return nil
	}
	return run.Client().Status().Patch(run, rel, patch)
}
