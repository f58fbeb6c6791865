package project

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/internal/adopt"
	"github.com/kindred-gen/kindred/internal/edit"
)

// AdoptOptions configures [Adopt].
type AdoptOptions struct {
	Options
	// Patterns name the packages to search for builders, as seen from Dir. Default: ./...
	Patterns []string
	// DryRun prints a diff of the Go files, and changes nothing.
	DryRun bool
}

// adoption is a project whose builders are being rewritten.
type adoption struct {
	*project
	searched []string
	results  []adopt.Result
}

// Adopt rewrites the module's builders into markers and calls of Adopt, and wires kindred in as far
// as those need it.
func Adopt(ctx context.Context, opts AdoptOptions) error {
	a := &adoption{project: newProject(ctx, opts.Options), searched: opts.Patterns}
	if err := a.run(a.findModule, a.readConfig, a.readSources, a.rewrite); err != nil {
		return err
	}
	verb := "Adopted"
	if opts.DryRun {
		verb = "Would adopt"
		if err := a.printDiff(); err != nil {
			return err
		}
	} else if len(a.adopted()) > 0 {
		if err := a.run(
			a.noteBuild, a.save, a.addTool, a.completeModule, a.addDirective, a.addMakeTarget,
			a.generate, a.checkGenerated, a.wireRBAC, a.finishModule, a.checkBuild,
		); err != nil {
			return err
		}
	}
	if !opts.DryRun {
		a.printSummary()
	}
	a.printResults(verb)
	return nil
}

func (a *adoption) rewrite() error {
	found, err := generator.Survey(generator.Options{Dir: a.Dir, Patterns: a.searched})
	if err != nil {
		return err
	}
	opts := adopt.Options{Module: a.Module, Generator: generator.Options{Dir: a.Root, Patterns: a.patterns, Output: a.Abs(a.output())}}
	for _, pkg := range found {
		if pkg.Module == a.Path {
			opts.Packages = append(opts.Packages, pkg.Path)
		}
	}
	if opts.Packages == nil {
		return fmt.Errorf("%s is not in the module %s: run kindred adopt in its own", found[0].Path, a.Path)
	}
	a.results, err = adopt.Rewrite(a.ctx, opts)
	return err
}

// output returns the folder that the module's go:generate line writes to.
func (p *project) output() string {
	for _, f := range p.Files {
		line := directive.FindString(f.Text)
		if output := flagValue(line, "--output"); output != "" {
			return path.Join(f.Dir(), flagValue(line, "-C"), output)
		}
	}
	return generator.DefaultOutput
}

func flagValue(line, flag string) string {
	if match := regexp.MustCompile(`\s` + flag + `(?:=|\s+)("[^"]*"|\S+)`).FindStringSubmatch(line); match != nil {
		return strings.Trim(match[1], `"`)
	}
	return ""
}

func (a *adoption) adopted() []adopt.Result {
	return slices.DeleteFunc(slices.Clone(a.results), func(r adopt.Result) bool { return r.Refusal != nil })
}

func (a *adoption) edited() []*edit.GoFile {
	return slices.DeleteFunc(slices.Clone(a.Files), func(f *edit.GoFile) bool { return !f.Edited() })
}

func (a *adoption) printDiff() error {
	for _, f := range a.edited() {
		before := f.Text
		if err := f.Apply(); err != nil {
			return err
		}
		fmt.Fprintf(a.Out, "%s", diff.Diff(f.Name, []byte(before), f.Name+" (adopted)", []byte(f.Text)))
	}
	return nil
}

func (a *adoption) save() error {
	for _, f := range a.edited() {
		var names []string
		for _, r := range a.adopted() {
			if r.File == f {
				names = append(names, r.Name)
			}
		}
		change := "added markers"
		if names != nil {
			change = "adopted " + strings.Join(names, ", ")
		}
		if err := f.Save(change); err != nil {
			return err
		}
	}
	return nil
}

func (a *adoption) checkGenerated() error {
	for _, r := range a.adopted() {
		if a.generated[r.Package] != path.Join(a.Path, a.output(), r.Package) {
			return fmt.Errorf("%s: no go:generate line writes %s/%s. Add this package to the one that runs kindred", r.File.Name, a.output(), r.Package)
		}
	}
	return nil
}

func (a *adoption) printResults(verb string) {
	var refusals, advice []string
	for _, r := range a.results {
		if r.Refusal != nil {
			refusals = append(refusals, r.Refusal.Error())
		}
		for _, marker := range r.Advice {
			advice = append(advice, r.Name+": "+marker)
		}
	}
	a.printList("These markers could replace watches that were kept as raw sources:", advice)
	a.printList("Left as they are:", refusals)
	if len(a.results) == 0 {
		fmt.Fprintln(a.Out, "Found no builder.")
	} else {
		fmt.Fprintf(a.Out, "\n%s %d of %d controllers.\n", verb, len(a.adopted()), len(a.results))
	}
}
