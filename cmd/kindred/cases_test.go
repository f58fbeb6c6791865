package main

import (
	"bytes"
	"fmt"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/kindred-gen/kindred/generator"
	"github.com/kindred-gen/kindred/markers"
)

// caseCheck is one line of a case's checks.
type caseCheck struct{ question, want string }

// TestCases generates every case into one module, so that one build vets and runs them all.
func TestCases(t *testing.T) {
	t.Parallel()
	module := t.TempDir()
	if kept := os.Getenv("KINDRED_CASES_DIR"); kept != "" {
		module = kept
	}
	if err := writeCaseModule(module); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(repositoryRoot, "testdata/cases/*.txtar"))
	var checks []caseCheck
	var imports strings.Builder
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".txtar")
		t.Run(name, func(t *testing.T) {
			more, packages := generateCase(t, file, filepath.Join(module, name))
			checks = append(checks, more...)
			for _, pkg := range packages {
				fmt.Fprintf(&imports, "import _ %q\n", "example.com/m/"+name+"/generated/"+pkg)
			}
		})
	}
	if t.Failed() {
		return
	}
	if len(checks) == 0 {
		t.Fatal("found no checks")
	}
	writeCaseFile(t, filepath.Join(module, "main.go"), "package main\n\nimport \"example.com/m/probe\"\n"+imports.String()+"\nfunc main() { probe.Main() }\n")
	var questions strings.Builder
	for _, check := range checks {
		questions.WriteString(check.question + "\n")
	}
	answers := strings.Split(goInCases(t, module, questions.String(), "run", "."), "\n")
	for i, check := range checks {
		if answers[i] != check.want {
			t.Errorf("%s\n got: %s\nwant: %s", check.question, answers[i], check.want)
		}
	}
	goInCases(t, module, "", "vet", "./...")
}

func TestEveryArgumentHasACase(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(repositoryRoot, "testdata/cases/*.txtar"))
	used := map[string]bool{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if m, fault := markers.Parse(strings.TrimLeft(line, "\t/ ")); fault == nil {
				for _, w := range m.Written {
					used[m.Definition.Name+":"+w.Name] = true
				}
			}
		}
	}
	for _, d := range markers.Definitions {
		for _, argument := range d.Arguments() {
			if name := d.Name + ":" + argument.Name; !used[name] {
				t.Errorf("no case has %s%s", markers.Prefix, name)
			}
		}
	}
}

// generateCase returns the case's checks and the names of its generated packages.
func generateCase(t *testing.T, file, dir string) (checks []caseCheck, packages []string) {
	archive, err := txtar.ParseFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range archive.Files {
		writeCaseFile(t, filepath.Join(dir, f.Name), string(f.Data))
	}
	opts := generator.Options{Dir: dir, Output: "generated"}
	if err := os.RemoveAll(filepath.Join(dir, opts.Output)); err != nil {
		t.Fatal(err)
	}
	plan, err := generator.NewPlan(opts)
	if err != nil {
		t.Fatal(err)
	}
	if err := plan.Apply(); err != nil {
		t.Fatal(err)
	}
	if again, err := generator.NewPlan(opts); err != nil || len(again.Changes) > 0 {
		t.Fatalf("a second run is not the same: %v", err)
	}
	for i, c := range plan.Project.Controllers {
		output := plan.Changes[i].New
		if formatted, _ := format.Source(output); !bytes.Equal(formatted, output) {
			t.Errorf("gofmt changes %s:\n%s", c.Name, diff.Diff("output", output, "gofmt", formatted))
		}
		if j := slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == "want/"+c.Name }); j >= 0 {
			if *updateCases {
				archive.Files[j].Data = output
				writeCaseFile(t, file, string(txtar.Format(archive)))
			} else if changes := diff.Diff("want", archive.Files[j].Data, "got", output); changes != nil {
				t.Errorf("%s", changes)
			}
		}
		packages = append(packages, c.PackageName())
		writeCaseFile(t, filepath.Join(dir, "generated", c.PackageName(), "probe.go"), registration(filepath.Base(dir), c.PackageName(), output))
	}
	text, _ := os.ReadFile(filepath.Join(dir, "checks"))
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			question, want, _ := strings.Cut(line, " => ")
			checks = append(checks, caseCheck{filepath.Base(dir) + "/" + question, want})
		}
	}
	return checks, packages
}

var rbacMarker = regexp.MustCompile(`(?m)^// \+kubebuilder:rbac:.*`)

// registration is a file that hands a generated package's declaration and RBAC markers to the probe.
func registration(caseName, controller string, output []byte) string {
	var arguments []string
	if bytes.Contains(output, []byte("type KeyHooks ")) {
		arguments = append(arguments, "struct{ KeyHooks }{}")
	}
	if bytes.Contains(output, []byte("type noHooks ")) {
		arguments = append(arguments, "noHooks{}")
	}
	fields := "nil"
	if bytes.Contains(output, []byte("var statusFields ")) {
		fields = "statusFields"
	}
	return fmt.Sprintf("package %s\n\nimport \"example.com/m/probe\"\n\nfunc init() { probe.Register(%q, declare(%s), %q, %s) }\n",
		controller, caseName+"/"+controller, strings.Join(arguments, ", "), bytes.Join(rbacMarker.FindAll(output, -1), []byte("\n")), fields)
}

func writeCaseFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func goInCases(t *testing.T, dir, stdin string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}
