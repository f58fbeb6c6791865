package runtime

import (
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Many is the handle of a relation with any number of objects of one kind.
type Many[T client.Object] struct{ Signal }

// One is the handle of a reference to at most one object.
type One[T client.Object] struct{ Many[T] }

// ManyOf returns a run's handle for one kind of a relation.
func ManyOf[T client.Object](run *Run, relation string, kind Kind) Many[T] {
	return Many[T]{Signal{run, topic{relation, kind.GVK}}}
}

// OneOf returns a run's handle for one kind of a relation.
func OneOf[T client.Object](run *Run, relation string, kind Kind) One[T] {
	return One[T]{ManyOf[T](run, relation, kind)}
}

func (h Many[T]) reader() (reader, error) {
	primary, err := h.run.object()
	return reader{h.run.engine.handles[h.topic], h.run, primary}, err
}

// List returns copies of the related objects, ordered by namespace and name. Objects that are named
// but missing are left out. Where some of the primary's references or selectors are invalid, it
// returns the objects of the others along with the error.
func (h Many[T]) List() ([]T, error) {
	r, err := h.reader()
	if err != nil {
		return nil, err
	}
	objects, err := r.list()
	typed := make([]T, len(objects))
	for i, obj := range objects {
		typed[i] = obj.(T)
	}
	return typed, err
}

// Keys returns the keys of the related objects, in order. For a reference these are the keys that
// the primary names, whether or not the objects exist.
func (h Many[T]) Keys() ([]client.ObjectKey, error) {
	r, err := h.reader()
	if err != nil {
		return nil, err
	}
	if r.shape == Refers {
		return r.named()
	}
	objects, err := r.list()
	keys := make([]client.ObjectKey, len(objects))
	for i, obj := range objects {
		keys[i] = client.ObjectKeyFromObject(obj)
	}
	return keys, err
}

// Get returns a copy of the object. It returns nil, nil when the primary names none of this kind,
// and a NotFound error when it names one that is missing.
func (h One[T]) Get() (T, error) {
	var none T
	r, err := h.reader()
	if err != nil {
		return none, err
	}
	keys, err := r.named()
	if err != nil || len(keys) == 0 {
		return none, err
	}
	obj, err := r.get(keys[0])
	if err != nil {
		return none, err
	}
	if obj == nil {
		return none, fmt.Errorf("relation %s: %w", r.name, apierrors.NewNotFound(r.watch.resource(), keys[0].Name))
	}
	return obj.(T), nil
}

// reader reads one link's objects for one run.
type reader struct {
	*link
	run     *Run
	primary client.Object
}

func (r reader) named() ([]client.ObjectKey, error) {
	return r.targets(r.primary.GetNamespace(), r.refsOf(r.primary))
}

func (r reader) list() ([]client.Object, error) {
	if r.shape == Refers {
		keys, invalid := r.named()
		objects, err := r.getAll(keys, r.get, r.live() || r.watch.form == metadataForm)
		return objects, errors.Join(invalid, err)
	}
	q, invalid := r.query()
	objects, err := r.search(q)
	slices.SortFunc(objects, func(a, b client.Object) int {
		return compareKeys(client.ObjectKeyFromObject(a), client.ObjectKeyFromObject(b))
	})
	return objects, errors.Join(invalid, err)
}
