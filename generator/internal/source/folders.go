package source

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/kindred-gen/kindred/generator/internal/parallel"
)

// findInModule lists a folder, or a tree, of the module that dir is in. Asked for packages, the go
// command would follow all their imports, which takes longer than the rest of a small run; so it
// is asked only for its settings, and where modules are. For any other pattern there are no roots.
func findInModule(dir, pattern string) (Listing, error) {
	folder, isTree := strings.CutSuffix(filepath.ToSlash(pattern), "/...")
	module, top := FindModule(dir), Absolute(dir, folder)
	if !isFolder(folder) || module.Root == "" || FindModule(top) != module || Below(module.importPath(top), module.Path+"/vendor") {
		return Listing{}, nil
	}
	context, roots, err := module.survey(dir)
	if err != nil {
		return Listing{}, err
	}
	var found Listing
	for _, folder := range module.goFolders(top, isTree) {
		found.Roots = append(found.Roots, &packages.Package{PkgPath: module.importPath(folder), Dir: folder})
	}
	for _, usual := range module.usualImports() {
		// A module that is vendored, or not yet downloaded, has no root.
		if folder := filepath.Join(roots[usual.module], usual.pkg[len(usual.module):]); roots[usual.module] != "" && goFiles(folder) != nil {
			found.others = append(found.others, &packages.Package{PkgPath: usual.pkg, Dir: folder})
		}
	}
	all := slices.Concat(found.Roots, found.others)
	parallel.Each(len(all), func(i int) {
		built, _ := context.ImportDir(all[i].Dir, 0) // a faulty file is reported where it matters
		all[i].Name = built.Name
		for _, name := range slices.Concat(built.GoFiles, built.CgoFiles) {
			all[i].GoFiles = append(all[i].GoFiles, filepath.Join(all[i].Dir, name))
		}
	})
	return found, nil
}

// surveyFormat prints a module and the go command's build context as JSON.
const surveyFormat = `{{$c := context}}{"Path": {{printf "%q" .Path}}, "Dir": {{printf "%q" .Dir}},
"GOOS": "{{$c.GOOS}}", "GOARCH": "{{$c.GOARCH}}", "Compiler": "{{$c.Compiler}}", "CgoEnabled": {{$c.CgoEnabled}},
"Tags": {{printf "%q" (print (join $c.BuildTags " ") " " (join $c.ToolTags " ") " " (join $c.ReleaseTags " "))}}}`

// survey returns what decides which files a build has, and the roots of the usual imports' modules.
func (m Module) survey(dir string) (context build.Context, roots map[string]string, err error) {
	arguments := []string{"list", "-m", "-e", "-f", surveyFormat, "--", m.Path}
	for _, usual := range m.usualImports() {
		arguments = append(arguments, usual.module)
	}
	var stderr bytes.Buffer
	cmd := exec.Command("go", arguments...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return context, nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	roots = map[string]string{}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More() && err == nil; {
		var listed struct {
			build.Context
			Path, Dir, Tags string
		}
		err = decoder.Decode(&listed)
		context, roots[listed.Path] = listed.Context, listed.Dir
		context.BuildTags = strings.Fields(listed.Tags)
	}
	return context, roots, err
}

// goFolders returns top, or the folders of its tree that a pattern's ... enters, if they hold Go
// files. Unlike the go command, it keeps those whose files build constraints all exclude.
func (m Module) goFolders(top string, isTree bool) []string {
	ignores := m.ignores()
	var found []string
	_ = fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, _ error) error {
		path := filepath.Join(top, name)
		switch {
		case entry == nil: // the go command reports what cannot be read
		case !entry.IsDir():
			if isGoFile(entry) {
				found = append(found, filepath.Dir(path))
			}
		case name != "." && (!isTree || ignores(path) || isFile(filepath.Join(path, "go.mod"))):
			return fs.SkipDir
		}
		return nil
	})
	slices.Sort(found)
	return slices.Compact(found)
}
