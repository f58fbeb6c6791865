package relation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/outcome"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// Reader reads a relation's objects for one run. They are whole and shared, and must not be changed.
type Reader struct {
	*Relation
	Context context.Context
	Actor   *view.Actor
	Primary client.Object
}

func (r Reader) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("relation %s: %w", r.Name, err)
}

// Names returns the keys that the primary names, and false for a relation that names none.
func (r Reader) Names() (keys []client.ObjectKey, named bool, err error) {
	n, named := r.mapper.(namer)
	if named {
		keys, err = n.names(r.Primary)
	}
	return keys, named, err
}

// Get returns a NotFound error for an object that does not exist.
func (r Reader) Get(key client.ObjectKey) (obj client.Object, err error) {
	switch s := r.Source; {
	case s.Whole():
		if obj, err = s.Read(r.Context, r.Actor, key); obj == nil && err == nil && !s.Missing() {
			err = s.Covers(key.Namespace)
		}
	case !s.Missing():
		obj, err = s.Fetch(r.Context, r.Actor, key)
	}
	if err != nil {
		return nil, r.wrap(err)
	}
	if r.Actor.Got(r.Kind.GVK.GroupKind(), key, obj); obj == nil {
		return nil, r.missing(key)
	}
	return obj, nil
}

func (r Reader) missing(key client.ObjectKey) error {
	var err error = apierrors.NewNotFound(r.Kind.GroupResource(), key.Name)
	if r.Source.Whole() {
		err = r.Source.Explain(err, key)
	}
	return outcome.Missing(r.Name, !r.Off, r.wrap(err))
}

// Keys returns those of the related objects in order, or for a reference those that the primary names.
func (r Reader) Keys() ([]client.ObjectKey, error) {
	if keys, named, err := r.Names(); named {
		return keys, err
	}
	// A key needs no more than the cache has.
	find := func(q index.Query) ([]client.Object, error) {
		if s := r.Source; s.Installed() && s.Covers(q.Namespace) == nil {
			return s.Find(r.Context, r.Actor, q)
		}
		return r.find(q)
	}
	objects, err := r.search(find)
	return object.Keys(objects), err
}

// List returns the related objects in order. Where some of the primary's references or selectors are
// invalid, those of the others come with the error.
func (r Reader) List() (objects []client.Object, err error) {
	keys, named, invalid := r.Names()
	if !named {
		return r.search(r.find)
	}
	objects, err = r.getAll(keys)
	return r.listed(objects, invalid, err)
}

func (r Reader) listed(objects []client.Object, invalid, err error) ([]client.Object, error) {
	if err == nil {
		r.Actor.Listed(r.Kind.GVK.GroupKind(), r.Name, objects)
	}
	return objects, errors.Join(invalid, r.wrap(err))
}

func (r Reader) getAll(keys []client.ObjectKey) ([]client.Object, error) {
	s := r.Source
	switch {
	case s.Whole():
	case s.Missing():
		return nil, nil
	default:
		return s.FetchAll(r.Context, r.Actor, keys)
	}
	objects, err := s.ReadAll(r.Context, r.Actor, keys)
	for i := 0; err == nil && !s.Missing() && len(objects) < len(keys) && i < len(keys); i++ {
		err = s.Covers(keys[i].Namespace)
	}
	return objects, err
}

func (r Reader) search(find func(index.Query) ([]client.Object, error)) (all []client.Object, err error) {
	queries, invalid := r.mapper.(searcher).queries(r.Primary)
	for i := 0; i < len(queries) && err == nil; i++ {
		var found []client.Object
		found, err = find(queries[i])
		all = append(all, found...)
	}
	return r.listed(object.Sorted(all), invalid, err)
}

func (r Reader) find(q index.Query) (found []client.Object, err error) {
	s := r.Source
	// The controller may have written to a kind that has only just been installed.
	if err := s.Covers(q.Namespace); err != nil || s.Missing() && !s.Whole() {
		return nil, err
	}
	switch {
	case s.Whole():
		return s.Find(r.Context, r.Actor, q)
	case s.Watched && q.By != nil:
		// The server has no index for this, and would send the whole namespace.
		if found, err = s.Find(r.Context, r.Actor, q); err == nil {
			found, err = s.FetchAll(r.Context, r.Actor, object.Keys(found))
		}
	default:
		found, err = s.FetchList(r.Context, r.Actor, q.Selection)
	}
	return slices.DeleteFunc(found, func(obj client.Object) bool { return !q.Matches(obj) }), err
}
