package templates

import (
	"strconv"
	"time"

	"github.com/dave/jennifer/jen"

	"github.com/kindred-gen/kindred/generator/model"
)

var shapes = map[model.Shape]string{
	model.Owns: "Owns", model.Refers: "Refers", model.Selects: "Selects",
	model.Backref: "Backref", model.Reads: "Reads", model.Watches: "Watches", model.External: "External",
}

// relations is the list in declare.
func (f *file) relations() jen.Code {
	var all []jen.Code
	for _, r := range f.Relations {
		all = append(all, f.relation(r))
	}
	return jen.Index().Add(f.kindred("Relation")).Types(f.primary()).Values(all...)
}

func (f *file) relation(r *model.Relation) jen.Code {
	shape := shapes[r.Shape]
	if r.All {
		shape = "WatchesAll"
	}
	var fields literal
	fields.set("Name", jen.Id("Relation"+r.Name))
	fields.set("Shape", f.kindred(shape))
	setIf(&fields, "MetadataOnly", r.MetadataOnly)
	setIf(&fields, "Optional", r.Optional)
	setIf(&fields, "AnyOwner", r.AnyOwner)
	setIf(&fields, "Adopt", r.Adopt)
	setIf(&fields, "Recreate", r.Recreate)
	setIf(&fields, "Narrow", r.Narrow)
	setIf(&fields, "NarrowTo", r.NarrowTo)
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
		fields.set("Refs", jen.Id(f.refs(r.Name, f.Primary.Type, r.Extractor, r)))
	case r.Shape == model.Selects:
		fields.set("Selectors", jen.Id(f.selectors(r)))
	case r.Shape == model.External:
		fields.set("Run", jen.Id("hooks").Dot("Run"+r.Name))
	}
	var watches []jen.Code
	for _, kind := range r.Kinds {
		watches = append(watches, f.watch(r, kind))
	}
	if watches != nil {
		fields.set("Kinds", jen.Index().Add(f.kindred("Secondary")).Types(f.primary()).Add(lines(watches...)))
	}
	return lines(fields...)
}

func (f *file) watch(r *model.Relation, kind *model.Secondary) jen.Code {
	suffix := r.Suffix(kind)
	var fields literal
	fields.set("Kind", f.kindVar(kind.Kind))
	if kind.On != nil {
		fields.set("On", jen.Id(f.changed(suffix, kind.Watched, kind.On, r.Markers[0])))
	}
	if kind.Backrefs != nil {
		fields.set("Backrefs", jen.Id(f.refs(suffix, kind.Watched, kind.Backrefs, r)))
	}
	hook := func(name string, wanted bool) {
		if wanted {
			fields.set(name, jen.Id("hooks").Dot(name+suffix))
		}
	}
	hook("Map", r.Shape == model.Watches && !r.All)
	hook("Filter", r.Filter)
	hook("Handle", r.Handler)
	watch := f.kindred("Watch").Types(f.primary(), f.pointer(kind.Watched))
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
	return f.qual("time", "Duration").Call(jen.Id(strconv.FormatInt(int64(d), 10)))
}
