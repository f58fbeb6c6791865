package content

import (
	"bytes"
	"hash/maphash"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Departure is where a live object differs from what a desired one sets. It is zero for nowhere.
//
// What the desired object leaves unset may be anything. Others may add to labels, annotations, unstructured
// maps and the lists that have a merge key; any other list or map has to be whole. That errs on the side of a
// departure, which costs one apply that changes nothing.
type Departure struct {
	// Paths has the fields by their JSON names, without list items and map keys.
	Paths []string
	// Sum is a hash of the live values there, for this process.
	Sum uint64
	// Nulled is set where a map or list that is to be empty is not there, as after the apply that has emptied it.
	Nulled bool
}

var seed = maphash.MakeSeed()

// Sum hashes a text for this process.
func Sum(text []byte) uint64 { return maphash.Bytes(seed, text) }

// Compare looks at the content of two objects of one Go type.
func Compare(desired, live client.Object) Departure {
	c := comparer{path: make([]string, 0, 8), custom: IsCustom(desired)}
	c.object(top(desired), top(live), true, true)
	return c.Departure
}

type comparer struct {
	Departure
	path   []string
	custom bool
}

func (c *comparer) depart(live reflect.Value) {
	path := strings.Join(c.path, ".")
	if !slices.Contains(c.Paths, path) {
		c.Paths = append(c.Paths, path)
	}
	e := encoder{text: []byte(path)}
	e.value(live)
	// A sum does not depend on the order in which maps are walked.
	c.Sum += Sum(e.text) | 1
}

// value compares what is set. f is the field that holds it, or nil.
func (c *comparer) value(desired, live reflect.Value, f *field) {
	desired, live = indirect(desired), indirect(live)
	switch kind := desired.Kind(); {
	case !desired.IsValid():
	case !live.IsValid():
		c.depart(live)
		e := encoder{custom: c.custom}
		e.value(desired)
		c.Nulled = c.Nulled || string(e.text) == "{}" || string(e.text) == "[]"
	case isLeaf(desired):
		if !same(desired, live) {
			// The server rewrites raw JSON, and may add defaults to it.
			desired, _ = decoded[any](desired)
			live, _ = decoded[any](live)
			c.value(desired, live, nil)
		}
	case kind != live.Kind(), isBytes(desired):
		if !same(desired, live) {
			c.depart(live)
		}
	case kind == reflect.Struct, kind == reflect.Map:
		c.object(desired, live, false, f != nil && f.shared)
	case kind == reflect.Slice && f != nil && f.mergeKey != "":
		c.keyedList(desired, live, f.mergeKey)
	case kind == reflect.Slice, kind == reflect.Array:
		if desired.Len() != live.Len() {
			c.depart(live)
			return
		}
		for i := range desired.Len() {
			c.value(desired.Index(i), live.Index(i), nil)
		}
	case !same(desired, live):
		c.depart(live)
	}
}

func same(desired, live reflect.Value) bool {
	switch {
	case desired.Type() != live.Type():
	case desired.Kind() == reflect.String && desired.String() == live.String():
		return true
	case isBytes(desired):
		return bytes.Equal(desired.Bytes(), live.Bytes())
	case desired.Type() == reflect.TypeFor[resource.Quantity]():
		quantity, _ := reflect.TypeAssert[resource.Quantity](desired)
		other, _ := reflect.TypeAssert[resource.Quantity](live)
		return quantity.Equal(other)
	case desired.Comparable() && desired.Equal(live):
		return true
	}
	var a, b encoder
	a.value(desired)
	b.value(live)
	return bytes.Equal(a.text, b.text)
}

func (c *comparer) object(desired, live reflect.Value, isTop, shared bool) {
	if desired.Kind() == reflect.Map {
		c.entries(desired, live, isTop, shared)
		return
	}
	for f, value := range setFields(desired, c.custom) {
		if !isTop || !isHeader(f.name) {
			c.path = append(c.path, f.name)
			c.value(value, f.in(live), f)
			c.path = c.path[:len(c.path)-1]
		}
	}
}

func (c *comparer) entries(desired, live reflect.Value, isTop, shared bool) {
	// In an unstructured object a map may stand for a struct, whose keys are field names.
	untyped := desired.Type().Elem().Kind() == reflect.Interface
	if !shared && !untyped && desired.Len() != live.Len() {
		c.depart(live)
		return
	}
	if wanted, ok := textMap(desired); ok {
		if has, _ := textMap(live); Within(wanted, has) {
			return
		}
	}
	for entry := desired.MapRange(); entry.Next(); {
		key := entry.Key()
		if isTop && isHeader(key.String()) {
			continue
		}
		depth := len(c.path)
		if untyped {
			c.path = append(c.path, key.String())
		}
		c.value(entry.Value(), live.MapIndex(key.Convert(live.Type().Key())), nil)
		c.path = c.path[:depth]
	}
}

// Within reports whether all has each entry of some.
func Within(some, all map[string]string) bool {
	for key, value := range some {
		if other, ok := all[key]; !ok || other != value {
			return false
		}
	}
	return true
}

// keyedList finds each item by its key. That may not be all of its identity, as with a port and its protocol.
func (c *comparer) keyedList(desired, live reflect.Value, mergeKey string) {
	for i := range desired.Len() {
		item := indirect(desired.Index(i))
		key := member(item, mergeKey)
		var nearest *comparer
		for n := range live.Len() {
			// Items mostly come in the same order.
			other := indirect(live.Index((i + n) % live.Len()))
			if otherKey := member(other, mergeKey); key.IsValid() != otherKey.IsValid() || key.IsValid() && !same(key, otherKey) {
				continue
			}
			trial := comparer{path: c.path, custom: c.custom}
			if trial.value(item, other, nil); nearest == nil || trial.Paths == nil {
				nearest = &trial
			}
			if trial.Paths == nil {
				break
			}
		}
		if nearest == nil {
			c.depart(key)
			continue
		}
		c.Sum, c.Nulled = c.Sum+nearest.Sum, c.Nulled || nearest.Nulled
		for _, path := range nearest.Paths {
			if !slices.Contains(c.Paths, path) {
				c.Paths = append(c.Paths, path)
			}
		}
	}
}

// member returns a struct's field by its JSON name, or the invalid value.
func member(v reflect.Value, name string) reflect.Value {
	if v.Kind() != reflect.Struct {
		return reflect.Value{}
	}
	fields := planOf(v.Type()).fields
	i, found := slices.BinarySearchFunc(fields, name, func(f field, name string) int { return strings.Compare(f.name, name) })
	if !found {
		return reflect.Value{}
	}
	return indirect(fields[i].in(v))
}

// Declares reports whether an object's Go type has a field at the path of JSON names.
func Declares(obj client.Object, path ...string) bool {
	v := top(obj)
	for _, name := range path {
		if v.Kind() != reflect.Struct {
			return false
		}
		fields := planOf(v.Type()).fields
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
		if i < 0 {
			return false
		}
		t := v.Type().FieldByIndex(fields[i].index).Type
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		v = reflect.Zero(t)
	}
	return true
}
