// Package status works out what a run has changed in a status, and the patch that stores that and
// nothing else. It sees a status as JSON.
package status

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Zero says what is stored for a field that has its zero value.
type Zero uint8

const (
	// AsEncoded fields are stored as Go encodes them when they are set, and are otherwise left alone.
	AsEncoded Zero = iota
	// Omitted fields are optional, and their zero value may be invalid.
	Omitted
	// Kept fields are stored even where nobody has set them.
	Kept
	// KeptList is a required list that cannot be null.
	KeptList
	// KeptMap is a required map that cannot be null.
	KeptMap
)

// The parts of a path that stand for every item of a list, and for every value of a map.
const (
	everyItem  = "[*]"
	everyValue = "*"
)

// Field says what a status's CRD asks of one field, where its Go type does not show it.
type Field struct {
	// Path has JSON names from the status down, "[*]" for the items of a list, and "*" for the values of a map.
	Path []string
	Zero Zero
	// Keys identify the items of a listType=map list, and Set marks a listType=set one.
	Keys []string
	Set  bool
	// Atomic marks a map or a struct that is only ever replaced whole.
	Atomic bool
	// Conditions marks a list of metav1.Condition, whose key is the type.
	Conditions bool
}

// Schema is the fields as a tree. Nil is that of a value about which nothing is known.
type Schema struct {
	Field
	children map[string]*Schema
	// unset is how Go encodes an Omitted field's zero value.
	unset any
	// wholeItems is set for conditions of any type, whose parts only make sense together.
	wholeItems bool
}

var byType = []string{"type"}

// NewSchema arranges the fields of a status whose Go type is S.
func NewSchema[S any](fields []Field) *Schema {
	root := &Schema{}
	for _, f := range fields {
		at := root
		for _, name := range f.Path {
			if at.children == nil {
				at.children = map[string]*Schema{}
			}
			if at.children[name] == nil {
				at.children[name] = &Schema{}
			}
			at = at.children[name]
		}
		if at.Field = f; f.Conditions {
			at.Keys, at.wholeItems = byType, true
		}
		if f.Zero == Omitted {
			at.unset = encodedZero(reflect.TypeFor[S](), f.Path)
		}
	}
	return root
}

// encodedZero returns the JSON of the zero value at a path in a Go type, which only that value's methods may know.
func encodedZero(t reflect.Type, path []string) any {
	for _, name := range path {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		switch t.Kind() {
		case reflect.Slice, reflect.Array, reflect.Map:
			t = t.Elem()
			continue
		case reflect.Struct:
		default:
			return absent // The type has changed since the code was generated.
		}
		rivals := slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool {
			tagged, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			return cmp.Or(tagged, f.Name) != name
		})
		if len(rivals) == 0 {
			return absent
		}
		t = slices.MinFunc(rivals, func(a, b reflect.StructField) int { return len(a.Index) - len(b.Index) }).Type
	}
	var zero any
	if Convert(reflect.New(t).Interface(), &zero) != nil {
		return absent
	}
	return zero
}

// child also has a list that is called conditions merge by type, unless it says otherwise.
func (s *Schema) child(name string) *Schema {
	var child *Schema
	if s != nil {
		child = cmp.Or(s.children[name], s.children[everyValue])
	}
	if name != "conditions" || child != nil && child.Conditions {
		return child
	}
	conditions := *cmp.Or(child, &Schema{})
	if conditions.wholeItems = true; !conditions.keyed() {
		conditions.Keys = byType
	}
	return &conditions
}

func (s *Schema) items() *Schema {
	if s == nil {
		return nil
	}
	return s.children[everyItem]
}

func (s *Schema) keyed() bool { return s != nil && (s.Keys != nil || s.Set) }

func (s *Schema) atomic() bool { return s != nil && s.Atomic }

func (s *Schema) kept() bool { return s != nil && s.Zero >= Kept }

// Requires reports whether an object of nothing but zeros has something to store.
func (s *Schema) Requires() bool {
	return s != nil && slices.ContainsFunc(slices.Collect(maps.Values(s.children)), (*Schema).kept)
}

// keysOf identifies each item of a list. It reports false where the items have no keys, or keys that repeat.
func (s *Schema) keysOf(list []any) ([]string, bool) {
	if !s.keyed() {
		return nil, false
	}
	keys, distinct := make([]string, len(list)), make(map[string]bool, len(list))
	for i, item := range list {
		identity := item
		if !s.Set {
			fields, isObject := item.(Object)
			if !isObject {
				return nil, false
			}
			var values []any
			for _, key := range s.Keys {
				values = append(values, fields[key])
			}
			identity = values
		}
		text, _ := json.Marshal(identity) // It has come from JSON.
		keys[i], distinct[string(text)] = string(text), true
	}
	return keys, len(distinct) == len(list)
}
