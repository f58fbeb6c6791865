package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/outcome"
	"github.com/kindred-gen/kindred/runtime/internal/status"
)

const (
	saveTimeout = 10 * time.Second
	saveBackoff = 5 * time.Millisecond
)

// detached returns the context for a write that ends a run, which outlives the run's own.
func detached(run context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(run), saveTimeout)
}

// note is what is remembered of a primary between runs. Most have none.
type note struct {
	uid types.UID
	// unsaved is a change that could not be saved for a reason that may pass.
	unsaved *change
	// filled is set once a status of nothing but zeros is known to be stored.
	filled bool
}

func (l *Lifecycle) note(obj client.Object) note {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := l.notes.Get(client.ObjectKeyFromObject(obj)); n.uid == obj.GetUID() {
		return n
	}
	return note{}
}

func (l *Lifecycle) setNote(key client.ObjectKey, n note) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n.unsaved == nil && !n.filled {
		l.notes.Remove(key)
	} else {
		l.notes.Set(key, n)
	}
}

// Forget is for a primary that has gone, or is no longer the controller's.
func (l *Lifecycle) Forget(key client.ObjectKey) { l.setNote(key, note{}) }

// Len counts the primaries that something is remembered of.
func (l *Lifecycle) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.notes.Len()
}

// save writes what the run has changed in the status, and returns the latest state that it knows.
func (d *Draft) save(finished, retry bool) (client.Object, error) {
	l := d.lifecycle
	if l.Status == nil {
		return d.Stored(), nil
	}
	d.mu.Lock()
	c, err := d.changes()
	latest := d.base
	d.saving = true
	d.mu.Unlock()
	if err != nil {
		return nil, err
	}

	key, before := client.ObjectKeyFromObject(latest), l.note(latest)
	after := note{uid: latest.GetUID(), filled: before.filled}
	defer func() {
		if before.uid != "" || after.unsaved != nil || after.filled {
			l.setNote(key, after)
		}
	}()
	fill := c == nil
	if fill {
		if !finished || before.filled || !l.mayLackStatus(latest) {
			return latest, nil
		}
		zeros, err := l.Status.encode(latest)
		if err != nil || !status.MayBeUnset(zeros) {
			return orNil(latest, err)
		}
		c = &change{zeros, zeros}
	}
	l.Status.schema().MendConditions(c.base, c.mine)

	saved, err := l.persist(d.run, retry && before.unsaved == nil, latest, l.amendStatus(d.run.Client(), *c, fill))
	switch {
	case err == nil:
		after.filled = l.Status.schema().Requires() && status.MayBeUnset(c.mine)
		return saved, nil
	case fill && apierrors.IsInvalid(err):
		// The zeros are no valid status, and the run has asked for none.
		after.filled = true
		return latest, nil
	case apierrors.IsNotFound(err):
		err = fmt.Errorf("has the CRD a status subresource, or the fake client WithStatusSubresource? %w", err)
	case outcome.MayPass(err):
		after.unsaved = c
	}
	return nil, fmt.Errorf("saving the status: %w", err)
}

// mayLackStatus reports whether the status may never have been written although it has required fields. The Go
// type shows zeros either way.
func (l *Lifecycle) mayLackStatus(obj client.Object) bool {
	return l.SetObservedGeneration == nil && l.Status.schema().Requires() &&
		!slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "status" })
}

func (l *Lifecycle) amendStatus(c client.Client, run change, fill bool) amendment {
	schema := l.Status.schema()
	return amendment{
		locked: func(current client.Object) (client.Patch, error) {
			return schema.Locked(current.GetResourceVersion(), run.base, run.mine, fill)
		},
		guarded: func(raw *unstructured.Unstructured, typed client.Object) (client.Patch, error) {
			theirs, err := l.Status.encode(typed)
			if err != nil {
				return nil, err
			}
			return schema.Guarded(raw.GetUID(), raw.Object, theirs, schema.Merge(run.base, run.mine, theirs), fill)
		},
		send: func(ctx context.Context, into client.Object, patch client.Patch) error {
			return c.Status().Patch(ctx, into, patch)
		},
	}
}

// persist retries what may pass, within the save's time. While the manager stops, no later run could make up for it.
func (l *Lifecycle) persist(run Run, retry bool, current client.Object, a amendment) (client.Object, error) {
	ctx, cancel := detached(run)
	defer cancel()
	retry = !l.Impatient && (retry && !l.failing.Load() || errors.Is(run.Err(), context.Canceled))
	deadline, _ := ctx.Deadline()
	for backoff := saveBackoff; ; backoff *= 2 {
		saved, err := l.amend(ctx, run, current, a)
		if !outcome.MayPass(err) {
			l.failing.Store(false)
			return saved, err
		}
		if !retry || errors.Is(err, errContended) {
			return nil, err
		}
		if time.Until(deadline) <= backoff {
			l.failing.Store(true)
			return nil, err
		}
		<-time.After(backoff)
	}
}
