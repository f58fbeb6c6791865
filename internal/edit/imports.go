package edit

import (
	"go/ast"
	"go/doc"
	"go/token"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// ControllerRuntime is the import path of controller-runtime's root package.
const ControllerRuntime = "sigs.k8s.io/controller-runtime"

// ImportPath returns the path that spec imports.
func ImportPath(spec *ast.ImportSpec) string {
	unquoted, _ := strconv.Unquote(spec.Path.Value)
	return unquoted
}

func importName(spec *ast.ImportSpec) string {
	switch importPath := ImportPath(spec); {
	case spec.Name != nil:
		return spec.Name.Name
	case importPath == ControllerRuntime:
		return "controllerruntime"
	default:
		return path.Base(importPath)
	}
}

// Imported returns the file's name for a package, or "" where it has none.
func (f *GoFile) Imported(importPath string) string {
	for _, spec := range f.Syntax.Imports {
		if ImportPath(spec) == importPath && importName(spec) != "_" {
			return importName(spec)
		}
	}
	return f.newImports[importPath]
}

// Import adds an import, under name or something like it, and returns the name that it got. The
// file has no other use for that name, and reserved does not hold it.
func (f *GoFile) Import(name, importPath string, reserved ...string) string {
	if f.newImports == nil {
		f.newImports = map[string]string{}
	}
	if f.newImports[importPath] == "" {
		f.newImports[importPath] = f.FreeName(name, reserved...)
	}
	return f.newImports[importPath]
}

// FreeName returns the name that [GoFile.Import] would give.
func (f *GoFile) FreeName(name string, reserved ...string) string {
	for name != "." && (slices.Contains(reserved, name) || f.taken(name)) {
		name += "pkg"
	}
	return name
}

func (f *GoFile) taken(name string) bool {
	return doc.IsPredeclared(name) || slices.Contains(slices.Collect(maps.Values(f.newImports)), name) ||
		slices.ContainsFunc(f.Syntax.Imports, func(spec *ast.ImportSpec) bool { return importName(spec) == name }) ||
		slices.ContainsFunc(f.Siblings(), func(other *GoFile) bool { return other.Declares(name) }) ||
		f.hasVariable(name)
}

// RemoveImport removes an import with the comment at the end of its line.
func (f *GoFile) RemoveImport(spec *ast.ImportSpec) {
	removed := Span{spec.Pos(), spec.End()}
	for _, decl := range f.Syntax.Decls {
		if group, ok := decl.(*ast.GenDecl); ok && len(group.Specs) == 1 && group.Specs[0] == spec {
			removed = Span{group.Pos(), group.End()}
		}
	}
	if spec.Comment != nil {
		removed.To = max(removed.To, spec.Comment.End())
	}
	f.Remove(removed)
}

func (f *GoFile) addImports() error {
	for _, importPath := range slices.Sorted(maps.Keys(f.newImports)) {
		f.addImport(f.newImports[importPath], importPath)
		if err := f.splice(); err != nil {
			return err
		}
	}
	f.newImports = nil
	return nil
}

// addImport puts an import among those of its own sort: standard, foreign or the module's.
func (f *GoFile) addImport(name, importPath string) {
	line := strconv.Quote(importPath)
	if name != path.Base(importPath) {
		line = name + " " + line
	}
	var block *ast.GenDecl
	if len(f.Syntax.Decls) > 0 {
		block, _ = f.Syntax.Decls[0].(*ast.GenDecl)
	}
	if block == nil || block.Tok != token.IMPORT || len(block.Specs) == 0 || f.LineStart(block.Pos()) == f.LineStart(block.Specs[0].Pos()) {
		f.Insert(f.LineEnd(f.Syntax.Name.End()), "\nimport (\n\t"+line+"\n)\n")
		return
	}
	rank := f.Module.importRank(importPath)
	at, text := f.LineEnd(block.Lparen), "\t"+line+"\n\n"
	for _, spec := range block.Specs {
		spec := spec.(*ast.ImportSpec)
		switch other := f.Module.importRank(ImportPath(spec)); {
		case other == rank:
			at, text = f.LineEnd(spec.End()), "\t"+line+"\n"
		case other < rank && text != "\t"+line+"\n":
			at, text = f.LineEnd(spec.End()), "\n\t"+line+"\n"
		}
	}
	f.Insert(min(at, f.Offset(block.Rparen)), text)
}

func (m *Module) importRank(importPath string) int {
	switch host, _, _ := strings.Cut(importPath, "/"); {
	case strings.HasPrefix(importPath, m.Path+"/"):
		return 2
	case strings.Contains(host, "."):
		return 1
	default:
		return 0
	}
}
