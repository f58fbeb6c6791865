package source

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/kindred-gen/kindred/generator/model"
)

func describeListed(listed []*packages.Package) []string {
	var all []string
	for _, pkg := range listed {
		if len(pkg.GoFiles) > 0 {
			all = append(all, fmt.Sprint(pkg.PkgPath, " ", pkg.Name, " ", pkg.Dir, slices.Sorted(slices.Values(pkg.GoFiles))))
		}
	}
	slices.Sort(all)
	return all
}

func TestFoldersAgreeWithTheGoCommand(t *testing.T) {
	dir, _ := filepath.Abs(".")
	for _, c := range []struct{ pattern, setting string }{
		{"../../../...", "GOFLAGS="},
		{"./testdata/corners", "GOFLAGS="},
		{"./testdata/constraints", "GOFLAGS=-tags=extra,other"},
		{"./testdata/constraints", "GOOS=windows"},
		{"./testdata/constraints", "CGO_ENABLED=0"},
	} {
		t.Run(c.pattern+" "+c.setting, func(t *testing.T) {
			name, value, _ := strings.Cut(c.setting, "=")
			t.Setenv(name, value)
			ours, err := findInModule(dir, c.pattern)
			if err != nil {
				t.Fatal(err)
			}
			theirs, err := list(dir, c.pattern, []string{model.CoreV1, model.MetaV1})
			if err != nil {
				t.Fatal(err)
			}
			if got, want := describeListed(slices.Concat(ours.Roots, ours.others)), describeListed(theirs); len(want) < 3 || !slices.Equal(got, want) {
				t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		})
	}
}
