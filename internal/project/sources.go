package project

import (
	"go/ast"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/markers"
)

const controllerRuntime = "sigs.k8s.io/controller-runtime"

// walk visits the Go files of the module, and of the modules in it that hold PROJECT's types.
func (p *project) walk(visit func(name string) error) error {
	return fs.WalkDir(os.DirFS(p.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		base := entry.Name()
		hidden := base[0] == '.' || base[0] == '_'
		switch {
		case !entry.IsDir():
			if !hidden && strings.HasSuffix(base, ".go") {
				return visit(name)
			}
		case hidden || base == "testdata" || base == "vendor" || base == "node_modules":
			return fs.SkipDir
		case p.exists(name + "/go.mod"):
			inner := path.Join(p.module, name) + "/"
			if !slices.ContainsFunc(p.config.Resources, func(r resource) bool { return strings.HasPrefix(r.Path+"/", inner) }) {
				return fs.SkipDir
			}
			if !slices.Contains(p.patterns, inner+"...") {
				p.patterns = append(p.patterns, inner+"...")
			}
		}
		return nil
	})
}

// readSources parses everything before anything is changed, so that a syntax error stops the run.
func (p *project) readSources() error {
	return p.walk(func(name string) error {
		if strings.HasPrefix(path.Base(name), "zz_generated") {
			return nil
		}
		text, err := p.readText(name)
		if err != nil {
			return err
		}
		file, err := p.parse(text)
		if err != nil && strings.Contains(text.text, "//go:build ignore") {
			return nil // a template, say
		}
		p.files = append(p.files, file)
		return err
	})
}

// file returns the first file that match accepts, or nil.
func (p *project) file(match func(*goFile) bool) *goFile {
	if i := slices.IndexFunc(p.files, match); i >= 0 {
		return p.files[i]
	}
	return nil
}

// siblings returns the files of f's package, tests and f included.
func (f *goFile) siblings() []*goFile {
	return slices.DeleteFunc(slices.Clone(f.project.files), func(other *goFile) bool {
		return other.dir() != f.dir() || other.syntax.Name.Name != f.syntax.Name.Name
	})
}

// nodes returns every node of one type below root, in the order of the source.
func nodes[T ast.Node](root ast.Node) []T {
	var found []T
	for node := range ast.Preorder(root) {
		if typed, ok := node.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// mentions reports whether name is anywhere in the file's code.
func (f *goFile) mentions(name string) bool {
	return slices.ContainsFunc(nodes[*ast.Ident](f.syntax), func(ident *ast.Ident) bool { return ident.Name == name })
}

// declares reports whether the file declares name for its whole package.
func (f *goFile) declares(name string) bool {
	return slices.ContainsFunc(f.syntax.Decls, func(decl ast.Decl) bool {
		if function, ok := decl.(*ast.FuncDecl); ok {
			return function.Recv == nil && function.Name.Name == name
		}
		return slices.ContainsFunc(nodes[*ast.TypeSpec](decl), func(spec *ast.TypeSpec) bool { return spec.Name.Name == name }) ||
			declaresValue(decl, name)
	})
}

func declaresValue(root ast.Node, name string) bool {
	return slices.ContainsFunc(nodes[*ast.ValueSpec](root), func(spec *ast.ValueSpec) bool {
		return slices.ContainsFunc(spec.Names, func(ident *ast.Ident) bool { return ident.Name == name })
	})
}

// assigns reports whether the file has a variable of this name anywhere.
func (f *goFile) assigns(name string) bool {
	return declaresValue(f.syntax, name) || slices.ContainsFunc(nodes[*ast.AssignStmt](f.syntax), func(assign *ast.AssignStmt) bool {
		return slices.ContainsFunc(assign.Lhs, func(left ast.Expr) bool { return f.source(left) == name })
	})
}

// typeRef names a type. It holds no syntax, because saving a file parses it anew.
type typeRef struct {
	*goFile
	typeName string
}

// findType returns the type of this name in the first file that accept likes.
func (p *project) findType(name string, accept func(*goFile) bool) (typeRef, bool) {
	f := p.file(func(f *goFile) bool {
		node, _ := typeRef{f, name}.declaration()
		return node != nil && !f.isTest() && accept(f)
	})
	return typeRef{f, name}, f != nil
}

func inPackage(importPath string) func(*goFile) bool {
	return func(f *goFile) bool { return f.importPath() == importPath }
}

// declaration returns what comments on the type stand above, and the comments that count as its
// own in controller-tools: its doc comment and the block before that.
func (t typeRef) declaration() (ast.Node, []*ast.Comment) {
	after := t.syntax.Name.End()
	for _, decl := range t.syntax.Decls {
		if group, ok := decl.(*ast.GenDecl); ok && group.Tok == token.TYPE {
			for _, spec := range group.Specs {
				switch spec := spec.(*ast.TypeSpec); {
				case spec.Name.Name != t.typeName:
					after = spec.End()
				case group.Lparen.IsValid():
					return spec, t.commentsAbove(spec, spec.Doc, max(after, group.Lparen))
				default:
					return group, t.commentsAbove(group, group.Doc, after)
				}
			}
		}
		after = decl.End()
	}
	return nil, nil
}

func (f *goFile) commentsAbove(node ast.Node, doc *ast.CommentGroup, after token.Pos) []*ast.Comment {
	var block []*ast.Comment
	for _, group := range f.syntax.Comments {
		if group.Pos() >= f.syntax.FileStart+token.Pos(f.lineEnd(after)) && group.End() < node.Pos() && group != doc {
			block = group.List
		}
	}
	if doc == nil {
		return block
	}
	return slices.Concat(block, doc.List)
}

func commentText(comment *ast.Comment) string { return strings.TrimSpace(comment.Text[2:]) }

// tag returns the comment on the type that starts with a marker, or nil.
func (t typeRef) tag(marker string) *ast.Comment {
	_, comments := t.declaration()
	for _, comment := range comments {
		if strings.HasPrefix(commentText(comment), marker) {
			return comment
		}
	}
	return nil
}

func (t typeRef) marked() bool { return t.tag(markers.Prefix+markers.Controller) != nil }

// isPlainStruct reports whether the type can take methods, and be written as &T{}.
func (t typeRef) isPlainStruct() bool {
	node, _ := t.declaration()
	spec := nodes[*ast.TypeSpec](node)[0]
	_, isStruct := spec.Type.(*ast.StructType)
	return isStruct && spec.TypeParams == nil && !spec.Assign.IsValid()
}

// method is a method and the file that it is in.
type method struct {
	*ast.FuncDecl
	file *goFile
}

func (t typeRef) methods() map[string]method {
	found := map[string]method{}
	for _, f := range t.siblings() {
		for _, function := range nodes[*ast.FuncDecl](f.syntax) {
			if f.receiverType(function) == t.typeName {
				found[function.Name.Name] = method{function, f}
			}
		}
	}
	return found
}

func (f *goFile) receiverType(function *ast.FuncDecl) string {
	if function.Recv.NumFields() == 0 {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(f.source(function.Recv.List[0].Type), "* "), "[")
	return name
}

// squeeze removes all spacing, so that code compares equal however it is laid out.
func squeeze(code string) string { return strings.Join(strings.Fields(code), "") }
