package adopt

import (
	"fmt"
	"go/ast"
	"path"
	"slices"

	"github.com/kindred-gen/kindred/generator/model"
)

// optionsOf returns the options that do what a call did, less what a marker does.
func (r *rewriter) optionsOf(call *call, comments *comments) []item {
	if i := slices.IndexFunc(r.watches, func(w *watch) bool { return w.call == call }); i >= 0 {
		return r.watchOptions(r.watches[i], comments)
	}
	wrapped := func(option string) []item {
		arguments, tall := r.arguments(call, call.Args, comments)
		return []item{{text: list(r.own(call.chain, option)+"(", arguments, nil, ")", tall)}}
	}
	switch call.method.Name {
	case "WatchesRawSource":
		return wrapped("WithSources")
	case "WithOptions":
		return wrapped("WithControllerOptions")
	case "WithLogConstructor":
		comments.within(call.Args[0])
		return []item{{text: fmt.Sprintf("%s(%s{LogConstructor: %s})",
			r.own(call.chain, "WithControllerOptions"), r.qualified(call.chain, controllerPackage, "Options"), r.file.copy(call.Args[0]))}}
	case "WithEventFilter":
		comments.within(call.Args[0])
		return r.lateFilterOptions(call)
	case "Complete", "Build":
		comments.within(call.Args[0])
	}
	return nil
}

// arguments copies some of a call's arguments with their comments, and reports whether they were
// on lines of their own.
func (r *rewriter) arguments(call *call, kept []ast.Expr, comments *comments) (items []item, tall bool) {
	f, previous := r.file, call.Lparen
	for i, argument := range kept {
		next := call.Rparen
		if i+1 < len(kept) {
			next = kept[i+1].Pos()
		}
		comments.within(argument)
		items = append(items, item{f.copy(argument), comments.before(argument.Pos()), comments.beside(argument.End(), next)})
		tall, previous = tall || f.Line(previous) != f.Line(argument.Pos()), argument.End()
	}
	return items, tall
}

// lateFilterOptions applies a filter to the declared watches that could not be given it themselves.
func (r *rewriter) lateFilterOptions(filter *call) (options []item) {
	for _, w := range r.watches {
		if !r.precedes(filter, w.call) {
			option := r.predicateOption(filter.chain, w, []item{{text: r.filters[filter]}}, false)
			if !slices.ContainsFunc(options, func(other item) bool { return other.text == option.text }) {
				options = append(options, option)
			}
		}
	}
	return options
}

func (r *rewriter) predicateOption(in *chain, w *watch, predicates []item, tall bool) item {
	if w.isPrimary {
		return item{text: list(r.own(in, "WithPredicates")+"(", predicates, nil, ")", tall)}
	}
	return item{text: list(r.own(in, "Configure"+w.relation)+"("+r.own(in, "Predicates")+"(", predicates, nil, "))", tall)}
}

func (r *rewriter) watchOptions(w *watch, comments *comments) []item {
	var kept []ast.Expr
	if w.isRaw() && w.projected == nil {
		kept = append(kept, w.object)
	}
	if w.isRaw() && w.handler != nil {
		kept = append(kept, w.handler)
	}
	firstPredicate := len(kept)
	if w.predicates != nil {
		kept = append(kept, w.predicates.Args...)
	}
	arguments, tall := r.arguments(w.call, kept, comments)
	arguments, predicates := slices.Clone(arguments[:firstPredicate]), r.withFilters(w, arguments[firstPredicate:])
	if !w.isRaw() {
		if len(predicates) == 0 {
			return nil
		}
		return []item{r.predicateOption(w.chain, w, predicates, tall)}
	}

	name := func(importPath, name string) string { return r.qualified(w.chain, importPath, name) }
	manager := r.file.copy(r.manager)
	if kind := w.projected; kind != nil {
		arguments = slices.Insert(arguments, 0, item{text: fmt.Sprintf("&%s{TypeMeta: %s{APIVersion: %q, Kind: %q}}",
			name(model.MetaV1, "PartialObjectMetadata"), name(model.MetaV1, "TypeMeta"), path.Join(kind.Group, kind.Version), kind.Name)})
	}
	if w.handler == nil {
		owner := fmt.Sprintf("%s(%s.GetScheme(), %[2]s.GetRESTMapper(), %s", name(handlerPackage, "EnqueueRequestForOwner"), manager, r.file.copy(r.primaryObject))
		if !w.anyOwner {
			owner += ", " + name(handlerPackage, "OnlyControllerOwner") + "()"
		}
		arguments, tall = append(arguments, item{text: owner + ")"}), true
	}
	open := fmt.Sprintf("%s(%s[%s](%s.GetCache(), ", r.own(w.chain, "WithSources"), name(sourcePackage, "Kind"), name(clientPackage, "Object"), manager)
	return []item{{text: list(open, append(arguments, predicates...), nil, "))", tall)}}
}

// withFilters puts the event filters ahead of a watch's own predicates, as the builder does.
func (r *rewriter) withFilters(w *watch, own []item) []item {
	var filters []item
	for _, filter := range r.calls("WithEventFilter") {
		if r.precedes(filter, w.call) {
			filters = append(filters, item{text: r.filters[filter]})
		}
	}
	if w.predicates == nil || !w.predicates.Ellipsis.IsValid() {
		return append(filters, own...)
	}
	if own[0].text += "..."; filters != nil {
		own[0].text = "append(" + list("[]"+r.qualified(w.chain, predicatePackage, "Predicate")+"{", filters, nil, "}", false) + ", " + own[0].text + ")..."
	}
	return own
}
