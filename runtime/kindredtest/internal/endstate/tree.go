package endstate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// node is a field. Objects whose names cannot be told apart share one tree, so a leaf may have several values.
type node struct {
	values []string
	// children has keys such as ".spec", "[0]" and "[type=Ready]".
	children map[string]*node
}

func (n *node) child(key string) *node {
	if n == nil {
		return nil
	}
	return n.children[key]
}

func (n *node) value() string { return strings.Join(slices.Sorted(slices.Values(n.values)), ", ") }

// with returns the node with a JSON value added. An empty map or list adds nothing, so the result may be nil.
func (n *node) with(value any) *node {
	merged := cmp.Or(n, &node{children: map[string]*node{}})
	add := func(key string, value any) {
		if child := merged.children[key].with(value); child != nil {
			merged.children[key] = child
		}
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for name, field := range value {
			add("."+name, field)
		}
	case []any:
		for i, key := range keysOf(value) {
			add("["+key+"]", value[i])
		}
	default:
		merged.values = append(merged.values, fmt.Sprint(value))
	}
	if len(merged.values)+len(merged.children) == 0 {
		return nil
	}
	return merged
}

// keysOf goes by a field that tells the items apart, if there is one: conditions are in the order in which they came.
func keysOf(items []any) []string {
	keys := make([]string, len(items))
	for _, field := range []string{"type", "name"} {
		distinct := sets.New[string]()
		for i, item := range items {
			fields, _ := item.(map[string]any)
			if text, ok := fields[field].(string); ok {
				keys[i] = field + "=" + text
				distinct.Insert(text)
			}
		}
		if distinct.Len() == len(items) {
			return keys
		}
	}
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	return keys
}

// withoutHistory drops what only tells by which writes the object became what it is. That is the same in any two
// runs without faults, and rightly differs in one with them.
func withoutHistory(obj *unstructured.Unstructured) map[string]any {
	generation := obj.GetGeneration()
	obj = obj.DeepCopy()
	obj.SetManagedFields(nil)
	obj.SetGeneration(0)
	obj.SetFinalizers(slices.Sorted(slices.Values(obj.GetFinalizers())))

	status, _ := obj.Object["status"].(map[string]any)
	conditions, _ := status["conditions"].([]any)
	for _, holder := range append(slices.Clone(conditions), status) {
		fields, _ := holder.(map[string]any)
		if observed, ok := fields["observedGeneration"].(int64); ok && observed == generation {
			fields["observedGeneration"] = "the latest"
		} else if ok {
			fields["observedGeneration"] = "an earlier one"
		}
	}
	return obj.Object
}

// group is an object, or several whose names are made up anew in each run.
type group struct {
	keys   []string
	secret bool
	tree   *node
}

// groupsOf names each like "Secret shop/key", or "Job shop/backup-*".
func groupsOf(state State, steady sets.Set[string]) map[string]*group {
	groups := map[string]*group{}
	for _, obj := range state {
		key := client.ObjectKeyFromObject(obj)
		alias := key
		if !steady.Has(key.Namespace) {
			alias.Namespace = "*"
		}
		if !steady.Has(key.Name) {
			alias.Name = obj.GetGenerateName() + "*"
		}
		name := obj.GroupVersionKind().GroupKind().String() + " " + object.KeyString(alias)
		g := cmp.Or(groups[name], &group{secret: obj.GetAPIVersion() == "v1" && obj.GetKind() == "Secret"})
		g.keys, g.tree = append(g.keys, object.KeyString(key)), g.tree.with(withoutHistory(obj))
		groups[name] = g
	}
	return groups
}

// steadyNames returns the names and namespaces that every history has.
func steadyNames(histories []History) (steady sets.Set[string]) {
	for _, history := range histories {
		names := sets.New("")
		for _, obj := range slices.Concat(history...) {
			names.Insert(obj.GetNamespace(), obj.GetName())
		}
		if steady != nil {
			names = names.Intersection(steady)
		}
		steady = names
	}
	return steady
}
