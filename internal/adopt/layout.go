package adopt

import (
	"go/ast"
	"go/format"
	"go/token"
	"slices"
	"strings"
)

// item is one element of a list of arguments, with its comments.
type item struct {
	text string
	// above holds the comments and blank lines before it, and beside those at the end of its line.
	above, beside []string
}

// list prints items and then the comments of rest between open and closing. Each item has its own
// line where tall is set or there are comments.
func list(open string, items []item, rest []string, closing string, tall bool) string {
	var texts, lines []string
	for _, it := range items {
		tall = tall || it.above != nil || it.beside != nil
		texts = append(texts, it.text)
		lines = append(append(lines, it.above...), strings.TrimSpace(it.text+", "+strings.Join(it.beside, " ")))
	}
	if lines = append(lines, rest...); len(lines) == 0 {
		return strings.TrimSuffix(open, ", ") + closing
	}
	if !tall && rest == nil {
		return open + strings.Join(texts, ", ") + closing
	}
	return strings.TrimSpace(open) + "\n\t" + joinLines(lines) + "\n" + closing
}

// joinLines indents, because gofmt rewords a comment at the start of a line as documentation.
func joinLines(lines []string) string { return strings.TrimSpace(strings.Join(lines, "\n\t")) }

// comments hands out the comments of a stretch of code, in order and each once.
type comments struct {
	file *file
	left []*ast.Comment
}

func (f *file) commentsIn(node ast.Node) *comments {
	c := &comments{file: f}
	for _, group := range f.Syntax.Comments {
		for _, comment := range group.List {
			if contains(node, comment.Pos()) {
				c.left = append(c.left, comment)
			}
		}
	}
	return c
}

func (c *comments) take(wanted func(*ast.Comment) bool) (texts []string) {
	c.left = slices.DeleteFunc(c.left, func(comment *ast.Comment) bool {
		if wanted(comment) {
			texts = append(append(texts, c.file.blankAbove(comment.Pos())...), c.file.Source(comment))
		}
		return wanted(comment)
	})
	return texts
}

// blankAbove returns one empty line where pos starts its line and the one above is blank.
func (f *file) blankAbove(pos token.Pos) []string {
	before := f.Text[:f.Offset(pos)]
	if strings.Count(before[len(strings.TrimRight(before, " \t\n")):], "\n") > 1 {
		return []string{""}
	}
	return nil
}

func (c *comments) before(pos token.Pos) []string {
	return c.take(func(comment *ast.Comment) bool { return comment.Pos() < pos })
}

// beside takes the comments that follow end on its line, and come before next.
func (c *comments) beside(end, next token.Pos) []string {
	return c.take(func(comment *ast.Comment) bool {
		return end <= comment.Pos() && comment.Pos() < next && c.file.Line(comment.Pos()) == c.file.Line(end)
	})
}

// within drops the comments of a node that is copied whole.
func (c *comments) within(node ast.Node) {
	c.take(func(comment *ast.Comment) bool { return contains(node, comment.Pos()) })
}

// indented lays out new code for the line of pos, so that it fits in a file that is not formatted.
func (f *file) indented(pos token.Pos, code string) string {
	formatted, err := format.Source([]byte(f.Indent(pos) + code))
	if err != nil {
		return code // the file's own parse will say where
	}
	return strings.TrimSpace(string(formatted))
}
