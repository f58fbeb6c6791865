package generator

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/kindred-gen/kindred/generator/internal/diag"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/markers"
)

// Package is a package as the loader finds it, before any marker is resolved.
type Package struct {
	// Path is the import path, and Module that of the module which holds it.
	Path, Module, Dir string
	// Controllers holds each +kindred:controller marker by the name of its type.
	Controllers map[string]*markers.Marker
}

// Survey lists the packages that opts names. Unlike [Load], it needs none of their dependencies.
func Survey(opts Options) ([]Package, error) {
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	listing, err := source.Find(opts.Dir, opts.Patterns)
	if err != nil {
		return nil, err
	}
	loader := source.New(opts.Dir, listing)
	var found []Package
	for _, root := range loader.Roots {
		pkg := Package{Path: root.Path, Module: source.FindModule(root.Dir).Path, Dir: root.Dir, Controllers: map[string]*markers.Marker{}}
		for _, m := range root.Markers {
			if m.Definition.Name == markers.Controller {
				pkg.Controllers[m.Target] = m.Marker
			}
		}
		found = append(found, pkg)
	}
	return found, loader.Errors.Err(opts.Dir)
}

// Try resolves one controller's markers as if they stood on a type of their own, and changes
// nothing in the module. Its error is the first fault, with no position.
func Try(opts Options, lines ...string) (*model.Controller, error) {
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "kindred-try-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "try.go")
	if err := os.WriteFile(file, fmt.Appendf(nil, "package try\n\n// %s\ntype _ struct{}\n", strings.Join(lines, "\n// ")), 0o600); err != nil {
		return nil, err
	}
	root := &packages.Package{PkgPath: path.Join(source.ImportPath(opts.Output), "try"), Name: "try", Dir: dir, GoFiles: []string{file}}
	project, err := load(opts, source.Listing{Roots: []*packages.Package{root}})
	if faults, ok := errors.AsType[diag.SourceErrors](err); ok {
		return nil, errors.New(faults[0].Message)
	} else if err != nil {
		return nil, err
	}
	return project.Controllers[0], nil
}
