package model

// Type is a Go type as generated code spells it. It has a Name, or an Elem, or it is a struct.
type Type struct {
	// Package is the import path, and empty for a predeclared type.
	Package, Name string
	Args          []*Type
	// Elem makes the type a pointer, a map where Key is set, or else a slice.
	Elem, Key *Type
	Pointer   bool
	Fields    []StructField
}

// StructField is a field of an unnamed struct type. An embedded one has no Name.
type StructField struct {
	Name string
	Type *Type
}

// Import paths that both the generator and the templates name.
const (
	MetaV1 = "k8s.io/apimachinery/pkg/apis/meta/v1"
	CoreV1 = "k8s.io/api/core/v1"
)

// The types of objects that are not read as their kind's own Go type.
var (
	Unstructured = &Type{Package: MetaV1 + "/unstructured", Name: "Unstructured"}
	Metadata     = &Type{Package: MetaV1, Name: "PartialObjectMetadata"}
)

// Op is what a [Step] does.
type Op int

// The ways from one value to the next.
const (
	// Field selects the Go field Name.
	Field Op = iota
	// Getter calls the object's method Name.
	Getter
	// Deref follows a pointer to Type, and stops at nil.
	Deref
	// Item visits each item of a list. Name says what an item is.
	Item
	// MapValue visits each value of a map. Name says what a value is.
	MapValue
	// MapKey visits each key of a map.
	MapKey
	// Where stays at the value, and stops unless Match holds.
	Where
	// Key looks up the map key Name, and gives the zero value where it is missing.
	Key
	// PresentKey is Key, but stops where the key is missing.
	PresentKey
	// Convert converts the value's address to a pointer to Type.
	Convert
	// Call passes the value's address and Args to the runtime's function Name.
	Call
	// Descend visits a value of the recursive Type, and every other that Loops lead to from there.
	Descend
)

// Step is one move on the way from an object to a value in it.
type Step struct {
	Op    Op
	Name  string
	Type  *Type
	Args  []string
	Loops [][]Step
	Match *Match
	// Promoted says how many embedded fields just before a Field its selector can leave out.
	Promoted int
	// Defined marks a Deref of a pointer type with a name of its own, which converts to no other.
	Defined bool
}

// Match says that Steps lead to a value that equals Constant, which is spelled in Go.
type Match struct {
	Steps    []Step
	Constant string
}

// Repeats reports whether the step can lead to more than one value.
func (s Step) Repeats() bool {
	return s.Op == Item || s.Op == MapValue || s.Op == MapKey || s.Op == Descend
}

// Text is a string put together from parts. It is empty when any value in it is missing or empty.
type Text []Part

// Part is literal text, or the one value that Steps lead to. With neither, it is the value at hand.
type Part struct {
	Literal string
	Steps   []Step
	// Named marks a string of a named type, and Number an integer.
	Named, Number bool
	// Always marks a value that is never empty.
	Always bool
}

// Extractor reads the references or selectors in an object.
type Extractor struct {
	Sources []Source
	// Default, Namespace and Labels are the marker's templates. They start at the object.
	Default, Namespace Text
	Labels             []Label
	// SplitNames is set where a name may be namespace/name.
	SplitNames bool
}

// Label is one requirement of labels=.
type Label struct {
	Key   string
	Value Text
}

// Test is a condition on a value.
type Test int

// The conditions.
const (
	Never Test = iota
	IfNil
	IfEmpty
)

// Source is one field that holds references or selectors.
type Source struct {
	// Steps lead to the field, and Inner from there to each reference or selector.
	Steps, Inner []Step
	// Fallback says when the field stands for the default name, or for a selector of everything.
	Fallback Test
	// One of Ref and Selector is set.
	Ref      *Ref
	Selector *Selector
}

// Ref says where the parts of a reference are, starting at the reference.
type Ref struct {
	Name, Namespace, Kind, Group, APIVersion Text
	// Whole is set where the reference already is a runtime.Ref.
	Whole bool
}

// Selector describes a LabelSelector, or a map of labels.
type Selector struct {
	Map bool
	// Skip says when it matches nothing.
	Skip Test
}

// On lists the changes that make an update count. With none, no update does.
type On struct {
	// Items holds the argument as written.
	Items                           []string
	Generation, Labels, Annotations bool
	AnnotationKeys                  []string
	Fields                          []Compared
}

// Compared is a path whose values are compared before and after an update.
type Compared struct {
	Path  string
	Steps []Step
	// Type is nil where generated code cannot name it.
	Type *Type
	// Scalar is set where != compares the values.
	Scalar bool
}

// Assumption says that Steps lead from a Root object to a value of Type.
type Assumption struct {
	Root  *Type
	Steps []Step
	Type  *Type
}
