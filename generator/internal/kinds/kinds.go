// Package kinds resolves the ways in which a marker can name a kind.
package kinds

import (
	"cmp"
	"go/token"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// Kind is a kind and what only the generator needs to know of it.
type Kind struct {
	*model.Kind
	StatusSubresource, Builtin bool
	// pluralIsDerived is set for a Go type whose resource no marker spells out.
	pluralIsDerived bool
}

// Resolver finds kinds.
type Resolver struct {
	loader        *source.Loader
	declared      map[*source.Decl]*Kind
	groupVersions map[*source.Package]groupVersion
	groups        map[groupFrom][]*source.Package
}

// NewResolver returns a resolver that reads Go types through loader.
func NewResolver(loader *source.Loader) *Resolver {
	return &Resolver{
		loader: loader, declared: map[*source.Decl]*Kind{},
		groupVersions: map[*source.Package]groupVersion{}, groups: map[groupFrom][]*source.Package{},
	}
}

// formsHint says how to write a kind, such as apps/Deployment, that is in none of the forms.
func formsHint(text string) string {
	const forms = "write Kind, group/version/Kind, v1/Kind for the core group, or import/path.Type"
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '.' || r == '/' }) {
		if len(builtinsNamed(word)) == 1 {
			return "did you mean " + word + "? Otherwise " + forms
		}
	}
	return forms
}

// SplitGoType splits a name such as example.com/api/v1.Repo.
func SplitGoType(text string) (pkg, name string, ok bool) {
	dot := strings.LastIndexByte(text, '.')
	if dot <= strings.LastIndexByte(text, '/') {
		return "", "", false
	}
	return text[:dot], text[dot+1:], true
}

// Resolve finds the kind that text names in a marker of file. A kind's bare name is also looked
// for beside the primary, where one is given. resource is the marker's resource=.
func (r *Resolver) Resolve(text, resource string, file *source.File, primary *Kind) (*Kind, *markers.Error) {
	kind, err := r.find(text, resource, file, primary)
	if err != nil || resource == "" || !kind.pluralIsDerived {
		return kind, err
	}
	renamed := *kind.Kind
	renamed.Resource = resource
	return &Kind{Kind: &renamed, StatusSubresource: kind.StatusSubresource}, check(&renamed)
}

func (r *Resolver) find(text, resource string, file *source.File, primary *Kind) (*Kind, *markers.Error) {
	near := []*source.Package{file.Package}
	if primary != nil && primary.Type.Package != file.Package.Path && !source.IsKubernetes(primary.Type.Package) {
		if pkg, err := r.loader.Package(primary.Type.Package); err == nil {
			near = append(near, pkg)
		}
	}
	if pkg, name, ok := SplitGoType(text); ok {
		if !strings.Contains(pkg, "/") {
			if imported, ok := file.Import(pkg); ok {
				pkg = imported
			} else if _, err := r.loader.Package(pkg); err != nil {
				return nil, fault(formsHint(text), "cannot read the kind %s: the file imports no package named %s", text, pkg)
			}
		}
		return r.goType(pkg, name)
	}
	switch parts := strings.Split(text, "/"); {
	case len(parts) == 1:
		return r.bare(text, near)
	case len(parts) == 2 && !strings.HasPrefix(text, "v1/"), len(parts) > 3:
		return nil, fault(formsHint(text), "cannot read the kind %s", text)
	case len(parts) == 2 || parts[0] == "core" || parts[0] == "":
		return r.qualified(&model.Kind{Version: parts[len(parts)-2], Name: parts[len(parts)-1], Resource: resource}, near)
	default:
		return r.qualified(&model.Kind{Group: parts[0], Version: parts[1], Name: parts[2], Resource: resource}, near)
	}
}

func (r *Resolver) goType(path, name string) (*Kind, *markers.Error) {
	if kind := builtinType(path, name); kind != nil {
		return kind, nil
	}
	pkg, err := r.loader.Package(path)
	if err != nil {
		return nil, fault("add its module with go get, or write group/version/Kind to read the kind as unstructured", "%v", err)
	}
	decl, err := pkg.Lookup(name)
	if err != nil {
		return nil, fault(markers.Suggest(name, kindNames(pkg), "its kinds are"), "%v", err)
	}
	if source.IsKubernetes(path) && !watchable(decl) {
		return nil, fault("name a kind that the API server stores", "%s.%s is not a kind that can be watched", path, name)
	}
	return r.Declared(decl)
}

func nearby(name string, near []*source.Package) *source.Decl {
	for _, pkg := range near {
		if decl := pkg.Declared(name); decl != nil && IsKind(decl) {
			return decl
		}
	}
	return nil
}

