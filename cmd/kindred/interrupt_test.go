package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// startWriting returns a run of many controllers that has just written its first.
func startWriting(t *testing.T, dir string) (cmd *exec.Cmd, ended <-chan error) {
	cmd = exec.CommandContext(t.Context(), "kindred", "generate", "--output", "out", ".")
	cmd.Dir = dir
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for len(done) == 0 {
		if _, err := os.Stat(filepath.Join(dir, "out")); err == nil {
			break
		}
	}
	return cmd, done
}

func TestInterruptedRuns(t *testing.T) {
	t.Parallel()
	const controllers = 200
	var source strings.Builder
	for i := range controllers {
		fmt.Fprintf(&source, "\n// +kindred:controller:for=Pod,name=c%d\ntype R%[1]d struct{}\n", i)
	}
	for name, disturb := range map[string]func(t *testing.T, dir string){
		"SIGTERM": func(t *testing.T, dir string) {
			cmd, ended := startWriting(t, dir)
			_ = cmd.Process.Signal(syscall.SIGTERM) // it may have finished
			<-ended
		},
		"SIGKILL and another run": func(t *testing.T, dir string) {
			cmd, ended := startWriting(t, dir)
			_ = cmd.Process.Kill() // it may have finished
			<-ended
			if _, ended := startWriting(t, dir); <-ended != nil {
				t.Error("the second run failed")
			}
		},
		"two runs at once": func(t *testing.T, dir string) {
			other := exec.CommandContext(t.Context(), "kindred", "generate", "--output", "out", ".")
			other.Dir = dir
			if err := other.Start(); err != nil {
				t.Fatal(err)
			}
			_, ended := startWriting(t, dir)
			if first, second := other.Wait(), <-ended; first != nil || second != nil {
				t.Errorf("the runs ended with %v and %v", first, second)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			writeCaseFile(t, filepath.Join(dir, "go.mod"), "module example.com/m\n")
			writeCaseFile(t, filepath.Join(dir, "r.go"), "package m\n"+source.String())
			disturb(t, dir)
			all, _ := filepath.Glob(filepath.Join(dir, "out/*/*"))
			complete, _ := filepath.Glob(filepath.Join(dir, "out/*/*.go"))
			if len(all) != controllers || len(complete) != controllers {
				t.Errorf("found %d files, of which %d are complete; want %d", len(all), len(complete), controllers)
			}
		})
	}
}
