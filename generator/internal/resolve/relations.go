package resolve

import (
	"cmp"
	"fmt"
	"go/token"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/kindred-gen/kindred/generator/internal/kinds"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// group is the markers that come to one relation.
type group struct {
	name  string
	kinds []*kinds.Kind
	sites []site
}

func (c *controller) relations() {
	var sites []site
	for _, m := range c.marker.Decl.Markers {
		if !isController(m) {
			c.used[m] = true
			sites = append(sites, site{Marker: m})
		}
	}
	if c.marker.For == "" {
		sites = append(sites, c.markedFields()...)
	}
	var groups []*group
	byName := map[string]*group{}
	for _, s := range sites {
		g := c.group(s)
		if g == nil {
			continue
		}
		if first := byName[g.name]; first != nil {
			c.merge(first, g)
		} else {
			byName[g.name], groups = g, append(groups, g)
		}
	}
	for _, g := range groups {
		c.Relations = append(c.Relations, c.relation(g))
	}
}

func (c *controller) group(s site) *group {
	g := &group{name: s.Name, sites: []site{s}}
	for _, text := range s.Kind {
		kind, err := c.kind(s.Marker, text, c.primary)
		if c.report(s.Marker, "kind", err) {
			return nil
		}
		if slices.ContainsFunc(g.kinds, func(other *kinds.Kind) bool { return other.Name == kind.Name }) {
			c.refuse(s.Marker, "kind", "give each a marker and a name= of its own", "kind= lists two kinds named %s", kind.Name)
			return nil
		}
		g.kinds = append(g.kinds, kind)
	}
	switch {
	case g.name != "":
	case s.Decl == nil:
		g.name = s.Target[strings.LastIndexByte(s.Target, '.')+1:]
		if inline := s.at.inline; len(inline) == 0 {
			g.name = cmp.Or(s.at.noun, g.name) // one marker may stand on several fields: A, B string
		}
	case len(g.kinds) == 1:
		g.name = g.kinds[0].Name
	default:
		c.refuse(s.Marker, "kind", "add name=, such as name=Source", "a relation with several kinds needs a name")
		return nil
	}
	if !token.IsIdentifier(g.name) || !token.IsExported(g.name) {
		c.refuse(s.Marker, "name", "write name="+identifier(g.name), "%q cannot be a relation's name, which is an exported field of Context", g.name)
		return nil
	}
	return g
}

// identifier proposes an exported Go name for text.
func identifier(text string) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return cmp.Or(strings.TrimLeft(name.String(), "0123456789"), "Example")
}

// settings returns what must be equal in markers that merge.
func (g *group) settings() map[string]string {
	m := g.sites[0]
	settings := map[string]string{"kind": fmt.Sprint(g.kinds)}
	for _, w := range m.Written {
		isDefault := w.Value == "false" && w.Name != "rbac" || w.Name == "format" && !splitsNames(m.Marker)
		if !isDefault && !slices.Contains([]string{"kind", "name", "path", "map", "label", "annotation"}, w.Name) {
			settings[w.Name] = strings.Trim(w.Value, "\"`")
		}
	}
	return settings
}

func (c *controller) merge(into, g *group) {
	first, s := into.sites[0], g.sites[0]
	ours, theirs := g.settings(), into.settings()
	difference := ""
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		if ours[name] != theirs[name] {
			difference = "its " + name + "= differs"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		if _, ok := ours[name]; !ok {
			difference = "its " + name + "= differs"
		}
	}
	switch {
	case first.Definition != s.Definition:
		difference = "it is a " + markers.Prefix + first.Definition.Name
	case difference == "" && (s.Computed || !slices.Contains([]string{markers.Ref, markers.Selects, markers.Backref}, s.Definition.Name)):
		difference = "this marker repeats it"
	}
	if difference == "" {
		into.sites = append(into.sites, s)
		return
	}
	c.refuse(s.Marker, "name", "give one of them another name=; markers of one name merge only where nothing but their paths differs",
		"the relation on %s (line %d) is also named %s, and %s", first.Target, first.Place.Line, g.name, difference)
}

func (c *controller) relation(g *group) *model.Relation {
	m := g.sites[0].Marker
	relation := &model.Relation{
		Name: g.name, Shape: model.Shape(m.Definition.Name), Options: written(m, "kind", "name", "path", "label", "annotation"),
		MetadataOnly: m.MetadataOnly, Optional: m.Optional, AnyOwner: m.AnyOwner, All: m.All, Computed: m.Computed,
		Filter: m.Filter, Handler: m.Handler, CrossNamespace: m.CrossNamespace, Workers: m.Workers, Debounce: c.debounce(m),
		Adopt: m.Adopt, Recreate: m.Recreate, Narrow: m.Narrow,
	}
	for _, s := range g.sites {
		if marker := describe(s.Marker); !slices.Contains(relation.Markers, marker) {
			relation.Markers = append(relation.Markers, marker)
		}
	}
	var objects []object
	for _, kind := range g.kinds {
		objects = append(objects, object{kind, m.MetadataOnly})
	}
	for i, on := range c.on(m, objects) {
		relation.Kinds = append(relation.Kinds, &model.Secondary{Kind: objects[i].Kind.Kind, Watched: objects[i].goType(), On: on})
	}
	c.checkShared(m, g.kinds...)
	c.claimIdentifiers(m, relation)
	switch relation.Shape {
	case model.Owns:
		c.checkOwns(m, relation)
	case model.Watches:
		relation.CrossNamespace = m.CrossNamespace || !m.Has("crossNamespace")
	case model.Refers, model.Selects, model.Backref:
		c.extractors(g, relation, objects)
		c.narrow(g, relation)
	case model.Reads, model.External:
	}
	c.grantRelation(m, relation)
	return relation
}

func (c *controller) debounce(m *source.Marker) *time.Duration {
	const longest = 24 * time.Hour
	if m.Debounce == "" {
		return nil
	}
	quiet, err := time.ParseDuration(m.Debounce)
	if err != nil || quiet < 0 || quiet > longest {
		c.refuse(m, "debounce", "write a duration with its unit, from 0 to 24h, such as 500ms or 2s", "debounce= cannot be %q", m.Debounce)
	}
	return &quiet
}

// reservedNames are the fields and methods of the generated Context, and what follows Relation in
// the generated package's own names.
var reservedNames = []string{
	"Run", "Context", "Primary", "Client", "Causes", "Pending", "Enqueued", "IsEnqueued", "UntilEnqueued",
	"Deadline", "Done", "Err", "Value", "RawSource", "Option",
}

// claimIdentifiers refuses a relation whose generated names are taken.
func (c *controller) claimIdentifiers(m *source.Marker, relation *model.Relation) {
	name := relation.Name
	if slices.Contains(reservedNames, name) {
		c.refuse(m, "name", "add name=, such as name="+name+"Ref", "a relation cannot be named %s, which the generated package already uses", name)
	}
	claims := []string{"Relation" + name, "Configure" + name}
	if len(relation.Kinds) > 1 {
		claims = append(claims, name+"Kinds")
		for _, kind := range relation.Kinds {
			if claims = append(claims, "Configure"+relation.Suffix(kind)); kind.Name == "Signal" || kind.Name == "Changed" {
				c.refuse(m, "kind", "give it a marker of its own", "a kind named %s cannot stand in a list, whose handle already has that name", kind.Name)
			}
		}
	}
	for _, claim := range claims {
		if other := c.identifiers[claim]; other != "" {
			c.refuse(m, "name", "give one of them another name=", "relations %s and %s would both generate %s", other, name, claim)
		}
		c.identifiers[claim] = name
	}
}
