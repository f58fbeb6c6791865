package adopt

import (
	"go/ast"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// chain is one expression of calls on a builder, such as b.Owns(x).Complete(r).
type chain struct {
	// root is the call that starts a builder or the variable that holds it, and expr the whole.
	root, expr ast.Expr
	// at is where expr is.
	at inspector.Cursor
	// manager is nil where the chain starts at the variable.
	manager ast.Expr
	calls   []*call
	// statement holds the chain, and stands directly in block. Both are nil outside a function.
	statement ast.Stmt
	block     ast.Node
}

// call is one call of a builder's method.
type call struct {
	*ast.CallExpr
	method *ast.Ident
	chain  *chain
}

// chainFrom follows the calls that are made on root, up to one that completes the builder.
func (f *file) chainFrom(root inspector.Cursor) *chain {
	c := &chain{root: root.Node().(ast.Expr), at: root}
	if start, ok := c.root.(*ast.CallExpr); ok {
		c.manager = start.Args[0]
	}
	for c.end() == nil {
		selector := c.at.Parent()
		if !plays(c.at, edge.SelectorExpr_X) || !plays(selector, edge.CallExpr_Fun) {
			break
		}
		c.at = selector.Parent()
		c.calls = append(c.calls, &call{c.at.Node().(*ast.CallExpr), selector.Node().(*ast.SelectorExpr).Sel, c})
	}
	c.expr = c.at.Node().(ast.Expr)
	c.statement, c.block = statementOf(c.at)
	return c
}

func plays(at inspector.Cursor, role edge.Kind) bool {
	kind, _ := at.ParentEdge()
	return kind == role
}

// statementOf returns the innermost statement around at that is one of a list, and what holds that list.
func statementOf(at inspector.Cursor) (ast.Stmt, ast.Node) {
	for around := range at.Enclosing() {
		switch around.Node().(type) {
		case *ast.CaseClause, *ast.CommClause:
		default:
			if plays(around, edge.BlockStmt_List) || plays(around, edge.CaseClause_Body) || plays(around, edge.CommClause_Body) {
				return around.Node().(ast.Stmt), around.Parent().Node()
			}
		}
	}
	return nil, nil
}

// end returns the chain's call of Complete or Build, or nil.
func (c *chain) end() *call {
	if len(c.calls) > 0 {
		if last := c.calls[len(c.calls)-1]; last.method.Name == "Complete" || last.method.Name == "Build" {
			return last
		}
	}
	return nil
}
