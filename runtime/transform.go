package runtime

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// trimmedAnnotation stands in for the annotation that was dropped, among others that stay. Without it, a merge
// patch that removes the last of those would be for all annotations, the dropped one included.
const trimmedAnnotation = "kindred.dev/trimmed"

// TrimMetadata is a cache transform that keeps managedFields and kubectl's last-applied
// annotation, which holds a Secret's whole body, out of metadata-only caches. It leaves whole
// objects alone, since an update would write the loss back.
//
//	ctrl.Options{Cache: cache.Options{DefaultTransform: kindred.TrimMetadata}}
func TrimMetadata(obj any) (any, error) {
	partial, ok := obj.(*metav1.PartialObjectMetadata)
	// It writes only where it must: informers may transform an object that is already being read.
	if ok && partial.ManagedFields != nil {
		partial.ManagedFields = nil
	}
	if ok && metav1.HasAnnotation(partial.ObjectMeta, corev1.LastAppliedConfigAnnotation) {
		delete(partial.Annotations, corev1.LastAppliedConfigAnnotation)
		if partial.Annotations[trimmedAnnotation] = ""; len(partial.Annotations) == 1 {
			partial.Annotations = nil
		}
	}
	return obj, nil
}
