package adopt

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"

	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/internal/edit"
)

// object returns what a name or a selector stands for, less any type arguments, or nil.
func (f *file) object(expr ast.Expr) types.Object {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.Ident:
		return f.pkg.TypesInfo.ObjectOf(expr)
	case *ast.SelectorExpr:
		return f.object(expr.Sel)
	case *ast.IndexExpr:
		return f.generic(expr.X)
	case *ast.IndexListExpr:
		return f.generic(expr.X)
	}
	return nil
}

func (f *file) generic(expr ast.Expr) types.Object {
	if function, ok := f.object(expr).(*types.Func); ok {
		return function
	}
	return nil
}

// is reports whether obj is declared in a package under one of the names.
func is(obj types.Object, importPath string, names ...string) bool {
	return obj != nil && obj.Pkg() != nil && obj.Pkg().Path() == importPath && slices.Contains(names, obj.Name())
}

// callOf returns expr where it is a call of a function with one of the names, or else nil.
func (f *file) callOf(expr ast.Expr, importPath string, names ...string) *ast.CallExpr {
	if call, ok := ast.Unparen(expr).(*ast.CallExpr); ok && is(f.object(call.Fun), importPath, names...) {
		return call
	}
	return nil
}

// typeName returns the named type that t is or points at, or nil.
func typeName(t types.Type) types.Object {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	if named, ok := types.Unalias(t).(*types.Named); ok {
		return named.Obj()
	}
	return nil
}

func (f *file) typeOf(expr ast.Expr) types.Object { return typeName(f.pkg.TypesInfo.TypeOf(expr)) }

// kindOf returns the Go type of an object, or nil where that does not say what its kind is.
func (f *file) kindOf(object ast.Expr) types.Object {
	kind := f.typeOf(object)
	if kind == nil || kind.Pkg() == nil || types.IsInterface(kind.Type()) || isMetadata(kind) || is(kind, model.Unstructured.Package, model.Unstructured.Name) {
		return nil
	}
	return kind
}

func isMetadata(t types.Object) bool { return is(t, model.MetaV1, "PartialObjectMetadata") }

// isLiteral reports whether expr is T{...}, &T{...} or new(T) with no call or local variable in it,
// so that a rewrite may drop it or repeat it.
func (f *file) isLiteral(expr ast.Expr) bool {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.UnaryExpr:
		return expr.Op == token.AND && f.isLiteral(expr.X)
	case *ast.CallExpr:
		return f.object(expr.Fun) == types.Universe.Lookup("new") && f.pkg.TypesInfo.Types[expr.Args[0]].IsType()
	case *ast.CompositeLit:
		return len(edit.Nodes[*ast.CallExpr](expr)) == 0 && !slices.ContainsFunc(edit.Nodes[*ast.Ident](expr), func(name *ast.Ident) bool { return isLocal(f.object(name)) })
	}
	return false
}

func isLocal(obj types.Object) bool {
	variable, ok := obj.(*types.Var)
	return ok && !variable.IsField() && variable.Parent() != variable.Pkg().Scope()
}

// baseName returns the first name of a.b.c, or nil for any other expression.
func baseName(expr ast.Expr) *ast.Ident {
	if selector, ok := expr.(*ast.SelectorExpr); ok {
		return baseName(selector.X)
	}
	name, _ := expr.(*ast.Ident)
	return name
}

// text returns the value of a constant string.
func (f *file) text(expr ast.Expr) (string, bool) {
	if value := f.pkg.TypesInfo.Types[expr].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value), true
	}
	return "", false
}

func contains(node ast.Node, pos token.Pos) bool { return node.Pos() <= pos && pos < node.End() }
