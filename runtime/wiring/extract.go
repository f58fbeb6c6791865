package wiring

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// LabelsChanged serves on=labels.
func LabelsChanged(before, after metav1.Object) bool {
	return !maps.Equal(before.GetLabels(), after.GetLabels())
}

// AnnotationsChanged serves on=annotations.
func AnnotationsChanged(before, after metav1.Object) bool {
	return !maps.Equal(before.GetAnnotations(), after.GetAnnotations())
}

// AnnotationChanged serves on=annotation:<key>. Adding or removing an empty one is a change.
func AnnotationChanged(before, after metav1.Object, key string) bool {
	old, had := before.GetAnnotations()[key]
	current, has := after.GetAnnotations()[key]
	return old != current || had != has
}

// Differs compares two values of a field as the API server does: 1Gi equals 1024Mi, and an empty
// list equals none.
func Differs[T any](before, after T) (differs bool) {
	// The semantic comparison panics at an unexported field of a type that it does not know.
	defer func() {
		if recover() != nil {
			differs = !reflect.DeepEqual(before, after)
		}
	}()
	return !equality.Semantic.DeepEqual(before, after)
}

// SortedKeys returns a map's keys in order.
func SortedKeys[M ~map[K]V, K ~string, V any](m M) []K { return slices.Sorted(maps.Keys(m)) }

// SortedValues returns a map's values in the order of their keys.
func SortedValues[M ~map[K]V, K ~string, V any](m M) []V {
	values := make([]V, 0, len(m))
	for _, key := range SortedKeys(m) {
		values = append(values, m[key])
	}
	return values
}

// SplitNames serves format=namespace/name, in place. A name of any other form stays as it is, so
// that it is reported as it was written.
func SplitNames(refs []Ref) []Ref {
	for i, ref := range refs {
		if namespace, name, _ := strings.Cut(ref.Name, "/"); name != "" && !strings.Contains(name, "/") {
			refs[i].Namespace, refs[i].Name = cmp.Or(namespace, ref.Namespace), name
		}
	}
	return refs
}

// HasKey reports whether a map has the key.
func HasKey[M ~map[K]V, K ~string, V any](m M, key K) bool {
	_, ok := m[key]
	return ok
}

// Text returns an optional string, or "" where it is unset.
func Text[S ~string](s *S) string {
	if s == nil {
		return ""
	}
	return string(*s)
}

// Descend returns root and every value below it in a recursive type.
func Descend[T any](root *T, children func(*T) []*T) []*T {
	all := []*T{root}
	for i := 0; i < len(all); i++ {
		all = append(all, children(all[i])...)
	}
	return all
}

// MatchLabels returns the selector that a map of labels stands for.
func MatchLabels[M ~map[K]V, K, V ~string](labels M) *metav1.LabelSelector {
	match := make(map[string]string, len(labels))
	for key, value := range labels {
		match[string(key)] = string(value)
	}
	return &metav1.LabelSelector{MatchLabels: match}
}

// HasRequirements reports whether a selector is other than empty.
func HasRequirements(selector *metav1.LabelSelector) bool {
	return len(selector.MatchLabels) > 0 || len(selector.MatchExpressions) > 0
}
