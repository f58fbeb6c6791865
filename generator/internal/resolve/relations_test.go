package resolve

import (
	"reflect"
	"slices"
	"testing"

	kindred "github.com/kindred-gen/kindred/runtime"
)

// A handle with one of these names would hide it, and still compile.
func TestReservedNamesCoverTheRun(t *testing.T) {
	names := []string{kindred.RelationPrimary, kindred.RelationSource}
	for method := range reflect.TypeFor[*kindred.Run]().Methods() {
		names = append(names, method.Name)
	}
	for field := range reflect.TypeFor[kindred.Run]().Fields() {
		if field.IsExported() {
			names = append(names, field.Name)
		}
	}
	for _, name := range names {
		if !slices.Contains(reservedNames, name) {
			t.Errorf("%s is not reserved", name)
		}
	}
}
