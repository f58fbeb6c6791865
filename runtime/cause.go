package runtime

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ChangeType says what happened.
type ChangeType string

const (
	// Created is an object that has appeared.
	Created ChangeType = "Created"
	// Updated is an object that has changed, or been replaced by another of its name.
	Updated ChangeType = "Updated"
	// Deleted is an object that is gone, or has left a filtered cache.
	Deleted ChangeType = "Deleted"
	// Initial is an object that existed when the controller started.
	Initial ChangeType = "Initial"
	// Resync is the cache's periodic reminder of an unchanged primary, or a run that makes up for
	// what a watch has missed.
	Resync ChangeType = "Resync"
	// Requeued is a RequeueAfter timer, or the retry after an error.
	Requeued ChangeType = "Requeued"
	// Generic is a wake-up from a [Waker] or a raw source.
	Generic ChangeType = "Generic"
)

// The values of [Cause.Relation] that name no declared relation.
const (
	RelationPrimary = "Primary"
	RelationSource  = "RawSource"
)

// Change is a change to a secondary, as hooks get it. Old and New are the hook's own copies. Old
// is nil for Created and Initial, New for Deleted. Changes that queue up are merged into one.
type Change[T client.Object] struct {
	GVK      schema.GroupVersionKind
	Key      client.ObjectKey
	Type     ChangeType
	Old, New T
}

// Cause is one reason for a run. It is a hint for logs and decisions: lists of causes are
// bounded, so a reconciler still has to look at the whole state.
type Cause struct {
	Relation        string
	GVK             schema.GroupVersionKind
	Key             client.ObjectKey
	Type            ChangeType
	ResourceVersion string
}

// String reads like "Catalog: ConfigMap shop/prices updated".
func (c Cause) String() string {
	if c.GVK.Kind == "" {
		return c.Relation
	}
	return c.Relation + ": " + c.GVK.Kind + " " + keyString(c.Key) + " " + strings.ToLower(string(c.Type))
}

func keyString(key client.ObjectKey) string { return strings.TrimPrefix(key.String(), "/") }

// EnqueuedError is the [context.Cause] of a context that [Run.UntilEnqueued] ended.
type EnqueuedError struct{ Cause Cause }

func (e *EnqueuedError) Error() string { return "enqueued again by " + e.Cause.String() }

// Unwrap lets code that looks for a cancellation find one.
func (e *EnqueuedError) Unwrap() error { return context.Canceled }

const maxCauses = 32

// causes is a bounded list with the latest cause for each object. The causes themselves are
// shared between primaries and never change.
type causes []*Cause

func (list causes) with(cause *Cause) causes {
	i := slices.IndexFunc(list, func(c *Cause) bool {
		return c.Key == cause.Key && c.Relation == cause.Relation && c.GVK == cause.GVK
	})
	if i >= 0 {
		list[i] = cause
	} else if len(list) < maxCauses {
		list = append(list, cause)
	}
	return list
}

func (list causes) values() []Cause {
	var values []Cause
	for _, cause := range list {
		values = append(values, *cause)
	}
	return values
}
