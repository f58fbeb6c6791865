package templates

import (
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/kindred-gen/kindred/generator/model"
)

// collector writes a function that returns a list.
type collector struct {
	*file
	list string
	item jen.Code
	// direct is set where one expression gives the whole list, so that it can simply be returned.
	direct bool
	body   []jen.Code
	// result is what the function returns otherwise.
	result jen.Code
}

func (f *file) collector(list string, item jen.Code, sources []model.Source) *collector {
	clear(f.local)
	c := &collector{file: f, list: list, item: item, direct: len(sources) <= 1, result: jen.Id(list)}
	for _, source := range sources {
		if mayStop(source.Steps) || mayStop(source.Inner) || source.Selector != nil && source.Selector.Skip != model.Never {
			c.direct = false
		}
	}
	return c
}

// mayStop reports whether the steps can lead to other than exactly one value.
func mayStop(steps []model.Step) bool {
	return slices.ContainsFunc(steps, func(s model.Step) bool { return s.Repeats() || s.Op == model.Deref || s.Op == model.PresentKey })
}

func (c *collector) add(fields literal) jen.Code {
	values := jen.Values(fields...)
	if len(fields) > 2 {
		values = lines(fields...)
	}
	if c.direct {
		return jen.Return(jen.Index().Add(c.item).Values(values))
	}
	return appendTo(c.list, jen.Add(c.item, values))
}

// source visits what a field holds, and adds fallback where it holds nothing.
func (c *collector) source(source model.Source, fallback literal, visit visitor) {
	if source.Fallback == model.Never {
		c.body = append(c.body, c.visit(root("obj"), slices.Concat(source.Steps, source.Inner), visit)...)
		return
	}
	c.body = append(c.body, c.visit(root("obj"), source.Steps, func(field value) (_, body []jen.Code) {
		isUnset := field.get().Op("==").Nil()
		if source.Fallback == model.IfEmpty {
			isUnset = jen.Len(field.get()).Op("==").Lit(0)
		}
		ifUnset := jen.If(isUnset).Block(c.add(fallback))
		if len(source.Inner) == 1 && source.Inner[0].Op == model.Deref {
			pointee, _ := c.advance(field, source.Inner[0])
			conditions, body := visit(pointee)
			if conditions != nil {
				return nil, []jen.Code{ifUnset.Else().Add(when(conditions, body...)...)}
			}
			return nil, []jen.Code{ifUnset.Else().Block(body...)}
		}
		return nil, append([]jen.Code{ifUnset}, c.visit(field, source.Inner, visit)...)
	})...)
}

// declare adds the function to the file, and returns its name.
func (c *collector) declare(name string, holder *model.Type, sentences ...string) string {
	name = c.globalName(name)
	body := c.body
	if !c.direct {
		body = slices.Concat([]jen.Code{jen.Var().Id(c.list).Index().Add(c.item)}, body, []jen.Code{jen.Return(c.result)})
	}
	c.helpers = append(c.helpers, doc(append([]string{name}, sentences...)...).
		Func().Id(name).Params(jen.Id("obj").Add(c.pointer(holder))).Index().Add(c.item).Block(body...))
	return name
}

func (l *literal) setAny(key string, value jen.Code) {
	if value != nil {
		l.set(key, value)
	}
}

// or is the first of two strings that is not empty. Either may be absent.
func (f *file) or(first, second jen.Code) jen.Code {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return f.qual("cmp", "Or").Call(first, second)
}

func where(r *model.Relation) string {
	if r.Paths == nil {
		return "of the relation " + r.Name + "."
	}
	return "at " + strings.Join(r.Paths, " and ") + "."
}

func (f *file) refs(name string, holder *model.Type, extractor *model.Extractor, r *model.Relation) string {
	c := f.collector("refs", f.kindred("Ref"), extractor.Sources)
	if extractor.SplitNames {
		c.direct, c.result = false, f.kindred("SplitNames").Call(c.result)
	}
	defaultName := f.text(root("obj"), extractor.Default, "defaultName", &c.body)
	defaultNamespace := f.text(root("obj"), extractor.Namespace, "defaultNamespace", &c.body)
	var fallback literal
	fallback.setAny("Name", defaultName)
	fallback.setAny("Namespace", defaultNamespace)
	if extractor.Sources == nil {
		c.body = append(c.body, c.add(fallback))
	}
	for _, source := range extractor.Sources {
		ref := source.Ref
		if ref.Whole && fallback == nil {
			steps := slices.Concat(source.Steps, source.Inner)
			steps = steps[:len(steps)-1]
			c.direct = len(extractor.Sources) == 1 && !mayStop(steps) && !extractor.SplitNames
			c.source(model.Source{Steps: steps}, nil, func(refs value) (_, body []jen.Code) {
				if c.direct {
					return nil, []jen.Code{jen.Return(refs.get())}
				}
				return nil, []jen.Code{appendTo("refs", refs.get().Op("..."))}
			})
			continue
		}
		c.source(source, fallback, func(v value) (_, body []jen.Code) {
			if ref.Whole {
				for i, fallback := range []jen.Code{defaultName, defaultNamespace} {
					if field := v.get().Dot([]string{"Name", "Namespace"}[i]); fallback != nil {
						body = append(body, jen.Add(field).Op("=").Add(f.or(field, fallback)))
					}
				}
				return nil, append(body, appendTo("refs", v.get()))
			}
			var fields literal
			fields.set("Name", f.or(f.text(v, ref.Name, "name", &body), defaultName))
			fields.setAny("Namespace", f.or(f.text(v, ref.Namespace, "namespace", &body), defaultNamespace))
			fields.setAny("Kind", f.text(v, ref.Kind, "kind", &body))
			fields.setAny("Group", f.text(v, ref.Group, "group", &body))
			fields.setAny("APIVersion", f.text(v, ref.APIVersion, "apiVersion", &body))
			return nil, append(body, c.add(fields))
		})
	}
	return c.declare(unexported(name)+"Refs", holder, "returns the references", where(r))
}

