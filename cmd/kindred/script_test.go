package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"sigs.k8s.io/controller-tools/pkg/deepcopy"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/kindred-gen/kindred/generator"
)

var (
	updateCases       = flag.Bool("update", false, "rewrite the expected files under testdata")
	repositoryRoot, _ = filepath.Abs("../..")
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"kindred": main, "combined": combinedMain})
}

// combinedMain is a user's own binary, with kindred beside controller-gen's generators.
func combinedMain() {
	registry := &markers.Registry{}
	err := genall.RegisterOptionsMarkers(registry)
	for name, g := range map[string]genall.Generator{"kindred": generator.Generator{}, "object": deepcopy.Generator{}, "rbac": rbac.Generator{}} {
		err = errors.Join(err, registry.Define(name, markers.DescribesPackage, g))
	}
	run, optionsErr := genall.FromOptions(registry, os.Args[1:])
	if err = errors.Join(err, optionsErr); err != nil || run.Run() {
		fmt.Fprintln(os.Stderr, "failed:", err)
		os.Exit(1)
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	buildCache, moduleCache, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	testscript.Run(t, testscript.Params{
		Dir:           filepath.Join(repositoryRoot, "testdata/script"),
		UpdateScripts: *updateCases,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "GOCACHE="+buildCache, "GOMODCACHE="+moduleCache, "GOPROXY=off", "GOTOOLCHAIN=local", "REPOSITORY="+repositoryRoot)
			return writeCaseModule(env.WorkDir)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"replace": replaceInFile, "repeat": repeatInFile, "age": ageFile, "aged": isAged},
	})
}

// example is the module whose dependencies the cases have, so that one compile of them serves both.
var example = filepath.Join(repositoryRoot, "examples/shop")

// downloadDependencies lets the scripts run with no network.
var downloadDependencies = sync.OnceValue(func() error {
	if output, err := exec.Command("go", "mod", "download", "-C", example).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})

// writeCaseModule makes dir the module example.com/m. A go.mod that is already there is kept.
func writeCaseModule(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
		return nil
	}
	mod, modErr := os.ReadFile(filepath.Join(example, "go.mod"))
	sum, sumErr := os.ReadFile(filepath.Join(example, "go.sum"))
	moved := strings.NewReplacer("github.com/kindred-gen/kindred/examples/shop", "example.com/m", "=> ../..", "=> "+strconv.Quote(repositoryRoot))
	return errors.Join(modErr, sumErr, downloadDependencies(),
		os.CopyFS(dir, os.DirFS(filepath.Join(repositoryRoot, "testdata/module"))),
		os.WriteFile(filepath.Join(dir, "go.mod"), []byte(moved.Replace(string(mod))), 0o644),
		os.WriteFile(filepath.Join(dir, "go.sum"), sum, 0o644))
}

// replaceInFile is "replace file old new", with Go's escapes in old and new.
func replaceInFile(ts *testscript.TestScript, _ bool, args []string) {
	text, old := ts.ReadFile(args[0]), unescape(ts, args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s has no %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, unescape(ts, args[2]))), 0o644))
}

// repeatInFile is "repeat file old count text". In text, <i> counts from 0 and <j> from 1.
func repeatInFile(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[2])
	ts.Check(err)
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.NewReplacer("<i>", strconv.Itoa(i), "<j>", strconv.Itoa(i+1)).Replace(args[3]))
	}
	replaceInFile(ts, false, []string{args[0], args[1], all.String()})
}

func unescape(ts *testscript.TestScript, text string) string {
	unescaped, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	ts.Check(err)
	return unescaped
}

var longAgo = time.Date(2001, time.February, 3, 4, 5, 6, 0, time.UTC)

// ageFile backdates a file, so that isAged can tell whether it has been written since.
func ageFile(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.Chtimes(ts.MkAbs(args[0]), longAgo, longAgo))
}

func isAged(ts *testscript.TestScript, negated bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if info.ModTime().Equal(longAgo) == negated {
		ts.Fatalf("%s was modified at %v", args[0], info.ModTime())
	}
}
