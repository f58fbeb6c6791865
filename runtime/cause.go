package runtime

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
)

// ChangeType says what happened.
type ChangeType = cause.Type

const (
	// Created is an object that has appeared.
	Created = cause.Created
	// Updated is an object that has changed, or been replaced by another of its name.
	Updated = cause.Updated
	// Deleted is an object that is gone, or has left a filtered cache.
	Deleted = cause.Deleted
	// Initial is an object that existed when the controller started.
	Initial = cause.Initial
	// Resync is the cache's periodic reminder of an unchanged object, or a run that makes up for
	// what a watch has missed.
	Resync = cause.Resync
	// Requeued is a RequeueAfter or every= timer, or the retry after an error.
	Requeued = cause.Requeued
	// Generic is a wake-up from a [Waker] or a raw source.
	Generic = cause.Generic
)

// The values of a cause's Relation that name no declared relation.
const (
	RelationPrimary = cause.Primary
	RelationSource  = cause.RawSource
)

// Change is a change to a secondary, as hooks get it: its GVK, Key and Type, and the hook's own copies Old
// and New. Old is nil for Created and Initial, New for Deleted. Changes that queue up are merged into one.
type Change[T client.Object] = cause.Change[T]

// Cause is one reason for a run: a Relation, and the GVK, Key, Type and ResourceVersion of the change. It is
// a hint for logs and decisions: lists of causes are bounded, so a reconciler still has to look at the whole state.
type Cause = cause.Cause

// EnqueuedError is the [context.Cause] of a context that [Run.UntilEnqueued] ended. It has the Cause, and
// wraps [context.Canceled].
type EnqueuedError = cause.EnqueuedError

// Waker lets a Run hook wake one primary with Wake, or all with WakeAll. It is safe for concurrent use and never blocks.
type Waker = relation.Waker
