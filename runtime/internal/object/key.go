package object

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CompareKeys orders by namespace and then by name.
func CompareKeys(a, b client.ObjectKey) int {
	if a.Namespace != b.Namespace {
		return strings.Compare(a.Namespace, b.Namespace)
	}
	return strings.Compare(a.Name, b.Name)
}

// SortedKeys sorts in place and drops repeats.
func SortedKeys(keys []client.ObjectKey) []client.ObjectKey {
	slices.SortFunc(keys, CompareKeys)
	return slices.Compact(keys)
}

// Sorted sorts in place by key and drops repeats.
func Sorted(objects []client.Object) []client.Object {
	compare := func(a, b client.Object) int {
		return CompareKeys(client.ObjectKeyFromObject(a), client.ObjectKeyFromObject(b))
	}
	slices.SortFunc(objects, compare)
	return slices.CompactFunc(objects, func(a, b client.Object) bool { return compare(a, b) == 0 })
}

// Keys returns the objects' keys.
func Keys(objects []client.Object) []client.ObjectKey {
	keys := make([]client.ObjectKey, len(objects))
	for i, obj := range objects {
		keys[i] = client.ObjectKeyFromObject(obj)
	}
	return keys
}

// KeyString is "namespace/name", or the name alone. Informers key their stores by it.
func KeyString(key client.ObjectKey) string {
	if key.Namespace == "" {
		return key.Name
	}
	return key.Namespace + "/" + key.Name
}

// ParseKey undoes [KeyString].
func ParseKey(text string) client.ObjectKey {
	if namespace, name, found := strings.Cut(text, "/"); found {
		return client.ObjectKey{Namespace: namespace, Name: name}
	}
	return client.ObjectKey{Name: text}
}

// AtLeast orders two versions of one resource. "" comes before all others. Those of a server that
// does not use integers, as an aggregated one may not, are only ever equal.
func AtLeast(version, floor string) bool {
	return floor == "" || version == floor || Newer(version, floor)
}

// Newer reports whether version is known to come after the other.
func Newer(version, than string) bool {
	if version == "" || than == "" {
		return version != ""
	}
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err == nil && order > 0
}

// Version returns "" for nil.
func Version(obj client.Object) string {
	if obj == nil {
		return ""
	}
	return obj.GetResourceVersion()
}

// Find returns the object with the key from a sorted list, or nil.
func Find(sorted []client.Object, key client.ObjectKey) client.Object {
	i, found := slices.BinarySearchFunc(sorted, key, func(obj client.Object, key client.ObjectKey) int {
		return CompareKeys(client.ObjectKeyFromObject(obj), key)
	})
	if !found {
		return nil
	}
	return sorted[i]
}
