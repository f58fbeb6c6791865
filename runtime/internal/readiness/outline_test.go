package readiness

import (
	"math/rand"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/randfill"
)

func oneOf[T any](values ...T) func(*T, randfill.Continue) {
	return func(into *T, c randfill.Continue) { *into = values[c.Intn(len(values))] }
}

// The values are few, so that counts often agree and kstatus gets to its later checks.
func TestAnOutlineIsJudgedAsTheWholeObjectIs(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.3).NumElements(0, 2).MaxDepth(8).Funcs(
		oneOf[int32](2, 2, 2, 2, 2, 1, 0),
		oneOf[int64](2, 2, 2, 2, 1, 0),
		oneOf("", "Unschedulable", "NewReplicaSetAvailable", "ProgressDeadlineExceeded"),
		oneOf(corev1.ConditionTrue, corev1.ConditionFalse),
		oneOf(corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed),
		oneOf(corev1.PodReady, corev1.PodScheduled),
		oneOf(appsv1.DeploymentAvailable, appsv1.DeploymentProgressing),
		oneOf(appsv1.OnDeleteStatefulSetStrategyType, appsv1.RollingUpdateStatefulSetStrategyType),
		oneOf(batchv1.JobComplete, batchv1.JobFailed),
		func(m *metav1.ObjectMeta, c randfill.Continue) {
			*m = metav1.ObjectMeta{Generation: 2, CreationTimestamp: metav1.NewTime(time.Now().Add(time.Duration(c.Intn(2)*2-1) * time.Hour))}
			if c.Intn(20) == 0 {
				m.DeletionTimestamp = &m.CreationTimestamp
			}
		},
		oneOf(metav1.Now()), oneOf(metav1.TypeMeta{}), oneOf(corev1.PodSpec{}),
	)
	for gvk, obj := range map[schema.GroupVersionKind]client.Object{
		appsv1.SchemeGroupVersion.WithKind("Deployment"):  &appsv1.Deployment{},
		appsv1.SchemeGroupVersion.WithKind("StatefulSet"): &appsv1.StatefulSet{},
		appsv1.SchemeGroupVersion.WithKind("ReplicaSet"):  &appsv1.ReplicaSet{},
		appsv1.SchemeGroupVersion.WithKind("DaemonSet"):   &appsv1.DaemonSet{},
		batchv1.SchemeGroupVersion.WithKind("Job"):        &batchv1.Job{},
		corev1.SchemeGroupVersion.WithKind("Pod"):         &corev1.Pod{},
	} {
		filler.RandSource(rand.NewSource(1)) // The kinds come in no fixed order.
		seen := map[State]bool{}
		for range 500 {
			filler.Fill(obj)
			fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
			if err != nil {
				t.Fatal(err)
			}
			want, wantWhy := Of(&unstructured.Unstructured{Object: fields}, gvk)
			if got, why := Of(obj, gvk); got != want || why != wantWhy {
				t.Fatalf("got %v, %q; want %v, %q, for %v", got, why, want, wantWhy, fields)
			}
			seen[want] = true
		}
		if !seen[Ready] || !seen[Pending] {
			t.Errorf("the verdicts on %s are only %v", gvk.Kind, seen)
		}
	}
}
