package project

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
)

// goFile is a Go file that is edited as text, so that all else in it stays where it is.
type goFile struct {
	textFile
	project *project
	fset    *token.FileSet
	syntax  *ast.File
	// edits and newImports, which gives names by path, wait for save.
	edits      []edit
	newImports map[string]string
}

type edit struct {
	from, to int
	text     string
}

func (p *project) parse(text textFile) (*goFile, error) {
	f := &goFile{textFile: text, project: p}
	return f, f.setText(text.text)
}

// newFile starts a file in a package. It is not written before save.
func (p *project) newFile(name, header, pkg string) (*goFile, error) {
	f, err := p.parse(textFile{name: name, text: header + "package " + pkg + "\n"})
	p.files = append(p.files, f)
	return f, err
}

func (f *goFile) setText(text string) (err error) {
	f.text, f.fset, f.edits = text, token.NewFileSet(), nil
	f.syntax, err = parser.ParseFile(f.fset, f.name, text, parser.ParseComments|parser.SkipObjectResolution)
	return err
}

func (f *goFile) dir() string  { return path.Dir(f.name) }
func (f *goFile) isTest() bool { return strings.HasSuffix(f.name, "_test.go") }

// importPath is that of the file's package.
func (f *goFile) importPath() string { return path.Join(f.project.module, f.dir()) }

func (f *goFile) offset(pos token.Pos) int { return int(pos - f.syntax.FileStart) }

func (f *goFile) source(node ast.Node) string {
	return f.text[f.offset(node.Pos()):f.offset(node.End())]
}

// place gives file:line.
func (f *goFile) place(node ast.Node) string {
	return fmt.Sprintf("%s:%d", f.name, f.fset.PositionFor(node.Pos(), false).Line)
}

// header returns the comments above the package's own, which is where licences are.
func (f *goFile) header() string {
	for _, group := range f.syntax.Comments {
		if group.Pos() < f.syntax.Package && group != f.syntax.Doc && !strings.HasPrefix(f.source(group), "//go:") {
			return f.source(group) + "\n\n"
		}
	}
	return ""
}

func (f *goFile) replace(node ast.Node, text string) {
	f.edits = append(f.edits, edit{f.offset(node.Pos()), f.offset(node.End()), text})
}

func (f *goFile) insert(offset int, text string) {
	f.edits = append(f.edits, edit{offset, offset, text})
}

func (f *goFile) lineStart(pos token.Pos) int {
	return strings.LastIndexByte(f.text[:f.offset(pos)], '\n') + 1
}

// lineEnd returns the offset after the line break.
func (f *goFile) lineEnd(pos token.Pos) int {
	line, _, _ := strings.Cut(f.text[f.offset(pos):], "\n")
	return min(f.offset(pos)+len(line)+1, len(f.text))
}

func (f *goFile) removeLines(node ast.Node) {
	f.edits = append(f.edits, edit{f.lineStart(node.Pos()), f.lineEnd(node.End()), ""})
}

// save applies the edits. It formats only a file that was formatted before.
func (f *goFile) save(change string) error {
	before, _ := format.Source([]byte(f.text))
	formatted := string(before) == f.text
	if err := f.apply(); err != nil {
		return err
	}
	for _, importPath := range slices.Sorted(maps.Keys(f.newImports)) {
		f.addImport(f.newImports[importPath], importPath)
		if err := f.apply(); err != nil {
			return err
		}
	}
	f.newImports = nil
	if after, err := format.Source([]byte(f.text)); err == nil && formatted {
		if err := f.setText(string(after)); err != nil {
			return err
		}
	}
	return f.project.saveText(f.textFile, change)
}

func (f *goFile) apply() error {
	slices.SortStableFunc(f.edits, func(a, b edit) int { return a.from - b.from })
	var out strings.Builder
	done := 0
	for _, e := range f.edits {
		out.WriteString(f.text[done:e.from] + e.text)
		done = e.to
	}
	return f.setText(out.String() + f.text[done:])
}

func importPathOf(spec *ast.ImportSpec) string {
	unquoted, _ := strconv.Unquote(spec.Path.Value)
	return unquoted
}

func importName(spec *ast.ImportSpec) string {
	switch importPath := importPathOf(spec); {
	case spec.Name != nil:
		return spec.Name.Name
	case importPath == controllerRuntime:
		return "controllerruntime"
	default:
		return path.Base(importPath)
	}
}

// imported returns the file's name for a package, or "" where it has none.
func (f *goFile) imported(importPath string) string {
	for _, spec := range f.syntax.Imports {
		if importPathOf(spec) == importPath && importName(spec) != "_" {
			return importName(spec)
		}
	}
	return f.newImports[importPath]
}

// Use returns the file's name for a package. One that it does not import yet is imported as name,
// or as something like it where that is taken.
func (f *goFile) Use(name, importPath string) string {
	if known := f.imported(importPath); known != "" {
		return known
	}
	for name != "." && f.taken(name) {
		name += "pkg"
	}
	if f.newImports == nil {
		f.newImports = map[string]string{}
	}
	f.newImports[importPath] = name
	return name
}

// scaffoldVariables would hide a package from the scaffolded code.
var scaffoldVariables = []string{"c", "change", "ctx", "err", "gvk", "mgr", "obj", "r", "runs", "t", "types", "wake"}

func (f *goFile) taken(name string) bool {
	return slices.Contains(scaffoldVariables, name) || doc.IsPredeclared(name) ||
		slices.Contains(slices.Collect(maps.Values(f.newImports)), name) ||
		slices.ContainsFunc(f.syntax.Imports, func(spec *ast.ImportSpec) bool { return importName(spec) == name }) ||
		slices.ContainsFunc(f.siblings(), func(other *goFile) bool { return other.declares(name) }) ||
		f.assigns(name)
}

// addImport puts an import among those of its own sort: standard, foreign or the module's.
func (f *goFile) addImport(name, importPath string) {
	line := strconv.Quote(importPath)
	if name != path.Base(importPath) {
		line = name + " " + line
	}
	var block *ast.GenDecl
	if len(f.syntax.Decls) > 0 {
		block, _ = f.syntax.Decls[0].(*ast.GenDecl)
	}
	if block == nil || block.Tok != token.IMPORT || len(block.Specs) == 0 || f.lineStart(block.Pos()) == f.lineStart(block.Specs[0].Pos()) {
		f.insert(f.lineEnd(f.syntax.Name.End()), "\nimport (\n\t"+line+"\n)\n")
		return
	}
	rank := f.project.importRank(importPath)
	at, text := f.lineEnd(block.Lparen), "\t"+line+"\n\n"
	for _, spec := range block.Specs {
		spec := spec.(*ast.ImportSpec)
		switch other := f.project.importRank(importPathOf(spec)); {
		case other == rank:
			at, text = f.lineEnd(spec.End()), "\t"+line+"\n"
		case other < rank && text != "\t"+line+"\n":
			at, text = f.lineEnd(spec.End()), "\n\t"+line+"\n"
		}
	}
	f.insert(min(at, f.offset(block.Rparen)), text)
}

func (p *project) importRank(importPath string) int {
	switch host, _, _ := strings.Cut(importPath, "/"); {
	case strings.HasPrefix(importPath, p.module+"/"):
		return 2
	case strings.Contains(host, "."):
		return 1
	default:
		return 0
	}
}
