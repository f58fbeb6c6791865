package source

import (
	"os"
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

// usualImports returns the packages that most API types need from other modules. It leaves out
// those that go.mod does not mention, which the go command would refuse, or try to add.
func (m Module) usualImports() []string {
	words := strings.Fields(m.text)
	var imports []string
	if slices.Contains(words, "k8s.io/api") {
		imports = append(imports, model.CoreV1)
	}
	if slices.Contains(words, "k8s.io/apimachinery") {
		imports = append(imports, model.MetaV1)
	}
	return imports
}
