package project

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/internal/edit"
)

const transformAdvice = `To keep kubectl's copy of each Secret out of metadata-only caches, give the manager
    Cache: cache.Options{DefaultTransform: kindred.TrimMetadata}
with kindred imported from ` + kindredModule + `/runtime, or call TrimMetadata from your own transform.`

// wireTransform gives the manager of each program the cache transform, where that cannot undo a
// choice of the user's.
func (p *project) wireTransform() error {
	var programs []*edit.GoFile
	for _, f := range p.Files {
		if f.Syntax.Name.Name == "main" && len(managers(f)) > 0 && !p.reaches(f, "TrimMetadata") {
			programs = append(programs, f)
		}
	}
	if len(programs) == 0 && p.File(func(f *edit.GoFile) bool { return !f.IsTest() && edit.Mentions(f.Syntax, "TrimMetadata") }) == nil {
		p.leave("%s", transformAdvice)
	}
	for _, f := range programs {
		ownTransform := p.reaches(f, "DefaultTransform")
		for _, call := range managers(f) {
			if ownTransform || !addTransform(f, call) {
				p.leave("%s configures the cache itself.\n%s", f.Place(call), transformAdvice)
			}
		}
	}
	// Saved last, since one file's transform would look like the user's own to the next.
	for _, f := range programs {
		if f.Edited() {
			if err := f.Save("added the cache transform kindred.TrimMetadata"); err != nil {
				return err
			}
		}
	}
	return nil
}

// reaches reports whether name is in the code of from's package, or of the module's that it imports.
func (p *project) reaches(from *edit.GoFile, name string) bool {
	packages := []string{from.Package}
	for i := 0; i < len(packages); i++ {
		for _, f := range p.Files {
			if f.IsTest() || f.Package != packages[i] {
				continue
			}
			if edit.Mentions(f.Syntax, name) {
				return true
			}
			for _, spec := range f.Syntax.Imports {
				if !slices.Contains(packages, edit.ImportPath(spec)) {
					packages = append(packages, edit.ImportPath(spec))
				}
			}
		}
	}
	return false
}

// managers returns the calls that make a manager.
func managers(f *edit.GoFile) []*ast.CallExpr {
	calls := callsTo(f, f.Syntax, map[string]string{edit.ControllerRuntime: "NewManager", edit.ControllerRuntime + "/pkg/manager": "New"})
	return slices.DeleteFunc(calls, func(call *ast.CallExpr) bool { return len(call.Args) != 2 })
}

func addTransform(f *edit.GoFile, call *ast.CallExpr) bool {
	use := func(name, importPath string) string {
		if known := f.Imported(importPath); known != "" {
			return known
		}
		return f.Import(name, importPath)
	}
	transform := func() string { return use("kindred", kindredModule+"/runtime") + ".TrimMetadata" }
	switch options := call.Args[1].(type) {
	case *ast.CompositeLit:
		if slices.ContainsFunc(options.Elts, func(field ast.Expr) bool { return strings.HasPrefix(squeeze(f.Source(field)), "Cache:") }) {
			return false
		}
		field := "Cache: " + use("cache", edit.ControllerRuntime+"/pkg/cache") + ".Options{DefaultTransform: " + transform() + "},"
		if f.LineStart(options.Lbrace) == f.LineStart(options.Rbrace) || len(options.Elts) > 0 && f.LineStart(options.Lbrace) == f.LineStart(options.Elts[0].Pos()) {
			f.Insert(f.Offset(options.Lbrace)+1, field+" ")
		} else {
			f.Insert(f.LineEnd(options.Lbrace), "\t\t"+field+"\n")
		}
		return true
	case *ast.Ident:
		// kubebuilder's namespaced layout assigns the cache options after the literal.
		for _, block := range edit.Nodes[*ast.BlockStmt](f.Syntax) {
			for _, statement := range block.List {
				if assign, ok := statement.(*ast.AssignStmt); ok && assign.Rhs[0] == call {
					f.Insert(f.Offset(assign.Pos()), options.Name+".Cache.DefaultTransform = "+transform()+"\n\t")
					return true
				}
			}
		}
	}
	return false
}
