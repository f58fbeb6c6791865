package status

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Object is a JSON object.
type Object = map[string]any

// Convert goes through JSON. It keeps integers whole and minds the case of names, as the API server does.
func Convert[From, To any](from From, to To) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, to)
}

// absent is the value of a field that is not there, which differs from null.
var absent any = struct{}{}

func get(fields Object, name string) any {
	if value, present := fields[name]; present {
		return value
	}
	return absent
}

func put(fields Object, name string, value any) {
	if value == absent {
		delete(fields, name)
	} else {
		fields[name] = value
	}
}

// names lists the fields that any of the objects has, in order.
func names(objects ...Object) []string {
	var all []string
	for _, fields := range objects {
		all = slices.AppendSeq(all, maps.Keys(fields))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func isNothing(value any) bool { return value == nil || value == absent }

func isEmpty(value any) bool {
	return isNothing(value) || equal(value, []any{}) || equal(value, Object{})
}

func equal(a, b any) bool { return reflect.DeepEqual(a, b) }

// MayBeUnset reports whether a Go type could show the value although nothing is stored.
func MayBeUnset(value any) bool {
	switch value := value.(type) {
	case Object:
		for _, field := range value {
			if !MayBeUnset(field) {
				return false
			}
		}
		return true
	case []any:
		return len(value) == 0
	}
	return isNothing(value) || value == "" || value == false || value == int64(0) || value == "0s" || value == "0"
}

// holdsNull reports whether a merge patch would drop part of the value, which it does in lists too.
func holdsNull(value any) bool {
	items, _ := value.([]any)
	fields, _ := value.(Object)
	return value == nil || slices.ContainsFunc(items, holdsNull) || slices.ContainsFunc(slices.Collect(maps.Values(fields)), holdsNull)
}

// testable is false for a value with null as an item of a list. The API server panics when a JSON patch tests for one.
func testable(value any) bool {
	items, _ := value.([]any)
	fields, _ := value.(Object)
	return !slices.Contains(items, nil) && !slices.ContainsFunc(slices.AppendSeq(slices.Clip(items), maps.Values(fields)), func(part any) bool { return !testable(part) })
}

func (s *Schema) isUnset(value any) bool {
	return s != nil && s.Zero == Omitted && equal(value, s.unset)
}

// stored returns what is to be stored for a value as Go encodes it.
func (s *Schema) stored(value any) any {
	switch {
	case s == nil:
		return value
	case s.Zero == KeptList && isNothing(value):
		return []any{}
	case s.Zero == KeptMap && isNothing(value):
		return Object{}
	case s.isUnset(value):
		return absent
	case s.children == nil:
		return value
	}
	switch value := value.(type) {
	case Object:
		fields := make(Object, len(value))
		for name, field := range value {
			put(fields, name, s.child(name).stored(field))
		}
		for name, child := range s.children {
			if get(value, name) == absent {
				put(fields, name, child.stored(absent))
			}
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = s.items().stored(item)
		}
		return items
	}
	return value
}

// same reports whether two values are stored alike.
func (s *Schema) same(a, b any) bool { return equal(a, b) || equal(s.stored(a), s.stored(b)) }

// withoutUnset drops from an object that is stored for the first time the zeros that nobody has set, and that need not be there.
func (s *Schema) withoutUnset(seen, wanted any) any {
	fields, isObject := wanted.(Object)
	was, wasObject := seen.(Object)
	if !isObject || !wasObject {
		return wanted
	}
	set := Object{}
	for name, value := range fields {
		if child := s.child(name); child.kept() || !equal(get(was, name), value) {
			set[name] = child.withoutUnset(was[name], value)
		}
	}
	return set
}
