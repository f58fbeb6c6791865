package source

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

const kindredModule = "github.com/kindred-gen/kindred"

// Locals returns the other modules that a build takes from a folder, through go.mod or go.work.
// What cannot be read is left for the go command to report.
func (m Module) Locals() []Module {
	var locals []Module
	add := func(from, folder string) {
		root := Absolute(from, folder)
		if local := FindModule(root); local.Root == root && local.Path != m.Path && !slices.Contains(locals, local) {
			locals = append(locals, local)
		}
	}
	addReplaced := func(from string, replacements []*modfile.Replace) {
		for _, replace := range replacements {
			if modfile.IsDirectoryPath(replace.New.Path) {
				add(from, replace.New.Path)
			}
		}
	}
	if m.Root == "" {
		return nil
	}
	name := workspaceFile(m.Root)
	text, _ := os.ReadFile(name)
	if work, err := modfile.ParseWork(name, text, nil); err == nil {
		for _, use := range work.Use {
			add(filepath.Dir(name), use.Path)
		}
		addReplaced(filepath.Dir(name), work.Replace)
	}
	if file, err := modfile.Parse("go.mod", []byte(m.text), nil); err == nil {
		addReplaced(m.Root, file.Replace)
	}
	return locals
}

// workspaceFile returns the name of the go.work that applies in dir, or "".
func workspaceFile(dir string) string {
	if named := os.Getenv("GOWORK"); filepath.IsAbs(named) {
		return named
	} else if named == "off" {
		return ""
	}
	for ; !isFile(filepath.Join(dir, "go.work")); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	return filepath.Join(dir, "go.work")
}

// UsesKindred reports whether the module can hold generated code. One that cannot has its markers
// for the sake of a module that imports it.
func (m Module) UsesKindred() bool { return m.mentions(kindredModule) }

// Folder returns where a package of the module, or of a local one, is or would be.
func (m Module) Folder(pkg string) (dir string, known bool) {
	candidates := append(m.Locals(), m)
	for word := range strings.FieldsSeq(m.text) {
		candidates = append(candidates, Module{Path: word}) // required, and in no folder of the project
	}
	var holder Module
	for _, candidate := range candidates {
		if Below(pkg, candidate.Path) && len(candidate.Path) > len(holder.Path) {
			holder = candidate
		}
	}
	return filepath.Join(holder.Root, pkg[len(holder.Path):]), holder.Root != ""
}

// Below reports whether an import path is top, or lies under it.
func Below(path, top string) bool { return strings.HasPrefix(path+"/", top+"/") }

// Expand spells a pattern so that the go command finds the API types that a project keeps in a
// module of their own. It gives the pattern, and then one for each such module in its tree.
func Expand(dir, pattern string) []string {
	folder, isTree := strings.CutSuffix(filepath.ToSlash(pattern), "/...")
	if !isFolder(folder) {
		return []string{pattern}
	}
	module, top := FindModule(dir), Absolute(dir, folder)
	holder, patterns := FindModule(top), []string{pattern}
	for _, local := range module.Locals() {
		switch {
		case local == holder:
			patterns[0] = ImportPath(top) + pattern[len(folder):]
		case isTree && !local.UsesKindred() && holder.enters(top, local.Root):
			patterns = append(patterns, local.Path+"/...")
		}
	}
	return patterns
}

// enters reports whether the tree at top, which is in the module, holds dir.
func (m Module) enters(top, dir string) bool {
	ignores := m.ignores()
	for ; dir != top; dir = filepath.Dir(dir) {
		if !Below(filepath.ToSlash(dir), filepath.ToSlash(top)) || ignores(dir) {
			return false
		}
	}
	return true
}
