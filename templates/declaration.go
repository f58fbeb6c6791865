package templates

import (
	"time"

	"github.com/dave/jennifer/jen"

	"github.com/kindred-gen/kindred/generator/model"
)

// literal is the keyed elements of a composite literal, less those with zero values.
type literal []jen.Code

func (l *literal) set(key string, value jen.Code) { *l = append(*l, keyed(key, value)) }

func setIf[T comparable](l *literal, key string, value T) {
	if value != *new(T) {
		l.set(key, jen.Lit(value))
	}
}

// declaration writes what the runtime is told: the kinds, and the function declare.
func (f *file) declaration(hooks hookSet) []jen.Code {
	var kinds []jen.Code
	for _, kind := range f.kinds {
		arguments := []jen.Code{jen.Lit(kind.Group), jen.Lit(kind.Version), jen.Lit(kind.Name), jen.Lit(kind.Resource)}
		value := kindred("UnstructuredKind").Call(arguments...)
		if kind.Type != model.Unstructured {
			scope := map[model.Scope]string{model.Namespaced: "Namespaced", model.ClusterScoped: "ClusterScoped"}[kind.Scope]
			value = kindred("TypedKind").Types(f.typ(kind.Type)).Call(append(arguments, kindred(scope))...)
		}
		kinds = append(kinds, f.kindVar(kind).Op("=").Add(value))
	}
	all := []jen.Code{doc("The kinds that the controller watches.").Var().Defs(kinds...)}

	var fields literal
	setIf(&fields, "Name", f.Name)
	fields.set("Kind", f.kindVar(f.Primary))
	setIf(&fields, "Workers", f.Workers)
	setIf(&fields, "Finalizer", f.Finalizer)
	if f.On != nil {
		fields.set("On", f.changed("Primary", f.Primary.Type, f.On, f.Marker))
	}
	if f.Status != nil {
		f.status(&fields)
	}
	var relations []jen.Code
	for _, r := range f.Relations {
		relations = append(relations, f.relation(r))
	}
	if relations != nil {
		fields.set("Relations", jen.Index().Add(kindred("Relation")).Types(f.primary()).Values(relations...))
	}
	var parameters []jen.Code
	if hooks.keys != nil {
		parameters = append(parameters, jen.Id("keys").Id("KeyHooks"))
	}
	if hooks.others != nil {
		parameters = append(parameters, jen.Id("hooks").Id("Hooks"))
		all = append(all, doc("noHooks stands in for the hooks in [NewContext], where nothing calls them.").Type().Id("noHooks").Struct(jen.Id("Hooks")))
	}
	controller := kindred("Controller").Types(f.primary())
	return append(all, doc("declare describes the controller to the runtime.").
		Func().Id("declare").Params(parameters...).Add(controller).Block(jen.Return(jen.Add(controller).Add(lines(fields...)))))
}

func (f *file) status(fields *literal) {
	obj := jen.Id("obj").Add(f.primary())
	status, _ := f.reach(root("obj"), f.Status.Steps)
	fields.set("Status", kindred("AutoStatus").Call(jen.Func().Params(obj).Add(f.pointer(f.Status.Type)).Block(jen.Return(status.address()))))
	if f.Status.ObservedGeneration == nil {
		return
	}
	var body []jen.Code
	at := root("obj")
	for _, step := range f.Status.ObservedGeneration {
		if step.Op == model.Deref {
			body = append(body, jen.If(at.get().Op("==").Nil()).Block(at.get().Op("=").New(f.typ(step.Type))))
		}
		at, _ = f.advance(at, step)
	}
	generation := jen.Id("generation")
	if t := f.Status.GenerationType; t.Package != "" || t.Name != "int64" {
		generation = f.typ(t).Call(generation)
	}
	fields.set("SetObservedGeneration", jen.Func().Params(obj, jen.Id("generation").Int64()).Block(append(body, at.get().Op("=").Add(generation))...))
}

var shapes = map[model.Shape]string{
	model.Owns: "Owns", model.Refers: "Refers", model.Selects: "Selects",
	model.Backref: "Backref", model.Watches: "Watches", model.External: "External",
}

