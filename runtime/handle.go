package runtime

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
)

// Many is the handle of a relation with any number of objects of one kind.
type Many[T client.Object] struct{ Signal }

// One is the handle of a reference to at most one object.
type One[T client.Object] struct{ Many[T] }

func (s Signal) reader() (relation.Reader, error) { return s.run().Reader(s.topic()) }

func as[T client.Object](obj client.Object) T {
	typed, _ := obj.(T) // It is nil or of that type.
	return typed
}

func allAs[T client.Object](objects []client.Object) []T {
	typed := make([]T, len(objects))
	for i, obj := range objects {
		typed[i] = obj.(T)
	}
	return typed
}

func copyAs[T client.Object](s Signal, obj client.Object) (none T) {
	if obj == nil {
		return none
	}
	return object.Copy(obj, s.topic().GVK).(T)
}

func copiesAs[T client.Object](s Signal, objects []client.Object) []T {
	typed := make([]T, len(objects))
	for i, obj := range objects {
		typed[i] = copyAs[T](s, obj)
	}
	return typed
}

func (s Signal) list() ([]client.Object, error) {
	r, err := s.reader()
	if err != nil {
		return nil, err
	}
	return r.List()
}

func (s Signal) get() (client.Object, error) {
	r, err := s.reader()
	if err != nil {
		return nil, err
	}
	keys, err := r.Keys()
	if err != nil || len(keys) == 0 {
		return nil, err
	}
	return r.Get(keys[0])
}

// List returns copies of the related objects, ordered by namespace and name. Objects that are named
// but missing are left out. Where some of the primary's references or selectors are invalid, it
// returns the objects of the others along with the error.
func (h Many[T]) List() ([]T, error) {
	objects, err := h.list()
	return copiesAs[T](h.Signal, objects), err
}

// ViewAll is List without the copies, for a run that only looks. The objects are the cache's own, and must
// never be changed. Their TypeMeta may be empty.
func (h Many[T]) ViewAll() ([]T, error) {
	objects, err := h.list()
	return allAs[T](objects), err
}

// Keys returns the keys of the related objects, in order. For a reference these are the keys that
// the primary names, whether or not the objects exist.
func (h Many[T]) Keys() ([]client.ObjectKey, error) {
	r, err := h.reader()
	if err != nil {
		return nil, err
	}
	return r.Keys()
}

// Digest returns a hash of the content of the objects that List gives, without their metadata and status, and
// salted with the primary's UID. Put it in a pod template to roll the pods when that content changes.
func (h Many[T]) Digest() (string, error) { return h.digest(false) }

// Digest is that of [Many], but returns the error of Get for an object that is missing.
func (h One[T]) Digest() (string, error) { return h.digest(true) }

func (s Signal) digest(required bool) (string, error) {
	r, err := s.reader()
	if err != nil {
		return "", err
	}
	return r.Digest(required)
}

// Get returns a copy of the object. It returns nil, nil when the primary names none of this kind,
// and a NotFound error when it names one that is missing.
func (h One[T]) Get() (T, error) {
	obj, err := h.get()
	return copyAs[T](h.Signal, obj), err
}

// View is Get without the copy, on the terms of [Many.ViewAll].
func (h One[T]) View() (T, error) {
	obj, err := h.get()
	return as[T](obj), err
}
