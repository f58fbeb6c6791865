package resolve

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator/internal/kinds"
	"github.com/kindred-gen/kindred/generator/internal/paths"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// object is a kind as generated code gets to see it.
type object struct {
	*kinds.Kind
	metadataOnly bool
}

func (o object) goType() *model.Type {
	if o.metadataOnly {
		return model.Metadata
	}
	return o.Type
}

// cursor is a value in an object, and the way there. Its methods return a moved copy.
type cursor struct {
	c     *controller
	root  *model.Type
	steps []model.Step
	path  paths.Path
	t     *source.Type
	// noun is the Go name of the last field, after which loop variables are named.
	noun string
	// inline holds the embedded fields that the last steps selected.
	inline []embedding
	// holder is the struct in whose JSON the value is a field, if the last step selected one.
	holder *source.Type
	// untyped is set where path leads into an unstructured object, so that t is not known.
	untyped bool
}

type embedding struct {
	owner *source.Type
	field *source.Field
}

func (c *controller) start(o object) cursor {
	root := o.goType()
	return cursor{c: c, root: root, t: c.loader.Named(root.Package, root.Name)}
}

func (at cursor) step(step model.Step, to *source.Type) cursor {
	at.steps, at.t, at.inline, at.holder = append(slices.Clip(at.steps), step), to, nil, nil
	return at
}

func (at cursor) along(segments ...paths.Segment) cursor {
	at.path = slices.Concat(at.path, segments)
	return at
}

func (at cursor) repeats() bool { return slices.ContainsFunc(at.steps, model.Step.Repeats) }

func (at cursor) mayBeMissing() bool {
	return slices.ContainsFunc(at.steps, func(s model.Step) bool { return s.Op == model.Deref })
}

// structure is Underlying, but leaves well-known Kubernetes structs unread.
func (at cursor) structure() *source.Type { return at.t.Until(isWellKnown) }

func (at cursor) derefOnce() cursor {
	elem, inline := at.structure().Elem, at.inline
	at = at.step(model.Step{Op: model.Deref, Type: elem.Model(), Defined: at.t.Unalias().Form == source.Named}, elem)
	at.inline = inline
	return at
}

func (at cursor) deref() cursor {
	for at.structure().Form == source.Pointer && len(at.steps) <= 2*markers.MaxDepth {
		at = at.derefOnce()
	}
	return at
}

// each moves from a list or map to what it holds.
func (at cursor) each() (cursor, *markers.Error) {
	t, op := at.structure(), model.Item
	if t.Form == source.Map {
		if op = model.MapValue; t.Key.Underlying().Form != source.String {
			return at, fault("the keys of a map in a Kubernetes object are strings", "%s has type %s", at.path, t)
		}
	}
	return at.step(model.Step{Op: op, Name: at.noun}, t.Elem).along(paths.Every), nil
}

func (at cursor) field(field *source.Field) cursor {
	owner, inline, step := at.t, at.inline, model.Step{Op: model.Field, Name: field.Name}
	holder := cmp.Or(at.inlineIn(), owner)
	for _, embedding := range slices.Backward(inline) {
		if !embedding.owner.Promotes(embedding.field, field.Name) {
			break
		}
		step.Promoted++
	}
	at = at.step(step, field.Type())
	if !source.IsKubernetes(owner.Package) {
		at.assume(at.t.Model())
	}
	if field.Embedded {
		at.inline = append(slices.Clip(inline), embedding{owner, field})
	}
	if field.Inline {
		return at
	}
	at.noun, at.holder = field.Name, holder
	return at.along(paths.Segment{Name: field.JSON})
}

// inlineIn returns the outermost struct whose JSON has the value's fields as its own, or nil.
func (at cursor) inlineIn() (owner *source.Type) {
	for _, embedding := range slices.Backward(at.inline) {
		if !embedding.field.Inline {
			break
		}
		owner = embedding.owner
	}
	return owner
}

// assume records that generated code counts on the value having this type.
func (at cursor) assume(t *model.Type) {
	if at.root == nil || t == nil || at.hidden() != "" {
		return
	}
	parts := fmt.Append(nil, at.root.Package, at.root.Name, t.Fields == nil)
	for _, step := range at.steps {
		if step.Op != model.Where {
			parts = fmt.Append(parts, " ", step.Op, step.Name)
		}
	}
	key := string(parts)
	if !at.c.assumed[key] {
		at.c.assumed[key] = true
		at.c.Assumptions = append(at.c.Assumptions, model.Assumption{Root: at.root, Steps: at.steps, Type: t})
	}
}

// hidden returns the first field on the way that another package cannot select, or "".
func (at cursor) hidden() string {
	// Fields are counted from the last. Each one that is spelled out is selected from another that is.
	spelled, n := map[int]bool{0: true}, 0
	for i, step := range slices.Backward(at.steps) {
		if step.Op != model.Field {
			continue
		}
		// A pointer is spelled out for its nil check, even where the selector after it leaves it out.
		if spelled[n] || at.steps[i+1].Op == model.Deref {
			if !token.IsExported(step.Name) {
				return step.Name
			}
			spelled[n+1+step.Promoted] = true
		}
		n++
	}
	return ""
}

func (at cursor) checkVisible() *markers.Error {
	if name := at.hidden(); name != "" {
		return fault("export the embedded type", "generated code cannot reach %s through the unexported %s", at.path, name)
	}
	return nil
}

