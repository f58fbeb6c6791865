package generator

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator/internal/source"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/templates"
)

// orphans returns the removal of each file that kindred wrote for a marker that is gone.
func (o Options) orphans(project *model.Project) []Change {
	current := map[string]bool{}
	for _, c := range project.Controllers {
		current[c.PackageName()] = true
	}
	var orphans []Change
	entries, _ := os.ReadDir(o.Output) // with no folder, there are none
	for _, entry := range entries {
		if !entry.IsDir() || current[entry.Name()] {
			continue
		}
		if change, err := o.existing(entry.Name()); err == nil && o.answersFor(project, sourceOf(change.Old)) {
			orphans = append(orphans, change)
		}
	}
	return orphans
}

// sourceOf returns the package that a file was generated from, or "" if kindred did not write it.
func sourceOf(text []byte) string {
	_, rest, _ := bytes.Cut(text, []byte(templates.GeneratedBy+"\n"+templates.SourcePrefix))
	pkg, _, complete := bytes.Cut(rest, []byte("\n\n"))
	if !complete {
		return ""
	}
	return string(pkg)
}

// answersFor reports whether this run has seen all the markers of a package: it loaded the
// package, or would have if the package still existed.
func (o Options) answersFor(project *model.Project, pkg string) bool {
	if _, loaded := slices.BinarySearch(project.Packages, pkg); loaded {
		return true
	}
	return o.isGone(pkg) && slices.ContainsFunc(o.Patterns, func(pattern string) bool {
		return slices.ContainsFunc(source.Expand(o.Dir, pattern), func(pattern string) bool {
			tree, isTree := source.TreeOf(o.Dir, pattern)
			return isTree && source.Below(pkg, tree)
		})
	})
}

// isGone reports whether a package belonged to the module that kindred runs in, or to a local one,
// and has been deleted.
func (o Options) isGone(pkg string) bool {
	dir, known := source.FindModule(o.Dir).Folder(pkg)
	if !known {
		return false
	}
	entries, _ := os.ReadDir(dir)
	return !slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return strings.HasSuffix(entry.Name(), ".go") })
}
