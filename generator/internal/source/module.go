package source

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/kindred-gen/kindred/generator/model"
)

// Module is a Go module on disk. The zero Module stands for none.
type Module struct {
	Root, Path string
	text       string
}

// FindModule returns the module that dir is in.
func FindModule(dir string) Module {
	for ; ; dir = filepath.Dir(dir) {
		if text, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
			return Module{Root: dir, Path: modfile.ModulePath(text), text: string(text)}
		}
		if dir == filepath.Dir(dir) {
			return Module{}
		}
	}
}

// ImportPath returns the import path that a package in dir has, or "" outside any module.
func ImportPath(dir string) string { return FindModule(dir).importPath(dir) }

func (m Module) importPath(dir string) string {
	below, err := filepath.Rel(m.Root, dir)
	if err != nil {
		return ""
	}
	return path.Join(m.Path, filepath.ToSlash(below))
}

// ignores returns a test for the folders of the module that a pattern's ... does not enter.
func (m Module) ignores() func(dir string) bool {
	var ignored []*modfile.Ignore
	if file, err := modfile.ParseLax("go.mod", []byte(m.text), nil); err == nil {
		ignored = file.Ignore
	}
	return func(dir string) bool {
		name, below := filepath.Base(dir), "."+filepath.ToSlash(dir[len(m.Root):])+"/"
		return isHidden(name) || name == "testdata" || name == "vendor" ||
			slices.ContainsFunc(ignored, func(ignore *modfile.Ignore) bool {
				// Only a path that starts with ./ is tied to the module's root.
				return strings.Contains("/"+below, "/"+strings.Trim(ignore.Path, "/")+"/")
			})
	}
}

// mentions reports whether go.mod names a module.
func (m Module) mentions(path string) bool { return slices.Contains(strings.Fields(m.text), path) }

// usualImports returns the packages that most API types need from other modules. It leaves out
// those that go.mod does not mention, which the go command would refuse, or try to add.
func (m Module) usualImports() []usualImport {
	all := []usualImport{{"k8s.io/api", model.CoreV1}, {"k8s.io/apimachinery", model.MetaV1}}
	return slices.DeleteFunc(all, func(usual usualImport) bool { return !m.mentions(usual.module) })
}

type usualImport struct{ module, pkg string }
