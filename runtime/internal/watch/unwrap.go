package watch

// controller-runtime keeps three facts of a cache to itself: its namespaces, its settings for each, and
// the informers behind one of several namespaces. Without the last, a relist that shows nothing
// could not be told from silence. They are all fixed once the cache is made, and are only read here.
// Tests hold these names to each supported version.

import (
	"reflect"

	"k8s.io/apimachinery/pkg/fields"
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

// cachesOf returns the cache that has the kind in each namespace, with "" for all others.
func cachesOf(c cache.Cache, gvk schema.GroupVersionKind, namespaced bool) map[string]cache.Cache {
	value := reflect.ValueOf(c)
	if byKind, ok := field[map[schema.GroupVersionKind]cache.Cache](value, "caches"); ok && byKind[gvk] != nil {
		return cachesOf(byKind[gvk], gvk, namespaced)
	}
	if inner, ok := field[cache.Cache](value, "defaultCache"); ok {
		return cachesOf(inner, gvk, namespaced)
	}
	if inner, _ := field[cache.Cache](value, "clusterCache"); inner != nil && !namespaced {
		return map[string]cache.Cache{"": inner}
	}
	if byNamespace, ok := field[map[string]cache.Cache](value, "namespaceToCache"); ok {
		return byNamespace
	}
	return map[string]cache.Cache{"": c}
}

// filtersOf returns each cache's filters by label and by field, or nil for caches of another make.
func filtersOf(caches map[string]cache.Cache) (filters map[string]labels.Selector, byField map[string]fields.Selector) {
	filters, byField = map[string]labels.Selector{}, map[string]fields.Selector{}
	for namespace, c := range caches {
		filter, ok := field[labels.Selector](reflect.ValueOf(c), "selector", "Label")
		if !ok {
			return nil, nil
		}
		if filters[namespace] = filter; filter == nil {
			filters[namespace] = labels.Everything()
		}
		if byField[namespace], _ = field[fields.Selector](reflect.ValueOf(c), "selector", "Field"); byField[namespace] == nil {
			byField[namespace] = fields.Everything()
		}
	}
	return filters, byField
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
