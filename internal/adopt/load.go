package adopt

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/kindred-gen/kindred/internal/edit"
)

// The packages of controller-runtime that builders and their rewrites name.
const (
	builderPackage    = edit.ControllerRuntime + "/pkg/builder"
	clientPackage     = edit.ControllerRuntime + "/pkg/client"
	controllerPackage = edit.ControllerRuntime + "/pkg/controller"
	handlerPackage    = edit.ControllerRuntime + "/pkg/handler"
	predicatePackage  = edit.ControllerRuntime + "/pkg/predicate"
	reconcilePackage  = edit.ControllerRuntime + "/pkg/reconcile"
	sourcePackage     = edit.ControllerRuntime + "/pkg/source"
)

// code is the module's files with their types.
type code struct {
	// files holds those that were type-checked, and searched those that may make a controller.
	files, searched []*file
}

// file is a Go file and what the type checker knows of it.
type file struct {
	*edit.GoFile
	// pkg is nil where build constraints exclude the file.
	pkg *packages.Package
	// replaced holds the nodes that a rewrite takes out, and kept those inside them that it copies.
	replaced, kept []ast.Node
	// needed holds the imports that rewrites have used.
	needed []types.Object
	// newVariables holds the names that rewrites have declared in each function.
	newVariables map[ast.Decl][]string
}

// load type-checks from source, which takes seconds where compiling the dependencies takes minutes.
func load(ctx context.Context, opts Options) (*code, error) {
	m, c := opts.Module, &code{}
	var patterns []string
	files := map[string]*file{}
	for _, f := range m.Files {
		files[m.Abs(f.Name)] = &file{GoFile: f, newVariables: map[ast.Decl][]string{}}
		makesController := strings.Contains(f.Text, "ControllerManagedBy") || strings.Contains(f.Text, f.Imported(controllerPackage)+".New") && f.Imported(controllerPackage) != ""
		if makesController && !f.IsTest() && slices.Contains(opts.Packages, f.Package) {
			c.searched, patterns = append(c.searched, files[m.Abs(f.Name)]), append(patterns, f.Package)
		}
	}
	if patterns == nil {
		return c, nil
	}
	roots, err := packages.Load(&packages.Config{
		Context: ctx, Dir: m.Root, Fset: m.Fset, Mode: packages.LoadAllSyntax | packages.NeedModule,
		ParseFile: func(fset *token.FileSet, name string, src []byte) (*ast.File, error) {
			if f := files[name]; f != nil {
				return f.Syntax, nil
			}
			syntax, err := parser.ParseFile(fset, name, src, parser.SkipObjectResolution)
			if dir := m.NameOf(filepath.Dir(name)); err == nil && m.File(func(f *edit.GoFile) bool { return f.Dir() == dir }) == nil {
				dropBodies(syntax)
			}
			return syntax, err
		},
	}, slices.Compact(patterns)...)
	if err != nil {
		return nil, fmt.Errorf("loading the packages that make controllers: %w", err)
	}
	for pkg := range packages.Postorder(roots) {
		for _, name := range pkg.CompiledGoFiles {
			if f := files[name]; f != nil {
				f.pkg, c.files = pkg, append(c.files, f)
			}
		}
	}
	// With an error in the file itself, even the reason for a refusal could be wrong.
	for _, f := range c.searched {
		if f.pkg != nil && slices.ContainsFunc(f.pkg.Errors, func(e packages.Error) bool { return strings.HasPrefix(e.Pos, f.Name+":") }) {
			return nil, f.packageError()
		}
	}
	return c, nil
}

// dropBodies saves most of the work on a dependency. The errors that this causes there are not read.
func dropBodies(syntax *ast.File) {
	for _, decl := range syntax.Decls {
		if function, ok := decl.(*ast.FuncDecl); ok {
			function.Body = nil
		}
	}
}

// packageError returns nil where the file's package has no errors.
func (f *file) packageError() error {
	if len(f.pkg.Errors) == 0 {
		return nil
	}
	return fmt.Errorf("%w\nthe package of %s has to compile before it can be rewritten", f.pkg.Errors[0], f.Name)
}

// fileAt returns the type-checked file of the module that holds a position, or nil.
func (c *code) fileAt(pos token.Pos) *file {
	for _, f := range c.files {
		if f.Syntax.FileStart <= pos && pos <= f.Syntax.FileEnd {
			return f
		}
	}
	return nil
}
