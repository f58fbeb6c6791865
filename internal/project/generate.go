package project

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/generator"
)

// generate runs kindred as the project will, so with the project's own version and flags.
func (p *project) generate() error {
	before, err := p.readGenerated()
	if err := cmp.Or(err, p.Remember(slices.Collect(maps.Keys(before))...)); err != nil {
		return err
	}
	_, generateErr := p.goCommand("generate", "-run", command, "./...")
	after, err := p.readGenerated()
	p.generated = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		p.RememberNew(name)
		p.generated[path.Base(path.Dir(name))] = path.Join(p.Path, path.Dir(name))
		if after[name] != before[name] {
			p.Report(name, "generated")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if after[name] == "" {
			p.Report(name, "removed, since its marker is gone")
		}
	}
	return cmp.Or(generateErr, err)
}

// readGenerated returns kindred's output by file name. It does not ask the go command, which may
// be what has just failed.
func (p *project) readGenerated() (map[string]string, error) {
	files := map[string]string{}
	return files, fs.WalkDir(os.DirFS(p.Root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (strings.ContainsAny(base[:1], "._") || slices.Contains([]string{"testdata", "vendor", "node_modules"}, base) || p.Exists(name+"/go.mod")):
			return fs.SkipDir
		case base == generator.OutputFile:
			data, err := os.ReadFile(p.Abs(name))
			files[name] = string(data)
			return err
		}
		return nil
	})
}

// generatedDirs lists the folders of the generated packages.
func (p *project) generatedDirs() (dirs []string) {
	for _, importPath := range slices.Sorted(maps.Values(p.generated)) {
		dirs = append(dirs, strings.TrimPrefix(importPath, p.Path+"/"))
	}
	return dirs
}
