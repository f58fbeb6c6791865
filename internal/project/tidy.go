package project

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/internal/edit"
	"github.com/kindred-gen/kindred/markers"
)

// makeListable adds to go.mod what keeps the go command from even listing the packages. It stays off
// the network, which would be asked for those that are yet to be generated.
func (p *project) makeListable() error {
	if _, err := p.goCommand("list", "-e", "-find", "./..."); err == nil {
		return nil
	}
	p.Report("go.mod", "added what the code imports")
	_, err := p.goCommandWith([]string{"GOPROXY=off"}, "list", "-mod=mod", "-e", "-find", "./...")
	return err
}

// completeModule adds to go.mod what new code imports, where the go command will not work without it.
func (p *project) completeModule() error {
	list := []string{"list", "-e", "-deps", "./..."}
	if p.hasController() {
		list = append(list, model.CoreV1)
	}
	if _, err := p.goCommand(list...); err == nil {
		return nil
	}
	if err := p.tidy(); err != nil {
		return err
	}
	p.Report("go.mod", "added what the code imports")
	return nil
}

func (p *project) hasController() bool {
	return p.File(func(f *edit.GoFile) bool { return strings.Contains(f.Text, markers.Prefix+markers.Controller) }) != nil
}

// tidy brings go.mod, go.sum and any vendor folder up to date. The project may import packages
// that are yet to be generated. An overlay stands in for those, or the go command would fail, and
// would first ask the network for them by the project's name.
func (p *project) tidy() error {
	dir, err := os.MkdirTemp("", "kindred-init-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	placeholder, overlay := filepath.Join(dir, "placeholder.go"), filepath.Join(dir, "overlay.json")
	source, replace := "package placeholder\n", map[string]string{}
	if p.hasController() {
		// The runtime brings Kubernetes' own types, which a marker may need before any code imports them.
		source += fmt.Sprintf("import _ %q\n", kindredModule+"/runtime")
	}
	for _, missing := range append(p.missingPackages(), generator.DefaultOutput) {
		if !p.Exists(missing + "/" + generator.OutputFile) {
			replace[p.Abs(missing+"/"+generator.OutputFile)] = placeholder
		}
	}
	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err := errors.Join(err, os.WriteFile(placeholder, []byte(source), 0o600), os.WriteFile(overlay, text, 0o600)); err != nil {
		return err
	}
	if _, err := p.goCommand("mod", "tidy", "-overlay="+overlay); err != nil {
		return cmp.Or(p.droppedImports(), err)
	}
	return p.vendor(overlay)
}

// missingPackages lists the imported folders of the module that hold no hand-written code.
func (p *project) missingPackages() []string {
	var missing []string
	for _, f := range p.Files {
		for _, spec := range f.Syntax.Imports {
			importPath := edit.ImportPath(spec)
			dir, own := strings.CutPrefix(importPath, p.Path+"/")
			if own && !slices.ContainsFunc(p.Files, inPackage(importPath)) && len(moduleOf(p.before, importPath)) <= len(p.Path) {
				missing = append(missing, dir)
			}
		}
	}
	return missing
}
