package project

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/internal/edit"
	"github.com/kindred-gen/kindred/templates/scaffold"
)

// Whole projects are in test/install. These tests cover layouts that kubebuilder does not write.

// run carries out a step on a module with these files, and returns their new texts and the to-do list.
func run(t *testing.T, step func(*project) error, files map[string]string) (map[string]string, string) {
	t.Helper()
	p := newProject(t.Context(), Options{Dir: t.TempDir(), Out: io.Discard})
	writeFiles(t, p.Dir, map[string]string{"go.mod": "module example.com/m\ngo 1.26\n"})
	writeFiles(t, p.Dir, files)
	check(t, p.run(p.findModule, p.readConfig, p.readSources, func() error { return step(p) }))
	after := map[string]string{}
	for name := range files {
		data, err := os.ReadFile(p.Abs(name))
		check(t, err)
		after[name] = string(data)
	}
	return after, strings.Join(p.todo, "\n")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
}

func TestTransform(t *testing.T) {
	const imports = "import ctrl \"sigs.k8s.io/controller-runtime\"\n"
	for name, c := range map[string]struct{ body, want string }{
		"one line":        {"ctrl.NewManager(nil, ctrl.Options{Scheme: s})", "ctrl.Options{Cache: cache.Options{DefaultTransform: kindred.TrimMetadata}, Scheme: s}"},
		"name taken":      {"cache := 1; ctrl.NewManager(nil, ctrl.Options{})", "Cache: cachepkg.Options{"},
		"variable":        {"m, err := ctrl.NewManager(nil, o)", "o.Cache.DefaultTransform = kindred.TrimMetadata\n\tm, err :="},
		"own cache":       {"ctrl.NewManager(nil, ctrl.Options{Cache : c})", ""},
		"own transform":   {"o.Cache.DefaultTransform = mine; m, err := ctrl.NewManager(nil, o)", ""},
		"from a function": {"m, err := ctrl.NewManager(nil, options())", ""},
	} {
		t.Run(name, func(t *testing.T) {
			before := "package main\n" + imports + "func  main()  { " + c.body + " }"
			after, todo := run(t, (*project).wireTransform, map[string]string{"main.go": before})
			got := after["main.go"]
			if c.want == "" && (got != before || !strings.Contains(todo, "main.go:3 configures the cache itself")) ||
				!strings.Contains(got, c.want) || !strings.Contains(got, "func  main()  {") {
				t.Errorf("got:\n%s\nto do: %s", got, todo)
			}
		})
	}
}

func TestEachProgramGetsTheTransform(t *testing.T) {
	program := func(imports, body string) string {
		return "package main\nimport ctrl \"sigs.k8s.io/controller-runtime\"\n" + imports + "\nfunc main() { " + body + " }"
	}
	const plain = "ctrl.NewManager(nil, ctrl.Options{})"
	after, todo := run(t, (*project).wireTransform, map[string]string{
		"cmd/a/main.go":    program("", "ctrl.NewManager(nil, ctrl.Options{Cache: cache.Options{DefaultTransform: kindred.TrimMetadata}})"),
		"cmd/b/main.go":    program("", plain),
		"cmd/c/main.go":    program(`import "example.com/m/options"`, "o := options.New(); m, err := ctrl.NewManager(nil, o)"),
		"cmd/d/main.go":    program("", plain+"; "+plain),
		"options/cache.go": "package options\nfunc New() (o Options) { o.Cache.DefaultTransform = mine; return o }",
	})
	for name, want := range map[string]int{"a": 1, "b": 1, "c": 0, "d": 2} {
		if got := after["cmd/"+name+"/main.go"]; strings.Count(got, "TrimMetadata") != want {
			t.Errorf("want %d transforms in:\n%s", want, got)
		}
	}
	if !strings.HasPrefix(todo, "cmd/c/main.go:4 configures") || strings.Count(todo, "configures") != 1 {
		t.Errorf("to do: %s", todo)
	}
}

func TestMakefile(t *testing.T) {
	for makefile, want := range map[string]string{
		"manifests generate: tools\n":                     "\nmanifests generate: kindred-generate\n",
		"manifests := a\n# generate: b\nbuild:":           "\nbuild: kindred-generate\n",
		"manifests::\ngenerate-docs:\n":                   "./...\n",
		"manifests:\n# go tool kindred generate\n":        "\nmanifests: kindred-generate\n",
		"manifests:\n\tgo tool kindred generate ./api\n":  "./api\n",
		"manifests:\n\t$(KINDRED) generate ./api\n":       "./api\n",
		"kindred-generate:\n\t./mine.sh\nmanifests: mine": "manifests: mine",
	} {
		after, _ := run(t, (*project).addMakeTarget, map[string]string{"Makefile": makefile})
		if got := after["Makefile"]; !strings.HasPrefix(got, makefile) || !strings.HasSuffix(got, want) {
			t.Errorf("%q became %q", makefile, got)
		}
	}
}

