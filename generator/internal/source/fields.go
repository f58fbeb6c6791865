package source

import (
	"go/ast"
	"go/token"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kindred-gen/kindred/generator/model"
)

// Field is a field of a struct.
type Field struct {
	Name string
	// JSON is the field's name in JSON. It is empty where the field is inline or not serialised.
	JSON     string
	Embedded bool
	// Inline is set where JSON has the field's own fields in its place.
	Inline  bool
	Markers []*Marker

	// tagged is set where a tag gives the name in JSON.
	tagged bool
	syntax *ast.Field
	// after is where the field before it ends.
	after    token.Pos
	scope    scope
	resolved *Type
}

// Type returns the field's type.
func (f *Field) Type() *Type {
	if f.resolved == nil {
		f.resolved = f.scope.resolve(f.syntax.Type)
	}
	return f.resolved
}

// Fields returns the fields of a Struct.
func (t *Type) Fields() []*Field {
	if t.fields != nil || t.Form != Struct {
		return t.fields
	}
	after := t.syntax.Fields.Opening
	for _, syntax := range t.syntax.Fields.List {
		tag := jsonTag(syntax)
		jsonName, _, _ := strings.Cut(tag, ",")
		for _, name := range fieldNames(syntax) {
			field := &Field{Name: name, Embedded: len(syntax.Names) == 0, Markers: t.scope.file.attached[syntax], syntax: syntax, after: after, scope: t.scope}
			switch {
			case tag == "-":
			case field.Embedded && jsonName == "" && field.mayBeStruct():
				field.Inline = true
			case !token.IsExported(name):
			case jsonName == "":
				field.JSON = name
			default:
				field.JSON, field.tagged = jsonName, true
			}
			t.fields = append(t.fields, field)
		}
		if after = syntax.End(); syntax.Comment != nil {
			after = syntax.Comment.End()
		}
	}
	return t.fields
}

// mayBeStruct reads no source for the two types that every kind embeds.
func (f *Field) mayBeStruct() bool {
	t := f.Type().Pointee()
	return t.Is(model.MetaV1, "TypeMeta") || t.Is(model.MetaV1, "ObjectMeta") || t.Underlying().Form == Struct || t.Underlying().Form == Invalid
}

// jsonTag returns a field's json tag. protoc writes the snake_case name there, although a message
// is encoded with the one in its protobuf tag.
func jsonTag(field *ast.Field) string {
	if field.Tag == nil {
		return ""
	}
	raw, _ := strconv.Unquote(field.Tag.Value)
	tag, protobuf := reflect.StructTag(raw).Get("json"), strings.Split(reflect.StructTag(raw).Get("protobuf"), ",")
	if declared, _, _ := strings.Cut(tag, ","); slices.Contains(protobuf, "proto3") && slices.Contains(protobuf, "name="+declared) {
		for _, option := range protobuf {
			if name, ok := strings.CutPrefix(option, "json="); ok {
				return name
			}
		}
	}
	return tag
}

func fieldNames(field *ast.Field) []string {
	if len(field.Names) == 0 {
		return []string{typeName(field.Type)}
	}
	var names []string
	for _, name := range field.Names {
		names = append(names, name.Name)
	}
	return names
}

// Selection is a field and, before it, the inline fields that lead to it.
type Selection []*Field

// Field returns the selected field, or nil for none.
func (s Selection) Field() *Field {
	if s == nil {
		return nil
	}
	return s[len(s)-1]
}

// Pointee returns what a pointer points to, or else the type itself.
func (t *Type) Pointee() *Type {
	if t.Form == Pointer {
		return t.Elem
	}
	return t
}

// JSONField finds a struct's field by its JSON name.
func (t *Type) JSONField(name string) Selection {
	// Looking at the struct's own fields first saves reading the packages of inline ones.
	var own []Selection
	for _, field := range t.Underlying().Fields() {
		if field.JSON == name {
			own = append(own, Selection{field})
		}
	}
	if own != nil {
		return dominant(own)
	}
	for _, selection := range t.JSONFields() {
		if selection.Field().JSON == name {
			return selection
		}
	}
	return nil
}

// dominant picks among fields of one name, the shallowest first, as encoding/json does: depth
// decides, then a tag, and after a tie none has the name.
func dominant(rivals []Selection) Selection {
	rivals = slices.DeleteFunc(slices.Clone(rivals), func(s Selection) bool { return len(s) > len(rivals[0]) })
	if len(rivals) > 1 {
		rivals = slices.DeleteFunc(rivals, func(s Selection) bool { return !s.Field().tagged })
	}
	if len(rivals) != 1 {
		return nil
	}
	return rivals[0]
}

// JSONFields lists the fields that a struct has in JSON, the shallowest first.
func (t *Type) JSONFields() []Selection {
	t = t.Underlying()
	if t.json != nil || t.Form != Struct {
		return t.json
	}
	var names []string
	rivals, visits := map[string][]Selection{}, map[*Type]int{}
	for queue := []Selection{nil}; len(queue) > 0; queue = queue[1:] {
		owner := t
		if len(queue[0]) > 0 {
			owner = queue[0].Field().Type().Pointee().Underlying()
		}
		// A second visit can make a tie, and a third changes nothing.
		if visits[owner]++; visits[owner] > 2 {
			continue
		}
		for _, field := range owner.Fields() {
			if selection := append(slices.Clip(queue[0]), field); field.Inline {
				queue = append(queue, selection)
			} else if field.JSON != "" {
				if rivals[field.JSON] == nil {
					names = append(names, field.JSON)
				}
				rivals[field.JSON] = append(rivals[field.JSON], selection)
			}
		}
	}
	for _, name := range names {
		if selection := dominant(rivals[name]); selection != nil {
			t.json = append(t.json, selection)
		}
	}
	return t.json
}

// Promotes reports whether the selector name, applied to the struct t, surely means the field of
// that name below its embedded field.
func (t *Type) Promotes(embedded *Field, name string) bool {
	return !t.hasMember(name, embedded, map[*Type]bool{})
}

func (t *Type) hasMember(name string, except *Field, seen map[*Type]bool) bool {
	if t = t.Pointee().Unalias(); seen[t] {
		return false
	}
	seen[t] = true
	if t.Form == Named && !IsKubernetes(t.Package) && t.Definition().Form != Invalid {
		pkg := t.decl.File.Package
		if pkg.search(mayDeclare(name), func() bool { return pkg.methods[[2]string{t.Name, name}] }) {
			return true
		}
	}
	return slices.ContainsFunc(t.Underlying().Fields(), func(field *Field) bool {
		return field.Name == name || field != except && field.Embedded && field.Type().hasMember(name, nil, seen)
	})
}
