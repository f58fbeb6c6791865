// Package cause says what has happened to an object, and why a run happens.
package cause

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// Type says what happened.
type Type string

// Package runtime documents these.
const (
	Created  Type = "Created"
	Updated  Type = "Updated"
	Deleted  Type = "Deleted"
	Initial  Type = "Initial"
	Resync   Type = "Resync"
	Requeued Type = "Requeued"
	Generic  Type = "Generic"
)

// The values of [Cause.Relation] that name no declared relation.
const (
	Primary   = "Primary"
	RawSource = "RawSource"
)

// Change is a change to a secondary, as hooks get it.
type Change[T client.Object] struct {
	GVK      schema.GroupVersionKind
	Key      client.ObjectKey
	Type     Type
	Old, New T
}

// Cause is one reason for a run.
type Cause struct {
	Relation        string
	GVK             schema.GroupVersionKind
	Key             client.ObjectKey
	Type            Type
	ResourceVersion string
}

// String reads like "Catalog: ConfigMap shop/prices updated".
func (c Cause) String() string {
	switch {
	case c.GVK.Kind == "":
		return c.Relation
	case c.Key.Name == "":
		return c.Relation + ": " + c.GVK.Kind + " " + strings.ToLower(string(c.Type))
	}
	return c.Relation + ": " + c.GVK.Kind + " " + object.KeyString(c.Key) + " " + strings.ToLower(string(c.Type))
}

// EnqueuedError ends a wait.
type EnqueuedError struct{ Cause Cause }

func (e *EnqueuedError) Error() string { return "enqueued again by " + e.Cause.String() }

// Unwrap lets code that looks for a cancellation find one.
func (e *EnqueuedError) Unwrap() error { return context.Canceled }

// Topic selects causes. A zero field matches everything.
type Topic struct {
	Relation string
	GVK      schema.GroupVersionKind
}

// Topic is the narrowest one that matches the cause.
func (c *Cause) Topic() Topic { return Topic{c.Relation, c.GVK} }

// Matches reports whether the topic selects the cause.
func (t Topic) Matches(c *Cause) bool {
	return (t.Relation == "" || t.Relation == c.Relation) && (t.GVK.Empty() || t.GVK == c.GVK)
}

const maxCauses = 32

// List is a bounded list with the latest cause for each object. The causes themselves are shared
// between primaries and never change.
type List []*Cause

// With may change the list in place.
func (list List) With(added *Cause) List {
	i := slices.IndexFunc(list, func(c *Cause) bool { return c.Key == added.Key && c.Topic() == added.Topic() })
	if i >= 0 {
		list[i] = added
	} else if len(list) < maxCauses {
		list = append(list, added)
	}
	return list
}

// Values returns copies.
func (list List) Values() []Cause {
	var values []Cause
	for _, c := range list {
		values = append(values, *c)
	}
	return values
}
