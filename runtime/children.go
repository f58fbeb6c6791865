package runtime

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/children"
)

// Owned is the handle of an owns relation. It reads the primary's children, and writes them.
//
// A child belongs to the primary's namespace unless it names another. It gets the primary as its controller,
// or where it cannot have an ownerReference a mark, and is then deleted before the primary's finalizer goes.
// An object of the same name that is not the primary's is an error, and is never changed.
type Owned[T client.Object] struct{ Many[T] }

func (h Owned[T]) write(do func(children.Set, client.Object) (client.Object, error), obj T) (none T, _ error) {
	set, err := h.run().Children(h.topic())
	if err != nil {
		return none, err
	}
	live, err := do(set, obj)
	return copyAs[T](h.Signal, live), err
}

// Apply makes the fields that obj sets hold on the server, by server-side apply, and returns the live object.
// A zero field of a Go struct is not set, unless it is a custom kind's and has no omitempty; a pointer to zero is.
// What an earlier call set and this one does not is removed. Where nothing would change, nothing is sent. obj is not changed.
func (h Owned[T]) Apply(obj T) (T, error) { return h.write(children.Set.Apply, obj) }

// Ensure creates obj if it is absent, and otherwise returns the live object untouched.
func (h Owned[T]) Ensure(obj T) (T, error) { return h.write(children.Set.Ensure, obj) }

// Sync applies the objects, and then deletes the others that this relation has applied for the primary. After
// a failed apply it deletes nothing.
func (h Owned[T]) Sync(objs ...T) error {
	set, err := h.run().Children(h.topic())
	if err != nil {
		return err
	}
	objects := make([]client.Object, len(objs))
	for i, obj := range objs {
		objects[i] = obj
	}
	return set.Sync(objects)
}

// Ready returns nil when every child is ready by kstatus, and a Job complete. Otherwise it returns [Waiting], or
// [Stalled] for a child that has failed, and names the child. The primary is woken when that changes, whatever on= says.
func (h Owned[T]) Ready() error {
	set, err := h.run().Children(h.topic())
	if err != nil {
		return err
	}
	return set.Ready()
}
