package content

import (
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	maxChanged   = 8
	maxPathBytes = 200
)

// Changed returns the first few paths at which two states of an object differ, as markers spell them, but with
// list items by their index. It leaves out what every write changes, and has keys but never a value.
func Changed(before, after client.Object) []string {
	d := differ{path: make([]step, 0, 12)}
	d.value(top(before), top(after))
	return d.paths
}

// step is a field, a map's key or, with neither, an index.
type step struct {
	field, key string
	index      int
}

type differ struct {
	path  []step
	paths []string
}

func (d *differ) below(s step, a, b reflect.Value) {
	if len(d.path) == 0 && (s.field == "kind" || s.field == "apiVersion") ||
		len(d.path) == 1 && d.path[0].field == "metadata" && (s.field == "resourceVersion" || s.field == "generation" || s.field == "managedFields") {
		return
	}
	d.path = append(d.path, s)
	d.value(a, b)
	d.path = d.path[:len(d.path)-1]
}

func (d *differ) value(a, b reflect.Value) {
	a, b = indirect(a), indirect(b)
	switch kind := a.Kind(); {
	case len(d.paths) == maxChanged, !a.IsValid() && !b.IsValid():
	case kind == reflect.Map && !b.IsValid() && a.Len() > 0:
		d.entries(a, reflect.Zero(a.Type()))
	case b.Kind() == reflect.Map && !a.IsValid() && b.Len() > 0:
		d.entries(reflect.Zero(b.Type()), b)
	case !a.IsValid(), !b.IsValid():
		d.differs()
	case kind == reflect.String && b.Kind() == kind:
		if a.String() != b.String() {
			d.differs()
		}
	case a.Type() != b.Type(), isBytes(a), kind != reflect.Struct && kind != reflect.Map && kind != reflect.Slice, isLeaf(a):
		if !same(a, b) {
			d.differs()
		}
	case kind == reflect.Struct:
		fields := planOf(a.Type()).fields
		for i := range fields {
			d.below(step{field: fields[i].name}, fields[i].in(a), fields[i].in(b))
		}
	case kind == reflect.Map:
		d.entries(a, b)
	case a.Len() != b.Len():
		d.differs()
	default:
		for i := range a.Len() {
			d.below(step{index: i}, a.Index(i), b.Index(i))
		}
	}
}

var fieldName = regexp.MustCompile(`^[a-zA-Z]\w*$`)

func (d *differ) entries(a, b reflect.Value) {
	if a.Len()+b.Len() == 0 {
		return
	}
	// In an unstructured object a map may stand for a struct.
	untyped := a.Type().Elem().Kind() == reflect.Interface
	if n := len(d.path); n > 0 && (d.path[n-1].field == "labels" || d.path[n-1].field == "annotations" || n == 1 && d.path[0].field == "data") {
		untyped = false
	}
	visit := func(key reflect.Value) {
		s := step{key: keyText(key)}
		if untyped && fieldName.MatchString(s.key) {
			s = step{field: s.key}
		}
		d.below(s, a.MapIndex(key), b.MapIndex(key))
	}
	for _, key := range sortedKeys(b) {
		visit(key)
	}
	for _, key := range sortedKeys(a) {
		if !b.MapIndex(key).IsValid() {
			visit(key)
		}
	}
}

func (d *differ) differs() {
	var text strings.Builder
	for _, s := range d.path {
		switch {
		case s.field != "":
			text.WriteString("." + s.field)
		case s.key != "":
			text.WriteString("[" + s.key + "]")
		default:
			text.WriteString("[" + strconv.Itoa(s.index) + "]")
		}
	}
	path := text.String()
	if len(path) > maxPathBytes {
		path = strings.ToValidUTF8(path[:maxPathBytes], "") + "…"
	}
	d.paths = append(d.paths, path)
}
