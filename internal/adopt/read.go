package adopt

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/internal/edit"
)

// controller is what a builder makes.
type controller struct {
	*builder
	name    string
	manager ast.Expr
	// primary is the Go type that is reconciled, and primaryObject one mention of it.
	primary       types.Object
	primaryObject ast.Expr
	// watches holds the calls of For, Owns, Watches and WatchesMetadata.
	watches []*watch
	declared
}

// watch is one kind that the builder watches through the manager's cache.
type watch struct {
	*call
	// handler is nil for For and Owns.
	object, handler ast.Expr
	// predicates is the call of builder.WithPredicates, or nil.
	predicates                    *ast.CallExpr
	isPrimary, metadata, anyOwner bool

	// relation is set where a marker declares the watch. Any other but the primary's becomes a raw source.
	relation string
	// projected is the kind of a raw source whose object has to be replaced with its metadata.
	projected *model.Kind
}

func (w *watch) isRaw() bool { return !w.isPrimary && w.relation == "" }

var knownMethods = []string{
	"For", "Owns", "Watches", "WatchesMetadata", "WatchesRawSource", "WithEventFilter", "WithOptions", "WithLogConstructor", "Named", "Complete", "Build",
}

func read(b *builder) (*controller, error) {
	c := &controller{builder: b}
	for _, call := range b.calls() {
		if !slices.Contains(knownMethods, call.method.Name) {
			return nil, b.file.refuse(call.method, "kindred has nothing for the builder's method %s", call.method.Name)
		}
		if len(call.Args) == 1 && isTuple(b.file.pkg.TypesInfo.TypeOf(call.Args[0])) {
			return nil, b.file.refuse(call.method, "one call gives all the arguments of %s. Write them out", call.method.Name)
		}
	}
	for _, step := range []func() error{c.readManager, c.readWatches, c.readPrimary, c.readName, c.checkFilters, c.checkBuild} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return c, c.checkOptions()
}

func isTuple(t types.Type) bool {
	_, ok := t.(*types.Tuple)
	return ok
}

// readManager makes sure that the manager can be named again wherever the builder is used.
func (c *controller) readManager() error {
	f := c.file
	c.manager = c.chains[0].manager
	if c.manager == nil {
		return f.refuse(c.chains[0].root, "the builder is used above the place where it is started")
	}
	name := baseName(c.manager)
	if name == nil {
		return f.refuse(c.manager, "the manager is needed more than once. Put it in a variable")
	}
	for _, chain := range c.chains {
		_, found := f.pkg.Types.Scope().Innermost(chain.root.Pos()).LookupParent(name.Name, chain.root.Pos())
		reassigned := slices.ContainsFunc(edit.Nodes[*ast.AssignStmt](c.function), func(assign *ast.AssignStmt) bool {
			return c.manager.Pos() < assign.Pos() && assign.End() <= chain.root.Pos() &&
				slices.ContainsFunc(assign.Lhs, func(target ast.Expr) bool { return strings.HasPrefix(f.Source(c.manager)+".", f.Source(target)+".") })
		})
		if found != f.object(name) || reassigned || chain.manager != nil && f.Source(chain.manager) != f.Source(c.manager) {
			return f.refuse(chain.root, "%s is not the builder's manager here", f.Source(c.manager))
		}
	}
	return nil
}

func (c *controller) readWatches() error {
	f := c.file
	for _, call := range c.calls("For", "Owns", "Watches", "WatchesMetadata") {
		method := call.method.Name
		w := &watch{call: call, object: call.Args[0], isPrimary: method == "For", metadata: method == "WatchesMetadata"}
		options := call.Args[1:]
		if strings.HasPrefix(method, "Watches") {
			w.handler, options = options[0], options[1:]
		}
		for _, option := range options {
			switch predicates := f.callOf(option, builderPackage, "WithPredicates"); {
			case predicates != nil && w.predicates != nil:
				return f.refuse(option, "this WithPredicates overrides the one before it. Keep one of them")
			case predicates != nil:
				w.predicates = predicates
			case is(f.object(option), builderPackage, "OnlyMetadata"):
				w.metadata = true
			case is(f.object(option), builderPackage, "MatchEveryOwner"):
				w.anyOwner = true
			default:
				return f.refuse(option, "this option of %s could be anything. Write builder.WithPredicates and the others in the call itself", method)
			}
		}
		if w.metadata && !isMetadata(f.typeOf(w.object)) && (f.kindOf(w.object) == nil || !f.isLiteral(w.object)) {
			return f.refuse(w.object, "the kind of a metadata-only watch has to be written as &Kind{}")
		}
		c.watches = append(c.watches, w)
	}
	return nil
}

