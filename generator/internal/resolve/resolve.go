// Package resolve checks markers against the Go types and turns them into the model.
package resolve

import (
	"cmp"
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kindred-gen/kindred/generator/internal/kinds"
	"github.com/kindred-gen/kindred/generator/internal/paths"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

type resolver struct {
	loader *source.Loader
	kinds  *kinds.Resolver
	// used holds the markers that a controller has taken up, whether or not they were valid.
	used map[*source.Marker]bool
	// marked says for a type whether a field at any depth below it has a marker.
	marked map[*source.Type]bool
	// passed holds the markers that the search for marked fields went by. Outside the roots,
	// nothing else would notice that they have no effect.
	passed []*source.Marker
	// incomplete is set where a fault may have hidden fields from a controller.
	incomplete bool
}

// controller is a controller while it is being resolved.
type controller struct {
	*resolver
	*model.Controller
	marker  *source.Marker
	primary *kinds.Kind
	// identifiers says which relation each exported name in the generated package comes from.
	identifiers map[string]string
	assumed     map[string]bool
}

// Controllers resolves the controllers in the loader's roots. Faults are added to loader.Errors.
func Controllers(loader *source.Loader) []*model.Controller {
	r := &resolver{
		loader: loader, kinds: kinds.NewResolver(loader), incomplete: len(loader.Errors) > 0,
		used: map[*source.Marker]bool{}, marked: map[*source.Type]bool{},
	}
	var all []*source.Marker
	for _, pkg := range loader.Roots {
		all = append(all, pkg.Markers...)
	}
	for _, m := range all {
		for _, kind := range append([]string{m.For}, m.Kind...) {
			if pkg, _, ok := kinds.SplitGoType(kind); ok && strings.Contains(pkg, "/") {
				loader.Expect(pkg)
			}
		}
	}
	var controllers []*model.Controller
	byPackage := map[string]*model.Controller{}
	for _, m := range all {
		if !isController(m) {
			continue
		}
		c := r.controller(m)
		if c == nil {
			r.incomplete = true
			continue
		}
		switch other := byPackage[c.PackageName()]; {
		case other == nil:
			byPackage[c.PackageName()], controllers = c, append(controllers, c)
		case other.Name == c.Name:
			r.refuse(m, "name", "give one of them another name=", "the controller on %s.%s is also named %s", other.Package, other.Marker.Target, c.Name)
		default:
			r.refuse(m, "name", "give one of them a name= that differs in more than dashes",
				"the controller %s on %s.%s also generates the package %s", other.Name, other.Package, other.Marker.Target, c.PackageName())
		}
	}
	// After another fault, a marker may look unused only because its controller was refused.
	for _, m := range append(all, r.passed...) {
		if !r.used[m] && !r.incomplete {
			r.refuseUnused(m)
		}
	}
	slices.SortFunc(controllers, func(a, b *model.Controller) int { return cmp.Compare(a.Name, b.Name) })
	return controllers
}

func isController(m *source.Marker) bool { return m.Definition.Name == markers.Controller }

func (r *resolver) refuseUnused(m *source.Marker) {
	name := markers.Prefix + m.Definition.Name
	if m.Decl == nil {
		r.refuse(m, "", "the field must be in the JSON of a type that has +kindred:controller without for=, in a package that this run loads",
			"no controller reaches %s on %s", name, m.Target)
		return
	}
	hint := "add +kindred:controller to the type, or move the marker beside one"
	if m.Definition.OnField {
		hint += " or onto a field"
	}
	r.refuse(m, "", hint, "%s on %s has no +kindred:controller beside it", name, m.Target)
}

func (r *resolver) refuse(m *source.Marker, argument, hint, format string, args ...any) {
	r.loader.Errors.Add(m.At(argument), hint, format, args...)
}

// report records a fault at an argument, and reports whether there was one.
func (r *resolver) report(m *source.Marker, argument string, err *markers.Error) bool {
	if err != nil {
		r.refuse(m, argument, err.Hint, "%s", err.Message)
	}
	return err != nil
}

func fault(hint, format string, args ...any) *markers.Error {
	return &markers.Error{Message: fmt.Sprintf(format, args...), Hint: hint}
}

func (r *resolver) controller(m *source.Marker) *model.Controller {
	r.used[m] = true
	if i := slices.IndexFunc(m.Decl.Markers, isController); m.Decl.Markers[i] != m {
		r.refuse(m, "", "join their arguments, or put a second controller on another type with for= and name=", "%s has two +kindred:controller markers", m.Target)
		return nil
	}
	var primary *kinds.Kind
	var err *markers.Error
	if m.For != "" {
		primary, err = r.kind(m, m.For, nil)
	} else {
		primary, err = r.kinds.Declared(m.Decl)
	}
	if r.report(m, "for", err) {
		return nil
	}
	c := &controller{resolver: r, marker: m, primary: primary, identifiers: map[string]string{}, assumed: map[string]bool{}, Controller: &model.Controller{
		Name: cmp.Or(m.Name, strings.ToLower(primary.Name)), Package: m.File.Package.Path, Marker: describe(m),
		Primary: primary.Kind, Options: written(m, "name", "for"), Workers: m.Workers, Finalizer: m.Finalizer,
	}}
	c.checkName()
	c.checkShared(m, primary)
	if m.Finalizer != "" && (!strings.Contains(m.Finalizer, "/") || len(validation.IsQualifiedName(m.Finalizer)) > 0) {
		c.refuse(m, "finalizer", "write domain/name, such as "+cmp.Or(primary.Group, "example.com")+"/cleanup", "%q is not a qualified finalizer name", m.Finalizer)
	}
	c.On = c.on(m, []object{{Kind: primary}})[0]
	c.status()
	c.grantPrimary()
	c.lifecycle()
	c.relations()
	return c.Controller
}

// kind resolves a kind as a marker names it.
func (r *resolver) kind(m *source.Marker, text string, primary *kinds.Kind) (*kinds.Kind, *markers.Error) {
	kind, err := r.kinds.Resolve(text, m.Resource, m.File, primary)
	if err == nil && kind.Scope == model.UnknownScope {
		kind.Scope = model.Scope(m.Scope)
	}
	return kind, err
}

var controllerName = regexp.MustCompile(`^[a-z][a-z0-9_]*(-[a-z0-9_]+)*$`)

func (c *controller) checkName() {
	switch name := c.PackageName(); {
	case !controllerName.MatchString(c.Name):
		c.refuse(c.marker, "name", "set name= to lower-case letters and digits, with dashes between words, such as "+strings.ToLower(identifier(name)),
			"%q cannot be the name of a controller", c.Name)
	case token.IsKeyword(name) || slices.Contains([]string{"main", "init", "internal", "vendor", "testdata", "documentation"}, name) || module.CheckImportPath(name) != nil:
		c.refuse(c.marker, "name", "set name=, such as name="+c.Name+"-controller", "Go reserves %q, so it cannot be the name of a controller's package", name)
	}
}

// checkShared checks the arguments that controllers and relations have in common.
func (c *controller) checkShared(m *source.Marker, all ...*kinds.Kind) {
	if m.Has("workers") && (m.Workers < 1 || m.Workers > markers.MaxWorkers) {
		c.refuse(m, "workers", fmt.Sprintf("use 1 to %d", markers.MaxWorkers), "workers=%d is out of range", m.Workers)
	}
	if m.Resource != "" && (len(all) != 1 || all[0].Resource != m.Resource) {
		c.refuse(m, "resource", "remove it: a built-in kind and a +kubebuilder:resource:path say their own, and a list of kinds cannot share one", "resource= is for one kind whose plural kindred has to derive")
	}
	if m.Scope != "" && !slices.ContainsFunc(all, func(kind *kinds.Kind) bool { return kind.Scope == model.Scope(m.Scope) }) {
		c.refuse(m, "scope", "remove it, or correct +kubebuilder:resource:scope on the type", "the Go type of %s says that its scope is %s", all[0].Name, all[0].Scope)
	}
	c.checkRBAC(m)
}

func (c *controller) status() {
	m := c.marker
	if m.Status == "manual" || m.Status == "" && m.For != "" {
		return
	}
	if c.primary.Type == model.Unstructured {
		c.refuse(m, "status", "name the kind by its Go type, or use status=manual", "status=auto needs a typed status, and %s has no Go type", c.primary.Kind)
		return
	}
	root := c.start(object{Kind: c.primary})
	if root.t.JSONField("status") == nil {
		if m.Has("status") {
			c.refuse(m, "status", "add a status field, or remove status=auto", "%s has no status to save", c.primary.Name)
		}
		return
	}
	if !c.primary.StatusSubresource {
		c.refuse(m, "status", "add // +kubebuilder:subresource:status to "+c.primary.Name+", or use status=manual", "kindred saves the status of %s, which has no status subresource", c.primary.Name)
		return
	}
	status, err := root.follow(paths.Path{{Name: "status"}})
	if err == nil && (status.t.Model() == nil || status.mayBeMissing()) {
		err = fault("make it a field of "+c.primary.Name+" with an exported type, or use status=manual", "generated code cannot reach the status of %s", c.primary.Name)
	}
	if c.report(m, "status", err) {
		return
	}
	c.Status = &model.Status{Steps: status.steps, Type: status.t.Model(), Fields: c.statusFields(root)}
	// On a built-in kind that field is Kubernetes' own word that it has acted on the spec.
	if c.primary.Builtin || status.t.Pointee().JSONField("observedGeneration") == nil {
		return
	}
	generation, err := status.follow(paths.Path{{Name: "observedGeneration"}})
	generation = generation.deref()
	unnamed := func(s model.Step) bool { return s.Op == model.Deref && s.Type == nil }
	if err == nil && (generation.t.Underlying().Form != source.Integer || generation.t.Model() == nil || slices.ContainsFunc(generation.steps, unnamed)) {
		err = fault("make it an int64, or use status=manual", "kindred cannot set .status.observedGeneration, which has type %s", generation.t)
	}
	if !c.report(m, "status", err) {
		c.Status.ObservedGeneration, c.Status.GenerationType = generation.steps, generation.t.Model()
	}
}

func describe(m *source.Marker) model.Marker {
	return model.Marker{Text: m.String(), Target: m.Target, Position: m.Place.Position}
}

// written returns the marker's arguments, less those named.
func written(m *source.Marker, except ...string) []string {
	var all []string
	for _, w := range m.Written {
		if !slices.Contains(except, w.Name) {
			all = append(all, w.String())
		}
	}
	return all
}
