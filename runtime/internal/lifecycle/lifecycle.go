// Package lifecycle is what Setup does around the user's code: the finalizer, the status and its conditions.
package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/outcome"
)

// Declaration is what the controller's marker asks for. Package wiring documents the fields.
type Declaration struct {
	Kind                  object.Kind
	Finalizer             string
	Status                Status
	SetObservedGeneration func(obj client.Object, generation int64)
	Conditions            func(client.Object) *[]metav1.Condition
	Suspended             func(client.Object) bool
	Every                 func(client.Object) time.Duration
}

// Lifecycle is one controller's.
type Lifecycle struct {
	Declaration
	// Events may be nil.
	Events *Recorder
	// Impatient is for a unit test, where a save that has failed is not tried again.
	Impatient bool

	// failing is set while saves run out of time. Further ones then hold up no worker with retries.
	failing atomic.Bool
	// mu guards notes.
	mu    sync.Mutex
	notes index.Table[client.ObjectKey, note]
}

// Run is a run as its lifecycle needs it.
type Run interface {
	context.Context
	Client() client.Client
	// Fetch returns the primary, which must not be changed, or nil.
	Fetch(context.Context) (client.Object, error)
	// GetLive reads it from the API server.
	GetLive(context.Context, client.Object) error
	// Owns reports false for a state, ahead of the cache, in which the primary has become another instance's.
	Owns(client.Object) bool
	// Call runs the user's Reconcile or Finalize on the draft.
	Call(draft *Draft, finalize bool) Report
	// ReleaseChildren deletes those that the garbage collector would not.
	ReleaseChildren() error
	// Again asks for another run, at once for zero.
	Again(after time.Duration)
}

// Report is what a call of the user's code came to.
type Report struct {
	Called bool
	Result reconcile.Result
	Err    error
	// Cut is set where a notification has ended one of its waits, or the manager is stopping.
	Cut, Superseded bool
}

func (r Report) requeues() bool {
	return r.Result.RequeueAfter > 0 || r.Result.Requeue //nolint:staticcheck // upstream still honours Requeue
}

// Serve returns what the user's code did, and the error of any work around it.
func (l *Lifecycle) Serve(run Run, key client.ObjectKey) (Report, error) {
	cached, err := run.Fetch(run)
	latest := cached
	if err == nil && latest != nil && l.Finalizer != "" && run.Owns(latest) {
		latest, err = l.setFinalizer(run, run, latest, true)
	}
	if err != nil {
		return Report{}, err
	}
	if latest == nil || !l.due(latest) || !run.Owns(latest) {
		l.setNote(key, note{})
		return Report{}, nil
	}
	draft, err := l.newDraft(run, latest)
	if err != nil {
		return Report{}, err
	}
	draft.Confirmed = latest != cached
	finalizing := l.Finalizer != "" && latest.GetDeletionTimestamp() != nil
	if !finalizing && l.Suspended != nil && l.Suspended(latest) {
		saved, err := draft.save(false, true)
		draft.announce(saved)
		return Report{}, err
	}

	draft.watchConditions()
	out := call(run, draft, finalizing)
	return out, l.finish(run, draft, latest, out, finalizing)
}

func call(run Run, draft *Draft, finalizing bool) Report {
	out := run.Call(draft, finalizing)
	if out.Err == nil && !out.Cut && run.Err() != nil {
		// Like a notification, a stop or a timeout may have cut the work short without an error to show for it.
		if out.Cut = true; errors.Is(run.Err(), context.DeadlineExceeded) && !out.requeues() {
			out.Err = fmt.Errorf("the run returned after its timeout: %w", run.Err())
		}
	}
	if finalizing && out.Err == nil && !out.Cut && !out.requeues() {
		out.Err = run.ReleaseChildren()
	}
	return out
}

// finish stores what the call has come to. latest is the primary as it was given.
func (l *Lifecycle) finish(run Run, draft *Draft, latest client.Object, out Report, finalizing bool) error {
	class, reason := outcome.Of(out.Err)
	finished := class == outcome.Succeeded && !out.Cut
	draft.conclude(class, reason, out.Err, class == outcome.Succeeded && (out.Cut || finalizing))
	if l.SetObservedGeneration != nil && (finished || class == outcome.Stalled || class == outcome.Terminal) {
		l.SetObservedGeneration(draft.Object, draft.generation)
	}

	releasing := finalizing && finished && !out.requeues()
	saved, err := draft.save(finished, !releasing)
	switch {
	case releasing:
		// No code tells a refusal from an outage, and an outage fails the removal too.
		if err != nil {
			log.FromContext(run).Error(err, "Removing the finalizer although the status is not saved")
			saved, err = latest, nil
		}
		if saved != nil {
			ctx, cancel := detached(run)
			defer cancel()
			_, err = l.setFinalizer(ctx, run, saved, false)
		}
	case saved != nil || err != nil:
		draft.announce(saved)
		l.repeat(run, cmp.Or(saved, latest))
	}
	return err
}

// due reports whether an object gets a call. One that is being deleted does not once nothing is left for
// the controller to do: Reconcile would bring back the children that the garbage collector removes.
func (l *Lifecycle) due(obj client.Object) bool {
	switch finalizers := obj.GetFinalizers(); {
	case obj.GetDeletionTimestamp() == nil:
		return true
	case l.Finalizer != "":
		return controllerutil.ContainsFinalizer(obj, l.Finalizer)
	default:
		return len(finalizers) == 0 || slices.ContainsFunc(finalizers, func(name string) bool {
			return name != metav1.FinalizerDeleteDependents && name != metav1.FinalizerOrphanDependents && !strings.HasPrefix(name, "kubernetes.io/")
		})
	}
}

// jitter is the share by which every= varies, so that objects that were created together drift apart.
const jitter = 0.1

// repeat serves every=. Of this timer, the run's own and a retry, the earliest counts.
func (l *Lifecycle) repeat(run Run, obj client.Object) {
	if l.Every == nil {
		return
	}
	if l.Status == nil {
		// No draft has followed the run's own writes, and their events will not bring it back.
		written, _ := run.Fetch(run)
		obj = cmp.Or(written, obj)
	}
	if every := l.Every(obj); every > 0 {
		run.Again(max(time.Duration(min(float64(every)*(1+jitter*(2*rand.Float64()-1)), 1<<62)), 1))
	}
}

// Reschedules reports whether an update changes when the primary runs, which counts whatever on= says.
func (d *Declaration) Reschedules(before, after client.Object) bool {
	return d.Suspended != nil && d.Suspended(before) != d.Suspended(after) || d.Every != nil && d.Every(before) != d.Every(after)
}
