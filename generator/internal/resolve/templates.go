package resolve

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kindred-gen/kindred/generator/internal/paths"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

const namespaceHint = "a namespace has lower-case letters, digits and dashes"

// template resolves text against the object at the cursor. With an example in place of each
// placeholder, the text must be what valid accepts.
func (at cursor) template(text, what string, valid func(string) []string) (model.Text, *markers.Error) {
	const hint = `a template looks like "{.metadata.name}-tls"`
	template, err := paths.ParseTemplate(text)
	if err != nil {
		return nil, fault(hint, "%v", err)
	}
	var parts model.Text
	example := ""
	for _, piece := range template {
		if piece.Path == nil {
			parts, example = append(parts, model.Part{Literal: piece.Literal}), example+piece.Literal
			continue
		}
		part, err := at.placeholder(piece.Path)
		if err != nil {
			return nil, err
		}
		parts, example = append(parts, part), example+"x"
	}
	if problems := valid(example); len(problems) > 0 {
		return nil, fault(hint, "%q cannot be %s", text, what)
	}
	return parts, nil
}

func (at cursor) placeholder(path paths.Path) (model.Part, *markers.Error) {
	value, err := at.follow(path)
	switch {
	case err != nil:
		return model.Part{}, err
	case value.repeats() || path.Repeats():
		return model.Part{}, fault("a placeholder stands for one value", "%s has many values", value.path)
	case value.untyped:
		return model.Part{Steps: value.call("TextAt").steps}, nil
	}
	if value = value.deref(); value.structure().Form == source.Integer {
		return model.Part{Steps: value.steps, Number: true, Always: true}, nil
	}
	text, err := value.text()
	if err != nil {
		return model.Part{}, err
	}
	text[0].Always = path.String() == ".metadata.name"
	return text[0], nil
}

// nameRule returns a check that every name of the kind passes.
func nameRule(kind *model.Kind) func(string) []string {
	if slices.Contains([]string{"", "apps", "batch"}, kind.Group) && kind.Name != "Event" {
		return validation.IsDNS1123Subdomain
	}
	return isObjectName
}

// isObjectName holds for every kind's names: they must be usable as a segment of a URL path.
func isObjectName(name string) []string {
	if strings.HasPrefix(name, ".") || strings.ContainsAny(name, "/%") {
		return []string{"not a path segment"}
	}
	return nil
}

func (at cursor) labels(text string) ([]model.Label, *markers.Error) {
	var labels []model.Label
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ';' }) {
		key, value, ok := strings.Cut(pair, "=")
		key = strings.TrimSpace(key)
		switch {
		case !ok || len(validation.IsQualifiedName(key)) > 0:
			return nil, fault(`labels= looks like "app=web,cluster={.spec.cluster}"`, "%q is not a label's key, an equals sign and a value", pair)
		case slices.ContainsFunc(labels, func(l model.Label) bool { return l.Key == key }):
			return nil, fault("keep one of them", "labels= lists %s twice", key)
		}
		parts, err := at.template(strings.TrimSpace(value), "a label's value", validation.IsValidLabelValue)
		if err != nil {
			return nil, err
		}
		labels = append(labels, model.Label{Key: key, Value: parts})
	}
	if labels == nil {
		return nil, fault(`labels= looks like "app=web,cluster={.spec.cluster}"`, "labels= lists no label")
	}
	return labels, nil
}

// metadataPath returns the path of one label or annotation.
func metadataPath(field, key string) (paths.Path, *markers.Error) {
	// The API server checks an annotation's key in lower case.
	checked := key
	if field == "annotations" {
		checked = strings.ToLower(key)
	}
	if len(validation.IsQualifiedName(checked)) > 0 {
		return nil, fault("a key looks like app or example.com/app", "%q cannot be a key in .metadata.%s", key, field)
	}
	return paths.Path{{Name: "metadata"}, {Name: field}, {Name: key, Bracketed: true}}, nil
}
