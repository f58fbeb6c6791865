// Package templates prints the model as Go source. It decides what the output looks like, and
// nothing about what markers mean.
package templates

import (
	"cmp"
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dave/jennifer/jen"
	"github.com/gobuffalo/flect"

	"github.com/kindred-gen/kindred/generator/model"
)

const (
	cachePath      = "sigs.k8s.io/controller-runtime/pkg/cache"
	clientPath     = "sigs.k8s.io/controller-runtime/pkg/client"
	controllerPath = "sigs.k8s.io/controller-runtime/pkg/controller"
	managerPath    = "sigs.k8s.io/controller-runtime/pkg/manager"
	predicatePath  = "sigs.k8s.io/controller-runtime/pkg/predicate"
	reconcilePath  = "sigs.k8s.io/controller-runtime/pkg/reconcile"
	sourcePath     = "sigs.k8s.io/controller-runtime/pkg/source"
)

// fixedImports holds the names of the packages that the templates themselves use.
var fixedImports = func() map[string]string {
	names := map[string]string{}
	for _, pkg := range []string{
		"cmp", "context", "fmt", "time", wiringPath, model.Unstructured.Package,
		cachePath, clientPath, controllerPath, managerPath, predicatePath, reconcilePath, sourcePath,
	} {
		names[pkg] = path.Base(pkg)
	}
	names[runtimePath] = "kindred"
	return names
}()

// fixedNames are the other unexported names that the templates spell out.
var fixedNames = []string{
	"after", "before", "c", "children", "ctx", "declare", "finalize", "generation", "hooks", "keys", "mgr", "newContext",
	"noHooks", "obj", "opts", "r", "refs", "run", "selectors", "typed", "values", staleHint,
}

// file is one controller's source while it is being put together.
type file struct {
	*model.Controller
	// imported holds the name of each package in use.
	imported map[string]string
	// global holds the package's unexported names and import aliases; local those of the function
	// being written; everLocal those of every function so far, which a later import must not take.
	global, local, everLocal map[string]bool
	kinds                    []*model.Kind
	kindVars                 map[kindKey]string
	// helpers holds the functions that the declaration names.
	helpers []jen.Code
}

type kindKey struct{ gvk, pkg string }

func keyOf(kind *model.Kind) kindKey { return kindKey{kind.String(), kind.Type.Package} }

func newFile(c *model.Controller) *file {
	f := &file{
		Controller: c, imported: map[string]string{}, kindVars: map[kindKey]string{},
		global: map[string]bool{}, local: map[string]bool{}, everLocal: map[string]bool{},
	}
	for _, name := range fixedNames {
		f.global[name] = true
	}
	for _, name := range fixedImports {
		f.global[name] = true
	}
	f.addKind(c.Primary)
	for _, relation := range c.Relations {
		for _, kind := range relation.Kinds {
			f.addKind(kind.Kind)
		}
	}
	return f
}

func (f *file) addKind(kind *model.Kind) {
	if key := keyOf(kind); f.kindVars[key] == "" {
		f.kindVars[key], f.kinds = f.globalName(unexported(kind.Name)+"Kind"), append(f.kinds, kind)
	}
}

func (f *file) kindVar(kind *model.Kind) *jen.Statement {
	return jen.Id(f.kindVars[keyOf(kind)])
}

func unique(name string, taken ...map[string]bool) string {
	if token.IsKeyword(name) || types.Universe.Lookup(name) != nil {
		name += "Item"
	}
	candidate := name
	for n := 2; slices.ContainsFunc(taken, func(names map[string]bool) bool { return names[candidate] }); n++ {
		candidate = name + strconv.Itoa(n)
	}
	taken[0][candidate] = true
	return candidate
}

func (f *file) globalName(name string) string { return unique(name, f.global, f.everLocal) }

func (f *file) localName(name string) string {
	name = unique(name, f.local, f.global)
	f.everLocal[name] = true
	return name
}

// unexported lowers a name's first word: TLSSecret gives tlsSecret.
func unexported(name string) string {
	runes := []rune(name)
	for i, r := range runes {
		startsWord := i > 0 && i+1 < len(runes) && unicode.IsLower(runes[i+1]) && string(runes[i+1:]) != "s"
		if !unicode.IsUpper(r) || startsWord {
			break
		}
		runes[i] = unicode.ToLower(r)
	}
	return string(runes)
}

// itemName names one item of a field such as ImagePullSecrets.
func itemName(field string) string {
	name := unexported(field)
	last := max(strings.LastIndexFunc(name, unicode.IsUpper), 0)
	word := strings.ToLower(name[last:])
	singular := flect.Singularize(word)
	if singular == word || len(singular) < 2 || !token.IsIdentifier("x"+singular) || word[0] > unicode.MaxASCII || singular[0] != word[0] {
		return "item"
	}
	return name[:last+1] + singular[1:]
}

