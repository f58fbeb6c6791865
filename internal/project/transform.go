package project

import (
	"go/ast"
	"slices"
	"strings"
)

const transformAdvice = `To keep kubectl's copy of each Secret out of metadata-only caches, give the manager
    Cache: cache.Options{DefaultTransform: kindred.TrimMetadata}
with kindred imported from ` + kindredModule + `/runtime, or call TrimMetadata from your own transform.`

// wireTransform adds the cache transform where that cannot undo a choice of the user's.
func (p *project) wireTransform() error {
	mentioned := func(name string) bool {
		return p.file(func(f *goFile) bool { return !f.isTest() && f.mentions(name) }) != nil
	}
	if mentioned("TrimMetadata") {
		return nil
	}
	f := p.file(func(f *goFile) bool { return f.syntax.Name.Name == "main" && !f.isTest() && f.newManager() != nil })
	if f == nil {
		p.leave("%s", transformAdvice)
		return nil
	}
	if mentioned("DefaultTransform") || !f.addTransform(f.newManager()) {
		p.leave("%s configures the cache itself.\n%s", f.place(f.newManager()), transformAdvice)
		return nil
	}
	return f.save("added the cache transform kindred.TrimMetadata")
}

// newManager returns the call that makes a manager, or nil.
func (f *goFile) newManager() *ast.CallExpr {
	names := []string{f.imported(controllerRuntime) + ".NewManager", f.imported(controllerRuntime+"/pkg/manager") + ".New"}
	for _, call := range nodes[*ast.CallExpr](f.syntax) {
		if len(call.Args) == 2 && slices.Contains(names, f.source(call.Fun)) {
			return call
		}
	}
	return nil
}

func (f *goFile) addTransform(call *ast.CallExpr) bool {
	transform := func() string { return f.Use("kindred", kindredModule+"/runtime") + ".TrimMetadata" }
	switch options := call.Args[1].(type) {
	case *ast.CompositeLit:
		if slices.ContainsFunc(options.Elts, func(field ast.Expr) bool { return strings.HasPrefix(squeeze(f.source(field)), "Cache:") }) {
			return false
		}
		field := "Cache: " + f.Use("cache", controllerRuntime+"/pkg/cache") + ".Options{DefaultTransform: " + transform() + "},"
		if f.lineStart(options.Lbrace) == f.lineStart(options.Rbrace) || len(options.Elts) > 0 && f.lineStart(options.Lbrace) == f.lineStart(options.Elts[0].Pos()) {
			f.insert(f.offset(options.Lbrace)+1, field+" ")
		} else {
			f.insert(f.lineEnd(options.Lbrace), "\t\t"+field+"\n")
		}
		return true
	case *ast.Ident:
		// kubebuilder's namespaced layout assigns the cache options after the literal.
		for _, block := range nodes[*ast.BlockStmt](f.syntax) {
			for _, statement := range block.List {
				if assign, ok := statement.(*ast.AssignStmt); ok && assign.Rhs[0] == call {
					f.insert(f.offset(assign.Pos()), options.Name+".Cache.DefaultTransform = "+transform()+"\n\t")
					return true
				}
			}
		}
	}
	return false
}
