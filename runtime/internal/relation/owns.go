package relation

import (
	"context"
	"iter"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
)

// owns relates objects to the primaries in their ownerReferences.
type owns struct{ *Relation }

// byOwner is the index of objects by the UIDs of their owners of one kind.
type byOwner schema.GroupKind

func (kind byOwner) owners(obj client.Object) iter.Seq[metav1.OwnerReference] {
	return func(yield func(metav1.OwnerReference) bool) {
		for _, owner := range obj.GetOwnerReferences() {
			if owner.Kind == kind.Kind && groupOf(owner.APIVersion) == kind.Group && !yield(owner) {
				return
			}
		}
	}
}

func (kind byOwner) Terms(obj client.Object) (terms []index.Term) {
	for owner := range kind.owners(obj) {
		terms = append(terms, index.TermOf(owner.UID))
	}
	return terms
}

func (o owns) index() byOwner { return byOwner(o.controller.Primary.Kind.GVK.GroupKind()) }

func (o owns) hasOwner(obj client.Object, is func(metav1.OwnerReference) bool) bool {
	for owner := range o.index().owners(obj) {
		if (o.AnyOwner || owner.Controller != nil && *owner.Controller) && is(owner) {
			return true
		}
	}
	return false
}

func (o owns) named(obj client.Object) []client.ObjectKey {
	var keys []client.ObjectKey
	o.hasOwner(obj, func(owner metav1.OwnerReference) bool {
		keys = append(keys, client.ObjectKey{Name: owner.Name})
		return false
	})
	return o.locatePrimaries(obj.GetNamespace(), keys, "")
}

func (o owns) primaries(_ context.Context, state client.Object) ([]client.ObjectKey, bool) {
	return o.named(state), true
}

func (o owns) same(a, b client.Object) bool { return slices.Equal(o.named(a), o.named(b)) }

// reowned reports whether an object has passed from a primary to its successor of the same name.
func (o owns) reowned(before, after client.Object) bool {
	return o.hasOwner(before, func(old metav1.OwnerReference) bool {
		return o.hasOwner(after, func(owner metav1.OwnerReference) bool { return owner.Name == old.Name && owner.UID != old.UID })
	})
}

// queries leaves out the children of an earlier primary of this name.
func (o owns) queries(primary client.Object) ([]index.Query, error) {
	isPrimary := func(owner metav1.OwnerReference) bool {
		return owner.Name == primary.GetName() && owner.UID == primary.GetUID()
	}
	return []index.Query{{Selection: o.everything(primary), By: o.index(), Term: index.TermOf(primary.GetUID()), Accepts: func(obj client.Object) bool {
		return o.admits(client.ObjectKeyFromObject(obj)) && (primary.GetNamespace() == "" || obj.GetNamespace() != "") && o.hasOwner(obj, isPrimary)
	}}}, nil
}
