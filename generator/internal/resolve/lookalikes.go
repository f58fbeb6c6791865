package resolve

import (
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator/internal/kinds"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// dropsNamespace refuses a name or selector that is read without the namespace that stands beside it.
func (at cursor) dropsNamespace(m *source.Marker, targets []*kinds.Kind) *markers.Error {
	if m.Namespace != "" || !slices.ContainsFunc(targets, isNamespaced) {
		return nil
	}
	holder, parent, siblings := at.holder, at.path, []string{"namespace"}
	if holder == nil {
		holder = at.inlineIn()
	} else {
		parent = at.path[:len(at.path)-1]
		name := at.path[len(parent)].Name
		siblings = []string{name + "Namespace", strings.TrimSuffix(name, "Ref") + "Namespace"}
		if name == "name" || strings.HasSuffix(name, "Name") {
			siblings = []string{name + "space"}
		}
	}
	if holder == nil || holder.Unalias().Is(model.MetaV1, "ObjectMeta") {
		return nil
	}
	i := slices.IndexFunc(siblings, func(name string) bool { return holder.JSONField(name) != nil })
	if i < 0 {
		return nil
	}
	hint := `add namespace="{` + parent.String() + "." + siblings[i] + `}"`
	switch isRef := m.Definition.Name == markers.Ref; {
	case siblings[i] == "namespace" && m.Definition.Name != markers.Selects:
		hint = "point the marker at the struct that holds both"
	case at.repeats() && isRef:
		hint = "use computed=true"
	case at.repeats():
		hint = "use +kindred:watches"
	}
	return fault(hint+`, or write namespace="{.metadata.namespace}" to ignore it`, "%s is read without the %s beside it", at.describe(), siblings[i])
}

func isNamespaced(kind *kinds.Kind) bool { return kind.Scope != model.ClusterScoped }

// namesSomethingElse refuses a struct whose name is probably not that of a target, such as a
// volume with a name of its own and a secret.
func (at cursor) namesSomethingElse(targets []*kinds.Kind) *markers.Error {
	if at.t.JSONField("kind") != nil {
		return nil
	}
	kind, t := targets[0], at.t.Unalias()
	isKeyed := kind.Group == "" && (kind.Name == "Secret" || kind.Name == "ConfigMap")
	if selected, ok := strings.CutSuffix(t.Name, "KeySelector"); ok && isKeyed && t.Package == model.CoreV1 && selected != kind.Name {
		return fault("write kind="+selected+", or lead path= on to .name", "%s is a %s, which names no %s", at.path, t.Name, kind.Name)
	}
	if at.t.JSONField("namespace") != nil && kind.Name != "Namespace" {
		return nil
	}
	for _, selection := range at.t.JSONFields() {
		field := selection.Field()
		suffix, ok := strings.CutPrefix(strings.ToLower(field.JSON), strings.ToLower(kind.Name))
		holdsKind := ok && slices.Contains([]string{"", "name", "ref", "keyref"}, suffix) || isKeyed && field.JSON == "valueFrom"
		if holdsKind && field.Type().Pointee().Underlying().Form != source.Scalar {
			return fault("lead path= on through ."+field.JSON+", or to .name if that is meant", "%s has both name and %s, so it is unclear which names the %s", at.path, field.JSON, kind.Name)
		}
	}
	return nil
}
