// Package project wires kindred into a kubebuilder project or a plain module. Every step looks at
// what is there first, so that running them again changes nothing.
package project

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/kindred-gen/kindred/internal/edit"
	"github.com/kindred-gen/kindred/markers"
)

// Options says which module to change.
type Options struct {
	// Dir is any folder of the module.
	Dir string
	// Source is a checkout of kindred to point go.mod at. Default: where this program came from.
	Source string
	// Out gets the changes, and then what is left to do.
	Out io.Writer
}

type project struct {
	Options
	*edit.Module
	ctx context.Context
	// before is go.mod as it was found, and built how the code compiled then.
	before *modfile.File
	built  compilation
	config config
	// marks holds each +kindred:controller marker.
	marks map[markedType]*markers.Marker
	// generated gives the import path of each generated package by its name.
	generated map[string]string
	// patterns lists the packages that hold markers, as seen from the root.
	patterns []string
	// explained holds the places of the builders that todo has an item for.
	explained []string
	// oldVendor is the folder that the vendor folder was moved to, if it has been written anew.
	oldVendor string
	// afterEdits tells the user how to bring generated files up to date.
	afterEdits string
	todo       []string
}

type markedType struct{ importPath, name string }

func newProject(ctx context.Context, opts Options) *project {
	return &project{Options: opts, Module: edit.NewModule(opts.Dir, ""), ctx: ctx, marks: map[markedType]*markers.Marker{}, patterns: []string{"./..."}}
}

// run carries out all of the steps or, where one fails, none.
func (p *project) run(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			if undoErr := errors.Join(p.Undo(), p.restoreVendor()); undoErr != nil {
				return fmt.Errorf("%w\nsome changes could not be undone: %w", err, undoErr)
			}
			return fmt.Errorf("%w\nno file was changed", err)
		}
	}
	return p.dropOldVendor()
}

// printSummary prints the changes and what is left to do.
func (p *project) printSummary() {
	for _, change := range p.Changes {
		fmt.Fprintln(p.Out, change)
	}
	if len(p.Changes) == 0 {
		fmt.Fprintln(p.Out, "Nothing to change.")
	}
	p.printList("Left to do:", p.todo)
}

func (p *project) printList(heading string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(p.Out, "\n%s\n", heading)
	}
	for _, item := range items {
		fmt.Fprintf(p.Out, "- %s\n", strings.ReplaceAll(item, "\n", "\n  "))
	}
}

// leave notes something that the user has to do.
func (p *project) leave(format string, args ...any) {
	p.todo = append(p.todo, fmt.Sprintf(format, args...))
}

// goCommand runs the go command in the module and returns its output.
func (p *project) goCommand(args ...string) (string, error) { return p.goCommandWith(nil, args...) }

func (p *project) goCommandWith(env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(p.ctx, "go", args...)
	cmd.Dir = p.Root
	cmd.Env = append(cmd.Environ(), env...)
	if args[0] == "mod" || args[1] == "-mod=mod" {
		// What changes go.mod or the vendor folder refuses to work in a workspace.
		cmd.Env = append(cmd.Env, "GOWORK=off")
	}
	out, err := cmd.Output()
	if p.ctx.Err() != nil {
		return "", context.Cause(p.ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("go %s failed:\n%s", args[0], strings.TrimSpace(string(exit.Stderr)))
	}
	return strings.TrimSpace(string(out)), err
}
