package project

import (
	"cmp"
	"fmt"
	"go/token"
	"path"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/internal/edit"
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
			case found && p.isMarked(reconciler):
			case own && i == 0:
				err = p.markPrimary(primary, r, controller, p.isNew(reconciler, found, r))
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

// isNew reports whether the resource's controller has no code yet, and so no conditions of its own.
func (p *project) isNew(reconciler typeRef, found bool, r resource) bool {
	if !found {
		_, built := p.builderFor(r, func(method) bool { return true })
		return !built
	}
	_, isStub := reconciler.asStub(p.File(func(f *edit.GoFile) bool { return f.Dir() == reconciler.Dir() && isStubTest(f, r.Path, r.Kind) }))
	return isStub
}

func (p *project) markPrimary(primary typeRef, r resource, controller string, isNew bool) error {
	if p.isMarked(primary) {
		return nil
	}
	if primary.hasStatusWithoutSubresource() {
		return p.mark(primary, r, controller, "status=manual")
	}
	if status, ok := p.findType(r.Kind+"Status", inPackage(r.Path)); ok && isNew && primary.declares(`Status`+status.typeName+"`json:\"status") &&
		status.declares("Conditions[]metav1.Condition`json:\"conditions") {
		return p.mark(primary, r, controller, "conditions=auto")
	}
	return p.mark(primary, r, controller)
}

func (p *project) mark(t typeRef, r resource, controller string, args ...string) error {
	if name := p.freeName(r, controller); name != strings.ToLower(r.Kind) {
		args = append(args, "name="+name)
	}
	if p.config.Namespaced {
		args = append(args, "rbacNamespace="+p.config.Name+"-system")
		if r.Path == "" {
			args = append(args, "scope=Namespaced") // as kubebuilder's own Role for it assumes
		}
	}
	marker := strings.TrimSuffix(markers.Prefix+markers.Controller+":"+strings.Join(args, ","), ":")

	parsed, err := markers.Parse(marker)
	if err != nil {
		return fmt.Errorf("PROJECT: cannot mark %s with %s: %w", t.typeName, marker, err)
	}
	p.marks[markedType{t.Package, t.typeName}] = parsed

	node, comments := t.TypeDeclaration(t.typeName)
	at := t.LineStart(node.Pos())
	for _, comment := range comments {
		if strings.HasPrefix(comment.Text, "//") && strings.HasPrefix(edit.CommentText(comment), "+") {
			at = t.LineEnd(comment.End())
		}
	}
	t.Insert(at, "// "+marker+"\n")
	return t.Save("marked " + t.typeName + " with " + marker)
}

// freeName returns a name for a controller's package that Go allows and no other controller has.
func (p *project) freeName(r resource, controller string) string {
	taken := []string{"main", "init", "internal", "vendor", "testdata"}
	for on, m := range p.marks {
		kind := cmp.Or(m.For[strings.LastIndexAny(m.For, "./")+1:], on.name)
		taken = append(taken, cmp.Or(strings.ReplaceAll(m.Name, "-", ""), strings.ToLower(kind)))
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
	if t, ok := p.findType(name, func(f *edit.GoFile) bool { return f.Dir() == p.config.controllerDir(r.Group) }); ok {
		return t, true
	}
	if t, ok := p.findType(name, func(f *edit.GoFile) bool {
		return r.Path == "" || f.Package == r.Path ||
			slices.ContainsFunc(f.Siblings(), func(f *edit.GoFile) bool { return f.Imported(r.Path) != "" })
	}); ok || len(r.controllers()) > 1 {
		return t, ok
	}
	var t typeRef
	_, found := p.builderFor(r, func(m method) (ok bool) {
		t, ok = p.findType(receiverType(m.file, m.FuncDecl), inPackage(m.file.Package))
		return ok
	})
	return t, found
}

// newReconciler declares a controller's type, in a new file where it can.
func (p *project) newReconciler(r resource, controller string) (t typeRef, err error) {
	dir := p.config.controllerDir(r.Group)
	name := dir + "/" + strings.ReplaceAll(controller, "-", "_") + "_controller.go"
	t = typeRef{p.Named(name), r.reconcilerName(controller)}
	if t.GoFile == nil {
		if t.GoFile, err = p.NewFile(name, p.header(), p.packageName(dir)); err != nil {
			return t, err
		}
	}
	text, err := scaffold.Reconciler{Type: t.typeName, Controller: &model.Controller{Primary: &model.Kind{Name: r.Kind}}}.Print(scaffold.Struct, t.GoFile)
	if err != nil {
		return t, err
	}
	t.Insert(len(t.Text), text)
	return t, t.Save("added " + t.typeName)
}

// packageName returns the name of the package in a folder, or the one that a new package gets.
func (p *project) packageName(dir string) string {
	if f := p.File(func(f *edit.GoFile) bool { return f.Dir() == dir }); f != nil {
		return strings.TrimSuffix(f.Syntax.Name.Name, "_test")
	}
	return scaffold.Identifier(path.Base(dir))
}

// header returns the licence comment for new files, which is that of kubebuilder's main.go.
func (p *project) header() string {
	if f := p.Named("cmd/main.go"); f != nil {
		return f.Header()
	}
	return ""
}
