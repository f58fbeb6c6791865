package relation

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/marks"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/readiness"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// owns relates objects to the primaries in their ownerReferences, or in the mark that stands for one.
type owns struct{ *Relation }

// byOwner is the index of objects of one kind by the UIDs of their owners of another.
type byOwner struct{ owner, child schema.GroupKind }

type owner struct {
	key              client.ObjectKey
	uid              types.UID
	controls, marked bool
}

func (by byOwner) owners(obj client.Object) iter.Seq[owner] {
	return func(yield func(owner) bool) {
		for _, ref := range obj.GetOwnerReferences() {
			if ref.Kind == by.owner.Kind && groupOf(ref.APIVersion) == by.owner.Group &&
				!yield(owner{client.ObjectKey{Namespace: obj.GetNamespace(), Name: ref.Name}, ref.UID, ref.Controller != nil && *ref.Controller, false}) {
				return
			}
		}
		if mark, ok := marks.OwnerOf(obj, by.child); ok && mark.Kind == by.owner {
			yield(owner{mark.Key, mark.UID, true, true})
		}
	}
}

func (by byOwner) Terms(obj client.Object) (terms []index.Term) {
	for owner := range by.owners(obj) {
		terms = append(terms, index.TermOf(owner.uid))
	}
	return terms
}

func (o owns) index() byOwner {
	return byOwner{o.controller.Primary.Kind.GVK.GroupKind(), o.Kind.GVK.GroupKind()}
}

// Marks reports whether some of the relation's children cannot have an ownerReference.
func (r *Relation) Marks() bool {
	return r.Shape == Owns && r.controller.Primary.Namespaced() && (r.CrossNamespace || !r.Source.Namespaced())
}

func (o owns) owners(obj client.Object) (all []owner) {
	// A child that another relation has made is that one's alone.
	if mark := marks.ChildOf(obj); mark.Relation != o.Name && mark.Controller == o.controller.Name && slices.Contains(o.Siblings, mark.Relation) {
		return nil
	}
	primary := o.controller.Primary
	for owner := range o.index().owners(obj) {
		owner.key = primary.Normalize(owner.key)
		if (owner.controls || o.AnyOwner) && (!owner.marked || o.Marks()) && (owner.key.Namespace != "") == primary.Namespaced() {
			all = append(all, owner)
		}
	}
	return all
}

func (o owns) named(obj client.Object) []client.ObjectKey {
	var keys []client.ObjectKey
	for _, owner := range o.owners(obj) {
		keys = append(keys, owner.key)
	}
	return object.SortedKeys(keys)
}

// primaries includes those that wait for a stranger's object to go.
func (o owns) primaries(ctx context.Context, state client.Object) ([]client.ObjectKey, bool) {
	waiting, _ := o.read.primaries(ctx, state)
	if len(waiting) == 0 {
		return o.named(state), true
	}
	return object.SortedKeys(append(waiting, o.named(state)...)), true
}

func (o owns) same(a, b client.Object) bool { return slices.Equal(o.named(a), o.named(b)) }

// matters reports whether an update counts whatever on= says: the object has passed from a primary to its successor
// of the same name, it has changed hands while a primary waits for it, or its readiness has changed and runs ask about that.
func (o owns) matters(ev *watch.Event) bool {
	after := o.owners(ev.After)
	for _, old := range o.owners(ev.Before) {
		if slices.ContainsFunc(after, func(now owner) bool { return now.key == old.key && now.uid != old.uid }) {
			return true
		}
	}
	if holderOf(ev.Before) != holderOf(ev.After) && o.read.awaits(ev.Key) {
		return true
	}
	if len(after) == 0 || ev.Resync() || !o.awaited.Load() {
		return false
	}
	if !o.Source.Whole() {
		return true
	}
	was, _ := readiness.Of(ev.Before, o.Kind.GVK)
	is, _ := readiness.Of(ev.After, o.Kind.GVK)
	return was != is
}

func holderOf(obj client.Object) string {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return string(owner.UID)
	}
	return obj.GetAnnotations()[marks.Owner]
}

// AwaitReadiness comes before a run looks at its children's readiness.
func (r *Relation) AwaitReadiness() { r.awaited.Store(true) }

// queries leaves out the children of an earlier primary of this name.
func (o owns) queries(primary client.Object) ([]index.Query, error) {
	key, uid := client.ObjectKeyFromObject(primary), primary.GetUID()
	return []index.Query{{Selection: o.everything(primary), By: o.index(), Term: index.TermOf(uid), Accepts: func(obj client.Object) bool {
		return o.admits(client.ObjectKeyFromObject(obj)) && slices.ContainsFunc(o.owners(obj), func(owner owner) bool { return owner.key == key && owner.uid == uid })
	}}}, nil
}

// Owned returns the primary's children, which need not be whole.
func (r Reader) Owned() ([]client.Object, error) {
	if !r.Source.Watched {
		return r.List()
	}
	queries, _ := r.mapper.(searcher).queries(r.Primary)
	objects, err := r.Source.Find(r.Context, r.Actor, queries[0])
	return object.Sorted(objects), r.wrap(err)
}

// Place completes a child's key, and refuses one that the relation would not find again.
func (r Reader) Place(key client.ObjectKey) (client.ObjectKey, error) {
	if r.Source.Namespaced() {
		key.Namespace = cmp.Or(key.Namespace, r.Namespace)
	}
	key, err := r.locate(r.Primary.GetNamespace(), key, "", r.Source)
	switch {
	case err != nil:
		return key, err
	case !r.admits(key):
		return key, fmt.Errorf("relation %s: %s %s is outside namespace %q, to which the relation is confined", r.Name, r.Kind.GVK.Kind, key, r.Namespace)
	case r.Primary.GetNamespace() != key.Namespace && r.Primary.GetNamespace() != "" && !r.controller.Finalizes:
		return key, fmt.Errorf("relation %s: %s %s cannot have an ownerReference, so the controller needs finalizer= to delete it", r.Name, r.Kind.GVK.Kind, object.KeyString(key))
	}
	return key, r.wrap(r.Source.Covers(key.Namespace))
}
