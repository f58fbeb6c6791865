package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func compareKeys(a, b client.ObjectKey) int {
	if a.Namespace != b.Namespace {
		return strings.Compare(a.Namespace, b.Namespace)
	}
	return strings.Compare(a.Name, b.Name)
}

// sortedKeys sorts in place and drops repeats.
func sortedKeys(keys []client.ObjectKey) []client.ObjectKey {
	slices.SortFunc(keys, compareKeys)
	return slices.Compact(keys)
}

func (ref Ref) key() client.ObjectKey {
	return client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}
}

// names reports whether the reference can mean the kind. Versions never matter.
func (ref Ref) names(kind Kind) bool {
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

// locate completes a key that an object in namespace from has given for one of target's objects.
// This is where namespaces are kept apart.
func (l *link) locate(from string, key client.ObjectKey, fallback string, target *watch) (client.ObjectKey, error) {
	if !target.namespaced.Load() {
		return client.ObjectKey{Name: key.Name}, nil
	}
	key.Namespace = cmp.Or(key.Namespace, fallback, from)
	if key.Namespace == "" {
		return key, fmt.Errorf("relation %s: %s %q is named without a namespace", l.name, target.gvk.Kind, key.Name)
	}
	if from != "" && key.Namespace != from && key.Namespace != fallback && !l.crossNamespace {
		return key, fmt.Errorf("relation %s: %s %s is outside namespace %q, and crossNamespace is false",
			l.name, target.gvk.Kind, strings.TrimSuffix(key.String(), "/"), from)
	}
	return key, nil
}

// targets returns the keys of this link's kind among a primary's references, and what is wrong with
// the others.
func (l *link) targets(namespace string, refs []Ref) ([]client.ObjectKey, error) {
	var keys []client.ObjectKey
	var problems []error
	for i, ref := range refs {
		position := slices.IndexFunc(l.kinds, ref.names)
		if ref.Name == "" || position >= 0 && position != l.position {
			continue
		}
		key, err := l.locate(namespace, ref.key(), l.namespace, l.watch)
		if position < 0 {
			err = l.unlistedKind(ref)
		}
		if err != nil {
			problems = append(problems, err)
		} else {
			keys = append(slices.Grow(keys, len(refs)-i), key)
		}
	}
	return sortedKeys(keys), errors.Join(problems...)
}

func (l *link) unlistedKind(ref Ref) error {
	var listed []string
	for _, kind := range l.kinds {
		listed = append(listed, kind.GVK.GroupKind().String())
	}
	given := schema.GroupKind{Group: cmp.Or(ref.Group, groupOf(ref.APIVersion)), Kind: cmp.Or(ref.Kind, l.kinds[0].GVK.Kind)}
	return fmt.Errorf("relation %s: %q is of kind %q, which is not one of %s", l.name, ref.Name, given, strings.Join(listed, ", "))
}

// refsOf returns a primary's references, from its fields or from the Keys hook.
func (l *link) refsOf(primary client.Object) []Ref {
	if l.keysHook == nil {
		return l.refs(primary)
	}
	var refs []Ref
	for _, key := range l.keysHook(copyOf(primary, l.engine.primary.gvk)) {
		refs = append(refs, Ref{Name: key.Name, Namespace: key.Namespace, Kind: l.kind.GVK.Kind, Group: l.kind.GVK.Group})
	}
	return refs
}

// named returns the primaries that a secondary names as its owners or in its back-references.
func (l *link) named(obj client.Object) []client.ObjectKey {
	if obj == nil || !l.admits(client.ObjectKeyFromObject(obj)) {
		return nil
	}
	var keys []client.ObjectKey
	add := func(ref Ref, fallback string) {
		if key, err := l.locate(obj.GetNamespace(), ref.key(), fallback, l.engine.primary); err == nil && ref.Name != "" {
			keys = append(keys, key)
		}
	}
	if l.shape == Owns {
		l.eachOwner(obj, func(name string, _ types.UID) { add(Ref{Name: name}, "") })
		return sortedKeys(keys)
	}
	for _, ref := range l.backrefs(obj) {
		if ref.names(l.engine.primary.kind) {
			add(ref, l.namespace)
		}
	}
	return sortedKeys(keys)
}

func (l *link) eachOwner(obj client.Object, visit func(name string, uid types.UID)) {
	primary := l.engine.primary.gvk
	for _, owner := range obj.GetOwnerReferences() {
		controls := owner.Controller != nil && *owner.Controller
		if (controls || l.anyOwner) && owner.Kind == primary.Kind && groupOf(owner.APIVersion) == primary.Group {
			visit(owner.Name, owner.UID)
		}
	}
}

// reowned reports whether an object has passed from a primary to its successor of the same name.
func (l *link) reowned(before, after client.Object) (passed bool) {
	l.eachOwner(before, func(oldName string, oldUID types.UID) {
		l.eachOwner(after, func(name string, uid types.UID) { passed = passed || name == oldName && uid != oldUID })
	})
	return passed
}

// admits reports false for a secondary outside the one namespace that the relation is confined to.
func (l *link) admits(secondary client.ObjectKey) bool {
	return l.shape == Refers || l.shape == Selects && l.namesNamespace || l.shape == Backref ||
		l.namespace == "" || secondary.Namespace == "" || secondary.Namespace == l.namespace
}

// reach returns the namespace that holds every primary a secondary can be related to, or "" for all.
func (l *link) reach(secondary client.ObjectKey) string {
	if !l.engine.primary.namespaced.Load() || l.shape != Owns && (l.crossNamespace || l.namespace != "") {
		return ""
	}
	return secondary.Namespace
}