func (r *Resolver) bare(name string, near []*source.Package) (*Kind, *markers.Error) {
	found := slices.Clone(builtinsNamed(name))
	if decl := nearby(name, near); decl != nil {
		kind, err := r.Declared(decl)
		if err != nil {
			return nil, err
		}
		// Kubernetes keeps adding alpha and beta kinds, and few clusters serve them.
		found = slices.DeleteFunc(found, func(other *Kind) bool { return !isStable(other) || isRecent(other) })
		if !slices.Contains(found, kind) {
			found = append(found, kind)
		}
	}
	switch len(found) {
	case 0:
		return nil, fault(r.suggest(name, near), "unknown kind %s", name)
	case 1:
		if isRecent(found[0]) {
			return nil, fault("name the version that your clusters serve: "+strings.Join(versionsOf(found[0]), " or "),
				"kind %s would mean %s, which Kubernetes %s does not serve", name, found[0], oldestKubernetes)
		}
		return found[0], nil
	}
	var spellings []string
	for _, kind := range found {
		spellings = append(spellings, kind.String())
	}
	return nil, fault("write "+strings.Join(spellings, " or "), "kind %s is ambiguous", name)
}

func (r *Resolver) suggest(name string, near []*source.Package) string {
	for _, pkg := range r.loader.Roots {
		if token.IsExported(name) && nearby(name, []*source.Package{pkg}) != nil {
			return "name a kind of another package by its Go type: " + pkg.Path + "." + name
		}
	}
	var known []string
	for _, pkg := range near {
		known = append(known, kindNames(pkg)...)
	}
	for _, kind := range builtins() {
		known = append(known, kind.Name)
	}
	if closest := markers.Closest(name, known); closest != "" {
		return "did you mean " + closest + "?"
	}
	return "name a kind of another package as import/path." + name + ", or one with no Go type as group/version/" + name
}

func kindNames(pkg *source.Package) []string {
	var names []string
	for _, decl := range pkg.Decls() {
		if IsKind(decl) {
			names = append(names, decl.Name)
		}
	}
	return names
}

// qualified finds group/version/Kind among the kinds with a Go type, or else makes it unstructured.
func (r *Resolver) qualified(want *model.Kind, near []*source.Package) (*Kind, *markers.Error) {
	same := func(k *Kind) bool { return k.Name == want.Name && k.Group == want.Group && k.Version == want.Version }
	if kind := builtin(same); kind != nil {
		return kind, nil
	}
	if decl := nearby(want.Name, near); decl != nil {
		if kind, err := r.Declared(decl); err == nil && same(kind) {
			return kind, nil
		}
	}
	// A CRD's group has a dot, so any other is a mistyped built-in.
	if !strings.Contains(want.Group, ".") {
		var known []string
		for _, kind := range builtins() {
			known = append(known, kind.String())
		}
		hint := "the group of a custom kind is a domain name, and a Go type is written import/path." + want.Name
		if named := builtinsNamed(want.Name); len(named) > 0 {
			hint = "did you mean " + named[0].String() + "?"
		} else if closest := markers.Closest(want.String(), known); closest != "" {
			hint = "did you mean " + closest + "?"
		}
		return nil, fault(hint, "unknown kind %s", want)
	}
	confirmed := want.Resource != ""
	if typed := r.typedVersion(want.Group, want.Name, near); typed != nil {
		want.Resource, want.Scope = cmp.Or(want.Resource, typed.Resource), typed.Scope
	}
	want.Type, want.Resource = model.Unstructured, cmp.Or(want.Resource, Plural(want.Name))
	if err := check(want); err != nil {
		return nil, err
	}
	if !confirmed {
		if err := r.misspelt(want, near); err != nil {
			return nil, err
		}
	}
	return &Kind{Kind: want}, nil
}

// misspelt catches a slip that would otherwise pass for a kind with no Go type, and be watched in vain.
func (r *Resolver) misspelt(want *model.Kind, near []*source.Package) *markers.Error {
	otherwise := " If it is right, add resource=" + want.Resource
	if !versionName.MatchString(want.Version) {
		return fault("a version looks like v1, and a Go type is written import/path."+want.Name+"."+otherwise, "unknown kind %s", want)
	}
	var names []string
	for _, kind := range builtins() {
		if kind.Group == want.Group {
			names = append(names, kind.Name)
		}
	}
	for _, pkg := range near {
		if gv, err := r.groupVersion(pkg); err == nil && gv.group == want.Group {
			names = append(names, kindNames(pkg)...)
		}
	}
	// MachineSet is no misspelling of Machine.
	names = slices.DeleteFunc(names, func(name string) bool { return max(len(name)-len(want.Name), len(want.Name)-len(name)) > 2 })
	if closest := markers.Closest(want.Name, names); closest != "" && closest != want.Name {
		return fault("did you mean "+want.Group+"/"+want.Version+"/"+closest+"?"+otherwise, "unknown kind %s", want)
	}
	return nil
}
