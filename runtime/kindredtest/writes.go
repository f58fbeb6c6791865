package kindredtest

import (
	"cmp"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

// Verb is what a write is meant to do.
type Verb = observe.Verb

// Every patch and apply is an Update, but for the apply with which a handle creates a child.
const (
	Create = observe.Create
	Update = observe.Update
	Delete = observe.Delete
)

// Write is a request that may have changed an object. Dry runs and Events are none.
type Write struct {
	Verb Verb
	GVK  schema.GroupVersionKind
	Key  client.ObjectKey
	// Status is set for a write to that subresource.
	Status bool
	// Version is that of the object as written. It is empty after a deletion, a failure, or a write that is known
	// to have changed nothing.
	Version string
	Err     error
}

// String reads like "update Store shop/corner (status)" or "create Secret shop/key (AlreadyExists)".
func (w Write) String() string {
	text := observe.Write{Verb: w.Verb, GVK: w.GVK, Key: w.Key, Status: w.Status}.String()
	if w.Err != nil {
		text += " (" + cmp.Or(string(apierrors.ReasonForError(w.Err)), "failed") + ")"
	}
	return text
}

// Writes lists writes in the order in which they returned.
type Writes []Write

// String gives them on one line.
func (writes Writes) String() string { return cmp.Or(join(writes, ", "), "no writes") }
