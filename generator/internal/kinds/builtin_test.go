package kinds

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kindred-gen/kindred/generator/internal/source"
)

var update = flag.Bool("update", false, "rewrite builtin.tsv")

func TestBuiltinTable(t *testing.T) {
	t.Parallel()
	// The examples have the newest k8s.io/api that kindred supports, and its own go.mod the oldest.
	const newest = "../../../examples/shop"
	listed, err := source.Find(newest, []string{"k8s.io/api/...", "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"})
	if err != nil {
		t.Fatal(err)
	}
	loader := source.New(newest, listed)
	resolver := NewResolver(loader)
	var all []*Kind
	for _, pkg := range loader.Roots {
		for _, decl := range pkg.Decls() {
			if !watchable(decl) {
				continue
			}
			kind, err := resolver.Declared(decl)
			if err != nil {
				t.Fatalf("%s.%s: %v", pkg.Path, decl.Name, err)
			}
			all = append(all, kind)
		}
	}
	slices.SortFunc(all, func(a, b *Kind) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), version.CompareKubeAwareVersionStrings(b.Version, a.Version), cmp.Compare(a.Group, b.Group))
	})
	var table strings.Builder
	for _, k := range all {
		fmt.Fprintf(&table, "%s\t%s\t%s\t%s\t%s\t%t\t%s\n", k.Name, k.Group, k.Version, k.Resource, k.Scope, k.StatusSubresource, k.Type.Package)
	}
	if *update {
		if err := os.WriteFile("builtin.tsv", []byte(table.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if changes := diff.Diff("builtin.tsv", []byte(builtinTable), "k8s.io/api", []byte(table.String())); changes != nil {
		t.Errorf("run go generate:\n%s", changes)
	}
}
