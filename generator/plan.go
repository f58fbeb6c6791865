package generator

import (
	"bytes"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"k8s.io/gengo/v2"

	"github.com/kindred-gen/kindred/generator/internal/diag"
	"github.com/kindred-gen/kindred/generator/internal/parallel"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/templates"
)

// Plan is what it takes to bring the output up to date.
type Plan struct {
	Project *model.Project
	// Changes is empty where the output is current.
	Changes []Change

	output string
}

// Change is one file to write or remove.
type Change struct {
	// Path is absolute, and Name is the same file as seen from Options.Dir.
	Path, Name string
	// Old is nil for a missing file, and New for an orphaned one.
	Old, New []byte
}

// NewPlan loads and prints the controllers and compares them with the output that is there. It
// writes nothing.
func NewPlan(opts Options) (*Plan, error) {
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	project, err := Load(opts)
	if err != nil {
		return nil, err
	}
	return newPlan(opts, project)
}

func newPlan(opts Options, project *model.Project) (*Plan, error) {
	header, err := readHeader(opts)
	if err != nil {
		return nil, err
	}
	changes := make([]Change, len(project.Controllers))
	err = parallel.Try(len(changes), func(i int) (err error) {
		changes[i], err = opts.change(project, project.Controllers[i], header)
		return err
	})
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool { return c.Path == "" })
	return &Plan{Project: project, Changes: append(changes, opts.orphans(project)...), output: opts.Output}, nil
}

// change returns the zero Change where the controller's file is current.
func (o Options) change(project *model.Project, c *model.Controller, header string) (Change, error) {
	change, err := o.existing(c.PackageName())
	if err != nil {
		return Change{}, err
	}
	if owner := sourceOf(change.Old); owner != "" && !o.answersFor(project, owner) && !o.isGone(owner) {
		return Change{}, fmt.Errorf("%s:%d:%d: %s holds a controller of the same name from %s, which this run did not load\n"+
			"\thint: give one of them another name=, or delete that file if the marker has moved",
			diag.Relative(o.Dir, c.Marker.Position.Filename), c.Marker.Position.Line, c.Marker.Position.Column, change.Name, owner)
	}
	if change.New, err = templates.Controller(c, header); err != nil || bytes.Equal(change.Old, change.New) {
		return Change{}, err
	}
	return change, nil
}

// existing reads a controller's file. Line ends that a checkout has converted do not make it stale.
func (o Options) existing(folder string) (Change, error) {
	path := filepath.Join(o.Output, folder, OutputFile)
	change := Change{Path: path, Name: diag.Relative(o.Dir, path)}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return change, nil
	}
	change.Old = append([]byte{}, normalise(text)...)
	return change, err
}

func normalise(text []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
}

func readHeader(opts Options) (string, error) {
	if opts.HeaderFile == "" {
		return "", nil
	}
	text, err := gengo.GoBoilerplate(source.Absolute(opts.Dir, opts.HeaderFile), "", "")
	if err != nil {
		return "", fmt.Errorf("reading the header: %w", err)
	}
	header := strings.TrimSpace(string(normalise(text)))
	if _, err := parser.ParseFile(token.NewFileSet(), opts.HeaderFile, header+"\npackage p", 0); err != nil {
		return "", fmt.Errorf("the header must hold only Go comments: %w", err)
	}
	return header, nil
}

// Diff gives the change as a unified diff.
func (c Change) Diff() []byte {
	name := filepath.ToSlash(c.Name)
	return diff.Diff(name, c.Old, name+" (generated)", c.New)
}