var (
	versionName   = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)
	notIdentifier = regexp.MustCompile(`^[^a-z]+|[^a-z0-9]`)
)

// alias names an import as Kubernetes code does: appsv1 for k8s.io/api/apps/v1.
func (f *file) alias(pkg string) string {
	if name, fixed := fixedImports[pkg]; fixed {
		return name
	}
	name := path.Base(pkg)
	if versionName.MatchString(name) {
		group := path.Base(path.Dir(pkg))
		if group == "api" || group == "apis" {
			group = path.Base(path.Dir(path.Dir(pkg)))
			if i := slices.IndexFunc(f.kinds, func(k *model.Kind) bool { return k.Type.Package == pkg }); i >= 0 {
				group = f.kinds[i].Group
			}
		}
		group, _, _ = strings.Cut(group, ".")
		name = group + name
	}
	return f.globalName(cmp.Or(notIdentifier.ReplaceAllString(strings.ToLower(name), ""), "api"))
}

// use imports a package and returns its name. Imports are kept here and not by jennifer, which
// neither groups them nor keeps their names clear of ours.
func (f *file) use(pkg string) string {
	if f.imported[pkg] == "" {
		f.imported[pkg] = f.alias(pkg)
	}
	return f.imported[pkg]
}

func (f *file) qual(pkg, name string) *jen.Statement { return jen.Id(f.use(pkg) + "." + name) }

// imports lists the standard library, other modules, and the project's own packages.
func (f *file) imports() jen.Code {
	own := strings.SplitAfterN(f.Package, "/", 3)
	var groups [3][]jen.Code
	for _, pkg := range slices.Sorted(maps.Keys(f.imported)) {
		spec, group := jen.Id(f.imported[pkg]).Lit(pkg), 1
		if fixedImports[pkg] == path.Base(pkg) {
			spec = jen.Lit(pkg)
		}
		if !strings.Contains(pkg, "/") {
			group = 0
		} else if fixedImports[pkg] == "" && strings.HasPrefix(pkg, strings.Join(own[:min(len(own), 2)], "")) {
			group = 2
		}
		groups[group] = append(groups[group], spec)
	}
	return jen.Id("import").Defs(slices.Concat(groups[0], blank, groups[1], blank, groups[2])...)
}

func (f *file) typ(t *model.Type) *jen.Statement {
	switch {
	case t.Pointer:
		return jen.Op("*").Add(f.typ(t.Elem))
	case t.Key != nil:
		return jen.Map(f.typ(t.Key)).Add(f.typ(t.Elem))
	case t.Elem != nil:
		return jen.Index().Add(f.typ(t.Elem))
	case t.Name == "":
		return jen.StructFunc(func(g *jen.Group) {
			for _, field := range t.Fields {
				g.Id(field.Name).Add(f.typ(field.Type))
			}
		})
	case t.Package == "":
		return jen.Id(t.Name)
	case t.Args == nil:
		return f.qual(t.Package, t.Name)
	}
	return f.qual(t.Package, t.Name).TypesFunc(func(g *jen.Group) {
		for _, arg := range t.Args {
			g.Add(f.typ(arg))
		}
	})
}

func (f *file) pointer(t *model.Type) *jen.Statement { return jen.Op("*").Add(f.typ(t)) }

func (f *file) primary() *jen.Statement { return f.pointer(f.Primary.Type) }

// blank is an empty line among the items of a block.
var blank = []jen.Code{jen.Empty()}

// lines is the body of a composite literal with one element on each line.
func lines(elements ...jen.Code) *jen.Statement {
	return jen.Custom(jen.Options{Open: "{", Close: "}", Separator: ",", Multi: true}, elements...)
}

func keyed(key string, value jen.Code) jen.Code { return jen.Id(key).Op(":").Add(value) }

// doc is a wrapped comment, ready for a declaration to follow.
func doc(sentences ...string) *jen.Statement {
	const width = 96
	comment, line := jen.Null(), append(make([]byte, 0, width), "//"...)
	for word := range strings.FieldsSeq(strings.Join(sentences, " ")) {
		if len(line)+len(word) >= width && len(line) > len("//") {
			comment.Comment(string(line)).Line()
			line = line[:len("//")]
		}
		line = append(append(line, ' '), word...)
	}
	return comment.Comment(string(line)).Line()
}

// origin names the markers behind a part. The backquotes keep tools from reading them as markers.
func origin(markers ...model.Marker) string {
	var parts []string
	for _, m := range markers {
		parts = append(parts, "`"+m.Text+"` on "+m.Target)
	}
	return "From " + strings.Join(parts, " and ") + "."
}
