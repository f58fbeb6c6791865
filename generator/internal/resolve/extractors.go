package resolve

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kindred-gen/kindred/generator/internal/kinds"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// extractors resolves where a relation's references or selectors are, and what they can name.
func (c *controller) extractors(g *group, relation *model.Relation, secondaries []object) {
	m := g.sites[0].Marker
	faults := len(c.loader.Errors)
	for _, s := range g.sites {
		c.checkLocation(s.Marker)
	}
	if len(c.loader.Errors) > faults {
		return
	}
	if m.Namespace != "" && !strings.ContainsAny(m.Namespace, "{}") {
		if relation.Namespace = m.Namespace; len(validation.IsDNS1123Label(m.Namespace)) > 0 {
			c.refuse(m, "namespace", namespaceHint+`, and a template looks like "{.spec.namespace}"`, "%q is not a namespace", m.Namespace)
		}
	}
	primary := object{Kind: c.primary}
	switch {
	case relation.Shape == model.Backref:
		for i, secondary := range secondaries {
			relation.Kinds[i].Backrefs = c.extractor(g, relation, secondary, []*kinds.Kind{c.primary})
		}
		relation.Single = false
	case m.Computed:
		relation.NamesNamespace = true
		if len(g.kinds) > 1 {
			c.refuse(m, "kind", "give each kind a marker of its own", "the keys that a hook computes have no kind, so computed=true takes only one")
		}
		if m.Namespace != relation.Namespace {
			c.refuse(m, "namespace", "set the namespace in the keys that the hook returns", "a namespace= template has no effect with computed=true")
		}
	default:
		relation.Extractor = c.extractor(g, relation, primary, g.kinds)
	}
}

// checkLocation makes sure that a marker says in exactly one way where to look.
func (c *controller) checkLocation(m *source.Marker) {
	var ways []string
	for _, w := range m.Written {
		if slices.Contains([]string{"path", "label", "annotation"}, w.Name) || w.Name == "computed" && m.Computed {
			ways = append(ways, w.Name)
		}
	}
	name := markers.Prefix + m.Definition.Name
	switch onField := m.Decl == nil; {
	case len(ways) > 1:
		c.refuse(m, ways[1], "keep one; markers of one name merge, so a second can hold the other", "%s= and %s= exclude each other", ways[0], ways[1])
	case m.Computed && m.Default != "":
		c.refuse(m, "default", "return the default from the hook", "default= has no effect with computed=true")
	case m.Map != "" && (m.Computed || !onField && m.Path == nil):
		c.refuse(m, "map", "remove it", "map= has no effect without a field to read")
	case splitsNames(m) && (m.Computed || m.Label != "" || !onField && ways == nil):
		c.refuse(m, "format", "remove it", "format= has no effect: only a field or an annotation can hold namespace/name")
	case onField && (m.Label != "" || m.Annotation != ""):
		c.refuse(m, ways[0], "move the marker beside +kindred:controller", "%s= does not read the field that the marker stands on", ways[0])
	case onField || len(ways) == 1:
	case m.Default == "" && m.Labels == "":
		hints := map[string]string{
			markers.Ref:     "put it on a field, or add path=, label=, annotation=, default= or computed=true",
			markers.Selects: "put it on a field, or add path= or labels=",
			markers.Backref: "add path=, label= or annotation=",
		}
		c.refuse(m, "", hints[m.Definition.Name], "%s does not say where to look", name)
	case m.Empty != "" || m.Unset != "":
		c.refuse(m, "", "remove them, or add path=", "empty= and unset= have no effect without a selector field")
	}
}

// fields returns the values that a marker points at in the object at root.
func (c *controller) fields(s site, root cursor) []cursor {
	var found []cursor
	add := func(argument string, at cursor, err *markers.Error) {
		if !c.report(s.Marker, argument, err) {
			found = append(found, at)
		}
	}
	if s.Decl == nil {
		if root = s.at; s.Path == nil {
			add("", root, root.checkVisible())
		}
	}
	for _, path := range s.Path {
		at, err := root.parseAndFollow(path)
		if err != nil && s.Decl == nil && strings.HasPrefix(path, ".spec") {
			err.Hint = "on a field, a path starts at that field"
		}
		add("path", at, err)
	}
	for _, metadata := range [][2]string{{"label", s.Label}, {"annotation", s.Annotation}} {
		if argument, key := metadata[0], metadata[1]; key != "" {
			at := root
			path, err := metadataPath(argument+"s", key)
			if err == nil {
				at, err = root.follow(path)
			}
			add(argument, at, err)
		}
	}
	return found
}

