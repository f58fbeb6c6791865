// Package status works out what a run has changed in a status, and the patch that stores that and
// nothing else. It sees a status as JSON.
package status

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
)

// Object is a JSON object.
type Object = map[string]any

// Zero says what is stored for a field that has its zero value.
type Zero uint8

const (
	// AsEncoded fields are stored as Go encodes them when they are set, and are otherwise left alone.
	AsEncoded Zero = iota
	// Omitted fields are optional, and their zero value may be invalid.
	Omitted
	// Kept fields are required, so even a zero is stored.
	Kept
	// KeptList is a required list that cannot be null.
	KeptList
	// KeptMap is a required map that cannot be null.
	KeptMap
)

// Field says what a status's CRD asks of one field, where its Go type does not show it.
type Field struct {
	// Path has JSON names from the status down, with "*" for every item of a list or map.
	Path []string
	Zero Zero
	// Keys identify the items of a listType=map list, and Set marks a listType=set one.
	Keys []string
	Set  bool
	// Atomic marks a map or a struct that is only ever replaced whole.
	Atomic bool
	// Conditions marks a list of metav1.Condition.
	Conditions bool
}

// Schema is the fields as a tree. Nil is that of a value about which nothing is known.
type Schema struct {
	Field
	children map[string]*Schema
}

// NewSchema arranges the fields.
func NewSchema(fields []Field) *Schema {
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
		at.Field = f
	}
	return root
}

// unmarkedConditions merges by type a list that is called conditions and says nothing of its keys.
var unmarkedConditions = &Schema{Field: Field{Keys: []string{"type"}}}

func (s *Schema) child(name string) *Schema {
	var child *Schema
	if s != nil {
		if child = s.children[name]; child == nil {
			child = s.children["*"]
		}
	}
	switch {
	case name != "conditions" || child.keyed():
		return child
	case child == nil:
		return unmarkedConditions
	}
	keyed := *child
	keyed.Keys = unmarkedConditions.Keys
	return &keyed
}

func (s *Schema) items() *Schema { return s.child("*") }

func (s *Schema) keyed() bool { return s != nil && (s.Keys != nil || s.Set) }

func (s *Schema) atomic() bool { return s != nil && s.Atomic }

func (s *Schema) zero() Zero {
	if s == nil {
		return AsEncoded
	}
	return s.Zero
}

// Requires reports whether a status of nothing but zeros has something to store.
func (s *Schema) Requires() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(s.children)), func(child *Schema) bool { return child.Zero >= Kept })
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

// stored returns a field's value as it is to be stored, and false where it is to be absent.
func (s *Schema) stored(value any) (any, bool) {
	switch zero := s.zero(); {
	case value == nil && zero == KeptList:
		return []any{}, true
	case value == nil && zero == KeptMap:
		return Object{}, true
	case value == nil:
		return nil, zero == Kept
	case zero == Omitted && IsZero(value):
		return nil, false
	}
	switch value := value.(type) {
	case Object:
		fields := make(Object, len(value))
		for name, field := range value {
			if field, present := s.child(name).stored(field); present {
				fields[name] = field
			}
		}
		return fields, true
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i], _ = s.items().stored(item)
		}
		return items, true
	}
	return value, true
}

// IsZero reports whether a Go type would encode the value although nothing is stored.
func IsZero(value any) bool {
	switch value := value.(type) {
	case Object:
		for _, field := range value {
			if !IsZero(field) {
				return false
			}
		}
		return true
	case []any:
		return false
	}
	return value == nil || value == "" || value == false || value == int64(0) || value == "0s" || value == "0"
}

// Equal compares two JSON values.
func Equal(a, b any) bool { return reflect.DeepEqual(a, b) }
