package source

import (
	"bytes"
	"errors"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"os"
	"path"
	"strconv"

	"github.com/kindred-gen/kindred/generator/internal/diag"
	"github.com/kindred-gen/kindred/markers"
)

// File is one Go file.
type File struct {
	Package *Package

	path string
	// excluded is set for a file that is not part of the package's build.
	excluded bool
	src      []byte
	parsed   bool
	syntax   *ast.File
	// broken holds the first syntax error. It matters only where something is needed from the file.
	broken  *diag.Error
	markers []*Marker
	// attached holds the markers on each *ast.TypeSpec and *ast.Field.
	attached map[ast.Node][]*Marker
	errors   diag.SourceErrors
}

// read loads the file's text and reports whether it can be parsed.
func (f *File) read() bool {
	if f.src != nil || len(f.errors) > 0 {
		return f.src != nil
	}
	start := diag.Place{Position: token.Position{Filename: f.path, Line: 1, Column: 1}}
	if info, err := os.Stat(f.path); err == nil && info.Size() > markers.MaxFileBytes {
		f.errors.Add(start, "split the file, or name only the packages that hold markers", "the file is larger than %d MiB", markers.MaxFileBytes>>20)
		return false
	}
	src, err := os.ReadFile(f.path)
	switch {
	case err != nil:
		f.errors.Add(start, "", "%v", err)
	case bytes.IndexByte(src[:min(len(src), 4)], 0) >= 0:
		f.errors.Add(start, "save it as UTF-8, as Go requires", "the file is UTF-16 or not text")
	default:
		f.src = bytes.TrimPrefix(src, []byte("\ufeff"))
	}
	return f.src != nil
}

// parse touches only the file, so files can be parsed side by side.
func (f *File) parse() {
	f.parsed = true
	if !f.read() {
		return
	}
	var err error
	f.syntax, err = parser.ParseFile(f.Package.loader.fset, f.path, f.src, parser.ParseComments|parser.SkipObjectResolution)
	if list, ok := errors.AsType[scanner.ErrorList](err); ok {
		at := f.place(f.syntax.FileStart + token.Pos(list[0].Pos.Offset))
		f.broken = &diag.Error{Place: at, Message: list[0].Msg, Hint: "kindred needs this file to be valid Go syntax"}
	}
	// Such a file may be valid Go, in which the first comment has swallowed all the rest.
	if bytes.Contains(f.src, []byte("\r")) && !bytes.Contains(f.src, []byte("\n")) {
		f.broken = &diag.Error{Place: f.place(f.syntax.FileStart), Message: "the file's lines end in carriage returns alone", Hint: "save it with LF or CRLF, as Go requires"}
	}
	if markers.Mentioned(f.src) {
		f.findMarkers()
	}
	// Function bodies are most of a file's memory, and nothing reads them.
	for _, decl := range f.syntax.Decls {
		if fn, ok := decl.(*ast.FuncDecl); ok {
			fn.Body = nil
		}
	}
}

func (f *File) place(pos token.Pos) diag.Place {
	position := f.Package.loader.fset.PositionFor(pos, false)
	line, _, _ := bytes.Cut(f.src[position.Offset-max(position.Column-1, 0):], []byte("\n"))
	return diag.Place{Position: position, Text: string(bytes.TrimRight(line, "\r"))}
}

func importPath(spec *ast.ImportSpec) string {
	unquoted, _ := strconv.Unquote(spec.Path.Value)
	return unquoted
}

// Import returns the path of the package that the file knows by this name.
func (f *File) Import(name string) (string, bool) {
	var likely, unnamed []string
	for _, spec := range f.syntax.Imports {
		switch imported := importPath(spec); {
		case spec.Name != nil && spec.Name.Name == name:
			return imported, true
		case spec.Name == nil:
			unnamed = append(unnamed, imported)
			if path.Base(imported) == name {
				likely = append(likely, imported)
			}
		}
	}
	if len(likely) == 1 {
		return likely[0], true
	}
	for _, imported := range unnamed {
		if pkg, err := f.Package.loader.Package(imported); err == nil && pkg.Name == name {
			return imported, true
		}
	}
	return "", false
}
