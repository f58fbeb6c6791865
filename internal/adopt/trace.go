package adopt

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"

	"github.com/kindred-gen/kindred/internal/edit"
)

// builder is all that one function does with one of controller-runtime's builders.
type builder struct {
	file *file
	// chains is in the order of the source.
	chains []*chain
	// variable holds the builder between chains. It is nil where there is one chain.
	variable types.Object
	// declaration is that of a variable which starts with no value.
	declaration ast.Stmt
	// function is the declaration at the top of the file that holds it all.
	function ast.Decl
}

// builders traces every builder that the file starts, and explains each controller that it cannot.
func (f *file) builders() (found []*builder, refusals []error) {
	if f.pkg == nil {
		if !strings.Contains(f.Text, "ControllerManagedBy") {
			return nil, nil
		}
		return nil, []error{f.refuse(f.Syntax.Name, "this build leaves the file out. To include it, set GOFLAGS=-tags=<tag>")}
	}
	seen := map[types.Object]bool{}
	for at := range inspector.New([]*ast.File{f.Syntax}).Root().Preorder((*ast.CallExpr)(nil)) {
		call := at.Node().(*ast.CallExpr)
		switch callee := f.object(call.Fun); {
		case is(callee, controllerPackage, "New", "NewTyped", "NewUnmanaged", "NewTypedUnmanaged"):
			refusals = append(refusals, f.refuse(call, "the controller is made with controller.%s, and not with a builder", callee.Name()))
		case f.startsWrapper(at):
			refusals = append(refusals, f.refuse(call, "%s wraps the builder, and may add to it", f.Source(call.Fun)))
		case f.startsBuilder(call):
			start := f.chainFrom(at)
			variable := f.assignedBy(start)
			if variable != nil && seen[variable] {
				continue
			}
			seen[variable] = true
			if b, err := f.trace(start, variable); err != nil {
				refusals = append(refusals, err)
			} else {
				found = append(found, b)
			}
		}
	}
	return found, refusals
}

func (f *file) startsBuilder(call *ast.CallExpr) bool {
	callee := f.object(call.Fun)
	return is(callee, edit.ControllerRuntime, "NewControllerManagedBy") || is(callee, builderPackage, "ControllerManagedBy", "TypedControllerManagedBy")
}

// startsWrapper reports whether a call looks like another package's own way to start a builder. Beside
// a real builder it is not counted, since that one's refusal names it.
func (f *file) startsWrapper(at inspector.Cursor) bool {
	callee := f.object(at.Node().(*ast.CallExpr).Fun)
	return callee != nil && strings.HasSuffix(callee.Name(), "ControllerManagedBy") &&
		!slices.ContainsFunc(edit.Nodes[*ast.CallExpr](declarationOf(at).Node()), f.startsBuilder)
}

// declarationOf returns the declaration at the top of the file that holds at.
func declarationOf(at inspector.Cursor) inspector.Cursor {
	for !plays(at, edge.File_Decls) {
		at = at.Parent()
	}
	return at
}

// assignedBy returns the local variable that a statement of its own sets to the chain, or nil.
func (f *file) assignedBy(c *chain) types.Object {
	var target ast.Expr
	switch statement := c.statement.(type) {
	case *ast.AssignStmt:
		if len(statement.Lhs) == 1 && statement.Rhs[0] == c.expr {
			target = statement.Lhs[0]
		}
	case *ast.DeclStmt:
		if spec := soleVariable(statement); spec != nil && len(spec.Values) == 1 && spec.Values[0] == c.expr {
			target = spec.Names[0]
		}
	}
	if variable := f.object(target); c.end() == nil && isLocal(variable) {
		return variable
	}
	return nil
}

// soleVariable returns the spec of a statement that declares one name and nothing else, or nil.
func soleVariable(statement ast.Stmt) *ast.ValueSpec {
	if declaration, ok := statement.(*ast.DeclStmt); ok {
		if group := declaration.Decl.(*ast.GenDecl); group.Tok == token.VAR && !group.Lparen.IsValid() {
			if spec := group.Specs[0].(*ast.ValueSpec); len(spec.Names) == 1 {
				return spec
			}
		}
	}
	return nil
}

const escapes = "the builder goes to other code, which may add to it. Keep it in one variable of this function"

