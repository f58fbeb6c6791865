package kinds

import (
	"cmp"
	"fmt"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/gengo/v2/namer"
	gengotypes "k8s.io/gengo/v2/types"

	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

type groupVersion struct{ group, version string }

var (
	versionName = regexp.MustCompile(`^v\d`)
	crdMarker   = regexp.MustCompile(`^kubebuilder:(object:root|resource|subresource|printcolumn)`)
)

// IsKind reports whether a type is a Kubernetes object: one that embeds TypeMeta and ObjectMeta.
func IsKind(decl *source.Decl) bool {
	return embeds(decl.Type(), "ObjectMeta", 0) && embeds(decl.Type(), "TypeMeta", 0)
}

func embeds(t *source.Type, name string, depth int) bool {
	const maxDepth = 3
	fields := t.Underlying().Fields()
	return slices.ContainsFunc(fields, func(f *source.Field) bool {
		return f.Embedded && f.Type().Unalias().Is(model.MetaV1, name)
	}) || depth < maxDepth && slices.ContainsFunc(fields, func(f *source.Field) bool {
		if !f.Inline {
			return false
		}
		if inner := f.Type(); source.IsKubernetes(inner.Package) {
			return builtinType(inner.Package, inner.Name) != nil
		}
		return embeds(f.Type(), name, depth+1)
	})
}

// Declared returns the kind that a Go type declares.
func (r *Resolver) Declared(decl *source.Decl) (*Kind, *markers.Error) {
	if kind := r.declared[decl]; kind != nil {
		return kind, nil
	}
	if t := decl.Type().Unalias(); t != decl.Type() && t.Form == source.Named {
		return r.goType(t.Package, t.Name)
	}
	pkg := decl.File.Package
	switch {
	case decl.IsGeneric():
		return nil, fault("declare the kind as a type of its own: type Name "+decl.Name+"[...]", "the generic type %s cannot be a kind", decl.Name)
	case !IsKind(decl):
		return nil, notAKind(decl)
	case !token.IsExported(decl.Name) || pkg.Name == "main" || decl.Type().Model() == nil:
		return nil, fault("export it from a package that others can import", "generated code cannot import %s.%s", pkg.Path, decl.Name)
	}
	gv, err := r.groupVersion(pkg)
	if err != nil {
		return nil, err
	}
	tags, ofResource := decl.Tags(), r.resourceTags(decl, gv.group)
	kind := &Kind{
		Kind:              &model.Kind{Group: gv.group, Version: gv.version, Name: decl.Name, Scope: model.Namespaced, Type: decl.Type().Model()},
		StatusSubresource: slices.Contains(tags, "kubebuilder:subresource:status"),
	}
	if scope := tagArgument(ofResource, "kubebuilder:resource:", "scope"); scope == "Cluster" || scope == "" && slices.Contains(tags, "genclient:nonNamespaced") {
		kind.Scope = model.ClusterScoped
	}
	plural := Plural(decl.Name)
	// With no markers for a CRD, the type is described only for client-gen, whose defaults differ.
	if slices.Contains(tags, "genclient") && !slices.ContainsFunc(tags, crdMarker.MatchString) {
		plural = namer.NewAllLowercasePluralNamer(map[string]string{"Endpoints": "Endpoints"}).Name(&gengotypes.Type{Name: gengotypes.Name{Name: decl.Name}})
		kind.StatusSubresource = !slices.Contains(tags, "genclient:noStatus") &&
			slices.ContainsFunc(decl.Type().Underlying().Fields(), func(f *source.Field) bool { return f.JSON == "status" })
	}
	spelled := cmp.Or(tagArgument(ofResource, "kubebuilder:resource:", "path"), tagArgument(ofResource, "", "resourceName"))
	kind.Resource, kind.pluralIsDerived = cmp.Or(spelled, plural), spelled == ""
	if err := check(kind.Kind); err != nil {
		return nil, err
	}
	r.declared[decl] = kind
	return kind, nil
}

func notAKind(decl *source.Decl) *markers.Error {
	for _, field := range decl.Type().Underlying().Fields() {
		if !field.Inline {
			continue
		}
		if err := field.Type().Pointee().Underlying().Err; err != nil {
			return fault("kindred reads the source of what a kind embeds; add a missing module with go get", "cannot tell whether %s is a Kubernetes kind: %v", decl.Name, err)
		}
	}
	return fault("a kind embeds metav1.TypeMeta and metav1.ObjectMeta; on any other type, +kindred:controller needs for=", "%s is not a Kubernetes kind", decl.Name)
}

// Plural gives the resource that controller-gen derives from a kind.
func Plural(kind string) string { return strings.ToLower(flect.Pluralize(kind)) }

// tagArgument finds name=value among the arguments of the tags that start with prefix.
func tagArgument(tags []string, prefix, name string) string {
	for _, tag := range tags {
		if arguments, ok := strings.CutPrefix(tag, prefix); ok {
			for argument := range strings.SplitSeq(arguments, ",") {
				if key, value, _ := strings.Cut(argument, "="); strings.TrimSpace(key) == name {
					return strings.Trim(value, "\"` ")
				}
			}
		}
	}
	return ""
}

// groupVersion prefers the variable that registers the package's types, as that is what runs.
func (r *Resolver) groupVersion(pkg *source.Package) (groupVersion, *markers.Error) {
	if gv, ok := r.groupVersions[pkg]; ok {
		return gv, nil
	}
	fields := pkg.StringFields([]string{"Group", "Version"}, "GroupVersion", "SchemeGroupVersion")
	group, ok := fields["Group"]
	if !ok {
		if group, ok = pkg.Tag("groupName"); !ok {
			return groupVersion{}, fault("add // +groupName=<group> above its package clause, or name the kind as group/version/Kind", "cannot tell the API group of package %s", pkg.Path)
		}
	}
	version, ok := fields["Version"]
	if !ok {
		// A variable whose version is not a constant may well differ from the package's name.
		if version, ok = pkg.Tag("versionName"); !ok && fields != nil && !versionName.MatchString(pkg.Name) {
			return groupVersion{}, fault("add // +versionName=<version> above its package clause, or name the kind as group/version/Kind", "cannot tell the API version of package %s", pkg.Path)
		}
	}
	r.groupVersions[pkg] = groupVersion{group, cmp.Or(version, pkg.Name)}
	return r.groupVersions[pkg], nil
}

// check keeps anything but well-formed names out of generated code and RBAC markers.
func check(kind *model.Kind) *markers.Error {
	switch {
	case kind.Group != "" && len(validation.IsDNS1123Subdomain(kind.Group)) > 0:
		return fault("a group is a lower-case domain name, such as shop.example.com", "%q is not an API group", kind.Group)
	case len(validation.IsDNS1035Label(kind.Version)) > 0:
		return fault("a version looks like v1 or v1beta1", "%q is not an API version", kind.Version)
	case !token.IsIdentifier(kind.Name) || !token.IsExported(kind.Name):
		return fault("a kind starts with a capital letter, such as Certificate", "%q is not a kind", kind.Name)
	case len(validation.IsDNS1035Label(kind.Resource)) > 0:
		return fault("a resource is a lower-case plural, such as certificates", "%q is not a resource", kind.Resource)
	}
	return nil
}

func fault(hint, format string, args ...any) *markers.Error {
	return &markers.Error{Message: fmt.Sprintf(format, args...), Hint: hint}
}

// watchable reports whether a type of Kubernetes' own is one that the API server stores.
func watchable(decl *source.Decl) bool {
	tags := decl.Tags()
	// ComponentStatus has a client that can watch, and a server that cannot.
	return slices.Contains(tags, "genclient") && decl.Name != "ComponentStatus" && !slices.ContainsFunc(tags, func(tag string) bool {
		return tag == "genclient:noVerbs" || strings.HasPrefix(tag, "genclient:onlyVerbs=") && !strings.Contains(tag, "watch")
	})
}
