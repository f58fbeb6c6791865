package templates

import (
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
		value := f.kindred("UnstructuredKind").Call(arguments...)
		if kind.Type != model.Unstructured {
			scope := map[model.Scope]string{model.Namespaced: "Namespaced", model.ClusterScoped: "ClusterScoped"}[kind.Scope]
			value = f.kindred("TypedKind").Types(f.typ(kind.Type)).Call(append(arguments, f.kindred(scope))...)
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
		fields.set("On", jen.Id(f.changed("Primary", f.Primary.Type, f.On, f.Marker)))
	}
	f.lifecycle(&fields)
	if f.Relations != nil {
		fields.set("Relations", f.relations())
	}
	var parameters []jen.Code
	if hooks.keys != nil {
		parameters = append(parameters, jen.Id("keys").Id("KeyHooks"))
	}
	if hooks.others != nil {
		parameters = append(parameters, jen.Id("hooks").Id("Hooks"))
		all = append(all, doc("noHooks stands in for the hooks in [NewContext], where nothing calls them.").Type().Id("noHooks").Struct(jen.Id("Hooks")))
	}
	controller := f.kindred("Controller").Types(f.primary())
	return append(all, doc("declare describes the controller to the runtime.").
		Func().Id("declare").Params(parameters...).Add(controller).Block(jen.Return(jen.Add(controller).Add(lines(fields...)))))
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
