// Package model is the plain description of controllers that the generator resolves from markers
// and that templates print. It holds no syntax trees and reads no files.
package model

import (
	"go/token"
	"path"
	"strings"
	"time"
)

// Project is everything that one run found.
type Project struct {
	// Controllers is sorted by name.
	Controllers []*Controller
	// Packages lists the import paths that were searched for markers.
	Packages []string
	// Warnings lists the types below a primary that could not be searched. It is nil for none.
	Warnings error
}

// Controller is one +kindred:controller marker and its relations.
type Controller struct {
	// Name is the one in metrics and logs.
	Name string
	// Package is the import path of the package that holds the marker.
	Package string
	Marker  Marker
	Primary *Kind
	// Options holds the marker's arguments as written, less name and for.
	Options   []string
	Workers   int
	Finalizer string
	// On is nil where every update counts.
	On *On
	// Status is nil where kindred does not save the status.
	Status *Status
	// Suspend leads to the bool of suspend=. Every is nil without every=.
	Suspend   *Value
	Every     *Interval
	Relations []*Relation
	RBAC      []Rule
	// Assumptions lists what the extractors take for granted about the Go types.
	Assumptions []Assumption
}

// PackageName is the name of the generated package and of its folder.
func (c *Controller) PackageName() string { return strings.ReplaceAll(c.Name, "-", "") }

// Marker is a marker in the source.
type Marker struct {
	Text string
	// Target names the type or field that it stands on, such as StoreSpec.TLS.
	Target   string
	Position token.Position
}

// Status says how to reach the status from the primary.
type Status struct {
	Steps []Step
	Type  *Type
	// ObservedGeneration leads from the primary to that field. It is nil where there is none.
	ObservedGeneration []Step
	GenerationType     *Type
	// Conditions is set for conditions=auto.
	Conditions *Value
	Fields     []StatusField
}

// Shape is the name of the marker that declares a relation.
type Shape string

// The shapes.
const (
	Owns     Shape = "owns"
	Refers   Shape = "ref"
	Selects  Shape = "selects"
	Backref  Shape = "backref"
	Reads    Shape = "reads"
	Watches  Shape = "watches"
	External Shape = "external"
)

// Relation is one relation, merged from every marker of its name.
type Relation struct {
	Name    string
	Shape   Shape
	Markers []Marker
	// Kinds is empty for External.
	Kinds []*Secondary
	// Paths says for a reader where the references or selectors are, such as .spec.sources[*].name
	// or .metadata.labels[app]. They start at the primary, or at the secondary for Backref.
	Paths []string
	// Options holds the marker's arguments as written, less kind, name and those behind Paths.
	Options []string

	MetadataOnly, Optional, AnyOwner, All bool
	Computed, Filter, Handler             bool
	CrossNamespace, NamesNamespace        bool
	Adopt, Recreate, Narrow               bool
	// NarrowTo is the label selector that narrow=true comes to. Owns has none: its label is the runtime's.
	NarrowTo string
	// Single is set where at most one object is related.
	Single bool
	// Namespace is a namespace= without placeholders.
	Namespace string
	Workers   int
	Debounce  *time.Duration
	// Extractor is set for Selects, and for Refers unless Computed.
	Extractor *Extractor
}

// Secondary is one kind of a relation.
type Secondary struct {
	*Kind
	// Watched is the type that hooks and extractors get.
	Watched *Type
	// On is nil where every update counts.
	On *On
	// Backrefs is set for Backref.
	Backrefs *Extractor
}

// Suffix is what follows Map, Filter, Handle and Configure in the names for one kind.
func (r *Relation) Suffix(kind *Secondary) string {
	if len(r.Kinds) > 1 {
		return r.Name + kind.Name
	}
	return r.Name
}

// Scope says whether a kind's objects live in namespaces.
type Scope string

// The scope of a kind with no Go type is not known until run time.
const (
	UnknownScope  Scope = ""
	Namespaced    Scope = "Namespaced"
	ClusterScoped Scope = "Cluster"
)

// Kind is a Kubernetes kind.
type Kind struct {
	Group, Version, Name string
	Resource             string
	Scope                Scope
	// Type is [Unstructured] where the kind has no Go type.
	Type *Type
}

// String gives group/version/Kind, or version/Kind in the core group.
func (k *Kind) String() string { return path.Join(k.Group, k.Version, k.Name) }

// Rule is one RBAC rule.
type Rule struct {
	Group, Resource string
	// Namespace is empty for a ClusterRole.
	Namespace string
	Verbs     []string
}
