// Package project wires kindred into a kubebuilder project or a plain module. Every step looks at
// what is there first, so that running them again changes nothing.
package project

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
)

// Options configures [Init].
type Options struct {
	// Dir is any folder of the module.
	Dir string
	// Source is a checkout of kindred to point go.mod at. Default: where this program came from.
	Source string
	// Out gets each change as it is made, and then what is left to do.
	Out io.Writer
}

type project struct {
	Options
	ctx context.Context
	// root is the module's folder, and module its path.
	root, module string
	// before is go.mod as it was found.
	before *modfile.File
	config config
	// files holds the module's Go files, less those that kindred generates.
	files []*goFile
	// generated gives the import path of each generated package by its name.
	generated map[string]string
	// patterns lists the packages that hold markers, as seen from root.
	patterns []string
	// afterEdits tells the user how to bring generated files up to date.
	afterEdits string
	changed    bool
	todo       []string
}

// Init wires kindred into the module. It replaces nothing but kubebuilder's own placeholders, and
// those only after generation has succeeded.
func Init(ctx context.Context, opts Options) error {
	p := &project{Options: opts, ctx: ctx, root: opts.Dir, patterns: []string{"./..."}}
	steps := []func() error{
		p.findModule, p.readConfig, p.readSources,
		p.addTool, p.completeModule, p.markControllers, p.addDirective, p.addMakeTarget,
		p.generate, p.completeModule, p.scaffoldReconcilers, p.wireTransform, p.finishModule,
	}
	for _, step := range steps {
		if err := step(); err != nil {
			if p.changed {
				return fmt.Errorf("%w\nthe changes so far are kept: correct this and run kindred init again", err)
			}
			return err
		}
	}
	if !p.changed {
		fmt.Fprintln(p.Out, "Nothing to change.")
	}
	if len(p.todo) > 0 {
		fmt.Fprintln(p.Out, "\nLeft to do:")
	}
	for _, item := range p.todo {
		fmt.Fprintf(p.Out, "- %s\n", strings.ReplaceAll(item, "\n", "\n  "))
	}
	return nil
}

// report prints a change to a file, which is named from the module's root.
func (p *project) report(name, format string, args ...any) {
	p.changed = true
	fmt.Fprintf(p.Out, "%s: %s\n", name, fmt.Sprintf(format, args...))
}

// leave notes something that the user has to do.
func (p *project) leave(format string, args ...any) {
	p.todo = append(p.todo, fmt.Sprintf(format, args...))
}

func (p *project) path(name string) string { return filepath.Join(p.root, filepath.FromSlash(name)) }

func (p *project) exists(name string) bool {
	_, err := os.Stat(p.path(name))
	return err == nil
}

// goCommand runs the go command in the module and returns its output.
func (p *project) goCommand(args ...string) (string, error) {
	cmd := exec.CommandContext(p.ctx, "go", args...)
	cmd.Dir = p.root
	if args[0] == "mod" {
		// go mod vendor refuses to work in a workspace.
		cmd.Env = append(cmd.Environ(), "GOWORK=off")
	}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("go %s failed:\n%s", args[0], strings.TrimSpace(string(exit.Stderr)))
	}
	return strings.TrimSpace(string(out)), err
}
