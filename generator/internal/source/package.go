package source

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kindred-gen/kindred/generator/internal/diag"
	"github.com/kindred-gen/kindred/markers"
)

// Package is one Go package, parsed as far as it has been needed.
type Package struct {
	Path, Name, Dir string
	// Markers holds the markers of the files parsed so far. For a root, that is all of them.
	Markers []*Marker

	loader *Loader
	err    error
	files  []*File
	types  map[string]*Decl
	values map[string]value
	// methods holds pairs of a receiver's and a method's name.
	methods map[[2]string]bool
	// absent holds the names that Declared has already searched for.
	absent map[string]bool
	// optionalByDefault and hasMarshalers are set on first use.
	optionalByDefault, hasMarshalers *bool
}

// Decl is the declaration of a named type.
type Decl struct {
	Name    string
	File    *File
	Markers []*Marker

	spec     *ast.TypeSpec
	comments []*ast.CommentGroup
}

// value is the declaration of a constant or variable.
type value struct {
	file *File
	expr ast.Expr
}

// Tags returns the markers of any tool on the type, without their plus signs.
func (d *Decl) Tags() []string { return tags(d.comments) }

// IsGeneric reports whether the type has type parameters.
func (d *Decl) IsGeneric() bool { return d.spec.TypeParams != nil }

// Type returns the declared type.
func (d *Decl) Type() *Type { return d.File.Package.loader.Named(d.File.Package.Path, d.Name) }

// IsKubernetes reports whether a package is Kubernetes' own, and so holds no kindred markers.
func IsKubernetes(path string) bool {
	return slices.ContainsFunc([]string{"k8s.io/api/", "k8s.io/apimachinery/", "k8s.io/apiextensions-apiserver/"},
		func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// parse makes sure that a file is parsed and indexed, and reports whether it has syntax.
func (p *Package) parse(file *File) bool {
	if !file.parsed {
		file.parse()
		p.index(file)
	}
	return file.syntax != nil
}

func (p *Package) index(file *File) {
	p.loader.Errors = append(p.loader.Errors, file.errors...)
	p.Markers = append(p.Markers, file.markers...)
	if file.syntax == nil || file.excluded {
		return
	}
	file.eachType(func(spec *ast.TypeSpec, comments []*ast.CommentGroup) {
		decl := &Decl{Name: spec.Name.Name, File: file, Markers: file.attached[spec], spec: spec, comments: comments}
		for _, m := range decl.Markers {
			m.Decl = decl
		}
		p.types[decl.Name] = decl
		file.expectImports(spec)
	})
	for _, decl := range file.syntax.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv != nil && len(decl.Recv.List) == 1 {
				p.methods[[2]string{typeName(decl.Recv.List[0].Type), decl.Name.Name}] = true
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				if spec, ok := spec.(*ast.ValueSpec); ok && len(spec.Names) == len(spec.Values) {
					for i, name := range spec.Names {
						p.values[name.Name] = value{file, spec.Values[i]}
					}
				}
			}
		}
	}
}

// expectImports notes the packages that a type's declaration names.
func (f *File) expectImports(spec *ast.TypeSpec) {
	ast.Inspect(spec.Type, func(node ast.Node) bool {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			qualifier := typeName(selector.X)
			for _, imported := range f.syntax.Imports {
				if imported.Name != nil && imported.Name.Name == qualifier || strings.HasSuffix(imported.Path.Value, qualifier+`"`) {
					f.Package.loader.Expect(importPath(imported))
				}
			}
		}
		return true
	})
}

// Lookup returns the declaration of a type.
func (p *Package) Lookup(name string) (*Decl, error) {
	if decl := p.Declared(name); decl != nil {
		if decl.File.broken != nil {
			return nil, p.brokenError(decl.File)
		}
		return decl, nil
	}
	for _, file := range p.files {
		if file.broken != nil && bytes.Contains(file.src, []byte(name)) {
			return nil, p.brokenError(file)
		}
	}
	return nil, fmt.Errorf("package %s has no type %s", p.Path, name)
}

func (p *Package) brokenError(file *File) error {
	at := file.broken.Position
	at.Filename = diag.Relative(p.loader.dir, at.Filename)
	return fmt.Errorf("syntax error at %s: %s", at, file.broken.Message)
}

// Declared returns the declaration of a type, or nil. Unlike Lookup, it overlooks syntax errors.
func (p *Package) Declared(name string) *Decl {
	if p.types[name] == nil && !p.absent[name] {
		p.absent[name] = !p.search(mayDeclareType(name), func() bool { return p.types[name] != nil })
	}
	return p.types[name]
}

// Decls returns the package's types by name.
func (p *Package) Decls() []*Decl {
	p.search(mayDeclareType("type"), func() bool { return false })
	return slices.SortedFunc(maps.Values(p.types), func(a, b *Decl) int { return strings.Compare(a.Name, b.Name) })
}

// StringFields evaluates the fields of a package-level variable's struct literal, such as
// schema.GroupVersion{Group: GroupName, Version: "v1"}. It leaves out those that are not constant.
// order names the fields of a literal that has no keys. With no such variable, the result is nil.
func (p *Package) StringFields(order []string, names ...string) map[string]string {
	var found value
	var literal *ast.CompositeLit
	for _, name := range names {
		if literal == nil {
			found = p.value(name).resolve(0)
			literal, _ = found.expr.(*ast.CompositeLit)
		}
	}
	if literal == nil {
		return nil
	}
	fields := map[string]string{}
	for i, element := range literal.Elts[:min(len(literal.Elts), len(order))] {
		key, budget := order[i], markers.MaxDepth
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			key, element = typeName(pair.Key), pair.Value
		}
		if text, ok := (value{found.file, element}).text(&budget); ok {
			fields[key] = text
		}
	}
	return fields
}

func (p *Package) value(name string) value {
	p.search(mayDeclare(name), func() bool { return p.values[name].file != nil })
	return p.values[name]
}

// resolve follows names to the expression that they stand for.
func (v value) resolve(depth int) value {
	if v.file == nil || depth > markers.MaxDepth {
		return value{}
	}
	pkg := v.file.Package
	switch expr := v.expr.(type) {
	case *ast.ParenExpr:
		return value{v.file, expr.X}.resolve(depth + 1)
	case *ast.SelectorExpr:
		path, _ := v.file.Import(typeName(expr.X))
		var err error
		if pkg, err = pkg.loader.Package(path); err != nil {
			return value{}
		}
	case *ast.Ident:
	default:
		return v
	}
	return pkg.value(typeName(v.expr)).resolve(depth + 1)
}

// text evaluates a constant string. The budget ends definitions that refer to themselves.
func (v value) text(budget *int) (string, bool) {
	if *budget--; *budget < 0 {
		return "", false
	}
	v = v.resolve(0)
	switch expr := v.expr.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(expr.Value)
		return text, err == nil
	case *ast.CallExpr:
		if typeName(expr.Fun) == "string" && len(expr.Args) == 1 {
			return value{v.file, expr.Args[0]}.text(budget)
		}
	case *ast.BinaryExpr:
		left, leftOK := value{v.file, expr.X}.text(budget)
		right, rightOK := value{v.file, expr.Y}.text(budget)
		return left + right, leftOK && rightOK && expr.Op == token.ADD
	}
	return "", false
}

// typeName returns the bare name in an expression such as *pkg.Name[T].
func typeName(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	case *ast.StarExpr:
		return typeName(expr.X)
	case *ast.IndexExpr:
		return typeName(expr.X)
	case *ast.IndexListExpr:
		return typeName(expr.X)
	}
	return ""
}
