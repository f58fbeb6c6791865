package graph

import (
	"encoding/json"

	"github.com/kindred-gen/kindred/generator/model"
)

// These types are the JSON format, which must not change whenever the model does.
// A list is never null.
type (
	jsonGraph struct {
		Controllers []jsonController `json:"controllers"`
	}
	jsonController struct {
		Name      string         `json:"name"`
		Package   string         `json:"package"`
		Primary   jsonKind       `json:"primary"`
		Options   []string       `json:"options"`
		Relations []jsonRelation `json:"relations"`
		RBAC      []jsonRule     `json:"rbac"`
	}
	jsonRelation struct {
		Name    string      `json:"name"`
		Marker  model.Shape `json:"marker"`
		Kinds   []jsonKind  `json:"kinds"`
		Paths   []string    `json:"paths"`
		Options []string    `json:"options"`
	}
	jsonKind struct {
		Group    string      `json:"group"`
		Version  string      `json:"version"`
		Kind     string      `json:"kind"`
		Resource string      `json:"resource"`
		Scope    model.Scope `json:"scope,omitempty"`
	}
	jsonRule struct {
		Group     string   `json:"group"`
		Resource  string   `json:"resource"`
		Namespace string   `json:"namespace,omitempty"`
		Verbs     []string `json:"verbs"`
	}
)

func asJSON(controllers []*model.Controller) string {
	data, _ := json.MarshalIndent(describe(controllers), "", "  ") // strings and lists always encode
	return string(data) + "\n"
}

func describe(controllers []*model.Controller) jsonGraph {
	return jsonGraph{each(controllers, func(c *model.Controller) jsonController {
		return jsonController{
			Name: c.Name, Package: c.Package, Primary: describeKind(c.Primary), Options: append([]string{}, c.Options...),
			Relations: each(c.Relations, describeRelation),
			RBAC:      each(c.RBAC, func(r model.Rule) jsonRule { return jsonRule{r.Group, r.Resource, r.Namespace, r.Verbs} }),
		}
	})}
}

func describeRelation(r *model.Relation) jsonRelation {
	return jsonRelation{
		Name: r.Name, Marker: r.Shape, Paths: append([]string{}, r.Paths...), Options: append([]string{}, r.Options...),
		Kinds: each(r.Kinds, func(s *model.Secondary) jsonKind { return describeKind(s.Kind) }),
	}
}

func describeKind(k *model.Kind) jsonKind {
	return jsonKind{k.Group, k.Version, k.Name, k.Resource, k.Scope}
}

func each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = convert(item)
	}
	return to
}
