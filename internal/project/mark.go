package project

import (
	"cmp"
	"go/ast"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
	"github.com/kindred-gen/kindred/templates/scaffold"
)

// markControllers gives a marker to each controller that PROJECT lists. A resource's first
// controller is marked on its type where the project has that; any other on its reconciler.
func (p *project) markControllers() error {
	for _, r := range p.config.Resources {
		for i, controller := range r.controllers() {
			reconciler, found := p.findReconciler(r, controller)
			primary, own := p.findType(r.Kind, inPackage(r.Path))
			var err error
			switch {
			case found && reconciler.marked():
			case own && i == 0:
				err = p.markPrimary(primary, r, controller)
			default:
				if !found {
					reconciler, err = p.newReconciler(r, controller)
				}
				if err == nil {
					err = p.mark(reconciler, r, controller, "for="+r.spelling())
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// spelling names the resource in a marker.
func (r resource) spelling() string {
	if r.Path != "" {
		return r.Path + "." + r.Kind
	}
	kind := path.Join(strings.Trim(r.Group+"."+r.Domain, "."), r.Version, r.Kind)
	if r.Plural != "" {
		kind += ",resource=" + r.Plural
	}
	return kind
}

func (p *project) markPrimary(primary typeRef, r resource, controller string) error {
	if primary.marked() {
		return nil
	}
	node, _ := primary.declaration()
	if strings.Contains(primary.source(node), `json:"status`) && primary.tag("+kubebuilder:subresource:status") == nil {
		return p.mark(primary, r, controller, "status=manual")
	}
	return p.mark(primary, r, controller)
}

func (p *project) mark(t typeRef, r resource, controller string, args ...string) error {
	if name := p.freeName(r, controller); name != strings.ToLower(r.Kind) {
		args = append(args, "name="+name)
	}
	if p.config.Namespaced {
		args = append(args, "rbacNamespace="+p.config.Name+"-system")
	}
	marker := strings.TrimSuffix(markers.Prefix+markers.Controller+":"+strings.Join(args, ","), ":")

	node, comments := t.declaration()
	at := t.lineStart(node.Pos())
	for _, comment := range comments {
		if strings.HasPrefix(comment.Text, "//") && strings.HasPrefix(commentText(comment), "+") {
			at = t.lineEnd(comment.End())
		}
	}
	t.insert(at, "// "+marker+"\n")
	return t.save("marked " + t.typeName + " with " + marker)
}

// freeName returns a name for a controller's package that Go allows and no other controller has.
func (p *project) freeName(r resource, controller string) string {
	taken := []string{"main", "init", "internal", "vendor", "testdata"}
	for _, f := range p.files {
		if !strings.Contains(f.text, markers.Prefix) {
			continue
		}
		for _, spec := range nodes[*ast.TypeSpec](f.syntax) {
			comment := typeRef{f, spec.Name.Name}.tag(markers.Prefix + markers.Controller)
			if comment == nil {
				continue
			}
			if m, err := markers.Parse(commentText(comment)); err == nil {
				kind := cmp.Or(m.For[strings.LastIndexAny(m.For, "./")+1:], spec.Name.Name)
				taken = append(taken, cmp.Or(m.Name, strings.ToLower(kind)))
			}
		}
	}
	name := scaffold.Identifier(controller)
	if p.config.MultiGroup && slices.Contains(taken, name) {
		name = scaffold.Identifier(r.Group + name)
	}
	for token.IsKeyword(name) || slices.Contains(taken, name) {
		name += "controller"
	}
	return name
}

// findReconciler looks for a controller's type under kubebuilder's name for it, in kubebuilder's
// place and then beside any import of the resource. A renamed one is found by its builder.
func (p *project) findReconciler(r resource, controller string) (typeRef, bool) {
	name := r.reconcilerName(controller)
	if t, ok := p.findType(name, func(f *goFile) bool { return f.dir() == p.config.controllerDir(r.Group) }); ok {
		return t, true
	}
	if t, ok := p.findType(name, func(f *goFile) bool {
		return r.Path == "" || f.importPath() == r.Path ||
			slices.ContainsFunc(f.siblings(), func(f *goFile) bool { return f.imported(r.Path) != "" })
	}); ok || len(r.controllers()) > 1 {
		return t, ok
	}
	for _, f := range p.files {
		for _, function := range nodes[*ast.FuncDecl](f.syntax) {
			if f.builds(function, r.Path, r.Kind) {
				if t, ok := p.findType(f.receiverType(function), inPackage(f.importPath())); ok {
					return t, true
				}
			}
		}
	}
	return typeRef{}, false
}

// builds reports whether node holds a controller-runtime builder for a kind.
func (f *goFile) builds(node ast.Node, importPath, kind string) bool {
	if f.importPath() != importPath {
		kind = f.imported(importPath) + "." + kind
	}
	return !f.isTest() && slices.ContainsFunc(nodes[*ast.CallExpr](node), func(call *ast.CallExpr) bool {
		function, ok := call.Fun.(*ast.SelectorExpr)
		return ok && function.Sel.Name == "For" && len(call.Args) > 0 &&
			slices.Contains([]string{"&" + kind + "{}", "new(" + kind + ")"}, squeeze(f.source(call.Args[0])))
	})
}

// newReconciler declares a controller's type, in a new file where it can.
func (p *project) newReconciler(r resource, controller string) (t typeRef, err error) {
	dir := p.config.controllerDir(r.Group)
	name := dir + "/" + strings.ReplaceAll(controller, "-", "_") + "_controller.go"
	t = typeRef{p.file(func(f *goFile) bool { return f.name == name }), r.reconcilerName(controller)}
	if t.goFile == nil {
		if t.goFile, err = p.newFile(name, p.header(), p.packageName(dir)); err != nil {
			return t, err
		}
	}
	text, err := scaffold.Reconciler{Type: t.typeName, Controller: &model.Controller{Primary: &model.Kind{Name: r.Kind}}}.Print(scaffold.Struct, t)
	if err != nil {
		return t, err
	}
	t.insert(len(t.text), text)
	return t, t.save("added " + t.typeName)
}

// packageName returns the name of the package in a folder, or the one that a new package gets.
func (p *project) packageName(dir string) string {
	if f := p.file(func(f *goFile) bool { return f.dir() == dir }); f != nil {
		return strings.TrimSuffix(f.syntax.Name.Name, "_test")
	}
	return scaffold.Identifier(path.Base(dir))
}

// header returns the licence comment for new files, which is that of kubebuilder's main.go.
func (p *project) header() string {
	if f := p.file(func(f *goFile) bool { return f.name == "cmd/main.go" }); f != nil {
		return f.header()
	}
	return ""
}
