package source

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"strings"

	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// Form is the outermost structure of a type.
type Form int

// The forms. Scalar is a boolean or floating-point number; Opaque an interface, function or channel.
const (
	Invalid Form = iota
	Named
	String
	Integer
	Scalar
	Opaque
	Pointer
	List
	Map
	Struct
)

// Type is a Go type. A named type is a handle, and its package is read only when its structure is
// asked for. Equal named types are one pointer.
type Type struct {
	Form Form
	// Package is the import path of a Named type. A predeclared type has only a Name.
	Package, Name string
	Elem, Key     *Type
	// Err says why the type is Invalid.
	Err error

	loader *Loader
	args   []*Type
	// size counts the parts of the type's spelling, to end generic types that expand without limit.
	size    int
	isArray bool
	// decl and definition, the right side of the declaration, are set on first use.
	decl       *Decl
	definition *Type
	// A Struct's fields are resolved from syntax on first use.
	syntax *ast.StructType
	scope  scope
	fields []*Field
	json   []Selection
}

// scope is where a type expression stands.
type scope struct {
	file   *File
	params map[string]*Type
}

// Predeclared types that paths yield without reading source.
var (
	StringType    = &Type{Form: String, Name: "string"}
	StringMapType = &Type{Form: Map, Key: StringType, Elem: StringType}
)

// ErrExpands marks a generic type that goes past the limits on instances.
var ErrExpands = fmt.Errorf("expands to more than %d instances of generic types, or to type arguments of more than %d parts", markers.MaxInstances, markers.MaxDepth)

func invalid(err error) *Type { return &Type{Form: Invalid, Err: err} }

// Named returns the handle of a named type.
func (l *Loader) Named(pkg, name string, args ...*Type) *Type {
	key, size := pkg+"."+name, 1
	for _, arg := range args {
		key, size = key+"["+arg.identity()+"]", size+arg.size
	}
	if l.named[key] != nil {
		return l.named[key]
	}
	if args != nil {
		if l.instances++; size > markers.MaxDepth || l.instances > markers.MaxInstances {
			return invalid(fmt.Errorf("%s %w", name, ErrExpands))
		}
	}
	l.named[key] = &Type{Form: Named, Package: pkg, Name: name, args: args, size: size, loader: l}
	return l.named[key]
}

func (t *Type) identity() string {
	switch {
	case t.Elem != nil && t.Key == nil && !t.isArray:
		return fmt.Sprint(t.Form, " ", t.Elem.identity())
	case t.Form == Map:
		return t.Key.identity() + ":" + t.Elem.identity()
	case t.Form != Named && t.Name != "":
		return t.Name
	}
	return fmt.Sprintf("%p", t)
}

func (s scope) resolve(expr ast.Expr, args ...*Type) *Type {
	switch expr := expr.(type) {
	case *ast.Ident:
		return s.ident(expr.Name, args)
	case *ast.SelectorExpr:
		imported, ok := s.file.Import(typeName(expr.X))
		if !ok {
			return invalid(fmt.Errorf("cannot find the package that %s comes from", types.ExprString(expr)))
		}
		return s.file.Package.loader.Named(imported, expr.Sel.Name, args...)
	case *ast.IndexExpr:
		return s.resolve(expr.X, s.resolve(expr.Index))
	case *ast.IndexListExpr:
		for _, index := range expr.Indices {
			args = append(args, s.resolve(index))
		}
		return s.resolve(expr.X, args...)
	case *ast.ParenExpr:
		return s.resolve(expr.X)
	case *ast.StarExpr:
		return around(Type{Form: Pointer}, s.resolve(expr.X))
	case *ast.ArrayType:
		return around(Type{Form: List, isArray: expr.Len != nil}, s.resolve(expr.Elt))
	case *ast.MapType:
		return around(Type{Form: Map, Key: s.resolve(expr.Key)}, s.resolve(expr.Value))
	case *ast.StructType:
		size := 1
		for _, param := range s.params {
			size += param.size
		}
		return &Type{Form: Struct, syntax: expr, scope: s, size: size}
	}
	return &Type{Form: Opaque}
}

func around(t Type, elem *Type) *Type {
	t.Elem, t.size = elem, elem.size+1
	return &t
}

