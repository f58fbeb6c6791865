package wiring

import (
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
)

// ValuesAt returns the values at a path, in which "*" stands for every item of a list or map,
// and "field=value" for those of a list that have it. A value that is missing from a parent that exists is nil.
func ValuesAt(obj *unstructured.Unstructured, path ...string) []any {
	return extractValues(nil, obj.Object, path)
}

func extractValues(found []any, value any, path []string) []any {
	if len(path) == 0 {
		return append(found, value)
	}
	var items []any
	switch value := value.(type) {
	case map[string]any:
		if field, want, picks := strings.Cut(path[0], "="); picks {
			if !extractEquals(value[field], want) {
				return found
			}
			return extractValues(found, value, path[1:])
		}
		if path[0] != "*" {
			return extractValues(found, value[path[0]], path[1:])
		}
		items = SortedValues(value)
	case []any:
		items = value
	}
	if path[0] == "*" {
		path = path[1:]
	}
	for _, item := range items {
		found = extractValues(found, item, path)
	}
	return found
}

func extractEquals(value any, text string) bool {
	if flag, ok := value.(bool); ok {
		return strconv.FormatBool(flag) == text
	}
	return extractText(value) == text
}

// extractItems is [ValuesAt], with a list replaced by its items and an empty one by nil.
func extractItems(obj *unstructured.Unstructured, path []string) []any {
	var items []any
	for _, value := range ValuesAt(obj, path...) {
		switch list, isList := value.([]any); {
		case !isList:
			items = append(items, value)
		case len(list) == 0:
			items = append(items, nil)
		default:
			items = append(items, list...)
		}
	}
	return items
}

// TextAt returns the string or integer at a path, or "".
func TextAt(obj *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	return extractText(value)
}

func extractText(value any) string {
	if number, ok := value.(int64); ok {
		return strconv.FormatInt(number, 10)
	}
	text, _ := value.(string)
	return text
}

// RefsAt returns the references at a path. One that is unset has no name.
func RefsAt(obj *unstructured.Unstructured, path ...string) []Ref {
	var refs []Ref
	for _, item := range extractItems(obj, path) {
		fields, isStruct := item.(map[string]any)
		if !isStruct {
			refs = append(refs, Ref{Name: extractText(item)})
			continue
		}
		ref := Ref{
			Name: extractText(fields["name"]), Namespace: extractText(fields["namespace"]), Kind: extractText(fields["kind"]),
			Group: extractText(fields["group"]), APIVersion: extractText(fields["apiVersion"]),
		}
		if ref.Group == "" {
			ref.Group = extractText(fields["apiGroup"])
		}
		refs = append(refs, ref)
	}
	return refs
}

// KeysAt returns a reference for each key of the maps at a path. One with no keys is unset.
func KeysAt(obj *unstructured.Unstructured, path ...string) []Ref {
	var refs []Ref
	for _, item := range extractItems(obj, path) {
		entries, _ := item.(map[string]any)
		if len(entries) == 0 {
			refs = append(refs, Ref{})
		}
		for _, key := range SortedKeys(entries) {
			refs = append(refs, Ref{Name: key})
		}
	}
	return refs
}

// SelectorsAt returns the label selectors or maps of labels at a path. One that is unset is nil.
// One that cannot be read is returned as an invalid selector, so that it is its primary's error.
func SelectorsAt(obj *unstructured.Unstructured, path ...string) []*metav1.LabelSelector {
	var selectors []*metav1.LabelSelector
	for _, item := range extractItems(obj, path) {
		selectors = append(selectors, extractSelector(item))
	}
	return selectors
}

func extractSelector(value any) *metav1.LabelSelector {
	if value == nil {
		return nil
	}
	fields, isMap := value.(map[string]any)
	_, hasLabels := fields["matchLabels"]
	if _, hasExpressions := fields["matchExpressions"]; !hasLabels && !hasExpressions {
		fields = map[string]any{"matchLabels": fields}
	}
	selector := &metav1.LabelSelector{}
	if !isMap || apiruntime.DefaultUnstructuredConverter.FromUnstructured(fields, selector) != nil {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Operator: "Unreadable"}}}
	}
	return selector
}
