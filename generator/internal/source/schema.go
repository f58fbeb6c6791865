package source

// This file has what a CRD's schema is made from.

import (
	"bytes"
	"go/ast"
	"slices"
	"strings"
)

// Tags returns the markers of any tool on the field, without their plus signs.
func (f *Field) Tags() []string {
	return tags(f.scope.file.commentsBefore(f.after, f.syntax.Pos(), f.syntax.Doc))
}

// Tags returns the markers of any tool on a Named type's declaration.
func (t *Type) Tags() []string {
	if t.Definition(); t.decl == nil {
		return nil
	}
	return t.decl.Tags()
}

// HasOption reports whether the field's json tag has an option such as omitempty.
func (f *Field) HasOption(option string) bool {
	return slices.Contains(strings.Split(jsonTag(f.syntax), ",")[1:], option)
}

// OptionalByDefault reports whether the field's package has +kubebuilder:validation:Optional.
func (f *Field) OptionalByDefault() bool {
	const marker = "kubebuilder:validation:Optional"
	p := f.scope.file.Package
	if p.optionalByDefault == nil {
		p.optionalByDefault = new(!IsKubernetes(p.Path) && slices.ContainsFunc(p.files, func(file *File) bool {
			return file.read() && bytes.Contains(file.src, []byte("+"+marker)) && p.parse(file) && slices.Contains(tags(file.packageComments()), marker)
		}))
	}
	return *p.optionalByDefault
}

// packageComments returns the comments that are neither inside a declaration nor its doc comment.
func (f *File) packageComments() []*ast.CommentGroup {
	return slices.DeleteFunc(slices.Clone(f.syntax.Comments), func(group *ast.CommentGroup) bool {
		return slices.ContainsFunc(f.syntax.Decls, func(decl ast.Decl) bool {
			gen, isGen := decl.(*ast.GenDecl)
			return isGen && gen.Doc == group || decl.Pos() < group.Pos() && group.Pos() < decl.End()
		})
	})
}

// Marshals reports whether a Named type declares a method that takes over its encoding.
func (t *Type) Marshals() bool {
	// No type there has one, and those packages are large.
	if t.Definition(); t.decl == nil || strings.HasPrefix(t.Package, "k8s.io/api/") {
		return false
	}
	p := t.decl.File.Package
	if p.hasMarshalers == nil {
		p.hasMarshalers = new(false)
		for _, file := range p.files {
			if file.read() && (mayDeclare("MarshalJSON")(file.src) || mayDeclare("MarshalText")(file.src)) && p.parse(file) {
				*p.hasMarshalers = true
			}
		}
	}
	return *p.hasMarshalers && (p.methods[[2]string{t.Name, "MarshalJSON"}] || p.methods[[2]string{t.Name, "MarshalText"}])
}

// IsArray reports whether a List has a fixed length.
func (t *Type) IsArray() bool { return t.isArray }
