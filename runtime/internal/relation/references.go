package relation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/view"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// Ref is one reference as an object spells it.
type Ref struct {
	Name, Namespace, Kind, Group, APIVersion string
}

func (ref Ref) key() client.ObjectKey {
	return client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}
}

// names reports whether the reference can mean the kind. Versions never matter.
func (ref Ref) names(kind object.Kind) bool {
	if ref.Kind != "" && ref.Kind != kind.GVK.Kind {
		return false
	}
	if ref.APIVersion != "" {
		return groupOf(ref.APIVersion) == kind.GVK.Group
	}
	return ref.Group == "" || ref.Group == cmp.Or(kind.GVK.Group, "core")
}

func groupOf(apiVersion string) string {
	return schema.FromAPIVersionAndKind(apiVersion, "").Group
}

// references relates primaries to the objects that they name.
type references struct {
	*Relation

	mu sync.RWMutex
	// byTarget is by the hash of a target's key, which takes a quarter of the room.
	byTarget index.Postings[index.Term, client.ObjectKey]
}

// retarget is called with mu held.
func (r *references) retarget(primary client.ObjectKey, from, to []client.ObjectKey) {
	for _, target := range from {
		r.byTarget.Remove(index.TermOf(target), primary)
	}
	for _, target := range to {
		r.byTarget.Add(index.TermOf(target), primary)
	}
}

func (r *references) primaries(_ context.Context, state client.Object) ([]client.ObjectKey, bool) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byTarget.Append(nil, index.TermOf(client.ObjectKeyFromObject(state))), true
}

func (*references) same(_, _ client.Object) bool { return true }

func (r *references) names(primary client.Object) ([]client.ObjectKey, error) {
	return r.targets(primary.GetNamespace(), r.Refs(primary))
}

// track extracts references again rather than keep them, to save memory.
func (r *references) track(ev *watch.Event, _ view.Step) bool {
	key, before, after := ev.Key, ev.Before, ev.After
	oldRefs, newRefs := extractFrom(before, r.Refs), extractFrom(after, r.Refs)
	if slices.Equal(oldRefs, newRefs) {
		return false
	}
	from, _ := r.targets(key.Namespace, oldRefs)
	to, _ := r.targets(key.Namespace, newRefs)
	dropped, added := withoutCommon(from, to)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.retarget(key, dropped, added)
	return len(dropped)+len(added) > 0
}

func (r *references) retrack(all func() []client.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byTarget = index.Postings[index.Term, client.ObjectKey]{}
	for _, primary := range all() {
		targets, _ := r.names(primary)
		r.retarget(client.ObjectKeyFromObject(primary), nil, targets)
	}
}

func (r *references) rows() int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byTarget.Len()
}

// targets returns the keys of this kind among a primary's references, and what is wrong with the others.
func (r *Relation) targets(namespace string, refs []Ref) ([]client.ObjectKey, error) {
	var keys []client.ObjectKey
	var problems []error
	for i, ref := range refs {
		position := slices.IndexFunc(r.Kinds, func(s Secondary) bool { return ref.names(s.Kind) })
		if ref.Name == "" || position >= 0 && r.Kinds[position].Kind.GVK != r.Kind.GVK {
			continue
		}
		key, err := r.locate(namespace, ref.key(), r.Namespace, r.Source)
		if position < 0 {
			err = r.unlistedKind(ref)
		}
		if err != nil {
			problems = append(problems, err)
		} else {
			keys = append(slices.Grow(keys, len(refs)-i), key)
		}
	}
	return object.SortedKeys(keys), errors.Join(problems...)
}

func (r *Relation) unlistedKind(ref Ref) error {
	var listed []string
	for _, s := range r.Kinds {
		listed = append(listed, s.Kind.GVK.GroupKind().String())
	}
	given := schema.GroupKind{Group: cmp.Or(ref.Group, groupOf(ref.APIVersion)), Kind: cmp.Or(ref.Kind, r.Kinds[0].Kind.GVK.Kind)}
	return fmt.Errorf("relation %s: %q is of kind %q, which is not one of %s", r.Name, ref.Name, given, strings.Join(listed, ", "))
}

// withoutCommon returns what only a has and what only b has. Both are sorted.
func withoutCommon(a, b []client.ObjectKey) (onlyA, onlyB []client.ObjectKey) {
	for len(a) > 0 && len(b) > 0 {
		switch order := object.CompareKeys(a[0], b[0]); {
		case order < 0:
			onlyA, a = append(onlyA, a[0]), a[1:]
		case order > 0:
			onlyB, b = append(onlyB, b[0]), b[1:]
		default:
			a, b = a[1:], b[1:]
		}
	}
	return append(onlyA, a...), append(onlyB, b...)
}

func extractFrom[T any](obj client.Object, extract func(client.Object) []T) []T {
	if obj == nil {
		return nil
	}
	return extract(obj)
}