func (at cursor) parseAndFollow(text string) (cursor, *markers.Error) {
	path, err := paths.Parse(text)
	if err != nil {
		hint := "a path looks like .spec.sources[*].name, .metadata.labels[example.com/app] or .status.conditions[type=Ready].status"
		// JSONPath and jq have their own ways to start a path, to say every item and to pick one.
		meant := strings.NewReplacer("[]", "[*]", "[?(@.", "[", ")]", "]", "==", "=").Replace(strings.Trim(text, "{}"))
		meant = "." + strings.TrimLeft(meant, "$.")
		if path, err := paths.Parse(meant); err == nil {
			hint = "did you mean " + path.String() + "?"
		}
		return at, fault(hint, "%v", err)
	}
	return at.follow(path)
}

// getters reach the commonest metadata in any object, without reading its Go type.
var getters = map[string]struct {
	method string
	result *source.Type
}{
	".metadata.name":        {"GetName", source.StringType},
	".metadata.namespace":   {"GetNamespace", source.StringType},
	".metadata.labels":      {"GetLabels", source.StringMapType},
	".metadata.annotations": {"GetAnnotations", source.StringMapType},
}

func (at cursor) follow(path paths.Path) (cursor, *markers.Error) {
	if len(at.steps) == 0 && at.root != nil {
		switch getter, ok := getters[path[:min(len(path), 2)].String()]; {
		case ok:
			at.noun = path[1].Name
			at, path = at.step(model.Step{Op: model.Getter, Name: getter.method}, getter.result).along(path[:2]...), path[2:]
		case at.root == model.Metadata && path[0].Name != "metadata":
			return at, fault("remove metadataOnly, or use a path below .metadata", "with metadataOnly, %s is never seen", path)
		case at.root == model.Unstructured:
			at.untyped = true
			return at.along(path...), nil
		}
	}
	for i, segment := range path {
		next, err := at.segment(segment)
		if err != nil {
			if last := len(at.steps) - 1; i > 0 && !path[i-1].Bracketed && at.steps[last].Op == model.Key && at.structure().Form != source.Struct {
				err.Hint = fmt.Sprintf("a key with dots stands in brackets: %s[%s]", at.path[:len(at.path)-1], path[i-1:].String()[1:])
			}
			return next, err
		}
		at = next
	}
	return at, at.checkVisible()
}

func (at cursor) segment(segment paths.Segment) (cursor, *markers.Error) {
	at = at.deref()
	switch t := at.t.Underlying(); {
	case t.Form == source.Invalid:
		return at, at.unreadable(t)
	case len(at.steps) > 2*markers.MaxDepth:
		return at, fault("", "the types along the path nest more than %d deep", markers.MaxDepth)
	case segment.Picks():
		return at.pick(segment)
	case segment == paths.Every && (t.Form == source.List || t.Form == source.Map):
		return at.each()
	case t.Form == source.List && segment.Bracketed:
		return at, fault("write "+at.along(paths.Every).path.String()+" for every item, or pick by a field, as in [name=web]", "%s is a list, and a path cannot pick an item by position", at.path)
	case t.Form == source.List:
		item, _ := at.each()
		return item.segment(segment)
	case t.Form == source.Map:
		return at.key(t, segment)
	case len(at.path) == 0 && segment == paths.Every:
		return at, fault("start with a field, as in .spec", "a path cannot start with [*]")
	case t.Form != source.Struct || segment == paths.Every:
		return at, fault("end the path at "+at.path.String()+", or name a field", "%s does not exist: %s has type %s", at.along(segment).path, at.describe(), at.t)
	}
	selection := at.t.JSONField(segment.Name)
	if selection == nil {
		return at, at.noField(segment)
	}
	return at.selection(selection), nil
}

func (at cursor) selection(selection source.Selection) cursor {
	for _, field := range selection {
		at = at.deref().field(field)
	}
	return at
}

func (at cursor) key(t *source.Type, segment paths.Segment) (cursor, *markers.Error) {
	each, err := at.each()
	if err != nil {
		return at, err
	}
	if !segment.Bracketed && t.Elem.Pointee().JSONField(segment.Name) != nil {
		return at, fault(fmt.Sprintf("write %s for the field of every value, or %s[%s] for the key", each.along(segment).path, at.path, segment.Name),
			"%s is ambiguous, because %s is a map", at.along(segment).path, at.path)
	}
	segment.Bracketed = true
	return at.step(model.Step{Op: model.Key, Name: segment.Name}, t.Elem).along(segment), nil
}

func (at cursor) noField(segment paths.Segment) *markers.Error {
	for _, field := range at.t.Underlying().Fields() {
		if t := field.Type().Pointee(); field.Inline && t.Underlying().Form == source.Invalid {
			return at.unreadable(t.Underlying())
		}
	}
	var names []string
	hint := ""
	for _, selection := range at.t.JSONFields() {
		field := selection.Field()
		if names = append(names, field.JSON); strings.EqualFold(field.Name, segment.Name) {
			hint = "paths use JSON names: did you mean " + field.JSON + "?"
		}
	}
	if hint == "" && len(names) > 0 {
		hint = markers.Suggest(segment.Name, names, "its fields are")
	}
	return fault(hint, "%s does not exist: %s has no field %s", at.along(segment).path, at.t, segment.Name)
}

func (at cursor) unreadable(t *source.Type) *markers.Error {
	return fault("kindred reads the source of the types along a path; add a missing module with go get", "cannot read the type of %s: %v", at.describe(), t.Err)
}

func (at cursor) describe() string {
	if len(at.path) == 0 {
		return "the object"
	}
	return at.path.String()
}

// call passes an unstructured object and the path into it to a function of the runtime.
func (at cursor) call(function string) cursor {
	step := model.Step{Op: model.Call, Name: function}
	for _, segment := range at.path {
		if segment == paths.Every {
			segment.Name = "*"
		} else if segment.Picks() {
			segment.Name += "=" + segment.Value
		}
		step.Args = append(step.Args, segment.Name)
	}
	return at.step(step, nil)
}
