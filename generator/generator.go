// Package generator turns marker comments into controller packages, in three stages: it loads the
// source that the markers need, resolves them into a plain model, and writes what templates print.
package generator

import (
	"fmt"
	"path/filepath"

	"github.com/kindred-gen/kindred/generator/internal/resolve"
	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
)

// DefaultOutput is where generated packages go, below the root of the module that kindred runs in.
const DefaultOutput = "internal/generated"

// OutputFile is the name of the one file in each generated package.
const OutputFile = source.OutputFile

// Options says what to load and where the output belongs.
type Options struct {
	// Dir is where patterns and relative paths start. Default: the working directory.
	Dir string
	// Patterns name the packages to search for markers. Default: ./...
	Patterns []string
	// Output is the folder that holds the generated packages. Default: [DefaultOutput].
	Output string
	// HeaderFile holds comments, such as a licence, to put at the top of each file.
	HeaderFile string
}

// Load resolves the markers into the model, and writes nothing. Faults in the source come back
// as one error, in which each reads file:line:col: message.
func Load(opts Options) (*model.Project, error) {
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	listing, err := source.Find(opts.Dir, opts.Patterns)
	if err != nil {
		return nil, err
	}
	return load(opts, listing)
}

func load(opts Options, listing source.Listing) (*model.Project, error) {
	loader := source.New(opts.Dir, listing)
	loader.Importer = source.ImportPath(opts.Output)
	project := &model.Project{Controllers: resolve.Controllers(loader)}
	project.Warnings = loader.Warnings.Err(opts.Dir)
	for _, pkg := range loader.Roots {
		project.Packages = append(project.Packages, pkg.Path)
	}
	if err := loader.Errors.Err(opts.Dir); err != nil {
		return nil, err
	}
	return project, nil
}

// complete fills in the defaults and makes the paths absolute.
func (o Options) complete() (Options, error) {
	var err error
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return o, err
	}
	if len(o.Patterns) == 0 {
		o.Patterns = []string{"./..."}
	}
	if o.Output == "" {
		root := source.FindModule(o.Dir).Root
		if root == "" {
			return o, fmt.Errorf("%s is in no Go module: run kindred in the module that holds the reconcilers, or set --output", o.Dir)
		}
		o.Output = filepath.Join(root, DefaultOutput)
	}
	o.Output = source.Absolute(o.Dir, o.Output)
	return o, nil
}
