package project

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

// releases is a small Kubernetes. Each minor version of its API renames a constant, v0.36 drops a
// package, and the latest needs a Go that does not exist.
var releases = map[string]map[string]string{
	"k8s.io/api@v0.35.2": {"core/core.go": "package core\nconst Name, In35 = 1, 1", "alpha/alpha.go": "package alpha"},
	"k8s.io/api@v0.36.0": {"core/core.go": "package core\nconst Name, In36 = 1, 1"},
	"k8s.io/api@v0.36.3": {"core/core.go": "package core\nconst Name, In36 = 1, 1"},
	"k8s.io/api@v0.99.0": {"core/core.go": "package core", "go.mod": "go 1.999"},

	"k8s.io/helpers@v0.35.1": {"helpers.go": "package helpers\nimport \"k8s.io/api/core\"\nconst _ = core.In35"},
	"k8s.io/helpers@v0.36.0": {"helpers.go": "package helpers\nimport \"k8s.io/api/core\"\nconst _ = core.In36"},
	"k8s.io/lagging@v0.30.0": {"lagging.go": "package lagging"},

	"example.org/renamed@v1.0.0": {"lib.go": "package renamed\nimport \"k8s.io/api/core\"\nconst _ = core.In35"},
	"example.org/dropped@v1.0.0": {"lib.go": "package dropped\nimport _ \"k8s.io/api/alpha\""},
}

// serveReleases makes the go command know those modules and no others. It returns a checkout of a
// kindred that asks for k8s.io/api v0.36.0.
func serveReleases(t *testing.T) string {
	proxy, versions := t.TempDir(), map[string]string{}
	for release, files := range releases {
		path, version, _ := strings.Cut(release, "@")
		goMod, dir := "module "+path+"\n"+files["go.mod"]+"\n", t.TempDir()
		writeFiles(t, dir, files)
		writeFiles(t, dir, map[string]string{"go.mod": goMod})
		var archive bytes.Buffer
		check(t, zip.CreateFromDir(&archive, module.Version{Path: path, Version: version}, dir))
		versions[path] += version + "\n"
		writeFiles(t, filepath.Join(proxy, path, "@v"), map[string]string{
			"list": versions[path], version + ".info": `{"Version":"` + version + `"}`, version + ".mod": goMod, version + ".zip": archive.String(),
		})
	}
	for name, value := range map[string]string{
		"GOPROXY": "file://" + proxy, "GOSUMDB": "off", "GOMODCACHE": t.TempDir(), "GOFLAGS": "-modcacherw", "GOTOOLCHAIN": "local", "GOWORK": "off",
	} {
		t.Setenv(name, value)
	}
	checkout := t.TempDir()
	writeFiles(t, checkout, map[string]string{
		"go.mod":              "module " + kindredModule + "\ngo 1.26\nrequire k8s.io/api v0.36.0\n",
		"cmd/kindred/main.go": "package main\nimport _ \"k8s.io/api/core\"\nfunc main() {}",
	})
	return checkout
}

func readTree(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(name)
		}
		files[strings.TrimPrefix(name, dir)] = string(data)
		return err
	}))
	return files
}

func TestInitLeavesAProjectThatBuildsOrNoChange(t *testing.T) {
	checkout := serveReleases(t)
	const old = "k8s.io/api v0.35.2\n"
	for name, c := range map[string]struct {
		require, file, code string
		// goMod is what go.mod holds afterwards, and refusal the error where there is one.
		goMod, refusal string
	}{
		"new enough":      {require: "k8s.io/api v0.36.3", goMod: "k8s.io/api v0.36.3"},
		"released as one": {require: old + "k8s.io/helpers v0.35.1", file: "b.go", code: `import _ "k8s.io/helpers"`, goMod: "k8s.io/helpers v0.36.0"},
		"after a go get":  {require: "k8s.io/api v0.36.0\nk8s.io/helpers v0.35.1", file: "b.go", code: `import _ "k8s.io/helpers"`, goMod: "k8s.io/helpers v0.36.0"},
		"always behind":   {require: old + "k8s.io/lagging v0.30.0", file: "b.go", code: `import _ "k8s.io/lagging"`, goMod: "k8s.io/lagging v0.30.0"},
		"broken before":   {require: old, file: "b.go", code: "const _ = missing", goMod: "k8s.io/api v0.36.0"},

		"a test's import is dropped": {require: old, file: "a_test.go", code: `import _ "k8s.io/api/alpha"`,
			refusal: "a_test.go:3 imports k8s.io/api/alpha, which is not in k8s.io/api v0.36.0"},
		"a tagged file's import is dropped": {require: old, file: "b_plan9.go", code: `import _ "k8s.io/api/alpha"`,
			refusal: "b_plan9.go:3 imports k8s.io/api/alpha"},
		"a dependency's import is dropped": {require: old + "example.org/dropped v1.0.0", file: "b.go", code: `import _ "example.org/dropped"`,
			refusal: "the dependency example.org/dropped imports k8s.io/api/alpha"},
		"a test stops compiling": {require: old, file: "a_test.go", code: "import \"k8s.io/api/core\"\nconst _ = core.In35",
			refusal: "having raised k8s.io/api to v0.36.0:\n# example.com/m [example.com/m.test]\n./a_test.go:4:16: undefined: core.In35"},
		"a dependency stops compiling": {require: old + "example.org/renamed v1.0.0", file: "b.go", code: `import _ "example.org/renamed"`,
			refusal: "undefined: core.In35\nb.go:3 imports that package"},
	} {
		for _, prepare := range []string{"go mod tidy", "go mod tidy && go mod vendor"} {
			t.Run(name+" after "+prepare, func(t *testing.T) {
				dir := t.TempDir()
				files := map[string]string{
					"go.mod":   "module example.com/m\ngo 1.26\nrequire (\n" + c.require + "\n)\n",
					"a.go":     "package m\nimport \"k8s.io/api/core\"\nconst _ = core.Name",
					"Makefile": "build:\n",
				}
				if c.file != "" {
					files[c.file] = "package m\n\n" + c.code
				}
				writeFiles(t, dir, files)
				shell := exec.Command("sh", "-c", prepare)
				shell.Dir = dir
				check(t, shell.Run())
				before := readTree(t, dir)

				err := Init(t.Context(), Options{Dir: dir, Source: checkout, Out: io.Discard})
				after := readTree(t, dir)
				if c.refusal != "" {
					if err == nil || !strings.Contains(err.Error(), c.refusal) || !maps.Equal(before, after) {
						t.Errorf("got %v, and the files\n%v\nfrom\n%v", err, after, before)
					}
					return
				}
				check(t, err)
				if vendored := after["/vendor/modules.txt"]; !strings.Contains(after["/go.mod"], c.goMod) || vendored != "" && !strings.Contains(vendored, c.goMod) {
					t.Errorf("want %s in:\n%s\n%s", c.goMod, after["/go.mod"], vendored)
				}
				if hidden, _ := filepath.Glob(filepath.Join(dir, ".*")); hidden != nil {
					t.Errorf("left %v", hidden)
				}
			})
		}
	}
}
