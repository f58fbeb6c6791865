package main

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/kindred-gen/kindred/internal/project"
)

// adoptModule is a module that holds cases of testdata/adopt, each in a folder of its name.
type adoptModule struct {
	t     *testing.T
	dir   string
	cases map[string]*txtar.Archive
}

func adoptCaseFile(name string) string {
	return filepath.Join(repositoryRoot, "testdata/adopt", name+".txtar")
}

func isExpectation(f txtar.File) bool {
	return f.Name == "printed" || strings.HasPrefix(f.Name, "want/")
}

func asWritten(text string) string { return text }

func asOnWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func newAdoptModule(t *testing.T, saved func(string) string, names ...string) adoptModule {
	m := adoptModule{t, t.TempDir(), map[string]*txtar.Archive{}}
	if err := writeCaseModule(m.dir); err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		archive, err := txtar.ParseFile(adoptCaseFile(name))
		if err != nil {
			t.Fatal(err)
		}
		m.cases[name] = archive
		for _, f := range archive.Files {
			if !isExpectation(f) {
				m.write(path.Join(name, f.Name), saved(string(f.Data)))
			}
		}
	}
	return m
}

func (m adoptModule) write(name, text string) { writeCaseFile(m.t, filepath.Join(m.dir, name), text) }

func (m adoptModule) files() map[string]string {
	files := map[string]string{}
	if err := fs.WalkDir(os.DirFS(m.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(filepath.Join(m.dir, name))
		}
		files[name] = string(data)
		return err
	}); err != nil {
		m.t.Fatal(err)
	}
	return files
}

// adopt returns what the command prints, its error included, and whether it changed a file.
func (m adoptModule) adopt(dryRun bool, patterns ...string) (printed string, changed bool) {
	var out bytes.Buffer
	before := m.files()
	if err := project.Adopt(m.t.Context(), project.AdoptOptions{Options: project.Options{Dir: m.dir, Out: &out}, Patterns: patterns, DryRun: dryRun}); err != nil {
		out.WriteString("error: " + err.Error())
	}
	return out.String(), !maps.Equal(before, m.files())
}

// check compares each case with its expectations. A file that has none must not have changed.
func (m adoptModule) check(printed string, saved func(string) string) {
	files := m.files()
	for name, archive := range m.cases {
		got := &txtar.Archive{Comment: archive.Comment, Files: slices.DeleteFunc(slices.Clone(archive.Files), isExpectation)}
		for _, f := range got.Files {
			now := files[path.Join(name, f.Name)]
			plain := strings.NewReplacer("\ufeff", "", "\r", "").Replace(now)
			if now != saved(plain) {
				m.t.Errorf("%s/%s has lost its line ends or its byte order mark", name, f.Name)
			}
			if plain != string(f.Data) {
				got.Files = append(got.Files, txtar.File{Name: "want/" + f.Name, Data: []byte(plain)})
			}
		}
		// A refusal starts with its file, and advice with its controller, which is named after its case.
		if lines := slices.DeleteFunc(slices.Collect(strings.Lines(printed)), func(line string) bool { return !strings.HasPrefix(line, "- "+name) }); len(lines) > 0 {
			got.Files = append(got.Files, txtar.File{Name: "printed", Data: []byte(strings.Join(lines, ""))})
		}
		if *updateCases {
			writeCaseFile(m.t, adoptCaseFile(name), string(txtar.Format(got)))
		} else if changes := diff.Diff(name, txtar.Format(archive), "got", txtar.Format(got)); changes != nil {
			m.t.Errorf("%s", changes)
		}
	}
}

func TestAdoptCases(t *testing.T) {
	t.Parallel()
	var names []string
	files, _ := filepath.Glob(adoptCaseFile("*"))
	for _, file := range files {
		names = append(names, strings.TrimSuffix(filepath.Base(file), ".txtar"))
	}
	m := newAdoptModule(t, asWritten, names...)
	printed, _ := m.adopt(false)
	if !strings.Contains(printed, "\nAdopted ") || strings.Contains(printed, "did not compile") {
		t.Fatal(printed)
	}
	m.check(printed, asWritten)
	goInCases(t, m.dir, "", "vet", "./...")
	if again, changed := m.adopt(false); changed || !strings.Contains(again, "Nothing to change.") {
		t.Errorf("a second run printed:\n%s", again)
	}
}

func TestAdoptDryRunAndLineEnds(t *testing.T) {
	t.Parallel()
	m := newAdoptModule(t, asOnWindows, "api", "filter", "marked")
	printed, changed := m.adopt(true, "./filter")
	if changed || !strings.Contains(printed, "\n+\treturn filterlate.Adopt(") || !strings.HasSuffix(printed, "\nWould adopt 3 of 3 controllers.\n") {
		t.Errorf("changed a file: %t, and printed:\n%s", changed, printed)
	}
	if printed, _ = m.adopt(false); !*updateCases {
		m.check(printed, asOnWindows)
	}
}

// This is no case, because one mention of NewQueue bears on the whole module.
func TestAdoptLeavesAControllerWithItsOwnQueue(t *testing.T) {
	t.Parallel()
	m := newAdoptModule(t, asWritten, "api", "variable")
	m.write("queue/queue.go", `package queue

import (
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
)

func add(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{}).WithOptions(controller.Options{NewQueue: nil}).Complete(nil)
}`)
	printed, _ := m.adopt(true)
	for _, want := range []string{"queue/queue.go:10: kindred brings its own queue", "variable/setup.go:28: kindred brings its own queue, and queue/queue.go,"} {
		if !strings.Contains(printed, want) {
			t.Errorf("%q is not in:\n%s", want, printed)
		}
	}
}

func TestAdoptChangesNothingOnAnError(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ file, text, want string }{
		"syntax error": {"other/other.go", "package other\n\nfunc {", "other/other.go:3:6: "},
		"type error":   {"filter/other.go", "package filter\n\nvar _ = missing", "filter/other.go:3:9: undefined: missing"},
		"other packages": {"generate.go", "package m\n\n//go:generate go tool kindred generate --output=pkg/gen ./api/...\n",
			"filter/setup.go: no go:generate line writes pkg/gen/filteralone"},
		"package is taken": {"internal/generated/filterlate/mine.go", "package filterlate\n\nfunc Adopt() {}", "Adopt redeclared"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newAdoptModule(t, asWritten, "api", "filter")
			m.write(c.file, c.text)
			if printed, changed := m.adopt(false); changed || !strings.Contains(printed, c.want) || !strings.HasSuffix(printed, "no file was changed") {
				t.Errorf("changed a file: %t, and printed:\n%s", changed, printed)
			}
		})
	}
}
