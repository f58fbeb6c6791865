package templates

import (
	"github.com/dave/jennifer/jen"

	"github.com/kindred-gen/kindred/generator/model"
)

// lifecycle declares the status, its conditions, suspend= and every=.
func (f *file) lifecycle(fields *literal) {
	if f.Status != nil {
		f.status(fields)
	}
	if f.Suspend != nil {
		fields.set("Suspended", f.getter(*f.Suspend, jen.Bool(), jen.False()))
	}
	switch {
	case f.Every == nil:
	case f.Every.Fixed > 0:
		fields.set("Every", jen.Func().Params(f.primary()).Add(f.qual("time", "Duration")).Block(jen.Return(f.duration(f.Every.Fixed))))
	default:
		fields.set("Every", f.getter(f.Every.Value, f.qual("time", "Duration"), jen.Lit(0)))
	}
}

// getter is a function that returns a value of the primary, or zero below a nil.
func (f *file) getter(v model.Value, result, zero jen.Code) jen.Code {
	at, conditions := f.reach(root("obj"), v.Steps)
	value := at.get()
	if v.Converted {
		value = jen.Add(result).Call(value)
	}
	body := when(conditions, jen.Return(value))
	if conditions != nil {
		body = append(body, jen.Return(zero))
	}
	return jen.Func().Params(jen.Id("obj").Add(f.primary())).Add(result).Block(body...)
}

// allocate returns a value of the primary, and the statements that fill the pointers on the way.
func (f *file) allocate(steps []model.Step) (at value, body []jen.Code) {
	at = root("obj")
	for _, step := range steps {
		if step.Op == model.Deref {
			body = append(body, jen.If(at.get().Op("==").Nil()).Block(at.get().Op("=").New(f.typ(step.Type))))
		}
		at, _ = f.advance(at, step)
	}
	return at, body
}

func (f *file) status(fields *literal) {
	obj := jen.Id("obj").Add(f.primary())
	status, _ := f.reach(root("obj"), f.Status.Steps)
	arguments := []jen.Code{jen.Func().Params(obj).Add(f.pointer(f.Status.Type)).Block(jen.Return(status.address()))}
	if f.Status.Fields != nil {
		arguments = append(arguments, jen.Id(f.statusFields()).Op("..."))
	}
	fields.set("Status", f.kindred("AutoStatus").Call(arguments...))
	if f.Status.ObservedGeneration != nil {
		at, body := f.allocate(f.Status.ObservedGeneration)
		generation := jen.Id("generation")
		if t := f.Status.GenerationType; t.Package != "" || t.Name != "int64" {
			generation = f.typ(t).Call(generation)
		}
		fields.set("SetObservedGeneration", jen.Func().Params(obj, jen.Id("generation").Int64()).Block(append(body, at.get().Op("=").Add(generation))...))
	}
	if f.Status.Conditions != nil {
		at, body := f.allocate(f.Status.Conditions.Steps)
		result, address := jen.Op("*").Index().Add(f.qual(model.MetaV1, "Condition")), at.address()
		if f.Status.Conditions.Converted {
			address = jen.Parens(result).Call(address)
		}
		fields.set("Conditions", jen.Func().Params(obj).Add(result).Block(append(body, jen.Return(address))...))
	}
}

// statusFields declares the status's schema, and returns its name.
func (f *file) statusFields() string {
	texts := func(values []string) jen.Code {
		return jen.Index().String().ValuesFunc(func(g *jen.Group) {
			for _, text := range values {
				g.Lit(text)
			}
		})
	}
	var all []jen.Code
	for _, field := range f.Status.Fields {
		l := literal{keyed("Path", texts(field.Path))}
		if field.Zero != "" {
			l.set("Zero", f.kindred(string(field.Zero)))
		}
		if field.Keys != nil {
			l.set("Keys", texts(field.Keys))
		}
		setIf(&l, "Set", field.Set)
		setIf(&l, "Atomic", field.Atomic)
		setIf(&l, "Conditions", field.Conditions)
		all = append(all, jen.Values(l...))
	}
	name := f.globalName("statusFields")
	f.helpers = append(f.helpers, doc(name, "has what the markers in the status say of how it is stored and merged.").
		Var().Id(name).Op("=").Index().Add(f.kindred("Field")).Add(lines(all...)))
	return name
}
