package runtime

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// IfUndefinedRunKindredGenerateV1 is named by generated code, so that code written for another
// revision of these declarations fails to compile with the fix in the message.
const IfUndefinedRunKindredGenerateV1 = true

// Controller declares one controller. Generated code fills it in.
type Controller[P client.Object] struct {
	Name      string
	Kind      Kind
	Workers   int
	Finalizer string
	// On reports whether an update of the primary counts. Nil: every update does.
	On func(before, after P) bool
	// Status is nil where the reconciler saves the status itself.
	Status Status[P]
	// SetObservedGeneration is nil where the status has no such field.
	SetObservedGeneration func(obj P, generation int64)
	Relations             []Relation[P]
}

// Shape says how a relation ties secondaries to primaries.
type Shape int

// The shapes, one for each marker. WatchesAll is watches with all=true.
const (
	Owns Shape = iota + 1
	Refers
	Selects
	Backref
	Watches
	WatchesAll
	External
)

// Relation declares one relation of a primary P.
type Relation[P client.Object] struct {
	Name         string
	Shape        Shape
	MetadataOnly bool
	Optional     bool
	AnyOwner     bool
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
	Run func(ctx context.Context, wake Waker) error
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
	Filter   func(obj P, change Change[S]) bool
	Handle   func(ctx context.Context, change Change[S]) error
}

// Secondary is a [Watch] of any kind.
type Secondary[P client.Object] interface {
	erase(P) secondary
}

// Scope says whether a kind's objects live in namespaces.
type Scope int

// With UnknownScope the API server is asked. Its answer also overrides the other two.
const (
	UnknownScope Scope = iota
	Namespaced
	ClusterScoped
)

// Kind is a kind's constant identity, carried beside its objects.
type Kind struct {
	GVK      schema.GroupVersionKind
	Resource string
	Scope    Scope
	New      func() client.Object
}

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
	return Kind{GVK: gvk, Resource: resource, New: func() client.Object { return newUnstructured(gvk) }}
}

// Ref is one reference as an object spells it. One with no name is ignored. An empty Namespace,
// Kind or Group takes the relation's default; APIVersion, when set, gives the group.
type Ref struct {
	Name, Namespace, Kind, Group, APIVersion string
}

// Selector is one label selector as a primary spells it. It matches objects that satisfy both
// Match and Labels, so the zero value matches everything.
type Selector struct {
	Match  *metav1.LabelSelector
	Labels map[string]string
	// Namespace, when empty, takes the relation's default.
	Namespace string
}

// Waker lets a Run hook wake primaries. It is safe for concurrent use and never blocks.
type Waker interface {
	Wake(key client.ObjectKey)
	WakeAll()
}
