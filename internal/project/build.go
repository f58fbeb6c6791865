package project

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator"
)

// command ends every go:generate line that runs kindred.
const command = "kindred generate"

// addDirective writes the one place that says how kindred is run. It has a file of its own, in a
// folder where no package of the user's is likely to be.
func (p *project) addDirective() error {
	directive := regexp.MustCompile(`(?m)^//go:generate .*` + command)
	if p.file(func(f *goFile) bool { return directive.MatchString(f.text) }) != nil {
		return nil
	}
	const name = "internal/generate.go"
	f := p.file(func(f *goFile) bool { return f.name == name })
	if f == nil {
		header := p.header()
		if p.file(func(f *goFile) bool { return f.dir() == "internal" }) == nil {
			header += "// Package internal tells go generate how to run kindred.\n"
		}
		var err error
		if f, err = p.newFile(name, header, p.packageName("internal")); err != nil {
			return err
		}
	}
	f.insert(len(f.text), fmt.Sprintf("\n//go:generate go -C .. tool %s %s\n", command, strings.Join(p.patterns, " ")))
	return f.save("added the go:generate line")
}

// addMakeTarget only appends, since make adds up the prerequisites that a target's rules give.
func (p *project) addMakeTarget() error {
	const target = "kindred-generate"
	p.afterEdits = "After each change to a marker, run go generate ./... and then controller-gen, which turns the\ngenerated RBAC markers into a role."
	makefile, err := p.readText("Makefile")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	has := func(pattern string) bool { return regexp.MustCompile("(?m)" + pattern).MatchString(makefile.text) }
	defined := func(name string) bool { return has(`^([^#:=\t\n]* )?` + name + `( [^#:=\n]*)?:([^:=]|$)`) }
	before := slices.DeleteFunc([]string{"manifests", "generate"}, func(name string) bool { return !defined(name) })
	if defined("build") {
		if len(before) == 0 {
			before = []string{"build"}
		}
		p.afterEdits = "Run make build, now and after each change to a marker."
	}
	if defined(target) || has(`(?i)^[^#\n]*kindred[)}"]* generate`) {
		return nil
	}

	makefile.text = strings.TrimSuffix(makefile.text, "\n") + fmt.Sprintf(`

##@ kindred

.PHONY: %[1]s
%[1]s: ## Generate controllers and their RBAC markers from +kindred markers.
	go generate -run '%[2]s' ./...
`, target, command)
	if !slices.Contains(before, "manifests") {
		p.leave("The Makefile has no rule for manifests: have %s run before controller-gen.", target)
	}
	if len(before) == 0 {
		return p.saveText(makefile, "added "+target)
	}
	makefile.text += fmt.Sprintf("\n%s: %s\n", strings.Join(before, " "), target)
	return p.saveText(makefile, fmt.Sprintf("added %s, which runs before %s", target, strings.Join(before, " and ")))
}

// generate runs kindred as the project will, so with the project's own version and flags.
func (p *project) generate() error {
	before, err := p.readGenerated()
	if err != nil {
		return err
	}
	if _, err := p.goCommand("generate", "-run", command, "./..."); err != nil {
		return err
	}
	after, err := p.readGenerated()
	p.generated = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		p.generated[path.Base(path.Dir(name))] = path.Join(p.module, path.Dir(name))
		if after[name] != before[name] {
			p.report(name, "generated")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if after[name] == "" {
			p.report(name, "removed, since its marker is gone")
		}
	}
	return err
}

func (p *project) readGenerated() (map[string]string, error) {
	files := map[string]string{}
	return files, p.walk(func(name string) error {
		if path.Base(name) != generator.OutputFile {
			return nil
		}
		data, err := os.ReadFile(p.path(name))
		files[name] = string(data)
		return err
	})
}
