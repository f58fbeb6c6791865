package templates

import (
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/kindred-gen/kindred/generator/model"
)

// context declares Context, with a handle for each relation.
func (f *file) context() []jen.Code {
	run := jen.Id("run")
	fields, values := []jen.Code{jen.Op("*").Add(f.kindred("Run"))}, []jen.Code{keyed("Run", run)}
	var groups []jen.Code
	for _, r := range f.Relations {
		name := jen.Id("Relation" + r.Name)
		handle := func(kind *model.Secondary) (typ, value jen.Code) {
			form, object := handleType(r), f.pointer(kind.Type)
			return f.kindred(form).Types(object), f.kindred(form+"Of").Types(object).Call(run, name, f.kindVar(kind.Kind))
		}
		var typ, value jen.Code = f.kindred("Signal"), f.kindred("SignalOf").Call(run, name)
		switch {
		case r.Shape == model.External || r.Shape == model.Watches && !r.All:
		case len(r.Kinds) == 1:
			typ, value = handle(r.Kinds[0])
		default:
			kindFields, kindValues := []jen.Code{typ}, []jen.Code{keyed("Signal", value)}
			for _, kind := range r.Kinds {
				typ, value := handle(kind)
				kindFields, kindValues = append(kindFields, jen.Id(kind.Name).Add(typ)), append(kindValues, keyed(kind.Name, value))
			}
			group := r.Name + "Kinds"
			groups = append(groups, doc(group, "holds a handle for each kind of the relation", r.Name+".").Type().Id(group).Struct(kindFields...))
			typ, value = jen.Id(group), jen.Id(group).Add(lines(kindValues...))
		}
		fields = append(fields, jen.Empty(), doc(r.Name, f.meaning(r), origin(r.Markers...)).Id(r.Name).Add(typ))
		values = append(values, keyed(r.Name, value))
	}
	f.helpers = append(f.helpers, jen.Func().Id("newContext").Params(jen.Id("run").Op("*").Add(f.kindred("Run"))).Op("*").Id("Context").Block(
		jen.Return(jen.Op("&").Id("Context").Add(lines(values...)))))
	return append([]jen.Code{
		doc("Context is the context.Context of one run for one", f.Primary.Name+".").Type().Id("Context").Struct(fields...),
	}, groups...)
}

func handleType(r *model.Relation) string {
	switch {
	case r.Shape == model.Owns:
		return "Owned"
	case r.Shape == model.Reads:
		return "Tracked"
	case r.Single:
		return "One"
	}
	return "Many"
}

func (f *file) meaning(r *model.Relation) string {
	var names []string
	for _, kind := range r.Kinds {
		names = append(names, kind.Name)
	}
	kinds, primary := strings.Join(names, " or ")+" objects", "the "+f.Primary.Name
	if r.Single {
		kinds = strings.Join(names, " or ")
	}
	switch {
	case r.Shape == model.Owns:
		return "reads and writes the " + kinds + " that " + primary + " owns."
	case r.Shape == model.Reads:
		return "reads " + kinds + ", which then wake " + primary + "."
	case r.Shape == model.Refers:
		return "reads the " + kinds + " that " + primary + " names."
	case r.Shape == model.Selects:
		return "reads the " + kinds + " that " + primary + " selects."
	case r.Shape == model.Backref:
		return "reads the " + kinds + " that name " + primary + "."
	case r.All:
		return "reads all " + kinds + "."
	case r.Shape == model.Watches:
		return "tells of changes to " + kinds + " that map to " + primary + "."
	}
	return "tells of wake-ups from Run" + r.Name + "."
}
