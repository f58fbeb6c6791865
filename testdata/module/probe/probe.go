// Package probe answers questions about generated controllers by calling their extractors.
package probe

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kindred-gen/kindred/runtime/wiring"
)

var (
	controllers = map[string]reflect.Value{}
	rules       = map[string]string{}
)

// Register makes a wiring.Controller known by its case and name.
func Register(name string, controller any, rbacMarkers string, status []wiring.Field) {
	statusFields[name] = status
	controllers[name], rules[name] = reflect.ValueOf(controller), rbacMarkers
}

// Main prints an answer for each line of standard input, after calling every extractor on an
// empty object, which none may panic at.
func Main() {
	for _, controller := range controllers {
		callAll(controller)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		subject, rest, _ := strings.Cut(lines.Text(), " ")
		question, objects, _ := strings.Cut(rest, " ")
		if question == "grants" {
			fmt.Println(grants(subject, objects))
		} else if question == "stores" {
			fmt.Println(stores(subject, objects))
		} else {
			fmt.Println(answer(find(subject), question, objects))
		}
	}
}

// grants returns the verbs and namespace of each RBAC marker for a resource.
func grants(controller, resource string) string {
	var found []string
	for rule := range strings.Lines(rules[controller]) {
		if _, verbs, ok := strings.Cut(strings.TrimSpace(rule), ",resources="+resource+",verbs="); ok {
			found = append(found, strings.Replace(verbs, ",namespace=", "@", 1))
		}
	}
	return cmp.Or(strings.Join(found, " "), "none")
}

func callAll(v reflect.Value) {
	for _, name := range []string{"Refs", "Backrefs", "Selectors", "On", "Suspended", "Every"} {
		if f := v.FieldByName(name); f.IsValid() && !f.IsNil() {
			call(f, slices.Repeat([]string{"{}"}, f.Type().NumIn())...)
		}
	}
	for _, part := range parts(v) {
		callAll(part)
	}
}

// parts returns a controller's relations, or a relation's watches.
func parts(v reflect.Value) []reflect.Value {
	var all []reflect.Value
	for _, name := range []string{"Relations", "Kinds"} {
		if list := v.FieldByName(name); list.IsValid() {
			for _, part := range list.Seq2() {
				all = append(all, reflect.ValueOf(part.Interface()))
			}
		}
	}
	return all
}

func nameOf(v reflect.Value) string {
	if name := v.FieldByName("Name"); name.IsValid() {
		return name.String()
	}
	return v.FieldByName("Kind").Interface().(wiring.Kind).GVK.Kind
}

func find(subject string) reflect.Value {
	names := strings.Split(subject, ".")
	v := controllers[names[0]]
	for _, name := range names[1:] {
		i := slices.IndexFunc(parts(v), func(part reflect.Value) bool { return nameOf(part) == name })
		if i < 0 {
			panic("no " + subject)
		}
		v = parts(v)[i]
	}
	return v
}

// member returns a field of v, or else of its first part.
func member(v reflect.Value, name string) reflect.Value {
	if field := v.FieldByName(name); field.IsValid() {
		return field
	}
	return member(parts(v)[0], name)
}

func answer(v reflect.Value, question, objects string) string {
	var answers []string
	switch question {
	case "refs", "backrefs":
		for _, ref := range call(member(v, strings.ToUpper(question[:1])+question[1:]), objects).([]wiring.Ref) {
			if ref.Name != "" {
				fields := []string{ref.APIVersion, ref.Group, ref.Kind, ref.Namespace, ref.Name}
				answers = append(answers, strings.Join(slices.DeleteFunc(fields, func(s string) bool { return s == "" }), ":"))
			}
		}
	case "selectors":
		for _, selector := range call(member(v, "Selectors"), objects).([]wiring.Selector) {
			text := "(" + strings.TrimPrefix(metav1.FormatLabelSelector(selector.Match), "<none>") + ")"
			if selector.Labels != nil {
				text += strings.TrimPrefix(fmt.Sprint(selector.Labels), "map")
			}
			answers = append(answers, strings.TrimSuffix(text+"@"+selector.Namespace, "@"))
		}
	case "on":
		return fmt.Sprint(call(member(v, "On"), strings.Split(objects, " -> ")...))
	case "observes":
		set := v.FieldByName("SetObservedGeneration")
		obj := decode(set.Type().In(0), objects)
		set.Call([]reflect.Value{obj, reflect.ValueOf(int64(7))})
		status, _ := json.Marshal(obj.Elem().FieldByName("Status").Interface())
		return string(status)
	case "Suspended", "Every":
		return fmt.Sprint(call(v.FieldByName(question), objects))
	case "concludes":
		return concludes(v, objects)
	case "name":
		return nameOf(v)
	case "kind":
		kind := member(v, "Kind").Interface().(wiring.Kind)
		scope := map[wiring.Scope]string{0: "unknown", wiring.Namespaced: "namespaced", wiring.ClusterScoped: "cluster"}
		return fmt.Sprintf("%s/%s %s %s %T", kind.GVK.GroupVersion(), kind.GVK.Kind, kind.Resource, scope[kind.Scope], kind.New())
	case "sets":
		for field, value := range v.Fields() {
			switch {
			case value.IsZero() || slices.Contains([]string{"Name", "Kind", "Kinds", "Relations", "Shape"}, field.Name):
			case slices.Contains([]reflect.Kind{reflect.String, reflect.Int, reflect.Pointer}, value.Kind()):
				answers = append(answers, fmt.Sprint(field.Name, "=", reflect.Indirect(value)))
			default:
				answers = append(answers, field.Name)
			}
		}
	case "relations", "maps":
		for _, relation := range parts(v) {
			if question == "relations" || relation.FieldByName("Shape").Interface() == wiring.Watches {
				answers = append(answers, nameOf(relation))
			}
		}
	default:
		panic("unknown question " + question)
	}
	if answers == nil {
		return "none"
	}
	slices.Sort(answers)
	return strings.Join(answers, " ")
}

func call(f reflect.Value, objects ...string) any {
	var arguments []reflect.Value
	for _, object := range objects {
		arguments = append(arguments, decode(f.Type().In(0), object))
	}
	result := f.Call(arguments)[0].Interface()
	for i, object := range objects {
		if !reflect.DeepEqual(arguments[i].Interface(), decode(f.Type().In(0), object).Interface()) {
			panic("an extractor changed " + object)
		}
	}
	return result
}

func decode(pointer reflect.Type, text string) reflect.Value {
	obj := reflect.New(pointer.Elem())
	var err error
	if u, ok := obj.Interface().(*unstructured.Unstructured); ok {
		var data []byte
		if data, err = yaml.YAMLToJSON([]byte(text)); err == nil {
			err = utiljson.Unmarshal(data, &u.Object)
		}
	} else {
		err = yaml.UnmarshalStrict([]byte(text), obj.Interface())
	}
	if err != nil {
		panic(fmt.Sprint(text, ": ", err))
	}
	return obj
}
