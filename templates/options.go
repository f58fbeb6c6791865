package templates

import "github.com/dave/jennifer/jen"

// configurers declares Configure<Name> for each relation, and for each kind of one that has several.
func (f *file) configurers() []jen.Code {
	var all []jen.Code
	add := func(suffix, what, function string, arguments ...jen.Code) {
		all = append(all, doc("Configure"+suffix, "sets options of the relation", what+".").
			Func().Id("Configure"+suffix).Params(jen.Id("opts").Op("...").Id("RelationOption")).Id("Option").
			Block(jen.Return(f.kindred(function).Call(append(arguments, jen.Id("opts").Op("..."))...))))
	}
	for _, r := range f.Relations {
		name := jen.Id("Relation" + r.Name)
		add(r.Name, r.Name, "Configure", name)
		for _, kind := range r.Kinds {
			if len(r.Kinds) > 1 {
				add(r.Suffix(kind), r.Name+" for "+kind.Name+" alone", "ConfigureKind", name, f.kindVar(kind.Kind))
			}
		}
	}
	return all
}

// parameter is what a forwarding function declares, and what it passes on.
type parameter struct{ declared, passed jen.Code }

func one(name string, typ jen.Code) parameter { return parameter{jen.Id(name).Add(typ), jen.Id(name)} }

func variadic(name string, typ jen.Code) parameter {
	return parameter{jen.Id(name).Op("...").Add(typ), jen.Id(name).Op("...")}
}

// forward declares a function that calls the runtime's of the same name. result may be empty.
func (f *file) forward(name, does, result string, parameters ...parameter) jen.Code {
	var declared, passed []jen.Code
	for _, p := range parameters {
		declared, passed = append(declared, p.declared), append(passed, p.passed)
	}
	head, call := doc(name, does).Func().Id(name).Params(declared...), f.kindred(name).Call(passed...)
	if result == "" {
		return head.Block(call)
	}
	return head.Id(result).Block(jen.Return(call))
}

// options declares the outcomes, the options of the controller and of a relation, and the helpers for unit tests.
func (f *file) options() []jen.Code {
	const ofController, ofRelation = "Option", "RelationOption"
	predicates, duration := variadic("predicates", f.qual(predicatePath, "Predicate")), f.qual("time", "Duration")
	outcome := func(name, does string) jen.Code {
		return f.forward(name, does, "error", parameter{jen.Id("reason, format").String(), jen.Id("reason, format")}, variadic("args", jen.Any()))
	}
	return []jen.Code{
		outcome("Waiting", "ends a run that can go on only once something else has changed. It is not logged as an error, and not retried."),
		outcome("Stalled", "ends a run that cannot succeed until somebody steps in. It is not logged as an error, and not retried."),

		f.forward("WithControllerOptions", "sets controller-runtime's options, other than Reconciler and NewQueue.", ofController,
			one("opts", f.qual(controllerPath, "Options"))),
		f.forward("WithPredicates", "lets only the primary's events that pass every predicate wake it.", ofController, predicates),
		f.forward("WithSources", "adds raw sources. What they enqueue notifies a running reconcile.", ofController,
			variadic("sources", f.qual(sourcePath, "Source"))),
		f.forward("WithController", "stores the controller in *into, so that its Watch can add sources later.", ofController,
			one("into", jen.Op("*").Add(f.qual(controllerPath, "Controller")))),
		f.forward("WithQuietWrites", "keeps an adopted reconciler's own writes from bringing it back, as under Setup.", ofController),

		f.forward("Off", "turns a relation's watch off. It wakes nobody, and its handle reads from the API server.", ofRelation),
		f.forward("Predicates", "lets only a relation's events that pass every predicate wake a primary.", ofRelation, predicates),
		f.forward("Namespace", "acts as the marker's literal namespace, or confines owns and watches to it.", ofRelation, one("namespace", jen.String())),
		f.forward("CrossNamespace", "says whether objects in other namespaces than the primary's are related.", ofRelation, one("allow", jen.Bool())),
		f.forward("Workers", "sets the number of workers on a relation's queue.", ofRelation, one("count", jen.Int())),
		f.forward("Debounce", "waits for this much quiet before waking a primary, and at most ten times as long.", ofRelation, one("quiet", duration)),
		f.forward("Window", "wakes a primary at once for a change, and once more for all others within the window.", ofRelation, one("window", duration)),
		f.forward("Cache", "watches a relation through another cache. Add that cache to the manager too.", ofRelation,
			one("other", f.qual(cachePath, "Cache"))),

		f.forward("WithCauses", "sets what Causes returns on a Context from NewContext.", ofController, variadic("causes", jen.Id("Cause"))),
		f.forward("Notify", "tells a Context from NewContext that its object has been enqueued again.", "",
			one("ctx", f.qual("context", "Context")), one("cause", jen.Id("Cause"))),
	}
}
