package edit

import (
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"path"
	"slices"
	"strings"
)

// GoFile is a Go file that is edited as text, so that all else in it stays where it is.
type GoFile struct {
	TextFile
	Module *Module
	// Package is the import path of the file's package.
	Package string
	// Syntax is parsed anew whenever edits are applied.
	Syntax *ast.File

	// edits and newImports, which gives names by path, wait for Apply.
	edits      []replacement
	newImports map[string]string
}

type replacement struct {
	from, to int
	text     string
}

// Parse adds a file to the module's Files, unless it has a syntax error.
func (m *Module) Parse(text TextFile, importPath string) (*GoFile, error) {
	f := &GoFile{TextFile: text, Module: m, Package: importPath}
	if err := f.SetText(text.Text); err != nil {
		return nil, err
	}
	m.Files = append(m.Files, f)
	return f, nil
}

// NewFile starts a file in a package. It is not written before [GoFile.Save].
func (m *Module) NewFile(name, header, pkg string) (*GoFile, error) {
	return m.Parse(TextFile{Name: name, Text: header + "package " + pkg + "\n"}, path.Join(m.Path, path.Dir(name)))
}

// SetText replaces the whole file, and drops the edits that wait.
func (f *GoFile) SetText(text string) (err error) {
	f.Text, f.edits = text, nil
	f.Syntax, err = parser.ParseFile(f.Module.Fset, f.Name, text, parser.ParseComments|parser.SkipObjectResolution)
	return err
}

// Dir names the file's folder.
func (f *GoFile) Dir() string { return path.Dir(f.Name) }

// IsTest reports whether only go test compiles the file.
func (f *GoFile) IsTest() bool { return strings.HasSuffix(f.Name, "_test.go") }

// Offset returns the index of a position in Text.
func (f *GoFile) Offset(pos token.Pos) int { return int(pos - f.Syntax.FileStart) }

// Source returns a node as it is written.
func (f *GoFile) Source(node ast.Node) string {
	return f.Text[f.Offset(node.Pos()):f.Offset(node.End())]
}

// Line returns the number of a position's line.
func (f *GoFile) Line(pos token.Pos) int { return f.Module.Fset.PositionFor(pos, false).Line }

// Place gives file:line.
func (f *GoFile) Place(node ast.Node) string { return fmt.Sprintf("%s:%d", f.Name, f.Line(node.Pos())) }

// LineStart returns the offset at which a position's line starts.
func (f *GoFile) LineStart(pos token.Pos) int {
	return strings.LastIndexByte(f.Text[:f.Offset(pos)], '\n') + 1
}

// LineEnd returns the offset after the line break.
func (f *GoFile) LineEnd(pos token.Pos) int {
	line, _, _ := strings.Cut(f.Text[f.Offset(pos):], "\n")
	return min(f.Offset(pos)+len(line)+1, len(f.Text))
}

// Indent returns the blanks that a position's line starts with.
func (f *GoFile) Indent(pos token.Pos) string {
	line := f.Text[f.LineStart(pos):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// Replace puts text in a node's place.
func (f *GoFile) Replace(node ast.Node, text string) {
	f.edits = append(f.edits, replacement{f.Offset(node.Pos()), f.Offset(node.End()), text})
}

// Insert puts text at an offset, after what was inserted there earlier.
func (f *GoFile) Insert(offset int, text string) {
	f.edits = append(f.edits, replacement{offset, offset, text})
}

// Remove removes a node, with its lines where it has them to itself.
func (f *GoFile) Remove(node ast.Node) {
	from, to := f.LineStart(node.Pos()), f.LineEnd(node.End())
	if strings.TrimSpace(f.Text[from:to]) != strings.TrimSpace(f.Source(node)) {
		from, to = f.Offset(node.Pos()), f.Offset(node.End())
		if strings.HasPrefix(f.Text[to:], ";") {
			to++
		}
	}
	f.edits = append(f.edits, replacement{from, to, ""})
}

// Edited reports whether edits wait to be applied.
func (f *GoFile) Edited() bool { return len(f.edits) > 0 }

// Apply makes the edits in memory. It formats only a file that was formatted before.
func (f *GoFile) Apply() error {
	before, _ := format.Source([]byte(f.Text))
	formatted := string(before) == f.Text
	if err := f.splice(); err != nil {
		return err
	}
	if err := f.addImports(); err != nil {
		return err
	}
	if after, err := format.Source([]byte(f.Text)); err == nil && formatted {
		return f.SetText(string(after))
	}
	return nil
}

// Save applies the edits, writes the file and reports what changed.
func (f *GoFile) Save(change string) error {
	if err := f.Apply(); err != nil {
		return err
	}
	return f.Module.SaveText(f.TextFile, change)
}

func (f *GoFile) splice() error {
	// An insertion goes before a replacement that starts at the same place.
	slices.SortStableFunc(f.edits, func(a, b replacement) int { return a.from + a.to - b.from - b.to })
	var out strings.Builder
	done := 0
	for _, e := range f.edits {
		if e.from < done {
			return fmt.Errorf("%s:%d: two changes overlap", f.Name, f.Line(f.Syntax.FileStart+token.Pos(e.from)))
		}
		out.WriteString(f.Text[done:e.from] + e.text)
		done = e.to
	}
	return f.SetText(out.String() + f.Text[done:])
}
