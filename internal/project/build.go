package project

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/internal/edit"
)

// command ends every go:generate line that runs kindred.
const command = "kindred generate"

var directive = regexp.MustCompile(`(?m)^//go:generate .*` + command + `.*`)

// addDirective writes the one place that says how kindred is run. It has a file of its own, in a
// folder where no package of the user's is likely to be.
func (p *project) addDirective() error {
	if p.File(func(f *edit.GoFile) bool { return directive.MatchString(f.Text) }) != nil {
		return nil
	}
	const name = "internal/generate.go"
	f := p.Named(name)
	if f == nil {
		header := p.header()
		if p.File(func(f *edit.GoFile) bool { return f.Dir() == "internal" }) == nil {
			header += "// Package internal tells go generate how to run kindred.\n"
		}
		var err error
		if f, err = p.NewFile(name, header, p.packageName("internal")); err != nil {
			return err
		}
	}
	f.Insert(len(f.Text), fmt.Sprintf("\n//go:generate go -C .. tool %s %s\n", command, strings.Join(p.patterns, " ")))
	return f.Save("added the go:generate line")
}

// addMakeTarget only appends, since make adds up the prerequisites that a target's rules give.
func (p *project) addMakeTarget() error {
	const target = "kindred-generate"
	p.afterEdits = "After each change to a marker, run go generate ./... and then controller-gen, which turns the\ngenerated RBAC markers into a role."
	makefile, err := p.ReadText("Makefile")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	has := func(pattern string) bool { return regexp.MustCompile("(?m)" + pattern).MatchString(makefile.Text) }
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

	makefile.Text = strings.TrimSuffix(makefile.Text, "\n") + fmt.Sprintf(`

##@ kindred

.PHONY: %[1]s
%[1]s: ## Generate controllers and their RBAC markers from +kindred markers.
	go generate -run '%[2]s' ./...
`, target, command)
	if !slices.Contains(before, "manifests") {
		p.leave("The Makefile has no rule for manifests: have %s run before controller-gen.", target)
	}
	if len(before) == 0 {
		return p.SaveText(makefile, "added "+target)
	}
	makefile.Text += fmt.Sprintf("\n%s: %s\n", strings.Join(before, " "), target)
	return p.SaveText(makefile, fmt.Sprintf("added %s, which runs before %s", target, strings.Join(before, " and ")))
}

// checkDockerfile warns of an image build that copies some folders of code, but not the generated one.
func (p *project) checkDockerfile() {
	dockerfile, _ := p.ReadText("Dockerfile")
	var copied []string
	for _, line := range regexp.MustCompile(`(?im)^COPY\s+(.*)\s\S+\s*$`).FindAllStringSubmatch(dockerfile.Text, -1) {
		copied = append(copied, strings.Fields(line[1])...)
	}
	copies := func(dir string) bool {
		return slices.ContainsFunc(copied, func(source string) bool {
			return path.Clean(source) == "." || strings.HasPrefix(dir+"/", path.Clean(source)+"/")
		})
	}
	for _, dir := range p.generatedDirs() {
		if !copies(dir) && p.File(func(f *edit.GoFile) bool { return copies(f.Dir()) }) != nil {
			p.leave("The Dockerfile copies only some folders. Add COPY %[1]s/ %[1]s/", path.Dir(dir))
			return
		}
	}
}
