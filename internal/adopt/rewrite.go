package adopt

import (
	"fmt"
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/internal/edit"
)

// rewriter turns a builder into a list of options, which takes the place of its variable.
type rewriter struct {
	*controller
	// options names the variable that holds the list.
	options string
	// filters gives the code that stands for each event filter, and definitions the statement for
	// one that needs a variable.
	filters, definitions map[*call]string
	// markerComments holds for each marker the comments of the calls that it replaces.
	markerComments [][]string
}

func rewrite(c *controller) {
	r := &rewriter{controller: c, filters: map[*call]string{}, definitions: map[*call]string{}, markerComments: make([][]string, len(c.markers))}
	if c.variable != nil {
		r.options = r.freeName("options")
	}
	r.nameFilters()
	if c.declaration != nil {
		c.file.replace(c.declaration, "var "+r.options+" []"+r.own(c.chains[0], "Option"))
	}
	for _, chain := range c.chains {
		r.rewriteChain(chain)
	}
	c.writeMarkers(r.markerComments)
}

// own spells a name of the generated package.
func (r *rewriter) own(in *chain, name string) string { return r.qualified(in, r.generated, name) }

// freeName returns a name for a new variable that the function has no other use for.
func (r *rewriter) freeName(name string) string {
	f := r.file
	taken := func(name string) bool {
		return slices.Contains(f.newVariables[r.function], name) || name == r.model.PackageName() ||
			slices.ContainsFunc(edit.Nodes[*ast.Ident](r.function), func(ident *ast.Ident) bool {
				obj := f.object(ident)
				return ident.Name == name && (obj == nil || obj.Parent() != nil && obj != r.variable)
			})
	}
	free := name
	if taken(free) {
		free = "adopt" + strings.ToUpper(name[:1]) + name[1:]
	}
	for n := 2; taken(free); n++ {
		free = fmt.Sprint(name, n)
	}
	f.newVariables[r.function] = append(f.newVariables[r.function], free)
	return free
}

// insertBefore adds a statement ahead of the one that holds a chain.
func (r *rewriter) insertBefore(c *chain, code string) {
	f, pos := r.file, c.statement.Pos()
	f.Insert(f.Offset(pos), f.indented(pos, code)+"\n"+f.Indent(pos))
}

// nameFilters puts an event filter in a variable where it would otherwise be evaluated more than
// once, or later than it was.
func (r *rewriter) nameFilters() {
	f := r.file
	for _, filter := range r.calls("WithEventFilter") {
		value := filter.Args[0]
		r.filters[filter] = f.copy(value)
		oneChain := !slices.ContainsFunc(r.watches, func(w *watch) bool { return w.chain != filter.chain })
		if oneChain && (len(r.watches) == 1 || baseName(value) != nil) {
			continue
		}
		name := r.freeName("eventFilter")
		r.filters[filter], r.definitions[filter] = name, name+" := "+r.filters[filter]
	}
}

func (r *rewriter) rewriteChain(c *chain) {
	f, end := r.file, c.end()
	var replaced ast.Node = c.statement
	if end != nil {
		replaced = c.expr
	}
	comments := f.commentsIn(replaced)
	var items []item
	var waiting []string
	for i, call := range c.calls {
		next := replaced.End()
		if i+1 < len(c.calls) {
			next = c.calls[i+1].method.Pos()
		}
		above := append(comments.before(call.method.Pos()), f.blankAbove(call.method.Pos())...)
		options := r.optionsOf(call, comments)
		above = append(above, comments.before(call.End())...)
		beside := comments.beside(call.End(), next)
		if definition := r.definitions[call]; definition != "" {
			r.insertBefore(c, joinLines(slices.Concat(above, beside, []string{definition})))
			above, beside = nil, nil
		}
		if options != nil {
			options[0].above, options[len(options)-1].beside = slices.Concat(waiting, above), beside
			items, waiting = append(items, options...), nil
		} else if remarks := slices.DeleteFunc(append(above, beside...), isBlank); !r.moveToMarker(call, remarks) {
			waiting = append(waiting, remarks...)
		}
	}
	tall := f.Line(c.expr.Pos()) != f.Line(c.expr.End()) || len(items) > 1

	switch {
	case end != nil:
		r.rewriteEnd(end, items, waiting, tall)
	case items == nil && c.manager == nil:
		f.replace(replaced, joinLines(waiting))
	case c.manager == nil:
		f.replace(replaced, list(r.options+" = append("+r.options+", ", items, waiting, ")", tall))
	case r.declaration != nil || c != r.chains[0]:
		f.replace(replaced, list(r.options+" = []"+r.own(c, "Option")+"{", items, waiting, "}", tall))
	case items == nil:
		f.replace(replaced, joinLines(append(waiting, "var "+r.options+" []"+r.own(c, "Option"))))
	default:
		f.replace(replaced, list(r.options+" := []"+r.own(c, "Option")+"{", items, waiting, "}", tall))
	}
}

func isBlank(line string) bool { return line == "" }

// moveToMarker takes the comments of a call that leaves nothing but a marker. It leaves those that
// a tool might read, and keeps all out of an API type's description.
func (r *rewriter) moveToMarker(call *call, remarks []string) bool {
	if r.existing != nil || slices.ContainsFunc(remarks, func(remark string) bool {
		return remark != "//" && !strings.HasPrefix(remark, "// ") || strings.HasPrefix(remark, "// +")
	}) {
		return false
	}
	marker := 0
	for _, w := range r.watches {
		if w.relation != "" {
			marker++
		}
		if w.call == call {
			if w.isPrimary {
				marker = 0
			}
			r.markerComments[marker] = append(r.markerComments[marker], remarks...)
			return true
		}
	}
	return false
}

func (r *rewriter) rewriteEnd(end *call, items []item, rest []string, tall bool) {
	f, c := r.file, end.chain
	if end.method.Name == "Build" {
		items = append(items, r.rewriteBuild(c)...)
	}
	if items == nil && rest != nil {
		r.insertBefore(c, joinLines(rest))
		rest = nil
	}
	open := r.own(c, "Adopt") + "(" + f.copy(r.manager) + ", " + f.copy(end.Args[0]) + ", "
	switch {
	case c.manager != nil:
		f.replace(c.expr, list(open, items, rest, ")", tall))
	case items == nil:
		f.replace(c.expr, open+r.options+"...)")
	default:
		f.replace(c.expr, open+list("append("+r.options+", ", items, rest, ")", tall)+"...)")
	}
}

// rewriteBuild leaves only the error on the left of "c, err := b.Build(r)", and returns the option
// that sets c.
func (r *rewriter) rewriteBuild(c *chain) []item {
	f, assign := r.file, c.at.Parent().Node().(*ast.AssignStmt)
	target := f.Source(assign.Lhs[0])
	operator := token.ASSIGN
	if f.declares(assign.Lhs[1]) {
		operator = token.DEFINE
	}
	f.Replace(edit.Span{From: assign.Pos(), To: assign.TokPos + token.Pos(len(assign.Tok.String()))}, f.Source(assign.Lhs[1])+" "+operator.String())
	if target == "_" {
		return nil
	}
	if f.declares(assign.Lhs[0]) {
		r.insertBefore(c, "var "+target+" "+r.qualified(c, controllerPackage, "Controller"))
	}
	return []item{{text: r.own(c, "WithController") + "(&" + target + ")"}}
}
