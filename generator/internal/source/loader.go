// Package source reads Go packages from their syntax alone. It asks the go command only where
// code is, parses a file only when something in it is needed, and never type-checks, so it
// works on a project that does not compile.
package source

import (
	"cmp"
	"errors"
	"fmt"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/tools/go/packages"

	"github.com/kindred-gen/kindred/generator/internal/diag"
	"github.com/kindred-gen/kindred/generator/internal/parallel"
	"github.com/kindred-gen/kindred/markers"
)

// OutputFile is the name of every file that kindred writes. Such files are never read as input.
const OutputFile = "zz_generated.kindred.go"

// Loader finds and parses packages on demand. It is not safe for concurrent use.
type Loader struct {
	// Roots holds the packages that were searched for markers, sorted by path.
	Roots []*Package
	// Importer is the import path of the folder that generated packages go in.
	Importer string
	// Errors holds the faults found so far, and Warnings what may have hidden a marker.
	Errors, Warnings diag.SourceErrors

	dir      string
	fset     *token.FileSet
	packages map[string]*Package
	// expected holds packages that may be needed, so that one go list finds them all.
	expected map[string]bool
	named    map[string]*Type
	// instances counts the generic types in named.
	instances int
}

// New parses the files of the roots that hold markers. Other packages are found from dir.
func New(dir string, listing Listing) *Loader {
	l := &Loader{dir: dir, fset: token.NewFileSet(), packages: map[string]*Package{}, expected: map[string]bool{}, named: map[string]*Type{}}
	var files []*File
	for _, listed := range listing.Roots {
		if l.packages[listed.PkgPath] != nil {
			continue
		}
		pkg := l.add(listed)
		l.Roots = append(l.Roots, pkg)
		files = append(files, pkg.files...)
		// A marker in a test file or behind a build constraint is a mistake to report.
		built := map[string]bool{OutputFile: true}
		for _, file := range pkg.files {
			built[filepath.Base(file.path)] = true
		}
		for _, name := range goFiles(pkg.Dir) {
			if !built[name] {
				files = append(files, &File{Package: pkg, path: filepath.Join(pkg.Dir, name), excluded: true})
			}
		}
	}
	l.addAll(listing.others)
	slices.SortFunc(l.Roots, func(a, b *Package) int { return cmp.Compare(a.Path, b.Path) })
	parallel.Each(len(files), func(i int) {
		if file := files[i]; file.read() && markers.Mentioned(file.src) {
			file.parse()
		} else {
			file.src = nil
		}
	})
	for _, file := range files {
		if file.parsed || len(file.errors) > 0 {
			file.Package.index(file)
		}
	}
	return l
}

func goFiles(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		if isGoFile(entry) {
			names = append(names, entry.Name())
		}
	}
	return names
}

// IsRoot reports whether all of a package was searched for markers.
func (l *Loader) IsRoot(path string) bool { return slices.Contains(l.Roots, l.packages[path]) }

// Expect notes that a package may be needed later.
func (l *Loader) Expect(path string) {
	if l.packages[path] == nil && isImportPath(path) {
		l.expected[path] = true
	}
}

// isImportPath keeps patterns, flags and folders in the input from reaching the go command.
func isImportPath(path string) bool {
	return module.CheckImportPath(path) == nil && !strings.Contains(path, "...") &&
		!slices.Contains([]string{"all", "std", "cmd", "tool", "work", "C"}, path)
}

// Package returns the package with this import path.
func (l *Loader) Package(path string) (*Package, error) {
	if l.packages[path] == nil {
		if !isImportPath(path) {
			return nil, fmt.Errorf("%q is not an import path", path)
		}
		maps.DeleteFunc(l.expected, func(other string, _ bool) bool { return other == path || l.packages[other] != nil })
		listed, err := list(l.dir, path, slices.Sorted(maps.Keys(l.expected)))
		clear(l.expected)
		l.addAll(listed)
		if l.packages[path] == nil {
			l.packages[path] = &Package{Path: path, err: cmp.Or(err, errors.New("the go command does not list it"))}
		}
	}
	pkg := l.packages[path]
	if pkg.err != nil {
		return nil, fmt.Errorf("cannot find package %s: %s", path, strings.Join(strings.Fields(pkg.err.Error()), " "))
	}
	return pkg, nil
}

func (l *Loader) addAll(listed []*packages.Package) {
	for _, pkg := range listed {
		if l.packages[pkg.PkgPath] == nil {
			l.add(pkg)
		}
	}
}

func (l *Loader) add(listed *packages.Package) *Package {
	pkg := &Package{
		Path: listed.PkgPath, Name: listed.Name, Dir: listed.Dir, loader: l,
		types: map[string]*Decl{}, values: map[string]value{}, methods: map[[2]string]bool{}, absent: map[string]bool{},
	}
	for _, path := range listed.GoFiles {
		if filepath.Base(path) != OutputFile && !strings.HasSuffix(path, "_test.go") {
			pkg.files = append(pkg.files, &File{Package: pkg, path: path})
		}
	}
	slices.SortFunc(pkg.files, func(a, b *File) int { return cmp.Or(a.searchOrder()-b.searchOrder(), cmp.Compare(a.path, b.path)) })
	if len(pkg.files) == 0 && len(listed.Errors) > 0 {
		pkg.err = errors.New(listed.Errors[0].Msg)
	}
	l.packages[pkg.Path] = pkg
	return pkg
}

// Siblings returns the packages of the same module in the folders beside this package's, where
// accept takes the names of both folders.
func (p *Package) Siblings(accept func(folder string) bool) []*Package {
	parent, own := filepath.Split(p.Dir)
	if !accept(own) {
		return nil
	}
	entries, _ := os.ReadDir(parent)
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && name != own && accept(name) && !isFile(filepath.Join(parent, name, "go.mod")) {
			paths = append(paths, strings.TrimSuffix(p.Path, own)+name)
			p.loader.Expect(paths[len(paths)-1])
		}
	}
	var siblings []*Package
	for _, path := range paths {
		if pkg, err := p.loader.Package(path); err == nil {
			siblings = append(siblings, pkg)
		}
	}
	return siblings
}