func (f *file) trace(start *chain, variable types.Object) (*builder, error) {
	top := declarationOf(start.at)
	b := &builder{file: f, variable: variable, function: top.Node().(ast.Decl)}
	request := f.pkg.TypesInfo.TypeOf(start.root).(*types.Pointer).Elem()
	switch request = types.Unalias(request).(*types.Named).TypeArgs().At(0); {
	case ast.IsGenerated(f.Syntax):
		return nil, f.refuse(start.root, "the file is generated")
	case !is(typeName(request), reconcilePackage, "Request"):
		return nil, f.refuse(start.root, "its requests have the type %s, and kindred's are reconcile.Request", types.TypeString(request, (*types.Package).Name))
	case start.statement == nil || variable == nil && start.end() == nil:
		return nil, f.refuse(start.root, escapes)
	case variable == nil:
		b.chains = []*chain{start}
		return b, nil
	}
	for at := range top.Preorder((*ast.Ident)(nil), (*ast.BranchStmt)(nil)) {
		if jump, ok := at.Node().(*ast.BranchStmt); ok && jump.Tok == token.GOTO {
			return nil, f.refuse(jump, "goto hides which of the builder's calls are made")
		}
		if name, ok := at.Node().(*ast.Ident); ok && f.object(name) == variable {
			if err := b.addUse(at, enclosingFunction(start.at)); err != nil {
				return nil, err
			}
		}
	}
	if len(b.ends()) == 0 {
		return nil, f.refuse(start.root, "the builder is never completed")
	}
	return b, nil
}

func enclosingFunction(at inspector.Cursor) ast.Node {
	for function := range at.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		return function.Node()
	}
	return nil
}

// addUse takes up one mention of the variable, which has to declare it, set it or start a chain.
func (b *builder) addUse(at inspector.Cursor, function ast.Node) error {
	f, name := b.file, at.Node()
	statement, _ := statementOf(at)
	if statement == nil || enclosingFunction(at) != function {
		return f.refuse(name, escapes)
	}
	switch role, _ := at.ParentEdge(); {
	case role == edge.ValueSpec_Names && soleVariable(statement) != nil && soleVariable(statement).Values == nil:
		b.declaration = statement
	case role == edge.ValueSpec_Names || role == edge.AssignStmt_Lhs:
		// A chain that starts at the variable is added at that mention of it.
		for value := range at.Parent().Preorder((*ast.CallExpr)(nil), (*ast.Ident)(nil)) {
			call, isCall := value.Node().(*ast.CallExpr)
			if starts := isCall && f.startsBuilder(call); starts || value != at && f.object(value.Node().(ast.Expr)) == b.variable {
				if c := f.chainFrom(value); f.assignedBy(c) == b.variable {
					if starts {
						b.chains = append(b.chains, c)
					}
					return nil
				}
			}
		}
		return f.refuse(name, "the builder also comes from other code, which may have added to it. Start it with NewControllerManagedBy alone")
	default:
		c := f.chainFrom(at)
		alone, isAlone := statement.(*ast.ExprStmt)
		if c.calls == nil || c.end() == nil && f.assignedBy(c) != b.variable && (!isAlone || alone.X != c.expr) {
			return f.refuse(name, escapes)
		}
		b.chains = append(b.chains, c)
	}
	return nil
}

// calls returns the calls of any of the methods, or with none named all calls.
func (b *builder) calls(methods ...string) (found []*call) {
	for _, c := range b.chains {
		for _, call := range c.calls {
			if methods == nil || slices.Contains(methods, call.method.Name) {
				found = append(found, call)
			}
		}
	}
	return found
}

func (b *builder) ends() []*call { return b.calls("Complete", "Build") }

// precedes reports whether every path to the second call has made the first, on the same builder.
func (b *builder) precedes(first, second *call) bool {
	from, to := first.chain, second.chain
	restarts := slices.ContainsFunc(b.chains, func(c *chain) bool {
		return c.manager != nil && from.expr.Pos() < c.expr.Pos() && c.expr.Pos() <= to.expr.Pos()
	})
	return from == to || from.end() == nil && !restarts && from.statement.End() <= to.statement.Pos() && contains(from.block, to.statement.Pos())
}

// always reports whether one of the calls is made whenever the builder is completed.
func (b *builder) always(calls ...*call) bool {
	startsWithout := func(c *chain) bool {
		return c.manager != nil && !slices.ContainsFunc(calls, func(call *call) bool { return call.chain == c })
	}
	endsWithout := func(end *call) bool {
		return !slices.ContainsFunc(calls, func(call *call) bool { return b.precedes(call, end) })
	}
	return !slices.ContainsFunc(b.chains, startsWithout) || !slices.ContainsFunc(b.ends(), endsWithout)
}
