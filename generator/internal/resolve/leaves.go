package resolve

import (
	"go/token"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator/internal/kinds"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// podPart is a type in which the runtime's function finds the kinds that a pod uses.
type podPart struct {
	function string
	kinds    []string
}

var (
	podKinds = []string{"Secret", "ConfigMap", "PersistentVolumeClaim", "ServiceAccount"}
	// Several parts have a name field, and would otherwise pass for a reference themselves.
	podParts = map[string]podPart{
		"PodTemplateSpec":    {"PodTemplateRefs", podKinds},
		"PodSpec":            {"PodRefs", podKinds},
		"Volume":             {"VolumeRefs", podKinds[:3]},
		"Container":          {"ContainerRefs", podKinds[:2]},
		"EphemeralContainer": {"EphemeralContainerRefs", podKinds[:2]},
		"EnvVar":             {"EnvRefs", podKinds[:2]},
		"EnvFromSource":      {"EnvFromRefs", podKinds[:2]},
	}
)

func isPodPart(t *source.Type) bool {
	return t.Package == model.CoreV1 && podParts[t.Name].kinds != nil
}

func isLabelSelector(t *source.Type) bool { return t.Is(model.MetaV1, "LabelSelector") }

func isWellKnown(t *source.Type) bool { return isPodPart(t) || isLabelSelector(t) }

// leaf is a source of references or selectors, and what it can say.
type leaf struct {
	model.Source
	many, namesKind, namesNamespace bool
}

// unwrap moves through pointers, lists and maps until stop holds or there are none left.
func (at cursor) unwrap(stop func(*source.Type) bool) (cursor, *markers.Error) {
	for range markers.MaxDepth {
		var err *markers.Error
		switch t := at.structure(); {
		case t.Form == source.Invalid:
			return at, at.unreadable(t)
		case stop(t) || t.Elem == nil:
			return at, nil
		case t.Form == source.Pointer:
			at = at.derefOnce()
		default:
			if at, err = at.each(); err != nil {
				return at, err
			}
		}
	}
	return at, fault("", "the type %s holds nothing but itself", at.t)
}

// wellKnown moves to the well-known struct that the value is, is defined as, or has inline.
func (at cursor) wellKnown(accept func(*source.Type) bool) (cursor, bool) {
	way, found := inlineWay(at.t, accept, map[*source.Type]bool{})
	if !found {
		return at, false
	}
	at = at.selection(way).deref()
	if t := at.structure(); at.t.Unalias() != t {
		at = at.step(model.Step{Op: model.Convert, Type: t.Model()}, t)
	}
	return at, true
}

func inlineWay(t *source.Type, accept func(*source.Type) bool, seen map[*source.Type]bool) (source.Selection, bool) {
	if t = t.Pointee().Until(isWellKnown); accept(t) || seen[t] {
		return nil, accept(t)
	}
	seen[t] = true
	for _, field := range t.Fields() {
		if !field.Inline {
			continue
		}
		if way, found := inlineWay(field.Type(), accept, seen); found {
			return append(source.Selection{field}, way...), true
		}
	}
	return nil, false
}

// newLeaf spans a field and the values in it. With fallback, a field that holds none counts too.
func newLeaf(field, value cursor, fallback bool) leaf {
	l := leaf{Source: model.Source{Steps: field.steps, Inner: value.steps[len(field.steps):]}, many: value.repeats()}
	switch {
	case !fallback || len(l.Inner) == 0:
	case l.Inner[0].Op == model.Deref:
		l.Fallback = model.IfNil
	case l.Inner[0].Repeats():
		l.Fallback = model.IfEmpty
	}
	return l
}

// reference describes the references in a field, which name objects of the target kinds.
func (at cursor) reference(m *source.Marker, targets []*kinds.Kind) (leaf, *markers.Error) {
	if at.untyped {
		return at.untypedReference(m), nil
	}
	value, err := at.referents(m, targets)
	if err != nil {
		return leaf{}, err
	}
	if pod, ok := value.wellKnown(isPodPart); ok {
		return at.podReference(pod, m, targets)
	}
	l := newLeaf(at, value, m.Default != "")
	l.Ref = &model.Ref{}
	if value.structure().Form == source.String {
		if err := at.dropsNamespace(m, targets); err != nil {
			return l, err
		}
		l.Ref.Name, err = cursor{t: value.t}.text()
		return l, err
	}
	if value.t.JSONField("name") == nil {
		return l, value.noReference()
	}
	if err := value.namesSomethingElse(targets); err != nil {
		return l, err
	}
	value.assumeFields()
	for _, part := range []struct {
		name string
		text *model.Text
	}{
		{"name", &l.Ref.Name}, {"namespace", &l.Ref.Namespace}, {"kind", &l.Ref.Kind},
		{"group", &l.Ref.Group}, {"apiGroup", &l.Ref.Group}, {"apiVersion", &l.Ref.APIVersion},
	} {
		if selection := value.t.JSONField(part.name); selection != nil {
			if *part.text, err = (cursor{t: value.t, path: value.path, inline: value.inline}).selection(selection).text(); err != nil {
				return l, err
			}
		}
	}
	if l.namesKind, l.namesNamespace = l.Ref.Kind != nil, l.Ref.Namespace != nil; l.namesNamespace {
		return l, nil
	}
	return l, at.dropsNamespace(m, targets)
}

// assumeFields makes generated code stale when a reference's struct gains a namespace or kind.
func (at cursor) assumeFields() {
	if source.IsKubernetes(at.t.Unalias().Package) {
		return
	}
	shape := &model.Type{}
	for _, field := range at.t.Underlying().Fields() {
		spelled := model.StructField{Name: field.Name, Type: field.Type().Model()}
		if spelled.Type == nil || !token.IsExported(field.Name) {
			return
		}
		if field.Embedded {
			spelled.Name = ""
		}
		shape.Fields = append(shape.Fields, spelled)
	}
	at.assume(shape)
}

func (at cursor) noReference() *markers.Error {
	hint := "a reference is a string, a struct with a name field or a pod's spec, or a pointer, list or map of those"
	for _, selection := range at.t.JSONFields() {
		if name := selection.Field().JSON; strings.HasSuffix(name, "Name") || strings.HasSuffix(name, "Ref") {
			hint = "lead path= on to the name, such as ." + name
			break
		}
	}
	if isLabelSelector(at.structure()) {
		hint = "use +kindred:selects for a selector"
	}
	return fault(hint, "%s has type %s, which is not a reference", at.path, at.t)
}

func (at cursor) podReference(pod cursor, m *source.Marker, targets []*kinds.Kind) (leaf, *markers.Error) {
	name := pod.structure().Name
	if err := pod.checkVisible(); err != nil {
		return leaf{}, err
	}
	call := model.Step{Op: model.Call, Name: podParts[name].function}
	for _, kind := range targets {
		if kind.Group != "" || !slices.Contains(podParts[name].kinds, kind.Name) {
			return leaf{}, fault("it can name these: "+strings.Join(podParts[name].kinds, ", "), "%s is a %s, which names no %s", at.path, name, kind.Name)
		}
		call.Args = append(call.Args, kind.Name)
	}
	if m.Default != "" {
		return leaf{}, fault("lead path= on to one name", "default= has no effect on a %s", name)
	}
	if splitsNames(m) {
		return leaf{}, fault("remove it", "format= has no effect on a %s, which names objects of its own namespace", name)
	}
	l := newLeaf(at, pod.step(call, nil).step(model.Step{Op: model.Item, Name: "Refs"}, nil), false)
	l.Ref, l.namesKind = &model.Ref{Whole: true}, true
	return l, nil
}

// text describes the one string that the cursor leads to.
func (at cursor) text() (model.Text, *markers.Error) {
	at = at.deref()
	switch t := at.structure(); t.Form {
	case source.String:
		return model.Text{{Steps: at.steps, Named: at.t.Unalias().Form == source.Named}}, at.checkVisible()
	case source.Invalid:
		return nil, at.unreadable(t)
	}
	return nil, fault("lead the path to a string", "%s has type %s, which is not a string", at.path, at.t)
}

func isStringMap(t *source.Type) bool {
	return t.Form == source.Map && t.Key.Underlying().Form == source.String && t.Elem.Until(isWellKnown).Form == source.String
}

// selector describes the selectors in a field.
func (at cursor) selector(m *source.Marker, targets []*kinds.Kind) (leaf, *markers.Error) {
	selector := &model.Selector{}
	if m.Empty == "none" {
		selector.Skip = model.IfEmpty
	}
	if at.untyped {
		at = at.call("SelectorsAt").step(model.Step{Op: model.Item, Name: "Matches"}, nil)
		l := newLeaf(at, at.step(model.Step{Op: model.Deref}, nil), m.Unset == "all")
		l.Selector = selector
		return l, nil
	}
	// The zero value of a missing map entry could pass for an empty selector, which matches everything.
	at.steps = slices.Clone(at.steps)
	for i, step := range at.steps {
		if step.Op == model.Key && (i < len(at.steps)-1 || at.structure().Elem == nil) {
			at.steps[i].Op = model.PresentKey
		}
	}
	value, err := at.unwrap(isStringMap)
	if err != nil {
		return leaf{}, err
	}
	value, isSelector := value.wellKnown(isLabelSelector)
	l := newLeaf(at, value, m.Unset == "all")
	l.Selector = selector
	if err := value.dropsNamespace(m, targets); err != nil {
		return l, err
	}
	if isSelector {
		if m.Unset != "" && newLeaf(at, value, true).Fallback == model.Never {
			return l, fault("make the field a pointer, or use empty=", "unset= has no effect on %s, which is always set", at.path)
		}
		return l, value.checkVisible()
	}
	if !isStringMap(value.structure()) {
		return l, value.noSelector()
	}
	selector.Map = true
	switch isField := len(l.Inner) == 0; {
	case m.Empty != "all":
		selector.Skip = model.IfEmpty
		if isField && m.Unset == "all" {
			l.Fallback = model.IfNil
		}
	case isField && m.Unset == "none":
		selector.Skip = model.IfNil
	}
	return l, nil
}

func (at cursor) noSelector() *markers.Error {
	const hint = "a selector is a metav1.LabelSelector or a map[string]string, or a pointer or list of those"
	switch {
	case at.t.JSONField("matchLabels") == nil:
		return fault(hint, "%s has type %s, which is not a selector", at.path, at.t)
	case at.t.JSONField("matchExpressions") == nil:
		return fault("lead path= on to .matchLabels", "%s has type %s, which only resembles metav1.LabelSelector", at.path, at.t)
	}
	return fault("embed metav1.LabelSelector in it, or use +kindred:watches", "%s has type %s, which only resembles metav1.LabelSelector", at.path, at.t)
}
