package kinds

import (
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator/internal/source"
)

// A kind has one resource and one scope in all its versions, so what is said of one holds for the others.

// versions returns the declarations of a kind in the packages near, beside those, and among the roots.
func (r *Resolver) versions(group, name string, near ...*source.Package) []*source.Decl {
	var decls []*source.Decl
	for _, from := range near {
		for _, pkg := range r.packagesOf(group, from) {
			if decl := pkg.Declared(name); decl != nil {
				decls = append(decls, decl)
			}
		}
	}
	return decls
}

type groupFrom struct {
	group string
	from  *source.Package
}

func (r *Resolver) packagesOf(group string, from *source.Package) []*source.Package {
	key := groupFrom{group, from}
	if found, known := r.groups[key]; known {
		return found
	}
	var found []*source.Package
	for _, pkg := range slices.Concat([]*source.Package{from}, from.Siblings(versionName.MatchString), r.loader.Roots) {
		if pkg != from && !versionName.MatchString(pkg.Name) || slices.Contains(found, pkg) {
			continue
		}
		if gv, err := r.groupVersion(pkg); err == nil && gv.group == group {
			found = append(found, pkg)
		}
	}
	r.groups[key] = found
	return found
}

// resourceTags returns the markers on a type and then on its other versions that spell out its
// resource or scope. controller-gen applies each to the whole CRD.
func (r *Resolver) resourceTags(decl *source.Decl, group string) []string {
	tags := decl.Tags()
	if !source.IsKubernetes(decl.File.Package.Path) {
		for _, other := range r.versions(group, decl.Name, decl.File.Package) {
			if other != decl {
				tags = append(tags, other.Tags()...)
			}
		}
	}
	return slices.DeleteFunc(tags, func(tag string) bool {
		return !strings.HasPrefix(tag, "kubebuilder:resource:") && !strings.HasPrefix(tag, "resourceName")
	})
}

// typedVersion returns a version of a kind that has a Go type, or nil.
func (r *Resolver) typedVersion(group, name string, near []*source.Package) *Kind {
	if kind := builtin(func(k *Kind) bool { return k.Group == group && k.Name == name }); kind != nil {
		return kind
	}
	for _, decl := range r.versions(group, name, near...) {
		if kind, err := r.Declared(decl); err == nil {
			return kind
		}
	}
	return nil
}