func TestMarkerPlace(t *testing.T) {
	const config = "resources:\n- {kind: Store, version: v1, controller: true, path: example.com/m/api}"
	for before, want := range map[string]string{
		"type Store struct{}": "// +kindred:controller\ntype Store struct{}",
		"// Store sells.\n// +genclient\ntype Store struct{}":               "// Store sells.\n// +genclient\n// +kindred:controller\ntype Store struct{}",
		"type (\nA int // +a\n\n// Store sells.\nStore struct{}\n)":         "type (\nA int // +a\n\n// Store sells.\n// +kindred:controller\nStore struct{}\n)",
		"//+kindred:controller:workers=2\n\n// Sells.\ntype Store struct{}": "//+kindred:controller:workers=2\n\n// Sells.\ntype Store struct{}",
	} {
		after, _ := run(t, (*project).markControllers, map[string]string{"PROJECT": config, "api/types.go": "package api\n" + before})
		if got := after["api/types.go"]; got != "package api\n"+want {
			t.Errorf("%q became %q", before, got)
		}
	}
}

func TestRenamedReconcilerIsFoundByItsBuilder(t *testing.T) {
	after, _ := run(t, (*project).markControllers, map[string]string{
		"PROJECT":             "resources:\n- {kind: Pod, version: v1, controller: true, path: k8s.io/api/core/v1}",
		"pkg/reaper/type.go":  "package reaper\ntype Reaper struct{}\n",
		"pkg/reaper/setup.go": "package reaper\nimport \"k8s.io/api/core/v1\"\nfunc (r *Reaper) Add() { b.For(&v1.Pod{}) }\n",
	})
	if got := after["pkg/reaper/type.go"]; !strings.Contains(got, "// +kindred:controller:for=k8s.io/api/core/v1.Pod\ntype Reaper") {
		t.Errorf("got:\n%s", got)
	}
}

func TestScaffoldLeavesWhatCannotCompile(t *testing.T) {
	const generated = "internal/generated/audit"
	for name, c := range map[string]struct{ declaration, imported, want string }{
		"beside its types": {"type Audit struct{}", "example.com/m/a", "needs a reconciler outside this package"},
		"interface":        {"type Audit interface{}", model.CoreV1, "Audit is not a plain struct"},
		"generic":          {"type Audit[T any] struct{}", model.CoreV1, "Audit is not a plain struct"},
		"alias":            {"type Audit = struct{}", model.CoreV1, "Audit is not a plain struct"},
	} {
		t.Run(name, func(t *testing.T) {
			before := "package a\n\n" + c.declaration + "\n"
			after, todo := run(t, func(p *project) error {
				return p.scaffold(scaffold.Reconciler{Generated: "example.com/m/" + generated, Receiver: "r", Controller: &model.Controller{
					Name: "audit", Package: "example.com/m/a", Marker: model.Marker{Target: "Audit"},
					Primary: &model.Kind{Name: "Pod", Type: &model.Type{Package: c.imported, Name: "Pod"}},
				}})
			}, map[string]string{"a/a.go": before, generated + "/" + generator.OutputFile: "package audit\n\nimport v1 \"" + c.imported + "\"\n"})
			if after["a/a.go"] != before || !strings.Contains(todo, c.want) {
				t.Errorf("got:\n%s\nto do: %s", after["a/a.go"], todo)
			}
		})
	}
}

func TestTidyAddsKubernetesForAMarkerAlone(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	after, _ := run(t, (*project).completeModule, map[string]string{
		"go.mod":  "module example.com/m\ngo 1.26\nrequire " + kindredModule + " v0.0.0\nreplace " + kindredModule + " => ./_kindred\nreplace k8s.io/api => ./_api\n",
		"main.go": "package main\n\n// +kindred:controller:for=Pod\ntype reconciler struct{}\n",

		"_kindred/go.mod":             "module " + kindredModule + "\ngo 1.26\nrequire k8s.io/api v0.0.0\n",
		"_kindred/runtime/runtime.go": "package runtime\n\nimport _ \"" + model.CoreV1 + "\"\n",
		"_api/go.mod":                 "module k8s.io/api\ngo 1.26\n",
		"_api/core/v1/types.go":       "package v1\n",
	})
	if !strings.Contains(after["go.mod"], "k8s.io/api v0.0.0") {
		t.Errorf("go.mod lacks k8s.io/api:\n%s", after["go.mod"])
	}
}

func TestScaffoldForAnUnexportedReconcilerInMain(t *testing.T) {
	var test edit.TextFile
	_, todo := run(t, func(p *project) error {
		err := p.scaffold(scaffold.Reconciler{Generated: "example.com/m/internal/generated/pod", Receiver: "r", Controller: &model.Controller{
			Name: "pod", Package: "example.com/m", Marker: model.Marker{Target: "reconciler"},
			Primary: &model.Kind{Name: "Pod", Type: &model.Type{Package: model.CoreV1, Name: "Pod"}},
		}})
		test, _ = p.ReadText("main_test.go")
		return err
	}, map[string]string{"main.go": "package main\n\ntype reconciler struct{}\n"})
	if !strings.Contains(test.Text, "func TestReconciler(") || !strings.Contains(todo, "(&reconciler{}).SetupWithManager") {
		t.Errorf("got:\n%s\nto do: %s", test.Text, todo)
	}
}
