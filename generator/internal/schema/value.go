package schema

import (
	"slices"

	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// value is a type with the markers that apply to it in one place.
type value struct {
	// t is the structure behind any names and pointers, or nil where the schema does not follow from the Go type.
	t    *source.Type
	tags tags
	// pointer is set where the zero value is nil, and blank where it is a string or a number that only the type's methods know.
	pointer, blank bool
}

const (
	apimachinery  = "k8s.io/apimachinery/pkg/"
	apiextensions = "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/"
)

// opaque has the common types that encode themselves, so that their packages need not be read. It says whether
// their zero value is something other than null.
var opaque = map[[2]string]bool{
	{model.MetaV1, "Time"}: false, {model.MetaV1, "MicroTime"}: false, {model.MetaV1, "Duration"}: true, {model.MetaV1, "ObjectMeta"}: true,
	{apimachinery + "api/resource", "Quantity"}: true, {apimachinery + "util/intstr", "IntOrString"}: true,
	{apimachinery + "runtime", "RawExtension"}: false, {model.Unstructured.Package, model.Unstructured.Name}: false,
	{apiextensions + "v1", "JSON"}: false, {apiextensions + "v1beta1", "JSON"}: false, {"time", "Time"}: true,
}

// valueOf follows names and pointers. own are the field's markers, which win over the type's.
func valueOf(t *source.Type, own tags) value {
	v := value{tags: own}
	for range markers.MaxDepth {
		blank, isOpaque := opaque[[2]string{t.Package, t.Name}]
		switch {
		case isOpaque:
			v.blank = blank
			return v
		case t.Form == source.Pointer:
			t, v.pointer = t.Elem, true
		case own.has("Schemaless"):
			return v
		case t.Is(apimachinery+"types", "UID"):
			t = source.StringType
		case t.Form == source.Named:
			if v.tags = v.with(t); t.Marshals() {
				return v
			}
			t = t.Definition()
		case t.Form == source.Struct:
			return v.ofStruct(t)
		default:
			v.t = t
			return v
		}
	}
	return v
}

// with adds a type's markers. Keys of a list are taken from one place only.
func (v value) with(named *source.Type) tags {
	keyed := v.tags.has("listMapKey")
	return slices.Concat(v.tags, slices.DeleteFunc(parse(named.Tags()), func(t tag) bool { return keyed && t.name == "listMapKey" }))
}

// ofStruct takes on what the struct embeds: its markers, or the method that encodes it.
func (v value) ofStruct(t *source.Type) value {
	for _, field := range t.Fields() {
		inner := field.Type().Pointee()
		if !field.Embedded || inner.Form != source.Named || inner.Is(model.MetaV1, "ObjectMeta") {
			continue
		}
		if blank, isOpaque := opaque[[2]string{inner.Package, inner.Name}]; isOpaque || inner.Marshals() {
			v.blank = blank
			return v
		}
		if field.Inline {
			v.tags = v.with(inner)
		}
	}
	v.t = t
	return v
}

func (v value) is(form source.Form) bool { return v.t != nil && v.t.Form == form }

// isList is false for bytes, which are encoded as a string.
func (v value) isList() bool {
	return v.is(source.List) && (v.t.IsArray() || v.t.Elem.Form != source.Integer || v.t.Elem.Name != "byte" && v.t.Elem.Name != "uint8")
}

func (v value) isNumberOrBool() bool { return v.is(source.Integer) || v.is(source.Scalar) }

// spelledZero is the zero value as an enum would list it.
func (v value) spelledZero() string {
	switch {
	case !v.isNumberOrBool():
		return ""
	case v.t.Name == "bool":
		return "false"
	}
	return "0"
}

// IsCondition reports whether the type is metav1.Condition.
func IsCondition(t *source.Type) bool { return t.Unalias().Is(model.MetaV1, "Condition") }
