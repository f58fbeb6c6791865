package resolve

import (
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator/model"
)

// narrow finds the label selector that every object of a selects or backref relation satisfies.
func (c *controller) narrow(g *group, relation *model.Relation) {
	m := g.sites[0].Marker
	switch {
	case !m.Narrow:
	case relation.Shape == model.Backref:
		if relation.NarrowTo = m.Label; m.Label == "" || slices.ContainsFunc(g.sites, func(s site) bool { return s.Label != m.Label }) {
			c.refuse(m, "narrow", "remove it, or name the primary with one label=", "narrow=true needs a label that every related object has")
		}
	case m.Labels == "":
		c.refuse(m, "narrow", "remove it, or add labels=", "narrow=true needs a label that every related object has")
	case relation.Extractor != nil:
		var terms []string
		for _, label := range relation.Extractor.Labels {
			if len(label.Value) == 1 && label.Value[0].Steps == nil {
				terms = append(terms, label.Key+"="+label.Value[0].Literal)
			} else {
				terms = append(terms, label.Key)
			}
		}
		relation.NarrowTo = strings.Join(terms, ",")
	}
}
