package wiring_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kindred-gen/kindred/runtime/wiring"
)

// TestPodRefsFindsEveryName sets each field of a PodSpec that names an object, one at a time, so
// that one which a later Kubernetes adds is noticed.
func TestPodRefsFindsEveryName(t *testing.T) {
	var spec corev1.PodSpec
	tried := 0
	extractEachString(reflect.ValueOf(&spec).Elem(), "", func(path string) {
		var want []wiring.Ref
		switch lower := strings.ToLower(path); {
		case strings.HasSuffix(lower, "serviceaccount") || strings.HasSuffix(lower, "serviceaccountname"):
			want = []wiring.Ref{{Kind: "ServiceAccount", Name: "x"}}
		case !strings.HasSuffix(lower, "name"):
		case strings.Contains(lower, "secret"):
			want = []wiring.Ref{{Kind: "Secret", Name: "x"}}
		case strings.Contains(lower, "configmap"):
			want = []wiring.Ref{{Kind: "ConfigMap", Name: "x"}}
		case strings.Contains(lower, "persistentvolumeclaim"):
			want = []wiring.Ref{{Kind: "PersistentVolumeClaim", Name: "x"}}
		}
		tried += len(want)
		got := wiring.PodRefs(&spec, "Secret", "ConfigMap", "PersistentVolumeClaim", "ServiceAccount")
		got = slices.DeleteFunc(got, func(ref wiring.Ref) bool { return ref == wiring.Ref{Kind: "ServiceAccount", Name: "default"} })
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	})
	if tried < 29 {
		t.Errorf("tried only %d fields that name an object", tried)
	}
}

func TestPodRefsFindsTheClaimThatAnEphemeralVolumeClones(t *testing.T) {
	const claim = "PersistentVolumeClaim"
	var spec corev1.PodSpec
	for _, template := range []corev1.PersistentVolumeClaimSpec{
		{DataSource: &corev1.TypedLocalObjectReference{Kind: claim, Name: "one"}},
		{DataSourceRef: &corev1.TypedObjectReference{Kind: claim, Name: "two"}},
		{DataSource: &corev1.TypedLocalObjectReference{Kind: "VolumeSnapshot", Name: "no claim"}},
		{DataSourceRef: &corev1.TypedObjectReference{Kind: claim, Name: "elsewhere", Namespace: new("other")}},
	} {
		ephemeral := &corev1.EphemeralVolumeSource{VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: template}}
		spec.Volumes = append(spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{Ephemeral: ephemeral}})
	}
	if got, want := wiring.PodRefs(&spec, claim), []wiring.Ref{{Kind: claim, Name: "one"}, {Kind: claim, Name: "two"}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// extractEachString sets each string below v to "x" in turn, and calls visit while it is set.
func extractEachString(v reflect.Value, path string, visit func(path string)) {
	if !v.CanSet() {
		return
	}
	defer v.SetZero()
	switch v.Kind() {
	case reflect.String:
		v.SetString("x")
		visit(path)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		extractEachString(v.Elem(), path, visit)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		extractEachString(v.Index(0), path, visit)
	case reflect.Struct:
		for field, value := range v.Fields() {
			extractEachString(value, path+"."+field.Name, visit)
		}
	}
}