func (f *file) relation(r *model.Relation) jen.Code {
	shape := shapes[r.Shape]
	if r.All {
		shape = "WatchesAll"
	}
	var fields literal
	fields.set("Name", jen.Id("Relation"+r.Name))
	fields.set("Shape", kindred(shape))
	setIf(&fields, "MetadataOnly", r.MetadataOnly)
	setIf(&fields, "Optional", r.Optional)
	setIf(&fields, "AnyOwner", r.AnyOwner)
	setIf(&fields, "CrossNamespace", r.CrossNamespace)
	setIf(&fields, "Namespace", r.Namespace)
	setIf(&fields, "NamesNamespace", r.NamesNamespace)
	setIf(&fields, "Workers", r.Workers)
	if r.Debounce != nil {
		fields.set("Debounce", jen.New(f.duration(*r.Debounce)))
	}
	switch {
	case r.Computed:
		fields.set("Keys", jen.Id("keys").Dot("Keys"+r.Name))
	case r.Shape == model.Refers:
		fields.set("Refs", f.refs(r.Name, f.Primary.Type, r.Extractor, r))
	case r.Shape == model.Selects:
		fields.set("Selectors", f.selectors(r))
	case r.Shape == model.External:
		fields.set("Run", jen.Id("hooks").Dot("Run"+r.Name))
	}
	var kinds []jen.Code
	for _, kind := range r.Kinds {
		kinds = append(kinds, f.watch(r, kind))
	}
	if kinds != nil {
		fields.set("Kinds", jen.Index().Add(kindred("Secondary")).Types(f.primary()).Add(lines(kinds...)))
	}
	return lines(fields...)
}

func (f *file) watch(r *model.Relation, kind *model.Secondary) jen.Code {
	suffix := r.Suffix(kind)
	var fields literal
	fields.set("Kind", f.kindVar(kind.Kind))
	if kind.On != nil {
		fields.set("On", f.changed(suffix, kind.Watched, kind.On, r.Markers[0]))
	}
	if kind.Backrefs != nil {
		fields.set("Backrefs", f.refs(suffix, kind.Watched, kind.Backrefs, r))
	}
	hook := func(name string, wanted bool) {
		if wanted {
			fields.set(name, jen.Id("hooks").Dot(name+suffix))
		}
	}
	hook("Map", r.Shape == model.Watches && !r.All)
	hook("Filter", r.Filter)
	hook("Handle", r.Handler)
	watch := kindred("Watch").Types(f.primary(), f.pointer(kind.Watched))
	if len(fields) == 1 {
		return watch.Values(fields...)
	}
	return watch.Add(lines(fields...))
}

func (f *file) duration(d time.Duration) jen.Code {
	for _, unit := range []struct {
		name string
		size time.Duration
	}{{"Minute", time.Minute}, {"Second", time.Second}, {"Millisecond", time.Millisecond}} {
		if d != 0 && d%unit.size == 0 {
			return jen.Lit(int(d / unit.size)).Op("*").Add(f.qual("time", unit.name))
		}
	}
	return f.qual("time", "Duration").Call(jen.Lit(int(d)))
}

// staleHint names the parameter of the assumptions, and so appears in the compiler's message.
const staleHint = "rerunKindredGenerate"

// assumptions writes functions that stop compiling when the types change under the extractors.
func (f *file) assumptions() []jen.Code {
	var roots []*model.Type
	checks := map[*model.Type][]jen.Code{}
	for _, assumption := range f.Assumptions {
		key := assumption.Root
		for _, known := range roots {
			if known.Package == key.Package && known.Name == key.Name && key.Args == nil {
				key = known
			}
		}
		if checks[key] == nil {
			roots = append(roots, key)
		}
		at, _ := f.reach(root(staleHint), assumption.Steps)
		check := jen.Id("_").Add(f.typ(assumption.Type)).Op("=").Add(at.get())
		switch {
		case assumption.Type.Fields != nil:
			check = jen.Id("_").Op("=").Parens(f.pointer(assumption.Type)).Call(at.address())
		case mayHoldLock(assumption.Type):
			check = jen.Id("_").Add(f.pointer(assumption.Type)).Op("=").Add(at.address())
		}
		checks[key] = append(checks[key], check)
	}
	var all []jen.Code
	for _, t := range roots {
		all = append(all, doc("A compile error here means that", t.Name, "has changed: run kindred generate.").
			Func().Id("_").Params(jen.Id(staleHint).Add(f.pointer(t))).Block(jen.Var().Defs(checks[t]...)))
	}
	return all
}
