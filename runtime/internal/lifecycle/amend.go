package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/status"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// maxGuardedPatches bounds the tries against a writer of the very same elements.
const maxGuardedPatches = 3

// errContended is worth another try later.
var errContended = errors.New("another writer keeps changing the same fields")

// amendment is a change to the primary. Each func returns nil where there is nothing to send.
type amendment struct {
	// locked makes the patch for the version of the object that the run has.
	locked func(current client.Object) (client.Patch, error)
	// guarded makes one with no version, for the object as the server has it. typed is that as the Go type shows it.
	guarded func(raw *unstructured.Unstructured, typed client.Object) (client.Patch, error)
	send    func(ctx context.Context, into client.Object, patch client.Patch) error
}

// amend sends what changed, a bounded number of times. It returns the latest state that it knows, or nil
// where the object is gone or has been replaced by another of its name.
func (l *Lifecycle) amend(ctx context.Context, run Run, current client.Object, a amendment) (client.Object, error) {
	key, uid, version := client.ObjectKeyFromObject(current), current.GetUID(), current.GetResourceVersion()
	patch, err := a.locked(current)
	var previous []byte
	for try := 0; err == nil && patch != nil; try++ {
		written := l.Kind.New()
		written.SetNamespace(key.Namespace)
		written.SetName(key.Name)
		refusal := a.send(ctx, written, view.LockedPatch{Patch: patch, Version: version})
		// The fake client passes on its library's error for a failed test.
		if !apierrors.IsConflict(refusal) && !apierrors.IsNotFound(refusal) && !apierrors.IsInvalid(refusal) && !errors.Is(refusal, jsonpatch.ErrTestFailed) {
			return orNil(written, refusal)
		}
		if try == maxGuardedPatches {
			return nil, fmt.Errorf("%w: %s", errContended, refusal.Error())
		}

		raw := object.NewUnstructured(l.Kind.GVK)
		if err := run.GetLive(ctx, raw); err != nil || raw.GetUID() != uid {
			return nil, client.IgnoreNotFound(err)
		}
		current = l.Kind.New()
		if err := status.Convert(raw, current); err != nil {
			return nil, err
		}
		if patch, err = a.guarded(raw, current); err != nil || patch == nil {
			break
		}
		// A failed test is answered like an invalid request. If the patch would be the same again, no test has failed.
		data, _ := patch.Data(nil) // It is rendered already.
		if slices.Equal(data, previous) && (!apierrors.IsInvalid(refusal) || hasDetail(refusal) || try > 1) {
			return nil, refusal
		}
		previous, version = data, ""
	}
	return orNil(current, err)
}

func hasDetail(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && refusal.ErrStatus.Details != nil && len(refusal.ErrStatus.Details.Causes) > 0
}

func orNil(obj client.Object, err error) (client.Object, error) {
	if err != nil {
		return nil, err
	}
	return obj, nil
}

// setFinalizer never adds one to an object that is being deleted, which the server would refuse, nor to one
// that has turned out to be another instance's.
func (l *Lifecycle) setFinalizer(ctx context.Context, run Run, obj client.Object, wanted bool) (client.Object, error) {
	path := []string{"metadata", "finalizers"}
	settled := func(obj client.Object) bool {
		return slices.Contains(obj.GetFinalizers(), l.Finalizer) == wanted || wanted && obj.GetDeletionTimestamp() != nil
	}
	if settled(obj) {
		return obj, nil
	}
	obj, err := l.amend(ctx, run, obj, amendment{
		locked: func(current client.Object) (client.Patch, error) {
			finalizers := slices.DeleteFunc(slices.Clone(current.GetFinalizers()), func(other string) bool { return other == l.Finalizer })
			if wanted {
				finalizers = append(finalizers, l.Finalizer)
			}
			return status.MergePatch(current.GetResourceVersion(), status.Operation{Path: path, Value: finalizers})
		},
		guarded: func(raw *unstructured.Unstructured, typed client.Object) (client.Patch, error) {
			operations, finalizers := []status.Operation{status.SameObject(raw.GetUID())}, raw.GetFinalizers()
			switch {
			case settled(raw), wanted && !run.Owns(typed):
				return nil, nil
			case wanted && len(finalizers) == 0:
				operations = append(operations, status.Operation{Op: "test", Path: path}, status.Operation{Op: "add", Path: path, Value: []string{l.Finalizer}})
			case wanted:
				operations = append(operations, status.Operation{Op: "add", Path: append(path, "-"), Value: l.Finalizer})
			}
			for i, name := range slices.Backward(finalizers) {
				if item := append(slices.Clip(path), strconv.Itoa(i)); name == l.Finalizer {
					operations = append(operations, status.Operation{Op: "test", Path: item, Value: name}, status.Operation{Op: "remove", Path: item})
				}
			}
			return status.JSONPatch(operations...)
		},
		send: func(ctx context.Context, into client.Object, patch client.Patch) error {
			return run.Client().Patch(ctx, into, patch)
		},
	})
	if err != nil {
		return nil, fmt.Errorf("updating finalizer %s: %w", l.Finalizer, err)
	}
	return obj, nil
}