func (s scope) ident(name string, args []*Type) *Type {
	if param := s.params[name]; param != nil {
		return param
	}
	pkg := s.file.Package
	if predeclared, ok := types.Universe.Lookup(name).(*types.TypeName); ok && (IsKubernetes(pkg.Path) || pkg.Declared(name) == nil) {
		switch basic, ok := predeclared.Type().(*types.Basic); {
		case !ok:
			return &Type{Form: Opaque, Name: name}
		case basic.Info()&types.IsString != 0:
			return StringType
		case basic.Info()&types.IsInteger != 0:
			return &Type{Form: Integer, Name: name}
		}
		return &Type{Form: Scalar, Name: name}
	}
	for _, spec := range s.file.syntax.Imports {
		if spec.Name != nil && spec.Name.Name == "." && token.IsExported(name) && pkg.Declared(name) == nil {
			if other, err := pkg.loader.Package(importPath(spec)); err == nil && other.Declared(name) != nil {
				return pkg.loader.Named(other.Path, name, args...)
			}
		}
	}
	return pkg.loader.Named(pkg.Path, name, args...)
}

// Definition returns the right side of a Named type's declaration.
func (t *Type) Definition() *Type {
	if t.definition != nil {
		return t.definition
	}
	pkg, err := t.loader.Package(t.Package)
	if err == nil {
		t.decl, err = pkg.Lookup(t.Name)
	}
	if err != nil {
		t.definition = invalid(err)
		return t.definition
	}
	s := scope{file: t.decl.File}
	if params := t.decl.spec.TypeParams; params != nil {
		if params.NumFields() != len(t.args) {
			t.definition = invalid(fmt.Errorf("%s needs %d type arguments", t.Name, params.NumFields()))
			return t.definition
		}
		s.params = map[string]*Type{}
		for _, field := range params.List {
			for _, name := range field.Names {
				s.params[name.Name] = t.args[len(s.params)]
			}
		}
	}
	t.definition = s.resolve(t.decl.spec.Type)
	return t.definition
}

// Markers returns the markers on a Named type's declaration.
func (t *Type) Markers() []*Marker {
	if t.Definition(); t.decl == nil {
		return nil
	}
	return t.decl.Markers
}

// IsAlias reports whether the type is another name for its definition.
func (t *Type) IsAlias() bool {
	return t.Form == Named && t.Definition().Form != Invalid && t.decl.spec.Assign.IsValid()
}

// Until follows names until one is accepted, or else to the structure that they stand for.
func (t *Type) Until(accept func(named *Type) bool) *Type {
	for depth := 0; t.Form == Named && !accept(t); depth++ {
		if depth > markers.MaxDepth {
			return invalid(fmt.Errorf("type %s is defined in terms of itself", t))
		}
		t = t.Definition()
	}
	return t
}

// Underlying returns the type's structure, which is never Named.
func (t *Type) Underlying() *Type { return t.Until(func(*Type) bool { return false }) }

// Unalias returns the type that an alias stands for.
func (t *Type) Unalias() *Type {
	return t.Until(func(named *Type) bool { return IsKubernetes(named.Package) || !named.IsAlias() })
}

// Is reports whether the type has this name.
func (t *Type) Is(pkg, name string) bool { return t.Package == pkg && t.Name == name }

// String spells the type for a message.
func (t *Type) String() string {
	switch {
	case t.Form == Named:
		return path.Base(t.Package) + "." + t.Name
	case t.Name != "":
		return t.Name
	case t.Form == Pointer:
		return "*" + t.Elem.String()
	case t.Form == List:
		return "[]" + t.Elem.String()
	case t.Form == Map:
		return "map[" + t.Key.String() + "]" + t.Elem.String()
	case t.Form == Struct:
		return "struct"
	}
	return "interface, function or channel"
}

// Model spells the type for generated code. It is nil where another package cannot spell it.
func (t *Type) Model() *model.Type {
	spelled := &model.Type{Package: t.Package, Name: t.Name, Pointer: t.Form == Pointer}
	ok := t.Name != "" || t.Elem != nil && !t.isArray
	part := func(part *Type) *model.Type {
		m := part.Model()
		ok = ok && m != nil
		return m
	}
	if t.Form == Named {
		ok = token.IsExported(t.Name) && t.loader.importable(t.Package)
	}
	for _, arg := range t.args {
		spelled.Args = append(spelled.Args, part(arg))
	}
	if t.Elem != nil {
		spelled.Elem = part(t.Elem)
	}
	if t.Key != nil {
		spelled.Key = part(t.Key)
	}
	if !ok {
		return nil
	}
	return spelled
}

// importable reports whether Go's rule for internal packages lets generated code import a package.
func (l *Loader) importable(pkg string) bool {
	i := strings.LastIndex(pkg+"/", "/internal/")
	return i < 0 || strings.HasPrefix(l.Importer+"/", pkg[:i+1])
}
