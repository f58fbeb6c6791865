package content

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Append adds the fields that an object sets, other than its type, metadata and status, as one JSON object
// with sorted keys and no spaces. Digests of it are stored in clusters, so it must not change.
func Append(to []byte, obj client.Object) ([]byte, error) {
	e := encoder{text: to, custom: IsCustom(obj)}
	e.object(e.top(obj), true)
	return e.text, e.err
}

// AppendValue is [Append] for any value, with nothing left out at the top.
func AppendValue[T any](to []byte, value *T) ([]byte, error) {
	e := encoder{text: to}
	e.value(reflect.ValueOf(value))
	return e.text, e.err
}

type encoder struct {
	text   []byte
	custom bool
	err    error
}

// top returns a struct or a map.
func (e *encoder) top(obj client.Object) reflect.Value {
	if u, ok := obj.(runtime.Unstructured); ok {
		return reflect.ValueOf(u.UnstructuredContent())
	}
	v := reflect.ValueOf(obj).Elem()
	if isLeaf(v) {
		v, e.err = decoded[map[string]any](v)
	}
	return v
}

// top is for those who leave an object that cannot be encoded to [Append].
func top(obj client.Object) reflect.Value { return new(encoder).top(obj) }

// decoded returns the JSON that a leaf stands for.
func decoded[T any](leaf reflect.Value) (reflect.Value, error) {
	var e encoder
	var plain T
	e.marshal(leaf)
	err := cmp.Or(e.err, utiljson.Unmarshal(e.text, &plain))
	return reflect.ValueOf(plain), err
}

func (e *encoder) value(v reflect.Value) {
	switch v = indirect(v); {
	case !v.IsValid():
		e.text = append(e.text, "null"...)
	case isLeaf(v), isBytes(v) && v.Len() > 0:
		e.marshal(v)
	case isBytes(v):
		e.string("")
	case v.Kind() == reflect.String:
		e.string(v.String())
	case v.Kind() == reflect.Bool:
		e.text = strconv.AppendBool(e.text, v.Bool())
	case v.CanInt():
		e.text = strconv.AppendInt(e.text, v.Int(), 10)
	case v.Kind() == reflect.Struct, v.Kind() == reflect.Map:
		if texts, ok := textMap(v); ok {
			e.texts(texts)
		} else {
			e.object(v, false)
		}
	case v.Kind() == reflect.Slice, v.Kind() == reflect.Array:
		e.text = append(e.text, '[')
		for i := range v.Len() {
			if i > 0 {
				e.text = append(e.text, ',')
			}
			e.value(v.Index(i))
		}
		e.text = append(e.text, ']')
	default:
		e.marshal(v)
	}
}

func (e *encoder) marshal(v reflect.Value) {
	if !v.CanAddr() {
		addressable := reflect.New(v.Type()).Elem()
		addressable.Set(v)
		v = addressable
	}
	data, err := json.Marshal(v.Addr().Interface())
	if e.text = append(e.text, data...); err != nil {
		e.err = err
	}
}

func (e *encoder) string(text string) {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			quoted, _ := json.Marshal(text) // Every string can be.
			e.text = append(e.text, quoted...)
			return
		}
	}
	e.text = append(append(append(e.text, '"'), text...), '"')
}

func (e *encoder) texts(entries map[string]string) {
	keys := make([]string, 0, 16)
	for key := range entries {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	e.text = append(e.text, '{')
	for i, key := range keys {
		if i > 0 {
			e.text = append(e.text, ',')
		}
		e.string(key)
		e.text = append(e.text, ':')
		e.string(entries[key])
	}
	e.text = append(e.text, '}')
}

func (e *encoder) object(v reflect.Value, isTop bool) {
	e.text = append(e.text, '{')
	first := len(e.text)
	member := func(name string, value reflect.Value, omitEmpty bool) {
		if isTop && isHeader(name) {
			return
		}
		before := len(e.text)
		if before > first {
			e.text = append(e.text, ',')
		}
		e.string(name)
		e.text = append(e.text, ':')
		start := len(e.text)
		e.value(value)
		if encoded := e.text[start:]; string(encoded) == "null" || omitEmpty && string(encoded) == "{}" {
			e.text = e.text[:before]
		}
	}
	if v.Kind() == reflect.Map {
		for _, key := range sortedKeys(v) {
			member(keyText(key), v.MapIndex(key), false)
		}
	} else {
		for f, value := range setFields(v, e.custom) {
			member(f.name, value, value.Kind() == reflect.Struct && !isLeaf(value) && (!e.custom || !f.required))
		}
	}
	e.text = append(e.text, '}')
}

func sortedKeys(v reflect.Value) []reflect.Value {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(keyText(a), keyText(b)) })
	return keys
}

func keyText(key reflect.Value) string {
	if key.Kind() == reflect.String {
		return key.String()
	}
	return fmt.Sprint(key)
}