func (f *file) selectors(r *model.Relation) string {
	extractor := r.Extractor
	c := f.collector("selectors", f.kindred("Selector"), extractor.Sources)
	var narrowing, labels literal
	for _, label := range extractor.Labels {
		text := f.text(root("obj"), label.Value, "label", &c.body)
		if text == nil {
			text = jen.Lit("")
		}
		labels = append(labels, jen.Lit(label.Key).Op(":").Add(text))
	}
	if labels != nil {
		narrowing.set("Labels", jen.Map(jen.String()).String().Values(labels...))
	}
	narrowing.setAny("Namespace", f.text(root("obj"), extractor.Namespace, "namespace", &c.body))
	if extractor.Sources == nil {
		c.body = append(c.body, c.add(narrowing))
	}
	for _, source := range extractor.Sources {
		c.source(source, narrowing, func(v value) (conditions, body []jen.Code) {
			match, selector := v.address(), source.Selector
			if selector.Map {
				match = f.kindred("MatchLabels").Call(v.get())
			}
			switch {
			case selector.Skip == model.IfNil:
				conditions = append(conditions, v.get().Op("!=").Nil())
			case selector.Skip == model.IfEmpty && selector.Map:
				conditions = append(conditions, jen.Len(v.get()).Op(">").Lit(0))
			case selector.Skip == model.IfEmpty:
				conditions = append(conditions, f.kindred("HasRequirements").Call(match))
			}
			return conditions, []jen.Code{c.add(append(literal{keyed("Match", match)}, narrowing...))}
		})
	}
	return c.declare(unexported(r.Name)+"Selectors", f.Primary.Type, "returns the selectors", where(r))
}

// changed writes the function behind on=, and returns its name.
func (f *file) changed(name string, object *model.Type, on *model.On, marker model.Marker) string {
	before, after := jen.Id("before"), jen.Id("after")
	var tests []jen.Code
	if on.Generation {
		tests = append(tests, jen.Add(before).Dot("GetGeneration").Call().Op("!=").Add(after).Dot("GetGeneration").Call())
	}
	if on.Labels {
		tests = append(tests, f.kindred("LabelsChanged").Call(before, after))
	}
	if on.Annotations {
		tests = append(tests, f.kindred("AnnotationsChanged").Call(before, after))
	}
	for _, key := range on.AnnotationKeys {
		tests = append(tests, f.kindred("AnnotationChanged").Call(before, after, jen.Lit(key)))
	}
	for _, field := range on.Fields {
		tests = append(tests, f.differs(name, object, field))
	}
	parameters := jen.List(before, after)
	if tests == nil {
		parameters, tests = jen.List(jen.Id("_"), jen.Id("_")), []jen.Code{jen.False()}
	}
	name = f.globalName(unexported(name) + "Changed")
	f.helpers = append(f.helpers, doc(name, "reports whether an update counts.", origin(marker)).
		Func().Id(name).Params(parameters.Add(f.pointer(object))).Bool().Block(jen.Return(join(tests, jen.Op("||").Line()))))
	return name
}

func (f *file) differs(name string, object *model.Type, field model.Compared) jen.Code {
	if !mayStop(field.Steps) {
		before, _ := f.reach(root("before"), field.Steps)
		after, _ := f.reach(root("after"), field.Steps)
		if field.Scalar {
			return before.get().Op("!=").Add(after.get())
		}
		if mayHoldLock(field.Type) {
			return f.kindred("Differs").Call(before.address(), after.address())
		}
		return f.kindred("Differs").Call(before.get(), after.get())
	}
	item := jen.Any()
	if field.Type != nil {
		item = f.typ(field.Type)
	}
	c := f.collector("values", item, []model.Source{{Steps: field.Steps}})
	c.source(model.Source{Steps: field.Steps}, nil, func(v value) (_, body []jen.Code) {
		return nil, []jen.Code{appendTo("values", v.get())}
	})
	last := ""
	for _, step := range field.Steps {
		if step.Op == model.Field {
			last = step.Name
		}
	}
	values := c.declare(unexported(name)+last+"Values", object, "returns the values at", field.Path+".")
	return f.kindred("Differs").Call(jen.Id(values).Call(jen.Id("before")), jen.Id(values).Call(jen.Id("after")))
}
