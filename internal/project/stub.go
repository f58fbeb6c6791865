package project

import (
	"crypto/sha256"
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/internal/edit"
	"github.com/kindred-gen/kindred/templates/scaffold"
)

// stub is a reconciler whose two methods still do nothing, as kubebuilder writes them.
type stub struct {
	typeRef
	reconcile, setup method
	// builder is what SetupWithManager returns.
	builder ast.Expr
}

// asStub reports whether the reconciler can become a typed one with no code lost or broken.
// Comments, fields and further methods do not matter, since they all stay.
func (t typeRef) asStub(test *edit.GoFile) (stub, bool) {
	methods := t.methods()
	s := stub{typeRef: t, reconcile: methods["Reconcile"], setup: methods["SetupWithManager"]}
	if s.reconcile.file != t.GoFile || s.setup.file != t.GoFile || s.reconcile.Body == nil || s.setup.Body == nil {
		return s, false
	}
	var body strings.Builder
	for _, statement := range s.reconcile.Body.List {
		body.WriteString(squeeze(t.Source(statement)) + ";")
	}
	matches := func(pattern, code string) bool { return regexp.MustCompile("^" + pattern + "$").MatchString(code) }
	if !matches(`(_=\w+\.FromContext\(ctx\);)?return\w+\.Result\{\},nil;`, body.String()) || len(s.setup.Body.List) != 1 {
		return s, false
	}
	// Without a Go type, kubebuilder leaves two comment lines in place of For.
	if !matches(`return\w+\.NewControllerManagedBy\(mgr\)\.(For\(&\w+\.\w+\{\}\)|//Uncomment[a-z]+//For\(\))\.(Named\("[\w.-]+"\)\.)?Complete\(r\)`, squeeze(t.Source(s.setup.Body.List[0]))) {
		return s, false
	}
	s.builder = s.setup.Body.List[0].(*ast.ReturnStmt).Results[0]
	return s, t.Module.File(func(f *edit.GoFile) bool { return f != test && t.usedAsPlain(f) }) == nil
}

// usedAsPlain reports whether f may rely on the old signature of Reconcile.
func (t typeRef) usedAsPlain(f *edit.GoFile) bool {
	if f.Dir() != t.Dir() && f.Imported(t.Package) == "" || !edit.Mentions(f.Syntax, t.typeName) {
		return false
	}
	return slices.ContainsFunc(edit.Nodes[*ast.SelectorExpr](f.Syntax), func(selector *ast.SelectorExpr) bool {
		return selector.Sel.Name == "Reconcile" || selector.Sel.Name == "Reconciler"
	})
}

// convert makes the stub's methods typed, and removes the RBAC markers that generated ones replace.
func (s stub) convert(r scaffold.Reconciler) error {
	parameters, err := r.Print(scaffold.Parameters, s.GoFile)
	if err != nil {
		return err
	}
	advice, err := r.Print(scaffold.Advice, s.GoFile)
	if err != nil {
		return err
	}
	s.Replace(s.reconcile.Type.Params, parameters)
	s.Insert(s.Offset(s.reconcile.Body.Lbrace)+1, advice+"\n")
	s.Replace(s.builder, r.Import(s.GoFile)+".Setup(mgr, r)")

	scaffolded := regexp.MustCompile(`^\+kubebuilder:rbac:groups=[\w.-]*,(namespace=[\w-]+,)?resources=` + r.Primary.Resource +
		`(,verbs=get;list;watch;create;update;patch;delete|/status,verbs=get;update;patch|/finalizers,verbs=update)$`)
	for _, group := range s.Syntax.Comments {
		for _, comment := range group.List {
			if scaffolded.MatchString(edit.CommentText(comment)) {
				s.Remove(comment)
			}
		}
	}
	return nil
}

// dropUnusedContext removes the import that only the old signature needed. added is the new code.
func (s stub) dropUnusedContext(added string) {
	uses := strings.Count(added, "context.")
	for _, selector := range edit.Nodes[*ast.SelectorExpr](s.Syntax) {
		if params := s.reconcile.Type.Params; s.Source(selector.X) == "context" && (selector.Pos() < params.Pos() || selector.Pos() > params.End()) {
			uses++
		}
	}
	for _, spec := range s.Syntax.Imports {
		if uses == 0 && edit.ImportPath(spec) == "context" && spec.Name == nil {
			s.RemoveImport(spec)
		}
	}
}

// stubTests holds the fingerprints of the tests that kubebuilder scaffolds.
var stubTests = []string{
	"61564b69a26daa77", // v4.16
	"100564b508c661ee", // v4.6
	"f9335f08865da19a", // for a resource from outside the project
}

// isStubTest reports whether f is kubebuilder's test for a kind, unchanged down to its comments.
func isStubTest(f *edit.GoFile, importPath, kind string) bool {
	return slices.Contains(stubTests, fingerprint(f, importPath, kind))
}

// fingerprint sums up what follows the imports, less spacing and the names that depend on the kind.
func fingerprint(f *edit.GoFile, importPath, kind string) string {
	start := f.Syntax.Name.End()
	for _, decl := range f.Syntax.Decls {
		if imports, ok := decl.(*ast.GenDecl); ok && imports.Tok == token.IMPORT {
			start = decl.End()
		}
	}
	variable, goType := strings.ToLower(kind), f.Imported(importPath)+"."+kind
	code := squeeze(f.Text[f.Offset(start):])
	for _, name := range []string{variable + ":=&" + goType + "{}", variable + ")if"} {
		code = strings.Replace(code, name, "?", 1)
	}
	code = strings.NewReplacer(`"`+kind+`Controller"`, "?", kind+`")`, "?", "&"+goType+"{", "?", "&"+kind+"Reconciler{", "?").Replace(code)
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(code)))
}
