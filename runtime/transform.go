package runtime

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TrimMetadata is a cache transform that keeps managedFields and kubectl's last-applied
// annotation, which holds a Secret's whole body, out of metadata-only caches. It leaves whole
// objects alone, since an update would write the loss back.
//
//	ctrl.Options{Cache: cache.Options{DefaultTransform: kindred.TrimMetadata}}
func TrimMetadata(obj any) (any, error) {
	if partial, ok := obj.(*metav1.PartialObjectMetadata); ok {
		trim(partial)
	}
	return obj, nil
}

// trim writes only where it must: informers may transform an object that is already being read.
func trim(obj *metav1.PartialObjectMetadata) {
	if obj.ManagedFields != nil {
		obj.ManagedFields = nil
	}
	if _, ok := obj.Annotations[corev1.LastAppliedConfigAnnotation]; ok {
		delete(obj.Annotations, corev1.LastAppliedConfigAnnotation)
		if len(obj.Annotations) == 0 {
			obj.Annotations = nil
		}
	}
}
