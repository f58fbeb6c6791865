package adopt

import (
	"go/ast"
	"go/types"
	"path"
	"slices"

	"github.com/kindred-gen/kindred/internal/edit"
)

// qualified spells a name of another package for use in one of the builder's chains.
func (b *builder) qualified(in *chain, importPath, name string) string {
	f, pos := b.file, in.root.Pos()
	var taken []string
	for _, spec := range f.Syntax.Imports {
		imported := f.pkg.TypesInfo.PkgNameOf(spec)
		taken = append(taken, imported.Name())
		if imported.Imported().Path() != importPath {
			continue
		}
		// The builder's variable is about to lose its name, so it hides nothing.
		if _, found := f.pkg.Types.Scope().Innermost(pos).LookupParent(imported.Name(), pos); found == imported || found != nil && found == b.variable {
			f.needed = append(f.needed, imported)
			return imported.Name() + "." + name
		}
	}
	alias := path.Base(importPath)
	if alias == "v1" {
		alias = path.Base(path.Dir(importPath)) + alias
	}
	return f.Import(alias, importPath, taken...) + "." + name
}

// copy returns an expression as it is written, and notes that its imports are still in use.
func (f *file) copy(expr ast.Expr) string {
	f.kept = append(f.kept, expr)
	return f.Source(expr)
}

func (f *file) replace(node ast.Node, code string) {
	f.replaced = append(f.replaced, node)
	if code == "" {
		f.Remove(node)
	} else {
		f.Replace(node, f.indented(node.Pos(), code))
	}
}

// dropUnusedImports removes the imports that only replaced code has used.
func (f *file) dropUnusedImports() {
	if f.replaced == nil {
		return
	}
	used := slices.Clone(f.needed)
	qualifiedNames := map[*ast.Ident]bool{}
	for _, selector := range edit.Nodes[*ast.SelectorExpr](f.Syntax) {
		qualifiedNames[selector.Sel] = true
	}
	dotted := map[*types.Package]bool{}
	for _, name := range edit.Nodes[*ast.Ident](f.Syntax) {
		holds := func(node ast.Node) bool { return contains(node, name.Pos()) }
		obj := f.pkg.TypesInfo.Uses[name]
		if obj == nil || slices.ContainsFunc(f.replaced, holds) && !slices.ContainsFunc(f.kept, holds) {
			continue
		}
		if _, isImport := obj.(*types.PkgName); isImport {
			used = append(used, obj)
		} else if obj.Parent() != nil && !qualifiedNames[name] {
			dotted[obj.Pkg()] = true
		}
	}
	for _, spec := range f.Syntax.Imports {
		imported := f.pkg.TypesInfo.PkgNameOf(spec)
		if imported.Name() != "_" && !slices.Contains(used, types.Object(imported)) && !dotted[imported.Imported()] {
			f.RemoveImport(spec)
		}
	}
}
