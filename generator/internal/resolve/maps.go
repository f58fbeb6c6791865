package resolve

import (
	"slices"

	"github.com/kindred-gen/kindred/generator/internal/kinds"
	"github.com/kindred-gen/kindred/generator/internal/paths"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// referents moves from a field to each of the references in it: through pointers and lists, and to
// a map's keys or values as the marker says.
func (at cursor) referents(m *source.Marker, targets []*kinds.Kind) (cursor, *markers.Error) {
	outer, err := at.unwrap(func(t *source.Type) bool { return t.Form == source.Map })
	switch {
	case err != nil:
		return outer, err
	case outer.structure().Form == source.Map:
	case m.Map != "":
		return outer, fault("remove map=, or end the path at the map", "map= has no effect on %s, which has type %s", at.path, at.t)
	default:
		return outer, nil
	}
	if m.Map == "keys" {
		return outer.keys(m, targets)
	}
	value, err := outer.unwrap(func(*source.Type) bool { return false })
	// Nobody keeps a SecretKeySelector under the name of its Secret.
	isKubernetesStruct := err == nil && source.IsKubernetes(value.t.Unalias().Package) && value.t.Underlying().Form == source.Struct
	if err == nil && m.Map == "" && !isKubernetesStruct {
		err = fault("add map=keys or map=values", "%s is a map, so the marker must say whether its keys or its values are the references", outer.path)
	}
	return value, err
}

func (at cursor) keys(m *source.Marker, targets []*kinds.Kind) (cursor, *markers.Error) {
	value, err := at.each()
	if err != nil {
		return at, err
	}
	if m.Namespace == "" && slices.ContainsFunc(targets, isNamespaced) && value.t.Pointee().JSONField("namespace") != nil {
		return at, fault(`use computed=true, or write namespace="{.metadata.namespace}" to ignore it`, "the keys of %s are read without the namespace in its values", at.path)
	}
	return at.step(model.Step{Op: model.MapKey}, at.structure().Key).along(paths.Every), nil
}

// untypedReference describes the references at a path into an unstructured object.
func (at cursor) untypedReference(m *source.Marker) leaf {
	function := "RefsAt"
	switch m.Map {
	case "keys":
		function = "KeysAt"
	case "values":
		at = at.along(paths.Every)
	}
	// Only its name can tell a string from a struct that may hold a namespace.
	isName := m.Map == "keys" || at.path.EndsInName()
	steps := at.call(function).step(model.Step{Op: model.Item, Name: "Refs"}, nil).steps
	return leaf{
		Source: model.Source{Steps: steps, Ref: &model.Ref{Whole: true}},
		many:   m.Map != "" || at.path.Repeats(), namesKind: !isName, namesNamespace: !isName,
	}
}
