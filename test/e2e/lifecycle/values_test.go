package lifecycle

// Random statuses that a CRD accepts, and their values one by one. Nothing here knows kindred's reading of the markers.

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

type (
	props  = apiextensionsv1.JSONSchemaProps
	object = map[string]any
)

// unknown is a field of every struct in the random kinds' CRDs, and of none in Go.
const unknown = "unknown"

var statusSchemas = map[string]props{}

func newerCRDs() (all []*apiextensionsv1.CustomResourceDefinition) {
	files, _ := filepath.Glob("config/crd/*.yaml")
	for _, file := range files {
		text, err := os.ReadFile(file)
		utilruntime.Must(err)
		crd := &apiextensionsv1.CustomResourceDefinition{}
		utilruntime.Must(yaml.Unmarshal(text, crd))
		if kind := crd.Spec.Names.Kind; strings.HasPrefix(kind, "Shape") {
			statusSchemas[kind] = crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["status"]
			addUnknown(statusSchemas[kind])
		}
		all = append(all, crd)
	}
	return all
}

func addUnknown(s props) {
	if s.Items != nil || s.AdditionalProperties != nil {
		addUnknown(element(s))
	}
	for _, field := range s.Properties {
		addUnknown(field)
	}
	if s.Properties != nil && !isCondition(s) {
		s.Properties[unknown] = props{Type: "string", Nullable: true}
	}
}

func element(s props) props {
	if s.Items != nil {
		return *s.Items.Schema
	}
	return *s.AdditionalProperties.Schema
}

func isCondition(s props) bool { return slices.Contains(s.Required, "lastTransitionTime") }

// isWhole reports whether Kubernetes' rules, or the sense of a condition, make a value one leaf.
func isWhole(s props) bool {
	if s.Type == "array" {
		return ptr.Deref(s.XListType, "atomic") == "atomic" && !isCondition(element(s))
	}
	return s.Type != "object" || ptr.Deref(s.XMapType, "") == "atomic" || isCondition(s)
}

func keyOf(s props, item any) string {
	fields, isObject := item.(object)
	if !isObject {
		return text(item)
	}
	key := []any{fields["type"]}
	for _, name := range s.XListMapKeys {
		key = append(key, fields[name])
	}
	return text(key)
}

func text(value any) string {
	data, err := json.Marshal(value)
	utilruntime.Must(err)
	return string(data)
}

type dice struct{ *rand.Rand }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) value(s props) any {
	switch {
	case s.Nullable && d.IntN(3) == 0:
		return nil
	case isCondition(s):
		return object{"type": pick(d, "A", "B", "C"), "status": pick(d, "True", "False"), "reason": pick(d, "X", "Y"), "message": pick(d, "", "m"), "lastTransitionTime": "2020-01-01T00:00:00Z"}
	case s.Enum != nil:
		return strings.Trim(string(pick(d, s.Enum...).Raw), `"`)
	case s.Type == "string":
		// Each is a duration too.
		return pick(d, "0s", "1s", "1m0s")
	case s.Type == "integer":
		return int64(ptr.Deref(s.Minimum, 0)) + d.Int64N(3)
	case s.Type == "boolean":
		return d.IntN(2) == 0
	case s.Type == "array":
		return d.edit(s, []any{}, 1)
	case s.Type == "object":
		return d.edit(s, object{}, 1)
	}
	return pick[any](d, "", "<a&b>", int64(0), 1.5, object{"a": nil, "b": "0"}, []any{nil, object{"c": nil}})
}

// edit returns a changed copy. The odds are those of a change to each part.
func (d dice) edit(s props, value any, odds float64) any {
	change := func(s props, old any) any {
		if old != nil && !isWhole(s) && d.Float64() > odds/4 {
			return d.edit(s, old, odds)
		} else if d.Float64() < odds {
			return d.value(s)
		}
		return old
	}
	if items, isList := value.([]any); isList {
		edited := []any{}
		for _, item := range items {
			if d.Float64() > odds/2 {
				edited = append(edited, change(element(s), item))
			}
		}
		for range 3 {
			if d.Float64() < odds/2 {
				edited = slices.Insert(edited, d.IntN(len(edited)+1), d.value(element(s)))
			}
		}
		if d.Float64() < odds/2 {
			slices.Reverse(edited)
		}
		seen := map[string]bool{}
		return slices.DeleteFunc(edited, func(item any) bool {
			repeats := seen[keyOf(s, item)] && !isWhole(s)
			seen[keyOf(s, item)] = true
			return repeats
		})
	}
	fields, schemas := runtime.DeepCopyJSON(value.(object)), s.Properties
	if s.AdditionalProperties != nil {
		schemas = map[string]props{"a": element(s), "b/~c": element(s), "conditions": element(s)}
	}
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		switch old, present := fields[name]; {
		case present && !slices.Contains(s.Required, name) && d.Float64() < odds/3:
			delete(fields, name)
		case present:
			fields[name] = change(schemas[name], old)
		case slices.Contains(s.Required, name) || d.Float64() < odds*0.6:
			fields[name] = d.value(schemas[name])
		}
	}
	return fields
}

// leaves has the JSON of each value by its path, which ends in a dot. A struct is there too, as aStruct.
type leaves map[string]string

const (
	aStruct = "struct"
	// order ends the path of the keys of a list, and stands for an empty list or map.
	order = "order."
)

func leavesOf(s props, value any) leaves {
	all := leaves{}
	all.add(".", s, value)
	return all
}

func (all leaves) add(path string, s props, value any) {
	if value == nil || isWhole(s) {
		all[path] = text(value)
		return
	}
	items, _ := value.([]any)
	for _, item := range items {
		all.add(fmt.Sprintf("%s%s.", path, keyOf(s, item)), element(s), item)
	}
	if len(items) > 1 || s.Properties == nil && len(text(value)) == len("[]") {
		var keys []string
		for _, item := range items {
			keys = append(keys, keyOf(s, item))
		}
		all[path+order] = text(keys)
	}
	fields, _ := value.(object)
	for name, field := range fields {
		if s.Properties == nil {
			all.add(path+name+".", element(s), field)
		} else {
			all.add(path+name+".", s.Properties[name], field)
		}
	}
	if s.Properties != nil {
		all[path] = aStruct
	}
}

// changes lists the paths at which two sets of leaves differ.
func (all leaves) changes(other leaves) (paths []string) {
	for _, path := range slices.Concat(slices.Collect(maps.Keys(all)), slices.Collect(maps.Keys(other))) {
		if all[path] != other[path] {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// meaning drops what a program does not tell from absence: null, and an empty list or map.
func meaning(s props, value any) any {
	switch value := value.(type) {
	case []any:
		if s.Type == "" {
			return value
		}
		var items []any
		for _, item := range value {
			items = append(items, meaning(element(s), item))
		}
		if items != nil {
			return items
		}
		return nil
	case object:
		if s.Type == "" {
			return value
		}
		fields := object{}
		for name, field := range value {
			schema, isField := s.Properties[name]
			if !isField {
				schema = element(s)
			}
			if field = meaning(schema, field); field != nil {
				fields[name] = field
			}
		}
		if s.Properties != nil || len(fields) > 0 {
			return fields
		}
		return nil
	}
	return value
}