// extractor resolves what the holder says about objects of the target kinds.
func (c *controller) extractor(g *group, relation *model.Relation, holder object, targets []*kinds.Kind) *model.Extractor {
	m, root := g.sites[0].Marker, c.start(holder)
	faults := len(c.loader.Errors)
	extractor := c.templates(m, root, relation)
	var seen [][2]string
	var many, namesKind bool
	namespaceFrom := ""
	for _, s := range g.sites {
		if s.Decl != nil && s.Path == nil && s.Label == "" && s.Annotation == "" && len(g.sites) > 1 {
			c.refuse(s.Marker, "", "give it another name=", "a marker with no path cannot merge into the relation %s", g.name)
		}
		for _, at := range c.fields(s, root) {
			path := at.path.String()
			if slices.Contains(seen, [2]string{path, s.Map}) {
				continue
			}
			if seen = append(seen, [2]string{path, s.Map}); !slices.Contains(relation.Paths, path) {
				relation.Paths = append(relation.Paths, path)
			}
			l, err := at.leaf(s.Marker, targets)
			if c.report(s.Marker, "path", err) {
				continue
			}
			extractor.Sources = append(extractor.Sources, l.Source)
			many, namesKind = many || l.many, namesKind || l.namesKind
			if l.namesNamespace || extractor.SplitNames {
				namespaceFrom = path
			}
		}
	}
	if len(c.loader.Errors) > faults {
		return extractor
	}
	relation.Single = relation.Shape == model.Refers && !many && len(extractor.Sources) <= 1
	relation.NamesNamespace = relation.NamesNamespace || namespaceFrom != "" || extractor.Namespace != nil
	if relation.Shape == model.Refers && len(targets) > 1 && !namesKind {
		c.refuse(m, "kind", "give each kind a marker and a name= of its own", "the reference has no kind field, so it can only name kind %s", targets[0].Name)
	}
	if namespaceFrom == "" && extractor.Namespace != nil && m.Namespace != "{.metadata.namespace}" {
		namespaceFrom = "namespace=" + m.Namespace
	}
	c.checkNamespaces(g, holder, targets, namespaceFrom)
	return extractor
}

func splitsNames(m *source.Marker) bool { return m.Format == "namespace/name" }

func (at cursor) leaf(m *source.Marker, targets []*kinds.Kind) (leaf, *markers.Error) {
	if m.Definition.Name == markers.Selects {
		return at.selector(m, targets)
	}
	return at.reference(m, targets)
}

func (c *controller) templates(m *source.Marker, root cursor, relation *model.Relation) *model.Extractor {
	extractor := &model.Extractor{SplitNames: splitsNames(m)}
	var err *markers.Error
	if m.Default != "" {
		extractor.Default, err = root.template(m.Default, "a name of kind "+relation.Kinds[0].Name, nameRule(relation.Kinds[0].Kind))
		c.report(m, "default", err)
	}
	if m.Namespace != relation.Namespace {
		extractor.Namespace, err = root.template(m.Namespace, "a namespace", validation.IsDNS1123Label)
		c.report(m, "namespace", err)
	}
	if m.Labels != "" {
		extractor.Labels, err = root.labels(m.Labels)
		c.report(m, "labels", err)
	}
	return extractor
}

// checkNamespaces asks for a word on crossing namespaces where from, a path or a template, could
// name another one.
func (c *controller) checkNamespaces(g *group, holder object, targets []*kinds.Kind, from string) {
	m := g.sites[0].Marker
	if !slices.ContainsFunc(targets, isNamespaced) {
		if m.Namespace != "" {
			c.refuse(m, "namespace", "remove it", "namespace= has no effect, because %s is cluster-scoped", targets[0].Name)
		}
		if splitsNames(m) {
			c.refuse(m, "format", "remove it", "format= has no effect, because %s is cluster-scoped", targets[0].Name)
		}
		return
	}
	said := slices.ContainsFunc(g.sites, func(s site) bool { return s.Has("crossNamespace") })
	if from != "" && holder.Scope != model.ClusterScoped && !said {
		c.refuse(m, "", "add crossNamespace=false to relate only objects of the primary's namespace, or crossNamespace=true to allow any",
			"%s can name another namespace, so the marker must say whether that is allowed", from)
	}
}
