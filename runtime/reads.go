package runtime

import "sigs.k8s.io/controller-runtime/pkg/client"

// Tracked is the handle of a reads relation. Whatever a run reads through it, or looks for and does not find,
// wakes the primary when it changes, until a later run finishes without reading it.
type Tracked[T client.Object] struct{ Signal }

// Get returns a copy of the object, or a NotFound error. A key with no namespace means the primary's, and
// another needs crossNamespace=true.
func (h Tracked[T]) Get(key client.ObjectKey) (T, error) {
	obj, err := h.run().Tracked(h.topic()).GetTracked(key)
	return copyAs[T](h.Signal, obj), err
}

// List returns copies of the objects that match, ordered by namespace and name. With no namespace it lists in the
// primary's, and another needs crossNamespace=true.
func (h Tracked[T]) List(opts ...client.ListOption) ([]T, error) {
	objects, err := h.run().Tracked(h.topic()).ListTracked(*(&client.ListOptions{}).ApplyOptions(opts))
	return copiesAs[T](h.Signal, objects), err
}

// View is Get without the copy, on the terms of [Many.ViewAll].
func (h Tracked[T]) View(key client.ObjectKey) (T, error) {
	obj, err := h.run().Tracked(h.topic()).GetTracked(key)
	return as[T](obj), err
}

// ViewAll is List without the copies, on the terms of [Many.ViewAll].
func (h Tracked[T]) ViewAll(opts ...client.ListOption) ([]T, error) {
	objects, err := h.run().Tracked(h.topic()).ListTracked(*(&client.ListOptions{}).ApplyOptions(opts))
	return allAs[T](objects), err
}
