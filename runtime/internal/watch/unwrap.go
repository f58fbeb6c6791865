package watch

// controller-runtime keeps three facts of a cache to itself: its namespaces, its label filters, and
// the informers behind one of several namespaces. Without the last, a relist that shows nothing
// could not be told from silence. They are all fixed once the cache is made, and are only read here.
// Tests hold these names to each supported version.

import (
	"reflect"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

// informersOf returns the informer of each namespace, with "" for all others.
func informersOf(informer cache.Informer, namespaced bool) map[string]cache.Informer {
	inner, several := field[map[string]cache.Informer](reflect.ValueOf(informer), "namespaceToInformer")
	if several && namespaced {
		return inner
	}
	for _, only := range inner {
		informer = only
	}
	return map[string]cache.Informer{"": informer}
}

// filtersOf returns the label filter of each namespace, with "" for all others, or nil for a cache of another make.
func filtersOf(c cache.Cache, gvk schema.GroupVersionKind) map[string]labels.Selector {
	value := reflect.ValueOf(c)
	if byKind, ok := field[map[schema.GroupVersionKind]cache.Cache](value, "caches"); ok && byKind[gvk] != nil {
		return filtersOf(byKind[gvk], gvk)
	}
	if inner, ok := field[cache.Cache](value, "defaultCache"); ok {
		return filtersOf(inner, gvk)
	}
	if byNamespace, ok := field[map[string]cache.Cache](value, "namespaceToCache"); ok {
		filters := map[string]labels.Selector{}
		for namespace, inner := range byNamespace {
			filters[namespace] = filtersOf(inner, gvk)[""]
		}
		return filters
	}
	if filter, ok := field[labels.Selector](value, "selector", "Label"); ok {
		if filter == nil {
			filter = labels.Everything()
		}
		return map[string]labels.Selector{"": filter}
	}
	return nil
}

// field reads the field at a path below a pointer, if there is one of just that type.
func field[T any](value reflect.Value, path ...string) (found T, ok bool) {
	if value.Kind() != reflect.Pointer {
		return found, false
	}
	value = value.Elem()
	for _, name := range path {
		if value.Kind() != reflect.Struct {
			return found, false
		}
		value = value.FieldByName(name)
	}
	if !value.IsValid() || value.Type() != reflect.TypeFor[T]() {
		return found, false
	}
	return *(*T)(value.Addr().UnsafePointer()), true
}