func (c *controller) readPrimary() error {
	f := c.file
	if c.calls("For") == nil {
		// For is short for this watch.
		i := slices.IndexFunc(c.watches, func(w *watch) bool {
			return w.handler != nil && f.isLiteral(w.handler) && is(f.typeOf(w.handler), handlerPackage, "TypedEnqueueRequestForObject") && c.always(w.call)
		})
		if i < 0 {
			return f.refuse(c.chains[0].root, "it has no For, and a kindred controller reconciles one kind")
		}
		c.watches[i].isPrimary = true
	}
	var calls []*call
	for _, w := range c.watches {
		switch kind := f.kindOf(w.object); {
		case !w.isPrimary:
		case w.metadata:
			return f.refuse(w.object, "it caches only the metadata of what it reconciles, and kindred caches a primary whole")
		case kind == nil || !f.isLiteral(w.object):
			return f.refuse(w.object, "a marker needs the kind that is reconciled, which is known only where it is written as &Kind{}")
		case kind.Pkg() == f.pkg.Types:
			return f.refuse(w.object, "generated code imports the package of %s. Move the reconciler to another", kind.Name())
		case c.primary != nil && c.primary != kind:
			return f.refuse(w.object, "it reconciles either %s or %s, and a marker names one kind", c.primary.Name(), kind.Name())
		default:
			c.primary, c.primaryObject, calls = kind, w.object, append(calls, w.call)
		}
	}
	if !c.always(calls...) {
		return f.refuse(c.primaryObject, "For is not called on every path, and a kindred controller always reconciles its kind")
	}
	return nil
}

func (c *controller) readName() error {
	calls := c.calls("Named")
	for i, call := range calls {
		name, isConstant := c.file.text(call.Args[0])
		if !isConstant || i > 0 && name != c.name || !c.always(calls...) {
			return c.file.refuse(call.method, "its name is chosen at run time, and a marker needs a constant")
		}
		c.name = name
	}
	c.name = cmp.Or(c.name, strings.ToLower(c.primary.Name()))
	return nil
}

// checkFilters makes sure that each event filter can be put in a variable ahead of its statement.
func (c *controller) checkFilters() error {
	f := c.file
	for _, filter := range c.calls("WithEventFilter") {
		for _, name := range edit.Nodes[*ast.Ident](filter.Args[0]) {
			if obj := f.object(name); isLocal(obj) && contains(filter.chain.statement, obj.Pos()) && !contains(filter.Args[0], obj.Pos()) {
				return f.refuse(name, "the event filter uses %s, which this statement declares. Give the builder a statement of its own", name.Name)
			}
		}
	}
	return nil
}

// checkBuild makes sure that WithController can deliver what Build returns.
func (c *controller) checkBuild() error {
	f := c.file
	for _, call := range c.calls("Build") {
		assign, ok := call.chain.at.Parent().Node().(*ast.AssignStmt)
		if ok && f.Source(assign.Lhs[0]) == "_" {
			continue
		}
		if ok && baseName(assign.Lhs[0]) != nil && is(f.typeOf(assign.Lhs[0]), controllerPackage, "TypedController") {
			if !f.declares(assign.Lhs[0]) || assign == call.chain.statement && !edit.Mentions(assign.Rhs[0], f.Source(assign.Lhs[0])) {
				continue
			}
		}
		return f.refuse(call.method, "the controller that Build returns has to go to a variable, in a statement of its own")
	}
	return nil
}

// declares reports whether the target of an assignment is a new variable.
func (f *file) declares(target ast.Expr) bool {
	name, ok := target.(*ast.Ident)
	return ok && name.Name != "_" && f.pkg.TypesInfo.Defs[name] != nil
}

func (c *controller) checkOptions() error {
	f, options := c.file, c.calls("WithOptions")
	if logs := c.calls("WithLogConstructor"); logs != nil && options != nil {
		return f.refuse(logs[0].method, "WithLogConstructor and WithOptions set the same options. Make it their field LogConstructor")
	}
	const ownQueue = "kindred brings its own queue, and %s sets NewQueue"
	for _, call := range options {
		if literal, ok := call.Args[0].(*ast.CompositeLit); ok {
			if edit.Mentions(literal, "NewQueue") {
				return f.refuse(call.method, ownQueue, "this")
			}
		} else if other := f.Module.File(func(other *edit.GoFile) bool { return !other.IsTest() && edit.Mentions(other.Syntax, "NewQueue") }); other != nil {
			return f.refuse(call.method, ownQueue, other.Name+", where these options may come from,")
		}
	}
	return nil
}
