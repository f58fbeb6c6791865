// Package workshop gives a test a folder outside the checkout, and a shell in it with the tools that
// an operator's author has.
package workshop

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kindred-gen/kindred/internal/controlplane"
)

// envtest logs through controller-runtime, which complains with a stack trace if it has no logger.
func init() { log.SetLogger(logr.Discard()) }

// Checkout is the root of kindred's own module.
func Checkout() string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(thisFile, "..", "..", "..", "..")
}

// Sources returns the files of kindred's own module by their names, as they are in the working
// tree. Reading them also tells go test that a cached result depends on them.
func Sources(t *testing.T) map[string]string {
	return readTree(t, Checkout(), func(dir string) bool {
		_, err := os.Stat(filepath.Join(Checkout(), dir, "go.mod"))
		return err == nil
	})
}

func readTree(t *testing.T, root string, skip func(dir string) bool) map[string]string {
	t.Helper()
	files := map[string]string{}
	Must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
		case entry.IsDir() && (entry.Name()[0] == '.' || entry.Name() == "bin" || skip(name)):
			return fs.SkipDir
		case entry.Type().IsRegular() && entry.Name() != ".git":
			var data []byte
			data, err = os.ReadFile(filepath.Join(root, name))
			files[name] = string(data)
		}
		return err
	}))
	return files
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Shop is a folder and an environment.
type Shop struct {
	t *testing.T
	// Dir is where commands run and where file names start.
	Dir string
	// Bin is first on PATH, and go install puts programs there.
	Bin string
	Env []string
}

// New returns an empty folder. kubebuilder's Makefile finds this repository's controller-gen and
// control plane there in place of those that it would download.
func New(t *testing.T) *Shop {
	t.Helper()
	root := t.TempDir()
	s := &Shop{t: t, Dir: filepath.Join(root, "operator"), Bin: filepath.Join(root, "bin")}
	Must(t, os.Mkdir(s.Dir, 0o755))
	Must(t, os.Mkdir(s.Bin, 0o755))
	assets, err := controlplane.Assets()
	Must(t, err)
	s.Env = append(os.Environ(),
		"PATH="+strings.Join([]string{s.Bin, assets, os.Getenv("PATH")}, string(os.PathListSeparator)),
		"GOBIN="+s.Bin, "LOCALBIN="+s.Bin, "GOWORK=off", "MAKEFLAGS=", "CONTROLLER_TOOLS_VERSION=local", "ENVTEST_VERSION=local",
		// Nothing may reach the cluster that the developer works with.
		"KUBECONFIG="+filepath.Join(root, "no-cluster"), "USE_EXISTING_CLUSTER=false", "KUBEBUILDER_ASSETS="+assets,
	)
	s.provide("controller-gen", fmt.Sprintf(`exec %q "$@"`, s.Tool("controller-gen")))
	s.provide("setup-envtest", fmt.Sprintf("echo %q", assets))
	return s
}

// Tool returns the path of a program that hack/tool.sh pins.
func (s *Shop) Tool(name string) string {
	s.t.Helper()
	path, err := exec.Command(filepath.Join(Checkout(), "hack", "tool.sh"), name).Output()
	if err != nil {
		s.t.Fatalf("hack/tool.sh %s: %v", name, err)
	}
	return strings.TrimSpace(string(path))
}

// provide installs a script the way the Makefile installs a tool.
func (s *Shop) provide(name, script string) {
	versioned := filepath.Join(s.Bin, name+"-local")
	Must(s.t, os.WriteFile(versioned, []byte("#!/bin/sh\n"+script+"\n"), 0o755))
	Must(s.t, os.Symlink(versioned, filepath.Join(s.Bin, name)))
}

// Try runs a bash script until its first failure, and returns all that it printed. What the script
// leaves running ends with the test.
func (s *Shop) Try(script string) (string, error) {
	s.t.Helper()
	// A file and not a pipe, which a process in the background would keep open.
	file, err := os.CreateTemp(s.Bin, "output")
	Must(s.t, err)
	defer file.Close()
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.Dir, s.Env, file, file
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	started := time.Now()
	Must(s.t, cmd.Start())
	failure := cmd.Wait()
	if group := -cmd.Process.Pid; syscall.Kill(group, 0) == nil {
		s.t.Cleanup(func() { _ = syscall.Kill(group, syscall.SIGKILL) })
	}
	first, _, _ := strings.Cut(script, "\n")
	s.t.Logf("%5.1fs  %s", time.Since(started).Seconds(), first)
	output, err := os.ReadFile(file.Name())
	Must(s.t, err)
	return string(bytes.TrimSpace(output)), failure
}

// Run is [Shop.Try] for a script that has to succeed and to print each of want.
func (s *Shop) Run(script string, want ...string) string {
	s.t.Helper()
	output, err := s.Try(script)
	if err != nil {
		s.t.Fatalf("%s\n%v\n%s", script, err, output)
	}
	Contains(s.t, output, want...)
	return output
}

// Contains checks that text holds each of want.
func Contains(t *testing.T, text string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

// Read returns a file's text.
func (s *Shop) Read(name string) string {
	s.t.Helper()
	data, err := os.ReadFile(filepath.Join(s.Dir, name))
	Must(s.t, err)
	return string(data)
}

// Write writes a file, and makes its folder.
func (s *Shop) Write(name, text string) {
	s.t.Helper()
	path := filepath.Join(s.Dir, name)
	Must(s.t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(s.t, os.WriteFile(path, []byte(text), 0o644))
}

// Replace changes text that a file has exactly once.
func (s *Shop) Replace(name, old, replacement string) {
	s.t.Helper()
	text := s.Read(name)
	if n := strings.Count(text, old); n != 1 {
		s.t.Fatalf("%s has this %d times:\n%s\n\nin:\n%s", name, n, old, text)
	}
	s.Write(name, strings.Replace(text, old, replacement, 1))
}

// Files returns the folder's files by their names.
func (s *Shop) Files() map[string]string {
	return readTree(s.t, s.Dir, func(string) bool { return false })
}
