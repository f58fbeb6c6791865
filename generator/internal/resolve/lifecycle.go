package resolve

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kindred-gen/kindred/generator/internal/paths"
	"github.com/kindred-gen/kindred/generator/internal/schema"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

func (c *controller) statusFields(root cursor) []model.StatusField {
	status, err := schema.Of(root.t.JSONField("status").Field(), c.primary.Builtin)
	if err != nil {
		c.refuse(c.marker, "status", "mark its largest field +kubebuilder:validation:Schemaless, or use status=manual", "the status of %s %v", c.primary.Name, err)
		return nil
	}
	if status.Unread != nil {
		c.loader.Warnings.Add(c.marker.Place, "make the type one that go build finds, and generate again",
			"warning: a type in the status of %s will be saved without regard to its markers: %v", c.primary.Name, status.Unread)
	}
	return status.Fields
}

// lifecycle resolves conditions=, suspend= and every=.
func (c *controller) lifecycle() {
	m := c.marker
	if m.Conditions == "auto" && !c.report(m, "conditions", c.conditions()) && c.emitsRBAC(m) {
		namespace := m.RBACNamespace
		if namespace != "" && c.Primary.Scope == model.ClusterScoped {
			namespace = "default" // Where client-go records the Events of an object that has no namespace.
		}
		c.grant(namespace, &model.Kind{Group: "events.k8s.io", Resource: "events"}, "", "create", "patch")
	}
	if m.Suspend != "" {
		c.report(m, "suspend", c.suspend())
	}
	if m.Every != "" {
		c.report(m, "every", c.every())
	}
}

func (c *controller) conditions() *markers.Error {
	const field = "Conditions []metav1.Condition `json:\"conditions,omitempty\"`"
	const declaration = field + ", with +listType=map and +listMapKey=type"
	m, root := c.marker, c.start(object{Kind: c.primary})
	switch {
	case c.primary.Type == model.Unstructured:
		return c.untyped("conditions=auto")
	case m.Status == "manual":
		return fault("remove status=manual, or conditions=auto", "conditions=auto needs kindred to save the status")
	case m.Status == "" && m.For != "":
		return fault("add status=auto", "conditions=auto needs kindred to save the status, which with for= it does not by default")
	case root.t.JSONField("status") == nil:
		return fault("give "+c.primary.Name+" a status subresource whose struct has "+declaration, "conditions=auto needs .status.conditions, and %s has no status", c.primary.Name)
	case c.Status == nil:
		return nil // It has been refused.
	}
	if status := root.t.JSONField("status").Field().Type().Pointee(); status.JSONField("conditions") == nil {
		return fault("add to it "+declaration, "conditions=auto needs .status.conditions, which %s lacks", status)
	}
	at, err := root.follow(paths.Path{{Name: "status"}, {Name: "conditions"}})
	if err != nil {
		return err
	}
	at = at.deref()
	if list := at.t.Underlying(); list.Form != source.List || list.IsArray() || !schema.IsCondition(list.Elem) {
		return fault("declare it as "+field, "conditions=auto needs a list of metav1.Condition, and .status.conditions has type %s", at.t)
	}
	if slices.ContainsFunc(at.steps, func(s model.Step) bool { return s.Op == model.Deref && s.Type == nil }) {
		return fault("export the types on the way", "generated code cannot allocate the pointers that lead to .status.conditions")
	}
	c.Status.Conditions = &model.Value{Steps: at.steps, Converted: at.t.Unalias().Form == source.Named}
	return nil
}

func (c *controller) untyped(argument string) *markers.Error {
	return fault("name the kind by its Go type", "%s needs a typed primary, and %s has no Go type", argument, c.primary.Kind)
}

// setting follows a path to one value. Where only its last field is missing, the hint declares it with this type.
func (c *controller) setting(argument, text, goType string) (cursor, *markers.Error) {
	root := c.start(object{Kind: c.primary})
	if c.primary.Type == model.Unstructured {
		return root, c.untyped(argument + "=" + text)
	}
	at, err := root.parseAndFollow(text)
	if path, _ := paths.Parse(text); err != nil && len(path) == len(at.path)+1 && at.structure().Form == source.Struct && !strings.Contains(err.Hint, "did you mean") {
		name := path[len(path)-1].Name
		err.Hint = fmt.Sprintf("add to it %s %s `json:\"%s,omitempty\"`", identifier(name), goType, name)
	}
	if err == nil && at.repeats() {
		err = fault("name a field that is in no list", "%s= needs one value, and %s can lead to several", argument, at.path)
	}
	if err != nil {
		return at, err
	}
	return at.deref(), nil
}

func (c *controller) suspend() *markers.Error {
	at, err := c.setting("suspend", c.marker.Suspend, "bool")
	if err != nil {
		return err
	}
	if t := at.t.Underlying(); t.Form != source.Scalar || t.Name != "bool" {
		return fault("make it a bool or a *bool", "suspend= needs a bool, and %s has type %s", at.path, at.t)
	}
	c.Suspend = &model.Value{Steps: at.steps, Converted: at.t.Form == source.Named}
	return nil
}

func isDuration(t *source.Type) bool {
	return t.Is(model.MetaV1, "Duration") || t.Is("time", "Duration")
}

func (c *controller) every() *markers.Error {
	text := c.marker.Every
	if !strings.HasPrefix(text, ".") {
		fixed, err := time.ParseDuration(text)
		if err != nil || fixed <= 0 {
			return fault("write a duration with its unit, such as 30s, 10m or 24h, or a path such as .spec.interval", "every= cannot be %q", text)
		}
		c.Every = &model.Interval{Fixed: fixed}
		return nil
	}
	at, err := c.setting("every", text, "*metav1.Duration")
	if err != nil {
		return err
	}
	t := at.t.Until(isDuration)
	if !isDuration(t) {
		return fault("make it a metav1.Duration, or a pointer to one", "every= needs a duration, and %s has type %s", at.path, at.t)
	}
	if t.Package == model.MetaV1 {
		at = at.step(model.Step{Op: model.Field, Name: "Duration"}, t)
	}
	c.Every = &model.Interval{Value: model.Value{Steps: at.steps, Converted: at.t != t}}
	return nil
}
