// Package schema reads from a status's Go type and markers, as controller-gen does, what its CRD will say that
// saving it has to know.
package schema

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// ErrTooLarge is for types that nest or repeat beyond what a CRD could hold.
var ErrTooLarge = fmt.Errorf("has more than %d fields at all depths", markers.MaxStatusFields)

// Status is what a walk has found.
type Status struct {
	Fields []model.StatusField
	// Unread says why a type could not be read. Its values are saved as Go encodes them.
	Unread error

	builtin bool
	// inside has the structs around the value at hand.
	inside []*source.Type
	visits int
}

// Of describes the status in a field. The API server decodes a built-in kind into its Go type, so there a zero
// and an absent field are the same.
func Of(field *source.Field, builtin bool) (*Status, error) {
	s := &Status{builtin: builtin}
	if s.below(valueOf(field.Type(), parse(field.Tags())), place{}); s.visits > markers.MaxStatusFields {
		return nil, ErrTooLarge
	}
	return s, nil
}

// place is where a value is.
type place struct {
	path []string
	// whole is set inside a value that is only ever replaced whole, where nothing is merged or filled in.
	whole bool
}

func (p place) at(name string) place { return place{append(slices.Clip(p.path), name), p.whole} }

// describe adds the value and all below it.
func (s *Status) describe(v value, zero model.Zero, p place) {
	f := model.StatusField{Path: p.path, Zero: zero}
	switch list := v.isList(); {
	case list && IsCondition(v.t.Elem.Pointee()):
		f.Conditions = true
	case p.whole:
	case list && v.tags.is("listType", "map"):
		f.Keys = v.tags.values("listMapKey")
	case list:
		f.Set = v.tags.is("listType", "set")
	default:
		f.Atomic = v.tags.is("mapType", "atomic") || v.tags.is("structType", "atomic")
	}
	if s.builtin || p.whole && zero == model.Kept {
		f.Zero = ""
	}
	if f.Zero != "" || f.Keys != nil || f.Set || f.Atomic || f.Conditions {
		s.Fields = append(s.Fields, f)
	}
	// The runtime merges a list called conditions by type, whatever its markers.
	p.whole = p.whole || f.Atomic || v.isList() && f.Keys == nil && p.path[len(p.path)-1] != "conditions"
	if !f.Conditions && (!s.builtin || !p.whole) {
		s.below(v, p)
	}
}

func (s *Status) below(v value, p place) {
	if s.visits++; v.t == nil || s.visits > markers.MaxStatusFields || slices.Contains(s.inside, v.t) {
		return
	}
	s.inside = append(s.inside, v.t)
	defer func() { s.inside = s.inside[:len(s.inside)-1] }()
	switch {
	case v.is(source.Invalid):
		s.Unread = cmp.Or(s.Unread, v.t.Err)
	case v.isList():
		s.describe(valueOf(v.t.Elem, nil), "", p.at(model.EveryItem))
	case v.is(source.Map):
		s.describe(valueOf(v.t.Elem, nil), "", p.at(model.EveryValue))
	}
	for _, f := range fieldsOf(v) {
		s.describe(f.value, s.zero(f), p.at(f.JSON))
	}
}

// field is one of a struct.
type field struct {
	*source.Field
	value
}

func fieldsOf(v value) (fields []field) {
	for _, selection := range v.t.JSONFields() {
		f := selection.Field()
		fields = append(fields, field{f, valueOf(f.Type(), slices.Concat(parse(f.Tags()), v.tags.rulesAbout(f.JSON)))})
	}
	return fields
}

func (f field) hasDefault() bool { return f.tags.has("kubebuilder:default", "default") }

// required is false with a default, which the API server puts in before it validates.
func (f field) required() bool {
	own := parse(f.Tags())
	switch {
	case f.hasDefault(), own.has("Optional"):
		return false
	case own.has("Required"):
		return true
	case own.has("optional"):
		return false
	}
	return own.has("required") || !f.HasOption("omitempty") && !f.HasOption("omitzero") && !f.OptionalByDefault()
}

// showsZero reports whether Go encodes the zero value, and as something other than null.
func (f field) showsZero() bool {
	switch {
	case f.pointer || f.HasOption("omitzero"):
		return false
	case f.is(source.String) || f.isNumberOrBool():
		return !f.HasOption("omitempty")
	}
	return f.is(source.Struct) || f.blank
}

func (s *Status) zero(f field) model.Zero {
	required := f.required()
	switch null := f.tags.has("nullable") && !f.HasOption("omitempty") && !f.HasOption("omitzero"); {
	case required && !null && f.isList():
		return model.KeptList
	case required && !null && f.is(source.Map):
		return model.KeptMap
	case required:
		return model.Kept
	case !f.showsZero() && (f.t != nil || f.pointer || f.HasOption("omitzero")):
		return ""
	case s.mayRefuseZero(f.value):
		return model.Omitted
	case f.isNumberOrBool():
		return model.Kept
	case f.is(source.String) && !f.hasDefault():
		return model.Omitted
	}
	// Leaving out a struct would take along what the Go type does not know of it, and a string would get its default back.
	return ""
}

// mayRefuseZero reports whether the zero value could be invalid, through its own markers or a field's that it requires.
func (s *Status) mayRefuseZero(v value) bool {
	if s.visits++; v.tags.mayRefuse(v.spelledZero()) || s.visits > markers.MaxStatusFields {
		return true
	}
	return v.is(source.Struct) && slices.ContainsFunc(fieldsOf(v), func(f field) bool {
		switch {
		case !f.required():
			return false
		case f.showsZero(), f.isList(), f.is(source.Map):
			return s.mayRefuseZero(f.value)
		}
		return !f.tags.has("nullable") || f.HasOption("omitempty") || f.HasOption("omitzero")
	})
}
