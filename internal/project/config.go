package project

import (
	"errors"
	"fmt"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/mod/module"

	"github.com/kindred-gen/kindred/templates/scaffold"
)

// config is what kindred needs of kubebuilder's PROJECT file.
type config struct {
	Name                   string `yaml:"projectName"`
	MultiGroup, Namespaced bool
	Resources              []resource
}

type resource struct {
	Group, Domain, Version, Kind, Plural string
	// Path is the import path of the Go type, where there is one.
	Path        string
	Controller  bool
	Controllers []struct{ Name string }
}

func (p *project) readConfig() error {
	file, err := p.ReadText("PROJECT")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := yaml.Unmarshal([]byte(file.Text), &p.config); err != nil {
		return fmt.Errorf("PROJECT: %w", err)
	}
	for i, r := range p.config.Resources {
		if err := r.check(); err != nil {
			return fmt.Errorf("PROJECT: resource %d: %w", i+1, err)
		}
	}
	if p.config.Namespaced && !isName(p.config.Name) {
		return fmt.Errorf("PROJECT: projectName %q cannot be part of a namespace's name", p.config.Name)
	}
	return nil
}

// check keeps anything but plain names out of the paths and the code that are made from them.
func (r resource) check() error {
	if !token.IsIdentifier(r.Kind) || !token.IsExported(r.Kind) {
		return fmt.Errorf("%q is not a kind", r.Kind)
	}
	for _, name := range append(r.controllers(), r.Group, r.Domain, r.Version, r.Plural) {
		if name != "" && !isName(name) {
			return fmt.Errorf("%q is not a name of letters, digits, dashes and dots", name)
		}
	}
	if r.Path != "" {
		return module.CheckImportPath(r.Path)
	}
	return nil
}

func isName(name string) bool {
	return !strings.Contains(name, "/") && module.CheckImportPath(name) == nil
}

// controllers lists the names of the resource's controllers, the one named after the kind first.
func (r resource) controllers() []string {
	own := strings.ToLower(r.Kind)
	var names []string
	for _, c := range r.Controllers {
		names = append(names, c.Name)
	}
	if !r.Controller && !slices.Contains(names, own) {
		return names
	}
	return append([]string{own}, slices.DeleteFunc(names, func(name string) bool { return name == own })...)
}

// reconcilerName is what kubebuilder calls the type of one of the resource's controllers.
func (r resource) reconcilerName(controller string) string {
	if controller == strings.ToLower(r.Kind) {
		return r.Kind + "Reconciler"
	}
	return exported(controller) + "Reconciler"
}

// exported turns store-backup into StoreBackup.
func exported(name string) string {
	var out strings.Builder
	for _, word := range strings.FieldsFunc(name, func(r rune) bool { return scaffold.Identifier("a"+string(r)) == "a" }) {
		out.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return out.String()
}

// controllerDir is where kubebuilder puts a group's reconcilers.
func (c config) controllerDir(group string) string {
	if !c.MultiGroup {
		group = ""
	}
	return path.Join("internal/controller", group)
}
