package source

import (
	"bytes"
	"go/ast"
	"go/token"
	"slices"
	"sort"
	"strings"

	"github.com/kindred-gen/kindred/generator/internal/diag"
	"github.com/kindred-gen/kindred/markers"
)

// Marker is a marker and where it stands.
type Marker struct {
	*markers.Marker
	Place diag.Place
	File  *File
	// Target names the type or field, such as StoreSpec.TLS.
	Target string
	// Decl is the type that the marker stands on. It is nil on a field.
	Decl *Decl
}

// At returns the place of an argument, or of the marker where the argument was not written.
func (m *Marker) At(argument string) diag.Place { return m.Place.Shift(m.Offset(argument)) }

type target struct {
	node ast.Node
	name string
}

// findMarkers parses every comment that is meant as a marker, and reports those that stand
// where they would have no effect.
func (f *File) findMarkers() {
	if f.broken != nil && len(f.syntax.Decls) == 0 {
		f.errors = append(f.errors, f.broken) // the parser gave up before it saw the comments
		return
	}
	var targets map[*ast.CommentGroup]target
	for _, group := range f.syntax.Comments {
		for i, comment := range group.List {
			at, found := f.findMarker(comment)
			if !found {
				continue
			}
			if f.broken != nil {
				f.errors = append(f.errors, f.broken)
				return
			}
			if targets == nil {
				targets, f.attached = f.targets(), map[ast.Node][]*Marker{}
			}
			if m := f.addMarker(comment, at, targets[group]); m != nil && i+1 < len(group.List) && m.Continues(group.List[i+1].Text[2:]) {
				f.errors.Add(f.place(group.List[i+1].Slash), "join the lines with a comma", "a marker cannot go on in the next line")
			}
		}
	}
}

func (f *File) findMarker(comment *ast.Comment) (diag.Place, bool) {
	// The scanner drops carriage returns from a comment's text, so offsets are taken line by line.
	file := f.Package.loader.fset.File(comment.Slash)
	start := comment.Slash + 2
	for i, line := range strings.Split(comment.Text[2:], "\n") {
		if offset := markers.Find(line); offset >= 0 {
			if i > 0 {
				start = file.LineStart(file.PositionFor(comment.Slash, false).Line + i)
			}
			return f.place(start + token.Pos(offset)), true
		}
	}
	return diag.Place{}, false
}

// addMarker returns nil where it refuses the marker.
func (f *File) addMarker(comment *ast.Comment, at diag.Place, on target) *Marker {
	before := at.Text[:at.Column-1]
	code, remark, _ := strings.Cut(before, "//")
	switch {
	case f.excluded:
		f.errors.Add(at, "move it to a file that every build includes, or run kindred with GOFLAGS=-tags=<tag>", "a marker in a test file, or in one that build constraints exclude, has no effect")
		return nil
	case strings.HasPrefix(comment.Text, "/*"):
		f.errors.Add(at, "write it in a // comment", "a marker in a /* */ comment has no effect")
		return nil
	case strings.TrimSpace(code) != "":
		f.errors.Add(at, "move it to a line of its own above the type or field", "a marker at the end of a line of code has no effect")
		return nil
	case strings.TrimSpace(remark) != "":
		f.errors.Add(at, "move it to a line of its own, or put it in backquotes if it is only mentioned", "other text stands before the marker in its comment")
		return nil
	}
	parsed, err := markers.Parse(at.Text[len(before):])
	if err != nil {
		f.errors.Add(at.Shift(err.Offset), err.Hint, "%s", err.Message)
		return nil
	}
	name := markers.Prefix + parsed.Definition.Name
	switch _, onField := on.node.(*ast.Field); {
	case on.node == nil:
		f.errors.Add(at, "put it in the comment directly above a top-level type or one of its fields, or in the comment block before that", "%s stands on no type or field", name)
	case onField && !parsed.Definition.OnField:
		f.errors.Add(at, "move it to the comment of the primary's type", "%s cannot stand on a field", name)
	default:
		m := &Marker{Marker: parsed, Place: at, File: f, Target: on.name}
		f.markers = append(f.markers, m)
		f.attached[on.node] = append(f.attached[on.node], m)
		return m
	}
	return nil
}

// targets says which type or field each comment group belongs to.
func (f *File) targets() map[*ast.CommentGroup]target {
	targets := map[*ast.CommentGroup]target{}
	f.eachType(func(spec *ast.TypeSpec, comments []*ast.CommentGroup) {
		for _, group := range comments {
			targets[group] = target{spec, spec.Name.Name}
		}
		ast.Inspect(spec.Type, func(node ast.Node) bool {
			if s, ok := node.(*ast.StructType); ok {
				after := s.Fields.Opening
				for _, field := range s.Fields.List {
					for _, group := range f.commentsBefore(after, field.Pos(), field.Doc) {
						targets[group] = target{field, spec.Name.Name + "." + fieldNames(field)[0]}
					}
					after = field.End()
				}
			}
			return true
		})
	})
	return targets
}

// eachType visits the top-level types with the comments that describe them.
func (f *File) eachType(visit func(*ast.TypeSpec, []*ast.CommentGroup)) {
	after := f.syntax.Name.End()
	for _, decl := range f.syntax.Decls {
		if gen, ok := decl.(*ast.GenDecl); ok && gen.Tok == token.TYPE {
			for _, spec := range gen.Specs {
				spec := spec.(*ast.TypeSpec)
				if gen.Lparen.IsValid() {
					visit(spec, f.commentsBefore(max(after, gen.Lparen), spec.Pos(), spec.Doc))
				} else {
					visit(spec, f.commentsBefore(after, gen.Pos(), gen.Doc))
				}
				after = spec.End()
			}
		}
		after = decl.End()
	}
}

// commentsBefore follows controller-tools: a node has its doc comment and the one block before that.
func (f *File) commentsBefore(after, node token.Pos, doc *ast.CommentGroup) []*ast.CommentGroup {
	all := f.syntax.Comments
	end := sort.Search(len(all), func(i int) bool { return all[i].Pos() >= node })
	count := 1
	if doc != nil {
		count = 2
	}
	return slices.DeleteFunc(slices.Clone(all[max(end-count, 0):end]), func(group *ast.CommentGroup) bool {
		return group.Pos() < after
	})
}

// tags returns the markers of any tool in the comments, without their plus signs.
func tags(groups []*ast.CommentGroup) []string {
	var all []string
	for _, group := range groups {
		for _, comment := range group.List {
			if tag, ok := strings.CutPrefix(strings.TrimSpace(comment.Text[2:]), "+"); ok {
				all = append(all, tag)
			}
		}
	}
	return all
}

// Tag returns the value of a package's marker such as +groupName=value.
func (p *Package) Tag(name string) (string, bool) {
	for _, file := range p.files {
		if !file.read() || !bytes.Contains(file.src, []byte("+"+name+"=")) || !p.parse(file) {
			continue
		}
		for _, tag := range tags(file.syntax.Comments) {
			if value, ok := strings.CutPrefix(tag, name+"="); ok {
				return strings.Trim(value, `"`), true
			}
		}
	}
	return "", false
}
