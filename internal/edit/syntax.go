package edit

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"
)

// Span is a stretch of code that is no node of its own.
type Span struct{ From, To token.Pos }

// Pos implements [ast.Node].
func (s Span) Pos() token.Pos { return s.From }

// End implements [ast.Node].
func (s Span) End() token.Pos { return s.To }

// Nodes returns every node of one type below root, in the order of the source.
func Nodes[T ast.Node](root ast.Node) []T {
	var found []T
	for node := range ast.Preorder(root) {
		if typed, ok := node.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// Mentions reports whether name is anywhere in the code below root.
func Mentions(root ast.Node, name string) bool { return hasName(Nodes[*ast.Ident](root), name) }

func hasName(idents []*ast.Ident, name string) bool {
	return slices.ContainsFunc(idents, func(ident *ast.Ident) bool { return ident.Name == name })
}

// Siblings returns the files of f's package, tests and f included.
func (f *GoFile) Siblings() []*GoFile {
	return slices.DeleteFunc(slices.Clone(f.Module.Files), func(other *GoFile) bool {
		return other.Dir() != f.Dir() || other.Syntax.Name.Name != f.Syntax.Name.Name
	})
}

// Declares reports whether the file declares name for its whole package.
func (f *GoFile) Declares(name string) bool {
	return slices.ContainsFunc(f.Syntax.Decls, func(decl ast.Decl) bool {
		if function, ok := decl.(*ast.FuncDecl); ok {
			return function.Recv == nil && function.Name.Name == name
		}
		return slices.ContainsFunc(Nodes[*ast.TypeSpec](decl), func(spec *ast.TypeSpec) bool { return spec.Name.Name == name }) ||
			slices.ContainsFunc(Nodes[*ast.ValueSpec](decl), func(spec *ast.ValueSpec) bool { return hasName(spec.Names, name) })
	})
}

// hasVariable reports whether any scope of the file declares name.
func (f *GoFile) hasVariable(name string) bool {
	named := func(exprs ...ast.Expr) bool {
		return slices.ContainsFunc(exprs, func(expr ast.Expr) bool { return expr != nil && f.Source(expr) == name })
	}
	listed := func(lists ...*ast.FieldList) bool {
		return slices.ContainsFunc(lists, func(list *ast.FieldList) bool {
			return list != nil && slices.ContainsFunc(list.List, func(field *ast.Field) bool { return hasName(field.Names, name) })
		})
	}
	return slices.ContainsFunc(Nodes[ast.Node](f.Syntax), func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.ValueSpec:
			return hasName(node.Names, name)
		case *ast.TypeSpec:
			return node.Name.Name == name
		case *ast.AssignStmt:
			return named(node.Lhs...)
		case *ast.RangeStmt:
			return named(node.Key, node.Value)
		case *ast.FuncDecl:
			return listed(node.Recv)
		case *ast.FuncType:
			return listed(node.TypeParams, node.Params, node.Results)
		}
		return false
	})
}

// Header returns the comments above the package's own, which is where licences are.
func (f *GoFile) Header() string {
	for _, group := range f.Syntax.Comments {
		if group.Pos() < f.Syntax.Package && group != f.Syntax.Doc && !strings.HasPrefix(f.Source(group), "//go:") {
			return f.Source(group) + "\n\n"
		}
	}
	return ""
}

// TypeDeclaration returns what comments on a type stand above, and the comments that count as its
// own in controller-tools: its doc comment and the block before that. It returns nil for no such type.
func (f *GoFile) TypeDeclaration(name string) (ast.Node, []*ast.Comment) {
	after := f.Syntax.Name.End()
	for _, decl := range f.Syntax.Decls {
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.TYPE {
			for _, spec := range group.Specs {
				switch spec := spec.(*ast.TypeSpec); {
				case spec.Name.Name != name:
					after = spec.End()
				case group.Lparen.IsValid():
					return spec, f.commentsAbove(spec, spec.Doc, max(after, group.Lparen))
				default:
					return group, f.commentsAbove(group, group.Doc, after)
				}
			}
		}
		after = decl.End()
	}
	return nil, nil
}

func (f *GoFile) commentsAbove(node ast.Node, doc *ast.CommentGroup, after token.Pos) []*ast.Comment {
	var block []*ast.Comment
	for _, group := range f.Syntax.Comments {
		if f.Offset(group.Pos()) >= f.LineEnd(after) && group.End() < node.Pos() && group != doc {
			block = group.List
		}
	}
	if doc == nil {
		return block
	}
	return slices.Concat(block, doc.List)
}

// CommentText returns a comment without its slashes and outer blanks.
func CommentText(comment *ast.Comment) string { return strings.TrimSpace(comment.Text[2:]) }
