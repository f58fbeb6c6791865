// Package content says which fields an object sets, as canonical JSON, and where a live object departs from
// them. A zero field of a Go struct is not set, unless a custom kind requires it; a pointer to a zero is. Only
// reflection can tell those apart.
package content

import (
	"cmp"
	"encoding"
	"encoding/json"
	"iter"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unsafe"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// plan is what the walks need to know of a Go type.
type plan struct {
	// leaf is set for a type that encodes itself, such as a quantity.
	leaf bool
	// fields is sorted by name.
	fields []field
}

type field struct {
	name  string
	index []int
	// nilAt is the offset of a field whose first word is nil where it is, or else -1.
	nilAt int
	// required is set where the tag has no omitempty or omitzero.
	omitEmpty, required bool
	// mergeKey identifies the items of a list that others may add to, and shared marks such a map.
	mergeKey string
	shared   bool
}

var plans sync.Map

func planOf(t reflect.Type) *plan {
	if known, ok := plans.Load(t); ok {
		return known.(*plan)
	}
	pointer := reflect.PointerTo(t)
	p := &plan{leaf: pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()) || t == reflect.TypeFor[json.Number]()}
	if t.Kind() == reflect.Struct && !p.leaf {
		p.fields = fieldsOf(t, nil, 0)
		// Of two fields with one name, the shallower has it.
		slices.SortStableFunc(p.fields, func(a, b field) int { return cmp.Or(strings.Compare(a.name, b.name), len(a.index)-len(b.index)) })
		p.fields = slices.CompactFunc(p.fields, func(a, b field) bool { return a.name == b.name })
	}
	plans.Store(t, p)
	return p
}

// fieldsOf takes the offset of t in the outermost struct, or -1 for one behind a pointer.
func fieldsOf(t reflect.Type, above []int, offset int) (fields []field) {
	for f := range t.Fields() {
		tag := f.Tag.Get("json")
		name, options, _ := strings.Cut(tag, ",")
		inner, index := f.Type, slices.Concat(above, f.Index)
		at, nilAt := -1, -1
		if offset >= 0 {
			at = offset + int(f.Offset)
		}
		switch inner.Kind() {
		case reflect.Pointer:
			inner, at, nilAt = inner.Elem(), -1, at
		case reflect.Map, reflect.Slice:
			nilAt = at
		default:
		}
		switch {
		case tag == "-":
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			fields = append(fields, fieldsOf(inner, index, at)...)
		case f.IsExported():
			fields = append(fields, field{
				name: cmp.Or(name, f.Name), index: index, nilAt: nilAt, omitEmpty: strings.Contains(options, "omitempty"), required: !strings.Contains(options, "omit"),
				mergeKey: f.Tag.Get("patchMergeKey"), shared: t == reflect.TypeFor[metav1.ObjectMeta](),
			})
		}
	}
	return fields
}

// in returns the field's value, which is invalid below a nil pointer.
func (f *field) in(v reflect.Value) reflect.Value {
	if len(f.index) == 1 {
		return v.Field(f.index[0])
	}
	value, _ := v.FieldByIndexErr(f.index)
	return value
}

// setFields visits the fields of a struct that are set.
func setFields(v reflect.Value, custom bool) iter.Seq2[*field, reflect.Value] {
	return func(yield func(*field, reflect.Value) bool) {
		var base unsafe.Pointer
		if v.CanAddr() {
			base = v.Addr().UnsafePointer()
		}
		fields := planOf(v.Type()).fields
		for i := range fields {
			// Most fields of a pod template are nil, and asking reflect about each would be a third of the walk.
			f := &fields[i]
			if base != nil && f.nilAt >= 0 && *(*unsafe.Pointer)(unsafe.Add(base, f.nilAt)) == nil {
				continue
			}
			if value := f.in(v); !f.unset(value, custom) && !yield(f, value) {
				return
			}
		}
	}
}

// textMap returns a map of strings, such as labels, for which reflection would allocate each key and value.
func textMap(v reflect.Value) (map[string]string, bool) {
	if v.Type() != reflect.TypeFor[map[string]string]() {
		return nil, false
	}
	return reflect.TypeAssert[map[string]string](v)
}

// IsCustom reports whether an object's Go type is not one of the API server's own. Those take an absent field for
// its zero, but a CRD refuses an object that lacks a required one.
func IsCustom(obj client.Object) bool {
	return !strings.HasPrefix(reflect.TypeOf(obj).Elem().PkgPath(), "k8s.io/api")
}

// unset is for a field's value. A struct that is not zero may still turn out to set nothing.
func (f *field) unset(v reflect.Value, custom bool) bool {
	switch v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Map, reflect.Slice:
		return v.IsNil() || f.omitEmpty && v.Len() == 0
	default:
		return v.IsZero() && (!custom || !f.required)
	}
}

// indirect follows pointers and interfaces. It returns the invalid value for nil.
func indirect(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

func isLeaf(v reflect.Value) bool { return v.Type().PkgPath() != "" && planOf(v.Type()).leaf }

func isBytes(v reflect.Value) bool {
	return v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8
}

// isHeader is for the top of an object, whose content is all the rest.
func isHeader(name string) bool {
	return name == "apiVersion" || name == "kind" || name == "metadata" || name == "status"
}
