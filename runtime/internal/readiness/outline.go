package readiness

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// fieldsOf returns as much of an object as the verdict depends on. Converting a workload's pod
// template would be nine tenths of the work, and every update of its status is judged.
func fieldsOf(obj client.Object) (map[string]any, error) {
	switch o := obj.(type) {
	case *appsv1.Deployment:
		return outline(o, spec{Replicas: o.Spec.Replicas, ProgressDeadlineSeconds: o.Spec.ProgressDeadlineSeconds}, &o.Status)
	case *appsv1.StatefulSet:
		return outline(o, spec{Replicas: o.Spec.Replicas, UpdateStrategy: &o.Spec.UpdateStrategy}, &o.Status)
	case *appsv1.ReplicaSet:
		return outline(o, spec{Replicas: o.Spec.Replicas}, &o.Status)
	case *appsv1.DaemonSet:
		return outline(o, spec{}, &o.Status)
	case *batchv1.Job:
		return outline(o, spec{Parallelism: o.Spec.Parallelism, Completions: o.Spec.Completions}, &o.Status)
	case *corev1.Pod:
		return outline(o, spec{}, &o.Status)
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
}

type metadata struct {
	Generation        int64        `json:"generation,omitempty"`
	CreationTimestamp metav1.Time  `json:"creationTimestamp"`
	DeletionTimestamp *metav1.Time `json:"deletionTimestamp,omitempty"`
}

type spec struct {
	Replicas                *int32                            `json:"replicas,omitempty"`
	ProgressDeadlineSeconds *int32                            `json:"progressDeadlineSeconds,omitempty"`
	Parallelism             *int32                            `json:"parallelism,omitempty"`
	Completions             *int32                            `json:"completions,omitempty"`
	UpdateStrategy          *appsv1.StatefulSetUpdateStrategy `json:"updateStrategy,omitempty"`
}

func outline[Status any](obj client.Object, s spec, status *Status) (map[string]any, error) {
	return runtime.DefaultUnstructuredConverter.ToUnstructured(&struct {
		Metadata metadata `json:"metadata"`
		Spec     spec     `json:"spec"`
		Status   *Status  `json:"status"`
	}{metadata{obj.GetGeneration(), obj.GetCreationTimestamp(), obj.GetDeletionTimestamp()}, s, status})
}
