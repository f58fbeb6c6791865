// Package wiring holds what only generated code names: the declaration of a controller, the entry points
// that take it, and the helpers of extractors.
package wiring

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/internal/lifecycle"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
	"github.com/kindred-gen/kindred/runtime/internal/status"
)

// IfUndefinedRunKindredGenerateV2 is named by generated code, so that code written for another
// revision of these declarations fails to compile with the fix in the message.
const IfUndefinedRunKindredGenerateV2 = true

// Controller declares one controller. Generated code fills it in.
type Controller[P client.Object] struct {
	Name      string
	Kind      Kind
	Workers   int
	Finalizer string
	// On reports whether an update of the primary counts. Nil: every update does.
	On func(before, after P) bool
	// Status is unset where the reconciler saves the status itself.
	Status Status[P]
	// SetObservedGeneration is nil where the status has no such field.
	SetObservedGeneration func(obj P, generation int64)
	// Conditions is set for conditions=auto.
	Conditions func(obj P) *[]metav1.Condition
	// Suspended and Every serve suspend= and every=. An interval of zero is none.
	Suspended func(obj P) bool
	Every     func(obj P) time.Duration
	Relations []Relation[P]
}

// Shape says how a relation ties secondaries to primaries.
type Shape = relation.Shape

// The shapes, one for each marker. WatchesAll is watches with all=true.
const (
	Owns       = relation.Owns
	Refers     = relation.Refers
	Selects    = relation.Selects
	Backref    = relation.Backref
	Watches    = relation.Watches
	WatchesAll = relation.WatchesAll
	External   = relation.External
	Reads      = relation.Reads
)

// Relation declares one relation of a primary P.
type Relation[P client.Object] struct {
	Name         string
	Shape        Shape
	MetadataOnly bool
	Optional     bool
	AnyOwner     bool
	// Adopt and Recreate are for Owns: it takes over an object with no controller, and replaces a child to change an immutable field.
	Adopt, Recreate bool
	// Narrow watches through a label selector: NarrowTo, or for Owns a label that its children get.
	Narrow   bool
	NarrowTo string
	// CrossNamespace relates a namespaced primary to objects in other namespaces.
	CrossNamespace bool
	// Namespace is the marker's literal namespace: where the named or selected object lives.
	Namespace string
	// NamesNamespace is set where a field or a template can give the namespace.
	NamesNamespace bool
	Workers        int
	// Debounce is nil for the default window, and zero for none.
	Debounce *time.Duration
	// Refs or Keys, the user's hook, is set for Refers.
	Refs func(obj P) []Ref
	Keys func(obj P) []client.ObjectKey
	// Selectors is set for Selects. An object is related when any of them matches.
	Selectors func(obj P) []Selector
	// Run is set for External.
	Run func(ctx context.Context, wake runtime.Waker) error
	// Kinds lists the secondary's kinds. The first is the default for a reference that names none.
	Kinds []Secondary[P]
}

// Watch declares one kind of a relation. S is *metav1.PartialObjectMetadata where the relation is
// metadata-only, and the type that Kind.New returns otherwise.
type Watch[P, S client.Object] struct {
	Kind Kind
	// On reports whether an update counts. Nil: every update does.
	On func(before, after S) bool
	// Backrefs is set for Backref.
	Backrefs func(obj S) []Ref
	Map      func(ctx context.Context, obj S) ([]client.ObjectKey, error)
	Filter   func(obj P, change runtime.Change[S]) bool
	Handle   func(ctx context.Context, change runtime.Change[S]) error
}

// Secondary is a [Watch] of any kind.
type Secondary[P client.Object] interface {
	erase(P) relation.Secondary
}

// Scope says whether a kind's objects live in namespaces.
type Scope = object.Scope

// What the API server says overrides these.
const (
	Namespaced    = object.Namespaced
	ClusterScoped = object.ClusterScoped
)

// Kind is a kind's constant identity, carried beside its objects.
type Kind = object.Kind

// TypedKind declares a kind whose Go type is T.
func TypedKind[T any, PT interface {
	*T
	client.Object
}](group, version, kind, resource string, scope Scope) Kind {
	gvk := schema.GroupVersionKind{Group: group, Version: version, Kind: kind}
	return Kind{GVK: gvk, Resource: resource, Scope: scope, New: func() client.Object { return PT(new(T)) }}
}

// UnstructuredKind declares a kind that has no Go type.
func UnstructuredKind(group, version, kind, resource string) Kind {
	gvk := schema.GroupVersionKind{Group: group, Version: version, Kind: kind}
	return Kind{GVK: gvk, Resource: resource, New: func() client.Object { return object.NewUnstructured(gvk) }}
}

// Ref is one reference as an object spells it. One with no Name is ignored. An empty Namespace,
// Kind or Group takes the relation's default; APIVersion, when set, gives the group.
type Ref = relation.Ref

// Selector is one label selector as a primary spells it. It matches objects that satisfy both Match and
// Labels, so the zero value matches everything. An empty Namespace takes the relation's default.
type Selector = relation.Selector

// Status gives the runtime a primary's status. See [AutoStatus].
type Status[P client.Object] struct{ at lifecycle.Status }

// AutoStatus has the status in the given field saved after each run.
func AutoStatus[P client.Object, S any](field func(P) *S, fields ...Field) Status[P] {
	return Status[P]{lifecycle.StatusAt(field, fields)}
}

// Field says what the CRD asks of a field of the status, where its Go type does not show it: its Path, what to do
// with a Zero, and for a list its Keys, or whether it is a Set or holds Conditions. A map or struct may be Atomic.
type Field = status.Field

// What is stored for a zero: nothing for an optional field, and for a required one the zero, or in place of
// null an empty list or map.
const (
	Omitted  = status.Omitted
	Kept     = status.Kept
	KeptList = status.KeptList
	KeptMap  = status.KeptMap
)
