package adopt

import (
	"go/ast"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/internal/edit"
	"github.com/kindred-gen/kindred/markers"
)

// writeMarkers puts the controller's markers in place, each below the comments that it is given.
func (c *controller) writeMarkers(comments [][]string) {
	if c.existing != nil {
		c.extendMarker()
		return
	}
	var lines []string
	for i, marker := range c.markers {
		lines = append(append(lines, comments[i]...), "// "+marker)
	}
	if c.host == nil {
		var first ast.Node = c.function
		if doc := docOf(c.function); doc != nil {
			first = doc
		}
		c.file.Insert(c.file.LineStart(first.Pos()), strings.Join(lines, "\n")+"\ntype _ struct{}\n\n")
		return
	}
	f := c.hostFile
	declaration, _ := f.TypeDeclaration(c.host.Name())
	if doc := docOf(declaration); doc != nil && !strings.HasPrefix(edit.CommentText(doc.List[len(doc.List)-1]), "+") {
		lines = slices.Insert(lines, 0, "//")
	}
	insertLines(f, f.LineStart(declaration.Pos()), f.Indent(declaration.Pos()), lines)
}

func docOf(declaration ast.Node) *ast.CommentGroup {
	switch declaration := declaration.(type) {
	case *ast.FuncDecl:
		return declaration.Doc
	case *ast.GenDecl:
		return declaration.Doc
	case *ast.TypeSpec:
		return declaration.Doc
	}
	return nil
}

// extendMarker gives the marker that is there the builder's name and relations.
func (c *controller) extendMarker() {
	f := c.hostFile
	_, comments := f.TypeDeclaration(c.existing.Marker.Target)
	comment := comments[slices.IndexFunc(comments, func(comment *ast.Comment) bool { return f.Line(comment.Pos()) == c.existing.Marker.Position.Line })]
	if c.existing.Name != c.name {
		marker, _ := markers.Parse(c.existing.Marker.Text) // the generator has read it
		marker.Written = slices.DeleteFunc(marker.Written, func(w markers.Written) bool { return w.Name == "name" })
		marker.Written = append(marker.Written, markers.Written{Name: "name", Value: c.name})
		f.Replace(comment, "// "+marker.String())
	}
	var lines []string
	for _, marker := range c.markers[1:] {
		lines = append(lines, "// "+marker)
	}
	insertLines(f, f.LineEnd(comment.Pos()), f.Indent(comment.Pos()), lines)
}

func insertLines(f *edit.GoFile, offset int, indent string, lines []string) {
	for _, line := range lines {
		f.Insert(offset, indent+line+"\n")
	}
}
