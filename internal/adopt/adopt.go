// Package adopt rewrites controller-runtime's builders into markers and a call of Adopt.
//
// Each builder goes through four stages: it is traced through its function, read as a controller,
// declared with markers, and rewritten. Any of the first three may refuse it, and only the last
// edits a file.
package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"slices"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/internal/edit"
)

// Options says what to rewrite.
type Options struct {
	// Module has its Go files read. They get the edits, which the caller applies or drops.
	Module *edit.Module
	// Packages lists the import paths to search for builders.
	Packages []string
	// Generator is how the module runs the generator. Its Output is absolute.
	Generator generator.Options
}

// Result is what has become of one controller.
type Result struct {
	File *edit.GoFile
	// Name is the controller's, and Package that of its generated package.
	Name, Package string
	// Refusal says where and why the builder stays as it is. It is nil for one that is rewritten.
	Refusal error
	// Advice has a marker for each watch that is kept as a raw source, and that one could replace.
	Advice []string

	pos token.Pos
}

// Rewrite edits the builders whose behaviour it can keep, and returns a result for every builder.
func Rewrite(ctx context.Context, opts Options) ([]Result, error) {
	code, err := load(ctx, opts)
	if err != nil {
		return nil, err
	}
	var results []Result
	var controllers []*controller
	for _, f := range code.searched {
		builders, refusals := f.builders()
		for _, b := range builders {
			if c, err := read(b); err != nil {
				refusals = append(refusals, err)
			} else {
				controllers = append(controllers, c)
			}
		}
		for _, refusal := range refusals {
			results = append(results, Result{File: f.GoFile, Refusal: refusal, pos: positionOf(refusal)})
		}
	}
	d, err := newDeclarer(opts, code, controllers)
	if err != nil {
		return nil, err
	}
	for _, c := range controllers {
		if err := errors.Join(ctx.Err(), c.file.packageError()); err != nil {
			return nil, err
		}
		result := Result{File: c.file.GoFile, Name: c.name, Refusal: d.declare(c), pos: c.chains[0].root.Pos()}
		if result.Refusal == nil {
			result.Package, result.Advice = c.model.PackageName(), d.advise(c)
			rewrite(c)
		}
		results = append(results, result)
	}
	for _, f := range code.searched {
		f.dropUnusedImports()
	}
	slices.SortFunc(results, func(a, b Result) int { return cmp.Compare(a.pos, b.pos) })
	return results, nil
}

// refusalError explains why a builder stays as it is.
type refusalError struct {
	pos  token.Pos
	text string
}

func (e *refusalError) Error() string { return e.text }

func (f *file) refuse(at ast.Node, format string, args ...any) error {
	return &refusalError{at.Pos(), f.Place(at) + ": " + fmt.Sprintf(format, args...)}
}

func positionOf(err error) token.Pos {
	refusal, _ := errors.AsType[*refusalError](err)
	return refusal.pos
}
