package content

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Append adds the fields that an object sets, other than its type, metadata and status, as one JSON object
// with sorted keys and no spaces. Digests of it are stored in clusters, so it must not change.
func Append(to []byte, obj client.Object) ([]byte, error) {
	e := encoder{text: to}
	e.object(top(obj), true)
	return e.text, e.err
}

// AppendValue is [Append] for any value, with nothing left out at the top.
func AppendValue[T any](to []byte, value *T) ([]byte, error) {
	e := encoder{text: to}
	e.value(reflect.ValueOf(value))
	return e.text, e.err
}

func top(obj client.Object) reflect.Value {
	if u, ok := obj.(runtime.Unstructured); ok {
		return reflect.ValueOf(u.UnstructuredContent())
	}
	return reflect.ValueOf(obj).Elem()
}

type encoder struct {
	text []byte
	err  error
}

func (e *encoder) value(v reflect.Value) {
	switch v = indirect(v); {
	case !v.IsValid():
		e.text = append(e.text, "null"...)
	case isLeaf(v), isBytes(v):
		e.marshal(v)
	case v.Kind() == reflect.String:
		e.string(v.String())
	case v.Kind() == reflect.Bool:
		e.text = strconv.AppendBool(e.text, v.Bool())
	case v.CanInt():
		e.text = strconv.AppendInt(e.text, v.Int(), 10)
	case v.Kind() == reflect.Struct, v.Kind() == reflect.Map:
		e.object(v, false)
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
		fields := planOf(v.Type()).fields
		for i := range fields {
			if value := fields[i].in(v); !fields[i].unset(value) {
				member(fields[i].name, value, value.Kind() == reflect.Struct)
			}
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
