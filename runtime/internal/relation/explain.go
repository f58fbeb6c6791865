package relation

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// Marker returns the name of the one that declares a relation of this shape.
func (s Shape) Marker() string {
	return [...]string{Owns: "owns", Refers: "ref", Selects: "selects", Backref: "backref", Watches: "watches", WatchesAll: "watches", External: "external", Reads: "reads"}[s]
}

// Affects returns the primaries that a change to the object would wake, and whether the cache has it.
func (r *Relation) Affects(ctx context.Context, key client.ObjectKey) (primaries []client.ObjectKey, cached bool) {
	state, cached := r.stateOf(key)
	// Without the object, only those who know it by name can be found.
	if !r.admits(key) || !cached && (r.Shape == Selects || r.Shape == Backref || r.Shape == Watches) {
		return nil, cached
	}
	primaries, _ = r.mapper.primaries(ctx, state)
	return object.SortedKeys(primaries), cached
}

// stateOf returns the cache's object, or else one with only the key.
func (r *Relation) stateOf(key client.ObjectKey) (_ client.Object, cached bool) {
	if state := r.Source.Get(key); state != nil {
		return state, true
	}
	state := r.Source.NewObject()
	state.SetNamespace(key.Namespace)
	state.SetName(key.Name)
	return state, false
}

// OutOfReach reports whether only its namespace keeps the object from being related to the primary.
func (r *Relation) OutOfReach(ctx context.Context, key client.ObjectKey, primary client.Object) bool {
	state, cached := r.stateOf(key)
	home := primary.GetNamespace()
	if !r.admits(key) {
		home = r.Namespace
	}
	if key.Namespace == "" || home == "" || key.Namespace == home || !cached && r.Shape == Watches {
		return false
	}
	if r.Refs != nil && slices.ContainsFunc(r.Refs(primary), func(ref Ref) bool { return ref.key() == key && ref.names(r.Kind) }) {
		return true
	}
	moved := object.Copy(state, r.Kind.GVK)
	moved.SetNamespace(home)
	primaries, _ := r.mapper.primaries(ctx, moved)
	return slices.Contains(primaries, client.ObjectKeyFromObject(primary))
}
