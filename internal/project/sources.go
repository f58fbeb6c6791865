package project

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/internal/edit"
)

// readSources parses the packages that the generator would search, so that a syntax error or a
// malformed marker stops the run before anything is changed.
func (p *project) readSources() error {
	p.addTypeModules()
	packages, err := generator.Survey(generator.Options{Dir: p.Root, Patterns: p.patterns})
	if err != nil {
		if listed, listErr := p.goCommand("list", "-e", "-find", "./..."); listErr != nil || listed != "" {
			return err
		}
		return nil // a module with no package yet
	}
	for _, pkg := range packages {
		for name, marker := range pkg.Controllers {
			p.marks[markedType{pkg.Path, name}] = marker
		}
		if err := p.readPackage(pkg); err != nil {
			return err
		}
	}
	return nil
}

// addTypeModules adds a pattern for each module inside this one that holds types of PROJECT.
func (p *project) addTypeModules() {
	for _, r := range p.config.Resources {
		dir, inside := strings.CutPrefix(r.Path, p.Path+"/")
		for ; inside && dir != "."; dir = path.Dir(dir) {
			if pattern := path.Join(p.Path, dir, "..."); p.Exists(dir+"/go.mod") && !slices.Contains(p.patterns, pattern) {
				p.patterns = append(p.patterns, pattern)
			}
		}
	}
}

// readPackage also reads the tests and what build constraints exclude, whose names and imports count.
func (p *project) readPackage(pkg generator.Package) error {
	entries, err := os.ReadDir(pkg.Dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || path.Ext(name) != ".go" || strings.ContainsAny(name[:1], "._") || strings.HasPrefix(name, "zz_generated") {
			continue
		}
		text, err := p.ReadText(path.Join(p.NameOf(pkg.Dir), name))
		if err != nil {
			return err
		}
		// A file that is never built may be a template.
		if _, err := p.Parse(text, pkg.Path); err != nil && !strings.Contains(text.Text, "//go:build ignore") {
			return err
		}
	}
	return nil
}

func inPackage(importPath string) func(*edit.GoFile) bool {
	return func(f *edit.GoFile) bool { return f.Package == importPath }
}

// squeeze removes all spacing, so that code compares equal however it is laid out.
func squeeze(code string) string { return strings.Join(strings.Fields(code), "") }
