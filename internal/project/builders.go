package project

import (
	"go/ast"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kindred-gen/kindred/internal/edit"
	"github.com/kindred-gen/kindred/templates/scaffold"
)

// callsTo returns the calls below node of the functions that names gives by their packages.
func callsTo(f *edit.GoFile, node ast.Node, names map[string]string) []*ast.CallExpr {
	var spellings []string
	for importPath, name := range names {
		spellings = append(spellings, strings.TrimPrefix(f.Imported(importPath)+"."+name, ".."))
	}
	return slices.DeleteFunc(edit.Nodes[*ast.CallExpr](node), func(call *ast.CallExpr) bool {
		return f.IsTest() || !slices.Contains(spellings, squeeze(f.Source(call.Fun)))
	})
}

// builders returns the calls below node that start one of controller-runtime's builders.
func builders(f *edit.GoFile, node ast.Node) []*ast.CallExpr {
	return callsTo(f, node, map[string]string{edit.ControllerRuntime: "NewControllerManagedBy", edit.ControllerRuntime + "/pkg/builder": "ControllerManagedBy"})
}

// methodCalls returns the calls below node of any method with this name that have an argument.
func methodCalls(node ast.Node, name string) []*ast.CallExpr {
	return slices.DeleteFunc(edit.Nodes[*ast.CallExpr](node), func(call *ast.CallExpr) bool {
		function, ok := call.Fun.(*ast.SelectorExpr)
		return !ok || function.Sel.Name != name || len(call.Args) == 0
	})
}

// builderFor returns a function that holds a builder for a kind, among those that accept likes.
func (p *project) builderFor(r resource, accept func(method) bool) (method, bool) {
	for _, f := range p.Files {
		kind := r.Kind
		if f.Package != r.Path {
			kind = f.Imported(r.Path) + "." + kind
		}
		for _, function := range edit.Nodes[*ast.FuncDecl](f.Syntax) {
			// A webhook's builder may have a For as well.
			if !f.IsTest() && !edit.Mentions(function, "NewWebhookManagedBy") && slices.ContainsFunc(methodCalls(function, "For"), func(call *ast.CallExpr) bool {
				return slices.Contains([]string{"&" + kind + "{}", "new(" + kind + ")"}, squeeze(f.Source(call.Args[0])))
			}) && accept(method{function, f}) {
				return method{function, f}, true
			}
		}
	}
	return method{}, false
}

// leaveAdoption tells the user how to adopt the controller that setup makes, in the names of its file.
func (p *project) leaveAdoption(setup method, what string, r scaffold.Reconciler) {
	manager, reconciler := "mgr", r.Receiver
	for _, call := range builders(setup.file, setup.FuncDecl) {
		p.explained = append(p.explained, setup.file.Place(call))
		if len(call.Args) == 1 {
			manager = setup.file.Source(call.Args[0])
		}
	}
	for _, call := range methodCalls(setup.FuncDecl, "Complete") {
		reconciler = setup.file.Source(call.Args[0])
	}
	name := setup.file.FreeName(path.Base(r.Generated))
	spec := strings.TrimPrefix(name+" ", path.Base(r.Generated)+" ") + strconv.Quote(r.Generated)
	p.leave(`%s: %s has code or tests of its own. Run kindred adopt, or
declare each of its watches with a marker, and replace its builder:
    import %s
    return %s.Adopt(%s, %s)`, setup.file.Place(setup), what, spec, name, manager, reconciler)
}

// leaveBuilders names the builders that have no marker, such as those that PROJECT does not list.
// It reports whether there are any.
func (p *project) leaveBuilders() bool {
	var places []string
	for _, f := range p.Files {
		for _, call := range builders(f, f.Syntax) {
			if !slices.Contains(p.explained, f.Place(call)) {
				places = append(places, f.Place(call))
			}
		}
	}
	if len(places) > 0 {
		p.leave("Run kindred adopt to move over the controllers that these builders make:\n    %s", strings.Join(places, "\n    "))
	}
	return len(places) > 0
}
