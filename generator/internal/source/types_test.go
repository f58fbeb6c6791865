package source

import (
	"encoding/json"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// TestTypesAgreeWithTheCompiler holds what the loader makes of syntax to go/types. The packages
// are no roots, so each type is found as one behind a marker's path would be.
func TestTypesAgreeWithTheCompiler(t *testing.T) {
	for _, project := range []struct {
		dir      string
		patterns []string
		atLeast  int
	}{
		{"../../../examples/shop", []string{"k8s.io/api/..."}, 1400},
		{".", []string{"./testdata/corners"}, 15},
		{"../../..", []string{"./test/e2e/core/api/...", "./test/e2e/relations/api/...", "./test/soak/api/..."}, 50},
		{"../../../examples/shop", []string{"./api/..."}, 4},
		{"../../../examples/gitops", []string{"./api/..."}, 10},
		{"../../../examples/bench", []string{"./api/..."}, 10},
	} {
		t.Run(filepath.Join(filepath.Base(project.dir), project.patterns[0]), func(t *testing.T) {
			t.Parallel()
			compiled, err := packages.Load(&packages.Config{Dir: project.dir, Mode: packages.NeedName | packages.NeedTypes}, project.patterns...)
			if err != nil || packages.PrintErrors(compiled) > 0 {
				t.Fatalf("compiling: %v", err)
			}
			c := comparison{T: t, loader: New(project.dir, Listing{}), seen: map[*Type]bool{}}
			for _, pkg := range compiled {
				c.loader.Expect(pkg.PkgPath)
			}
			for _, pkg := range compiled {
				for _, name := range pkg.Types.Scope().Names() {
					if declared, ok := pkg.Types.Scope().Lookup(name).(*types.TypeName); ok && !isGeneric(declared.Type()) {
						c.compare(pkg.PkgPath+"."+name, c.loader.Named(pkg.PkgPath, name), declared.Type())
					}
				}
			}
			if len(c.seen) < project.atLeast {
				t.Errorf("compared only %d named types", len(c.seen))
			}
		})
	}
}

func isGeneric(t types.Type) bool {
	return t.(interface{ TypeParams() *types.TypeParamList }).TypeParams().Len() > 0
}

// namedType is a *types.Named or a *types.Alias.
type namedType interface {
	types.Type
	Obj() *types.TypeName
	TypeArgs() *types.TypeList
}

type comparison struct {
	*testing.T
	loader *Loader
	seen   map[*Type]bool
}

func (c comparison) compare(where string, ours *Type, theirs types.Type) {
	if named, ok := theirs.(namedType); ok && named.Obj().Pkg() != nil {
		c.compareNamed(where, ours, named)
		return
	}
	if want := formOf(theirs.Underlying()); ours.Form != want {
		c.Errorf("%s is %s (form %d, error %v), want %s", where, ours, ours.Form, ours.Err, theirs)
		return
	}
	switch theirs := theirs.(type) {
	case *types.Basic:
		if predeclared := types.Universe.Lookup(ours.Name); predeclared == nil || !types.Identical(predeclared.Type(), theirs) {
			c.Errorf("%s is %s, want %s", where, ours, theirs)
		}
	case *types.Struct:
		c.compareFields(where, ours, theirs)
	case *types.Map:
		c.compare(where+"[key]", ours.Key, theirs.Key())
		c.compare(where+"[*]", ours.Elem, theirs.Elem())
	case *types.Pointer, *types.Slice, *types.Array:
		if _, isArray := theirs.(*types.Array); isArray != ours.isArray {
			c.Errorf("%s is %s, want %s", where, ours, theirs)
		}
		c.compare(where+"[*]", ours.Elem, theirs.(interface{ Elem() types.Type }).Elem())
	}
}

func formOf(t types.Type) Form {
	switch t := t.(type) {
	case *types.Pointer:
		return Pointer
	case *types.Slice, *types.Array:
		return List
	case *types.Map:
		return Map
	case *types.Struct:
		return Struct
	case *types.Basic:
		if t.Info()&types.IsString != 0 {
			return String
		} else if t.Info()&types.IsInteger != 0 {
			return Integer
		}
		return Scalar
	}
	return Opaque
}

func (c comparison) compareNamed(where string, ours *Type, theirs namedType) {
	if ours.Form != Named || !ours.Is(theirs.Obj().Pkg().Path(), theirs.Obj().Name()) || len(ours.args) != theirs.TypeArgs().Len() {
		c.Errorf("%s is %s (error %v), want %s", where, ours, ours.Err, theirs)
		return
	}
	// No path leads into the standard library's types, such as time.Time.
	if c.seen[ours] || !strings.Contains(ours.Package, ".") {
		return
	}
	c.seen[ours], where = true, theirs.String()
	for i, arg := range ours.args {
		c.compare(fmt.Sprint(where, " argument ", i), arg, theirs.TypeArgs().At(i))
	}
	alias, isAlias := theirs.(*types.Alias)
	switch {
	case ours.IsAlias() != isAlias:
		c.Errorf("%s: IsAlias is %t", where, ours.IsAlias())
	case isAlias:
		c.compare(where, ours.Definition(), alias.Rhs())
	default:
		c.compare(where, ours.Underlying(), theirs.Underlying())
		c.comparePromotions(where, ours, theirs)
	}
}

func (c comparison) compareFields(where string, ours *Type, theirs *types.Struct) {
	if len(ours.Fields()) != theirs.NumFields() {
		c.Errorf("%s has %d fields, want %d", where, len(ours.Fields()), theirs.NumFields())
		return
	}
	for i, field := range ours.Fields() {
		want := theirs.Field(i)
		if field.Name != want.Name() || field.Embedded != want.Embedded() {
			c.Errorf("%s has the field %+v, want %s", where, field, want)
		}
		c.compare(where+"."+field.Name, field.Type(), want.Type())
	}
	c.compareJSON(where, ours, theirs)
}

// comparePromotions checks each selector that generated code would shorten.
func (c comparison) comparePromotions(where string, ours *Type, theirs types.Type) {
	for i, embedded := range ours.Underlying().Fields() {
		for _, field := range embedded.Type().Pointee().Underlying().Fields() {
			if !embedded.Embedded || !token.IsExported(field.Name) || !ours.Promotes(embedded, field.Name) {
				continue
			}
			found, way, _ := types.LookupFieldOrMethod(theirs, true, nil, field.Name)
			if _, isField := found.(*types.Var); !isField || len(way) != 2 || way[0] != i {
				c.Errorf("%s.%s does not mean the field of %s", where, field.Name, embedded.Name)
			}
		}
	}
}

// compareJSON asks encoding/json which Go field has each name, on a struct with the same tags and
// embeddings in which every other field holds its own selector.
func (c comparison) compareJSON(where string, ours *Type, theirs *types.Struct) {
	var want map[string]string
	text, err := json.Marshal(mirror(theirs, "").Interface())
	if err == nil {
		err = json.Unmarshal(text, &want)
	}
	got := map[string]string{}
	for _, selection := range ours.JSONFields() {
		name := selection.Field().JSON
		got[name] = ""
		for _, field := range ours.JSONField(name) {
			got[name] += "." + field.Name
		}
	}
	if err != nil || !maps.Equal(got, want) {
		c.Errorf("%s has the JSON fields %v, want %v (%v)", where, got, want, err)
	}
}

func mirror(s *types.Struct, selector string) reflect.Value {
	var fields []reflect.StructField
	var values []reflect.Value
	for i, field := range slices.Collect(s.Fields()) {
		tag, t := reflect.StructTag(s.Tag(i)), field.Type()
		if pointer, ok := t.(*types.Pointer); ok {
			t = pointer.Elem()
		}
		inner, isStruct := t.Underlying().(*types.Struct)
		name, _, _ := strings.Cut(tag.Get("json"), ",")
		value, embeds := reflect.ValueOf(selector+"."+field.Name()), field.Embedded() && isStruct && name == ""
		if embeds {
			value = mirror(inner, value.String())
		} else if !field.Exported() {
			continue
		}
		goName := strings.ToUpper(field.Name()[:1]) + field.Name()[1:]
		fields, values = append(fields, reflect.StructField{Name: goName, Type: value.Type(), Tag: tag, Anonymous: embeds}), append(values, value)
	}
	mirrored := reflect.New(reflect.StructOf(fields)).Elem()
	for i, value := range values {
		mirrored.Field(i).Set(value)
	}
	return mirrored
}
