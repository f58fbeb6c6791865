package generator

import (
	"fmt"
	"os"

	"sigs.k8s.io/controller-tools/pkg/genall"
	upstream "sigs.k8s.io/controller-tools/pkg/markers"

	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/markers"
)

// Generator runs kindred beside controller-gen's own generators, on the same root packages.
//
// It writes as the kindred command does and not through the output rule, because its files are
// packages of their own. Their RBAC markers are read by the next run that loads them.
type Generator struct {
	// Output is the folder that holds the generated packages. Default: [DefaultOutput].
	Output string `marker:",optional"`
	// HeaderFile holds comments, such as a licence, to put at the top of each file.
	HeaderFile string `marker:",optional"`
}

var _ interface {
	genall.Generator
	genall.HasHelp
} = Generator{}

// RegisterMarkers implements [genall.Generator].
func (Generator) RegisterMarkers(into *upstream.Registry) error { return markers.Register(into) }

// Help implements [genall.HasHelp].
func (Generator) Help() *upstream.DefinitionHelp {
	return upstream.SimpleHelp("", "generates typed controllers from +kindred markers.")
}

// Generate implements [genall.Generator].
func (g Generator) Generate(ctx *genall.GenerationContext) error {
	opts, err := Options{Output: g.Output, HeaderFile: g.HeaderFile}.complete()
	if err != nil {
		return err
	}
	opts.Patterns = nil // the roots are all that is known to have been searched
	var listing source.Listing
	for _, root := range ctx.Roots {
		listing.Roots = append(listing.Roots, root.Package)
	}
	project, err := load(opts, listing)
	if err != nil {
		return err
	}
	if project.Warnings != nil {
		fmt.Fprintln(os.Stderr, project.Warnings)
	}
	plan, err := newPlan(opts, project)
	if err != nil {
		return err
	}
	return plan.Apply()
}
