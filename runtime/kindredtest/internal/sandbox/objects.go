package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

func (s *Sandbox) allMade() []made {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.made)
}

// read returns nil for an object that has gone.
func (s *Sandbox) read(ctx context.Context, m made) (*unstructured.Unstructured, error) {
	obj := object.NewUnstructured(m.kind)
	if err := s.admin.Get(ctx, m.key, obj); err != nil || obj.GetUID() != m.uid {
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

// Objects reads those that have been made and are still there. It leaves out what a garbage collector, which
// envtest lacks, would delete.
func (s *Sandbox) Objects(ctx context.Context) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	gone := map[types.UID]bool{}
	for _, m := range s.allMade() {
		obj, err := s.read(ctx, m)
		if err != nil {
			return nil, err
		}
		if gone[m.uid] = obj == nil; obj != nil {
			objects = append(objects, obj)
		}
	}
	for count := 0; count != len(objects); {
		count = len(objects)
		objects = slices.DeleteFunc(objects, func(obj *unstructured.Unstructured) bool {
			owners := obj.GetOwnerReferences()
			gone[obj.GetUID()] = len(owners) > 0 && !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return !gone[owner.UID] })
			return gone[obj.GetUID()]
		})
	}
	return objects, nil
}

// Clear removes every object that has been made, whatever its finalizers. Nobody may be writing.
func (s *Sandbox) Clear(ctx context.Context) error {
	for _, m := range slices.Backward(s.allMade()) {
		err := wait.PollUntilContextCancel(ctx, time.Millisecond, true, func(ctx context.Context) (bool, error) {
			obj, err := s.read(ctx, m)
			if obj == nil {
				return true, err
			}
			if err = s.remove(ctx, obj); apierrors.IsConflict(err) {
				return false, nil
			}
			return false, client.IgnoreNotFound(err)
		})
		if err != nil {
			return fmt.Errorf("removing %s %s: %w", m.kind.Kind, object.KeyString(m.key), err)
		}
	}
	return nil
}

// remove takes the next step towards the object's end.
func (s *Sandbox) remove(ctx context.Context, obj *unstructured.Unstructured) error {
	switch {
	case obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) > 0:
		return s.admin.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
	case obj.GetDeletionTimestamp() != nil && obj.GroupVersionKind() == corev1.SchemeGroupVersion.WithKind("Namespace"):
		unstructured.RemoveNestedField(obj.Object, "spec", "finalizers")
		if err := s.admin.SubResource("finalize").Update(ctx, obj); err != nil {
			return err
		}
	}
	return s.admin.Delete(ctx, obj, client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: new(obj.GetUID())})
}
