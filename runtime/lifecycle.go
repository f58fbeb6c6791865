package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const saveTimeout = 10 * time.Second

// detached returns the context for a write that ends a run, which outlives the run's own.
func (r *Run) detached() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(r), saveTimeout)
}

// lifecycle is what Setup does around the user's Reconcile and Finalize.
type lifecycle[P client.Object] struct {
	Controller[P]
	reconcile, finalize func(*Run, P) (reconcile.Result, error)
}

func (l *lifecycle[P]) serve(run *Run) (report, error) {
	latest, err := run.fetch()
	if err == nil && latest != nil && l.Finalizer != "" {
		latest, err = run.setFinalizer(run, latest, l.Finalizer, true)
	}
	if err != nil || latest == nil {
		return report{}, err
	}
	user, finalizing := l.reconcile, l.Finalizer != "" && latest.GetDeletionTimestamp() != nil
	if finalizing {
		if !controllerutil.ContainsFinalizer(latest, l.Finalizer) {
			return report{}, nil
		}
		user = l.finalize
	}

	obj := copyOf(latest, l.Kind.GVK).(P)
	// Handles follow the stored primary, as the indexes do: what a run names only in memory is not watched.
	stored := latest
	run.object = func() (client.Object, error) { return stored, nil }
	if l.Status != nil {
		run.draft = &draft{run: run, status: l.Status, obj: obj, base: latest, generation: latest.GetGeneration()}
		run.object = run.draft.latest
	}
	out := run.call(func() (reconcile.Result, error) { return user(run, obj) })

	requeues := out.result.RequeueAfter > 0 || out.result.Requeue //nolint:staticcheck // upstream still honours Requeue
	if out.finished && run.Err() != nil {
		// Like a notification, a stop or a timeout may have cut the work short without an error to show for it.
		if out.finished = false; errors.Is(run.Err(), context.DeadlineExceeded) && !requeues {
			out.err = fmt.Errorf("the run returned after its timeout: %w", run.Err())
		}
	}
	releasing := finalizing && out.finished && !requeues
	if run.draft != nil {
		if out.finished && l.SetObservedGeneration != nil {
			l.SetObservedGeneration(obj, run.draft.generation)
		}
		latest, err = run.draft.save()
		// No code tells a refusal from an outage, and an outage fails the removal too.
		if releasing && err != nil {
			log.FromContext(run).Error(err, "Removing the finalizer although the status is not saved")
			latest, err = stored, nil
		}
	}
	if err == nil && latest != nil && releasing {
		ctx, cancel := run.detached()
		defer cancel()
		_, err = run.setFinalizer(ctx, latest, l.Finalizer, false)
	}
	return out, err
}

// fetch returns the primary, which the caller must not change, or nil. One that the cache lacks is
// never looked for on the server: it may have moved to another replica's shard.
func (r *Run) fetch() (client.Object, error) {
	w := r.engine.primary
	behind := w.catchUp(r, span(r.key), nil)
	if cached := w.get(r.key); cached == nil || len(behind) == 0 {
		return cached, nil
	}
	return r.fetchLive(r)
}

func (r *Run) fetchLive(ctx context.Context) (client.Object, error) {
	obj := r.engine.primary.kind.New()
	if err := r.engine.live.Get(ctx, r.key, obj); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	r.saw([]*watch{r.engine.primary}, obj)
	return obj, nil
}

// amend tries a conditional write on current, and again on the server's state for as long as it
// conflicts. It returns nil where the object is gone or has been replaced by another of its name.
func (r *Run) amend(ctx context.Context, current client.Object, try func(client.Object) (client.Object, error)) (client.Object, error) {
	for {
		written, err := try(current)
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return written, err
		}
		fresh, readErr := r.fetchLive(ctx)
		if readErr != nil || fresh == nil || fresh.GetUID() != current.GetUID() {
			return nil, readErr
		}
		if fresh.GetResourceVersion() == current.GetResourceVersion() {
			return nil, err
		}
		current = fresh
	}
}

// setFinalizer never adds one to an object that is being deleted, which the server would refuse.
func (r *Run) setFinalizer(ctx context.Context, obj client.Object, name string, wanted bool) (client.Object, error) {
	obj, err := r.amend(ctx, obj, func(current client.Object) (client.Object, error) {
		if controllerutil.ContainsFinalizer(current, name) == wanted || wanted && current.GetDeletionTimestamp() != nil {
			return current, nil
		}
		finalizers := slices.DeleteFunc(slices.Clone(current.GetFinalizers()), func(other string) bool { return other == name })
		if wanted {
			finalizers = append(finalizers, name)
		}
		written, patch, err := r.lockedPatch(current, jsonObject{"finalizers": finalizers}, jsonObject{})
		if err != nil {
			return nil, err
		}
		return written, r.client.Patch(ctx, written, patch)
	})
	if err != nil {
		return nil, fmt.Errorf("updating finalizer %s: %w", name, err)
	}
	return obj, nil
}
