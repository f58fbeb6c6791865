package source

import (
	"cmp"
	"errors"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/kindred-gen/kindred/generator/internal/parallel"
)

// Listing is where the files of some packages are.
type Listing struct {
	Roots []*packages.Package
	// others holds packages that were listed along with the roots, to save asking for them later.
	others []*packages.Package
}

// Find lists the packages that the patterns match, as seen from dir.
func Find(dir string, patterns []string) (Listing, error) {
	// One call for each pattern, because go/packages does not say which pattern matched what.
	found := make([]Listing, len(patterns))
	errs := make([]error, len(patterns))
	parallel.Each(len(patterns), func(i int) { found[i], errs[i] = findExpanded(dir, patterns[i]) })
	return join(found), errors.Join(errs...)
}

// findExpanded fails only where neither the pattern nor a module in its tree has a package.
func findExpanded(dir, pattern string) (Listing, error) {
	patterns := Expand(dir, pattern)
	found := make([]Listing, len(patterns))
	errs := make([]error, len(patterns))
	parallel.Each(len(patterns), func(i int) { found[i], errs[i] = find(dir, patterns[i]) })
	errs = slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, errNoMatch) && join(found).Roots != nil })
	return join(found), cmp.Or(errs...)
}

func join(listings []Listing) (all Listing) {
	for _, listing := range listings {
		all.Roots, all.others = append(all.Roots, listing.Roots...), append(all.others, listing.others...)
	}
	return all
}

var errNoMatch = errors.New("matches no package")

func find(dir, pattern string) (Listing, error) {
	switch folders, isOption := strings.CutPrefix(pattern, "paths="); {
	case isOption:
		return Listing{}, fmt.Errorf("%s is not a package pattern: write %s", pattern, folders)
	case strings.HasSuffix(pattern, ".go") && isFile(Absolute(dir, pattern)):
		// The go command would make up a package that nothing can import.
		return Listing{}, fmt.Errorf("%s is a file: name its package, as in %s", pattern, asFolder(filepath.Dir(pattern)))
	}
	found, err := findInModule(dir, pattern)
	if err == nil && found.Roots != nil {
		return found, nil
	}
	var others []string
	for _, usual := range FindModule(dir).usualImports() {
		if !IsKubernetes(pattern) {
			others = append(others, usual.pkg)
		}
	}
	var listed []*packages.Package
	if err == nil {
		listed, err = list(dir, pattern, others)
	}
	if err != nil {
		return found, fmt.Errorf("listing the packages of %s: %w", pattern, err)
	}
	for _, pkg := range listed {
		switch {
		case slices.Contains(others, pkg.PkgPath):
			found.others = append(found.others, pkg)
		case pkg.Dir != "" && len(goFiles(pkg.Dir)) > 0:
			found.Roots = append(found.Roots, pkg)
		case len(pkg.Errors) > 0:
			err = errors.New(pkg.Errors[0].Msg)
		}
	}
	if err == nil {
		found.Roots = append(found.Roots, unlisted(dir, pattern, found.Roots)...)
	}
	if found.Roots != nil {
		return found, nil
	}
	if _, statErr := os.Stat(filepath.Join(dir, strings.TrimSuffix(pattern, "/..."))); statErr == nil && !isFolder(pattern) {
		err = fmt.Errorf("it is read as an import path; for the folder, write %s", asFolder(pattern))
	}
	return found, fmt.Errorf("pattern %s %w: %w", pattern, errNoMatch, cmp.Or(err, fmt.Errorf("looked from %s", dir)))
}

func asFolder(name string) string {
	if isFolder(name) {
		return name
	}
	return "./" + name
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

// list finds what a pattern matches, and some other packages unless one of them spoils the call.
func list(dir, pattern string, others []string) ([]*packages.Package, error) {
	listed, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedFiles}, append([]string{pattern}, others...)...)
	if err != nil && len(others) > 0 {
		return list(dir, pattern, nil)
	}
	return listed, err
}

// TreeOf returns the import path that a pattern such as ./api/... covers with all below it.
func TreeOf(dir, pattern string) (string, bool) {
	tree, isTree := strings.CutSuffix(filepath.ToSlash(pattern), "/...")
	if isFolder(tree) {
		tree = ImportPath(Absolute(dir, tree))
	}
	return tree, isTree
}

func isFolder(pattern string) bool { return build.IsLocalImport(pattern) || filepath.IsAbs(pattern) }

// Absolute resolves a file name that starts at dir.
func Absolute(dir, name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(dir, name)
}

// unlisted returns the packages of a tree that the go command passes over without a word, because
// build constraints exclude all their files.
func unlisted(dir, pattern string, listed []*packages.Package) []*packages.Package {
	tree, isTree := strings.CutSuffix(filepath.ToSlash(pattern), "/...")
	top, known := "", map[string]bool{}
	for _, pkg := range listed {
		known[pkg.Dir] = true
		if below, ok := strings.CutPrefix(pkg.PkgPath, tree); ok && strings.HasSuffix(pkg.Dir, filepath.FromSlash(below)) {
			top = pkg.Dir[:len(pkg.Dir)-len(below)]
		}
	}
	if isFolder(tree) {
		top = Absolute(dir, tree)
	}
	module := FindModule(top)
	if !isTree || top == "" || module.Root == "" {
		return nil
	}
	var found []*packages.Package
	for _, folder := range module.goFolders(top, true) {
		if !known[folder] {
			found = append(found, &packages.Package{PkgPath: module.importPath(folder), Dir: folder})
		}
	}
	return found
}

func isGoFile(entry fs.DirEntry) bool {
	return !entry.IsDir() && strings.HasSuffix(entry.Name(), ".go") && !isHidden(entry.Name())
}

func isHidden(name string) bool { return name[0] == '.' || name[0] == '_' }
