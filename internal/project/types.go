package project

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/internal/edit"
)

// typeRef names a type. It holds no syntax, because saving a file parses it anew.
type typeRef struct {
	*edit.GoFile
	typeName string
}

// findType returns the type of this name in the first file that accept likes.
func (p *project) findType(name string, accept func(*edit.GoFile) bool) (typeRef, bool) {
	f := p.File(func(f *edit.GoFile) bool {
		node, _ := f.TypeDeclaration(name)
		return node != nil && !f.IsTest() && accept(f)
	})
	return typeRef{f, name}, f != nil
}

func (p *project) isMarked(t typeRef) bool { return p.marks[markedType{t.Package, t.typeName}] != nil }

// hasStatusWithoutSubresource reports whether the generator would refuse to save the type's status.
func (t typeRef) hasStatusWithoutSubresource() bool {
	node, comments := t.TypeDeclaration(t.typeName)
	return strings.Contains(t.Source(node), `json:"status`) && !slices.ContainsFunc(comments, func(comment *ast.Comment) bool {
		return edit.CommentText(comment) == "+kubebuilder:subresource:status"
	})
}

// declares reports whether the type has a field that starts with the text, which has no spaces.
func (t typeRef) declares(text string) bool {
	node, _ := t.TypeDeclaration(t.typeName)
	return slices.ContainsFunc(edit.Nodes[*ast.Field](node), func(f *ast.Field) bool { return strings.HasPrefix(squeeze(t.Source(f)), text) })
}

// isPlainStruct reports whether the type can take methods, and be written as &T{}.
func (t typeRef) isPlainStruct() bool {
	node, _ := t.TypeDeclaration(t.typeName)
	spec := edit.Nodes[*ast.TypeSpec](node)[0]
	_, isStruct := spec.Type.(*ast.StructType)
	return isStruct && spec.TypeParams == nil && !spec.Assign.IsValid()
}

// method is a method and the file that it is in.
type method struct {
	*ast.FuncDecl
	file *edit.GoFile
}

func (t typeRef) methods() map[string]method {
	found := map[string]method{}
	for _, f := range t.Siblings() {
		for _, function := range edit.Nodes[*ast.FuncDecl](f.Syntax) {
			if receiverType(f, function) == t.typeName {
				found[function.Name.Name] = method{function, f}
			}
		}
	}
	return found
}

func receiverType(f *edit.GoFile, function *ast.FuncDecl) string {
	if function.Recv.NumFields() == 0 {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(f.Source(function.Recv.List[0].Type), "* "), "[")
	return name
}
