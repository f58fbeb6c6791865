package adopt

import (
	"errors"
	"go/ast"
	"go/types"
	"path"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/internal/edit"
	"github.com/kindred-gen/kindred/markers"
)

// declared is how markers declare a controller.
type declared struct {
	// model is what the generator makes of them, and generated the import path of its package.
	model     *model.Controller
	generated string
	// markers holds the controller's marker and then those of its relations, without any slashes.
	markers []string
	// existing is the controller that is marked already and only lacks its code, or nil.
	existing *model.Controller
	// host is the type that new markers go on. Where it is nil, they get a blank one.
	host     types.Object
	hostFile *edit.GoFile
}

// declarer chooses markers. It tries each on the generator, so that a dry run promises no more than
// a real one keeps.
type declarer struct {
	Options
	code        *code
	controllers []*controller
	// marked holds the controllers that the module had markers for, and done those declared since.
	marked []*model.Controller
	done   []*controller
}

func newDeclarer(opts Options, code *code, controllers []*controller) (*declarer, error) {
	project, err := generator.Load(opts.Generator)
	if err != nil {
		return nil, err
	}
	return &declarer{Options: opts, code: code, controllers: controllers, marked: project.Controllers}, nil
}

func (d *declarer) declare(c *controller) error {
	f := c.file
	// The operator's own RBAC markers stay, so its role must not gain generated rules.
	arguments := ",rbac=false"
	if c.name != strings.ToLower(c.primary.Name()) {
		arguments = ",name=" + c.name + arguments
	}
	// The name is the user's text, which must not be read as further arguments or lines.
	if strings.ContainsFunc(c.name, func(r rune) bool { return r <= ' ' || strings.ContainsRune(",;\"`", r) }) {
		return f.refuse(c.calls("Named")[0].method, "%q cannot be the name of a controller", c.name)
	}
	marker, resolved, err := d.try(c, c.primary, markers.Controller+":for=", arguments)
	if err != nil {
		return f.refuse(c.chains[0].root, "%v", err)
	}
	c.markers, c.model = []string{marker}, resolved
	c.generated = d.importPath(resolved)
	if err := d.place(c); err != nil {
		return err
	}
	for _, w := range c.watches {
		d.declareOwns(c, w)
		if err := d.checkSource(c, w); err != nil {
			return err
		}
	}
	d.done = append(d.done, c)
	return nil
}

func (d *declarer) importPath(c *model.Controller) string {
	return path.Join(d.Module.Path, d.Module.NameOf(d.Generator.Output), c.PackageName())
}

// try returns the marker that spells a kind most briefly between before and after, and the
// controller that c's markers and that one make.
func (d *declarer) try(c *controller, kind types.Object, before, after string) (marker string, resolved *model.Controller, err error) {
	importPath := kind.Pkg().Path()
	spellings := []string{importPath + "." + kind.Name()}
	if strings.HasPrefix(importPath, "k8s.io/") || c.markers != nil && kind.Pkg() == c.primary.Pkg() {
		spellings = slices.Insert(spellings, 0, kind.Name())
	}
	for _, spelling := range spellings {
		marker = markers.Prefix + before + spelling + after
		if resolved, err = generator.Try(d.Generator, append(slices.Clone(c.markers), marker)...); err != nil {
			continue
		}
		if found := lastKind(resolved).Type; found.Package == importPath && found.Name == kind.Name() {
			return marker, resolved, nil
		}
		err = errors.New("no marker names the Go type " + spelling)
	}
	return "", nil, err
}

func lastKind(c *model.Controller) *model.Kind {
	if len(c.Relations) == 0 {
		return c.Primary
	}
	return c.Relations[len(c.Relations)-1].Kinds[0].Kind
}

// declareOwns gives a call of Owns a marker, where it is always made and the generator accepts one.
func (d *declarer) declareOwns(c *controller, w *watch) {
	kind := c.file.kindOf(w.object)
	if w.method.Name != "Owns" || kind == nil || kind.Pkg() == c.file.pkg.Types || !c.file.isLiteral(w.object) || !c.always(w.call) {
		return
	}
	var arguments string
	if w.metadata {
		arguments += ",metadataOnly=true"
	}
	if w.anyOwner {
		arguments += ",anyOwner=true"
	}
	if c.existing != nil && !slices.Contains(c.existing.Options, "rbac=false") {
		arguments += ",rbac=false"
	}
	for _, name := range []string{"", ",name=Owned" + kind.Name()} {
		if marker, resolved, err := d.try(c, kind, markers.Owns+":kind=", name+arguments); err == nil {
			c.markers, w.relation = append(c.markers, marker), resolved.Relations[len(resolved.Relations)-1].Name
			return
		}
	}
}

