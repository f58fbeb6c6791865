package project

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/internal/edit"
)

// compilation is the outcome of compiling the module's packages and tests, and all that they import.
type compilation struct {
	packages []compiledPackage
	// err is set where the go command could not even list them.
	err error
}

type compiledPackage struct {
	ImportPath string
	// Export is empty where the package, or one that it imports, has failed.
	Export  string
	Imports []string
	Module  struct{ Path string }
	Error   *struct{ Pos, Err string }
}

// compile links and runs nothing. It reads no vendor folder, so that dependencies which have not
// changed are not compiled again when that is written anew.
func (p *project) compile() (c compilation) {
	var listed string
	listed, c.err = p.goCommand("list", "-mod=readonly", "-e", "-deps", "-test", "-export", "-json=ImportPath,Export,Imports,Module,Error", "./...")
	for decoder := json.NewDecoder(strings.NewReader(listed)); c.err == nil && decoder.More(); {
		var pkg compiledPackage
		c.err = decoder.Decode(&pkg)
		c.packages = append(c.packages, pkg)
	}
	return c
}

func (c compilation) failures() []compiledPackage {
	return slices.DeleteFunc(slices.Clone(c.packages), func(pkg compiledPackage) bool { return pkg.Error == nil })
}

// noteBuild records what compiles before anything is changed. Not all has to: a project may lack
// its DeepCopy methods, or import packages that are about to be generated.
func (p *project) noteBuild() error {
	fmt.Fprintln(p.Out, "Compiling the project and its tests, which the changes must not break.")
	p.built = p.compile()
	return p.ctx.Err()
}

// checkBuild fails where the changes have broken a project, or a package, that compiled.
func (p *project) checkBuild() error {
	if len(p.Changes) == 0 {
		return nil
	}
	after := p.compile()
	failures := after.failures()
	if after.err != nil || len(failures) == 0 {
		return after.err
	}
	compiled, failed := map[string]bool{}, map[string]bool{}
	for _, pkg := range p.built.packages {
		compiled[pkg.ImportPath], failed[pkg.ImportPath] = pkg.Export != "", pkg.Error != nil
	}
	wasWhole := p.built.err == nil && len(p.built.failures()) == 0
	if !wasWhole && !slices.ContainsFunc(after.packages, func(pkg compiledPackage) bool { return compiled[pkg.ImportPath] && pkg.Export == "" }) {
		p.leave("The project did not compile before, and does not yet:\n%s", p.describe(failures[0]))
		return nil
	}
	message := "the project would no longer compile"
	if raised, _ := p.raised(); raised != "" {
		message += ", having raised " + raised
	}
	culprit := failures[max(0, slices.IndexFunc(failures, func(pkg compiledPackage) bool { return !failed[pkg.ImportPath] }))]
	return errors.New(message + ":\n" + p.describe(culprit))
}

// describe gives a package's errors, and for a dependency a file of the module that imports it.
func (p *project) describe(pkg compiledPackage) string {
	text := strings.TrimSpace(strings.TrimPrefix(pkg.Error.Pos+": "+pkg.Error.Err, ": "))
	if place := p.importOf(pkg.ImportPath); place != "" && pkg.Module.Path != p.Path {
		text += "\n" + place + " imports that package"
	}
	if strings.Contains(text, "DeepCopyObject") {
		text += "\ncontroller-gen object writes that method"
	}
	return text
}

// importOf returns the first place in the module that imports a package, or "".
func (p *project) importOf(importPath string) string {
	for _, f := range p.Files {
		for _, spec := range f.Syntax.Imports {
			if edit.ImportPath(spec) == importPath {
				return f.Place(spec)
			}
		}
	}
	return ""
}
