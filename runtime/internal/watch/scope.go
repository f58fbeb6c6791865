package watch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// Namespaces returns those that the cache holds the kind in, or just "" for all.
func (w *Watch) Namespaces() []string {
	names := slices.Sorted(maps.Keys(w.filters))
	if names == nil {
		names = slices.Sorted(maps.Keys(w.shards()))
	}
	if len(names) == 0 || names[0] == "" || !w.Namespaced() {
		return []string{""}
	}
	return names
}

// Covers returns a terminal error for a namespace that the cache leaves out, where no change would ever be seen.
func (w *Watch) Covers(namespace string) error {
	if namespace == "" || w.shard(namespace) != nil && w.filters == nil || inNamespace(w.filters, namespace) != nil || w.Namespaces()[0] == "" {
		return nil
	}
	return reconcile.TerminalError(fmt.Errorf("the manager's cache does not watch %s in namespace %q", w.Kind.GroupResource(), namespace))
}

// Filter returns the label selector that the cache is known to have in the namespace.
func (w *Watch) Filter(namespace string) labels.Selector {
	if filter := inNamespace(w.filters, namespace); filter != nil {
		return filter
	}
	return labels.Everything()
}

// FilterNote says that the cache has a label filter in the namespace, or is empty.
func (w *Watch) FilterNote(namespace string) string {
	if filter := w.Filter(namespace); !filter.Empty() {
		return fmt.Sprintf("the cache holds only %s with the labels %q", w.Kind.GroupResource(), filter)
	}
	return ""
}

// Explain adds that note to a NotFound from the cache. The error keeps its type, which callers may test for.
func (w *Watch) Explain(err error, key client.ObjectKey) error {
	if missing, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(missing) {
		if note := w.FilterNote(key.Namespace); note != "" {
			missing.ErrStatus.Message += " (" + note + ")"
		}
	}
	return err
}

// Admits reports false for an object whose namespace or labels are known to lie outside the cache.
func (w *Watch) Admits(obj client.Object) bool {
	return w.Covers(obj.GetNamespace()) == nil && w.Filter(obj.GetNamespace()).Matches(labels.Set(obj.GetLabels()))
}

// Visibility says whether a watch shows an object.
type Visibility int

// Unknown is for a cache that does not tell its filters, and for an object that lacks the fields which they test.
const (
	Unknown Visibility = iota
	Visible
	Hidden
)

// Visibility also applies the cache's field selector, whose names are paths in the object.
func (w *Watch) Visibility(obj client.Object) Visibility {
	filter := inNamespace(w.byField, obj.GetNamespace())
	switch {
	case !w.Admits(obj):
		return Hidden
	case filter == nil:
		return Unknown
	case filter.Empty():
		return Visible
	}
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(obj) // It has been decoded from the like.
	verdict := Visible
	for _, r := range filter.Requirements() {
		value, found, _ := unstructured.NestedFieldNoCopy(content, strings.Split(r.Field, ".")...)
		equal := found && fmt.Sprint(value) == r.Value || !found && slices.Contains([]string{"", "0", "false"}, r.Value)
		if object.FormOf(obj) == object.Metadata && !strings.HasPrefix(r.Field, "metadata.") {
			verdict = Unknown
		} else if equal == (r.Operator == selection.NotEquals) {
			return Hidden
		}
	}
	return verdict
}

// Holds reports false for a key that no event will ever tell of: it lies outside the cache, or no object can have it.
func (w *Watch) Holds(key client.ObjectKey) bool {
	return key.Name != "" && (key.Namespace != "" || !w.Namespaced()) && w.Covers(key.Namespace) == nil &&
		len(rest.IsValidPathSegmentName(key.Name))+len(rest.IsValidPathSegmentName(key.Namespace)) == 0
}

// Spans reports whether the cache is known to leave out nothing that the selection matches.
func (w *Watch) Spans(wanted index.Selection) bool {
	filter := inNamespace(w.filters, wanted.Namespace)
	if filter == nil || !inNamespace(w.byField, wanted.Namespace).Empty() {
		return false
	}
	needed, selectable := filter.Requirements()
	given, _ := wanted.Selector.Requirements()
	return selectable && !slices.ContainsFunc(needed, func(r labels.Requirement) bool { return !slices.ContainsFunc(given, r.Equal) })
}