// checkSource makes sure that a raw source has all it needs at the place where it is made.
func (d *declarer) checkSource(c *controller, w *watch) error {
	f := c.file
	if !w.isRaw() {
		return nil
	}
	for _, filter := range c.calls("WithEventFilter") {
		if !c.precedes(filter, w.call) {
			return f.refuse(filter.method, "this filter also applies to the watch in line %d. Call it before that one, and on every path", f.Line(w.method.Pos()))
		}
	}
	if w.metadata && !isMetadata(f.typeOf(w.object)) {
		_, resolved, err := d.try(c, f.kindOf(w.object), markers.Watches+":name=Projected,kind=", "")
		if err != nil {
			return f.refuse(w.object, "%v", err)
		}
		w.projected = lastKind(resolved)
	}
	return nil
}

// place finds the type that the markers go on, and makes sure that their package is free.
func (d *declarer) place(c *controller) error {
	reconciler := c.file.typeOf(c.ends()[0].Args[0])
	samePackage := func(other *model.Controller) bool { return other.PackageName() == c.model.PackageName() }
	onReconciler := func(other *model.Controller) bool { return is(reconciler, other.Package, other.Marker.Target) }
	onPrimary := func(other *model.Controller) bool {
		return is(c.primary, other.Package, other.Marker.Target) &&
			!slices.ContainsFunc(d.controllers, func(rival *controller) bool { return strings.ReplaceAll(rival.name, "-", "") == other.PackageName() })
	}
	for _, fits := range []func(*model.Controller) bool{samePackage, onReconciler, onPrimary} {
		for _, other := range d.marked {
			if c.existing == nil && fits(other) && is(c.primary, other.Primary.Type.Package, other.Primary.Type.Name) && d.isUnused(other) {
				c.existing = other
			}
		}
	}
	others := slices.DeleteFunc(slices.Clone(d.marked), func(other *model.Controller) bool { return other == c.existing })
	for _, done := range d.done {
		others = append(others, done.model)
	}
	if i := slices.IndexFunc(others, samePackage); i >= 0 {
		return c.file.refuse(c.chains[0].root, "the package %s is generated for another controller, named %s. Give this one another name", c.model.PackageName(), others[i].Name)
	}
	if c.existing != nil {
		c.hostFile = d.Module.Named(d.Module.NameOf(c.existing.Marker.Position.Filename))
		return c.checkExisting()
	}
	if reconciler == nil || types.IsInterface(reconciler.Type()) || slices.ContainsFunc(d.marked, onReconciler) ||
		slices.ContainsFunc(d.done, func(done *controller) bool { return done.host == reconciler }) {
		return nil
	}
	if f := d.code.fileAt(reconciler.Pos()); f != nil && f.pkg.Module.Path == d.Module.Path && !ast.IsGenerated(f.Syntax) && reconciler.Parent() == f.pkg.Types.Scope() {
		c.host, c.hostFile = reconciler, f.GoFile
	}
	return nil
}

// isUnused reports whether a controller is as kindred init leaves one that has code of its own.
func (d *declarer) isUnused(marked *model.Controller) bool {
	return !slices.ContainsFunc(d.done, func(done *controller) bool { return done.existing == marked }) &&
		d.Module.File(func(f *edit.GoFile) bool { return f.Imported(d.importPath(marked)) != "" }) == nil
}

// checkExisting makes sure that the markers which are there would not change what the controller does.
func (c *controller) checkExisting() error {
	harmless := []string{"status", "rbac", "rbacNamespace", "verbs", "resource", "scope"}
	if c.hostFile == nil || len(c.existing.Relations) > 0 || slices.ContainsFunc(c.existing.Options, func(option string) bool {
		name, _, _ := strings.Cut(option, "=")
		return !slices.Contains(harmless, name)
	}) {
		return c.file.refuse(c.chains[0].root, "the markers of %s already declare more than this builder may do. Finish that by hand, or remove them", c.existing.Marker.Target)
	}
	return nil
}
