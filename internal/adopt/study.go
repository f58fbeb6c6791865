package adopt

import (
	"go/ast"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/internal/edit"
)

// handlerStudy is what an event handler reads, in its own code and all in the module that it calls.
type handlerStudy struct {
	code               *code
	primary, secondary types.Object
	visited            map[ast.Node]bool

	// queries counts the calls of a client's Get and List.
	queries                     int
	followsOwner, matchesLabels bool
	// hasCode is false where none of the handler's code is in the module, or it cannot be traced.
	hasCode bool
	// labels and annotations hold keys, and the paths are those below .spec.
	labels, annotations          []string
	primaryPaths, secondaryPaths []string
	// texts holds the constants, one of which may name a field index.
	texts []string
}

func (c *code) study(f *file, handler ast.Expr, primary, secondary types.Object) *handlerStudy {
	h := &handlerStudy{code: c, primary: primary, secondary: secondary, visited: map[ast.Node]bool{}}
	h.visit(f, handler)
	if own := f.typeOf(handler); own != nil {
		for method := range types.NewMethodSet(types.NewPointer(own.Type())).Methods() {
			if slices.Contains([]string{"Create", "Update", "Delete", "Generic"}, method.Obj().Name()) {
				h.follow(method.Obj())
			}
		}
	}
	for _, other := range c.files {
		for _, call := range edit.Nodes[*ast.CallExpr](other.Syntax) {
			if !isUpstream(other.object(call.Fun), "IndexField") || len(call.Args) != 4 || other.typeOf(call.Args[1]) != primary {
				continue
			}
			if index, ok := other.text(call.Args[2]); ok && slices.Contains(h.texts, index) {
				h.visit(other, call.Args[3])
			}
		}
	}
	return h
}

// isUpstream is for the methods of controller-runtime's interfaces, which move between its packages.
func isUpstream(obj types.Object, names ...string) bool {
	method, ok := obj.(*types.Func)
	return ok && slices.Contains(names, method.Name()) && strings.HasPrefix(method.FullName(), "("+edit.ControllerRuntime+"/")
}

func (h *handlerStudy) visit(f *file, root ast.Node) {
	if h.visited[root] {
		return
	}
	h.visited[root] = true
	h.hasCode = h.hasCode || len(edit.Nodes[*ast.BlockStmt](root)) > 0
	for _, expr := range edit.Nodes[ast.Expr](root) {
		if text, ok := f.text(expr); ok {
			h.texts = append(h.texts, text)
		}
		switch expr := expr.(type) {
		case *ast.Ident:
			obj := f.pkg.TypesInfo.Uses[expr]
			if isUpstream(obj, "Get", "List") {
				h.queries++
			}
			h.followsOwner = h.followsOwner || is(obj, handlerPackage, "EnqueueRequestForOwner", "TypedEnqueueRequestForOwner")
			h.matchesLabels = h.matchesLabels || is(obj, "k8s.io/apimachinery/pkg/labels", "Matches")
			if obj != nil && !contains(root, obj.Pos()) {
				h.follow(obj)
			}
		case *ast.IndexExpr:
			h.noteKey(f, expr)
		case *ast.SelectorExpr:
			switch of, path := f.jsonPath(expr); {
			case !strings.HasPrefix(path, ".spec."):
			case of == h.primary:
				h.primaryPaths = append(h.primaryPaths, path)
			case of == h.secondary:
				h.secondaryPaths = append(h.secondaryPaths, path)
			}
		}
	}
}

// follow visits the body of a function, or the values of a variable that holds a function or a handler.
func (h *handlerStudy) follow(obj types.Object) {
	f := h.code.fileAt(obj.Pos())
	_, isFunction := obj.Type().Underlying().(*types.Signature)
	if f == nil || !isFunction && !is(typeName(obj.Type()), handlerPackage, "TypedEventHandler") {
		return
	}
	for node := range ast.Preorder(f.Syntax) {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Name.Pos() == obj.Pos() && node.Body != nil {
				h.visit(f, node.Body)
			}
		case *ast.AssignStmt:
			if f.object(node.Lhs[0]) == obj {
				h.visit(f, node.Rhs[0])
			}
		case *ast.ValueSpec:
			if node.Names[0].Pos() == obj.Pos() && node.Values != nil {
				h.visit(f, node.Values[0])
			}
		}
	}
}

func (h *handlerStudy) noteKey(f *file, index *ast.IndexExpr) {
	key, isConstant := f.text(index.Index)
	from := strings.TrimSuffix(f.Source(index.X), "()")
	for suffix, keys := range map[string]*[]string{"Labels": &h.labels, "Annotations": &h.annotations} {
		if isConstant && strings.HasSuffix(from, suffix) && !slices.Contains(*keys, key) {
			*keys = append(*keys, key)
		}
	}
}

// jsonPath returns the type that a chain of fields starts at, and the JSON names along it.
func (f *file) jsonPath(expr ast.Expr) (types.Object, string) {
	selector, _ := expr.(*ast.SelectorExpr)
	selection := f.pkg.TypesInfo.Selections[selector]
	if selection == nil || selection.Kind() != types.FieldVal {
		return f.typeOf(expr), ""
	}
	of, path := f.jsonPath(selector.X)
	t := selection.Recv()
	for _, i := range selection.Index() {
		if pointer, ok := t.Underlying().(*types.Pointer); ok {
			t = pointer.Elem()
		}
		fields := t.Underlying().(*types.Struct)
		if name, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ","); name != "" {
			path += "." + name
		}
		t = fields.Field(i).Type()
	}
	if path == "" {
		return f.typeOf(expr), "" // a field of the operator's own, which may hold an object
	}
	return of, path
}
