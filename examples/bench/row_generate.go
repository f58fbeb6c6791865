package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
)

//go:embed testdata/kind.go.tmpl
var kindTemplate string

const (
	module          = "github.com/kindred-gen/kindred"
	checkout        = "../.."
	kindsPerPackage = 10

	controllerGen operators.Side = "controller-gen"
)

// project is a module with this one's dependencies and API packages of its own.
type project struct {
	dir   string
	kinds int
}

// generate times both generators on projects without any output. Each must write for every kind.
func generate(ctx context.Context, l *lab, kinds int) error {
	dir, err := os.MkdirTemp("", "kindred-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	kindred := filepath.Join(dir, "kindred")
	if _, err := output(ctx, ".", "go", "build", "-o", kindred, module+"/cmd/kindred"); err != nil {
		return err
	}
	tool, err := output(ctx, checkout, "hack/tool.sh", "controller-gen")
	if err != nil {
		return err
	}

	p := project{filepath.Join(dir, "project"), kinds}
	if err := p.write(ctx); err != nil {
		return err
	}
	target := report.Times(8)
	if kinds >= 200 {
		target = report.Times(6)
	}
	took := l.meter(report.Seconds, target, "`kindred generate`, against `controller-gen object`").grows(report.Linear).leads()
	memory := l.meter(report.Bytes, report.Times(2), "Peak memory of `kindred generate`")
	generators := map[operators.Side][]string{controllerGen: {tool, "object", "paths=./api/..."}, operators.Kindred: {kindred, "generate", "./api/..."}}
	if err := l.inTurns(5, []operators.Side{controllerGen, operators.Kindred}, patience, func(side operators.Side) error {
		if err := p.clean(); err != nil {
			return err
		}
		used, err := p.measure(ctx, generators[side]...)
		if err != nil {
			return err
		}
		took.add(side, used.Wall.Seconds())
		memory.add(side, used.Peak)
		return p.verify(side)
	}); err != nil {
		return err
	}
	return l.timeOtherCommands(ctx, p, kindred)
}

// timeOtherCommands needs a project with kindred's output, which --check must find current.
func (l *lab) timeOtherCommands(ctx context.Context, p project, kindred string) error {
	for _, line := range []string{"kindred generate --check", "kindred graph", "go tool kindred generate"} {
		took, command := l.meter(report.Seconds, report.Target{}, "`"+line+"`"), append(strings.Fields(line), "./api/...")
		if command[0] == "kindred" {
			command[0] = kindred
		} else if _, err := p.measure(ctx, command...); err != nil { // The first use links the tool.
			return err
		}
		for range l.repeats(3, 1) {
			used, err := p.measure(ctx, command...)
			if err != nil {
				return err
			}
			took.add(operators.Kindred, used.Wall.Seconds())
		}
	}
	return nil
}

func output(ctx context.Context, dir string, command ...string) (string, error) {
	process := exec.CommandContext(ctx, command[0], command[1:]...)
	process.Dir, process.Stderr = dir, os.Stderr
	printed, err := process.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", process, err)
	}
	return strings.TrimSpace(string(printed)), nil
}

func (p project) write(ctx context.Context) error {
	files := map[string]string{}
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		files[name] = string(data)
	}
	for i := range p.kinds {
		group, kind := fmt.Sprint("group", i/kindsPerPackage), fmt.Sprint("Thing", i)
		files["api/"+group+"/v1/doc.go"] = "// +kubebuilder:object:generate=true\n// +groupName=" + group + ".example.com\npackage v1\n"
		files["api/"+group+"/v1/"+strings.ToLower(kind)+"_types.go"] = strings.ReplaceAll(kindTemplate, "KIND", kind)
	}
	for name, content := range files {
		path := filepath.Join(p.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
			return err
		}
	}
	root, err := filepath.Abs(checkout)
	if err == nil {
		_, err = output(ctx, p.dir, "go", "mod", "edit", "-module=example.com/project", "-replace="+module+"="+root, "-droprequire="+module+"/examples/database")
	}
	return err
}

// outputs has the files that a side's generator writes, and what they hold once for each kind.
var outputs = map[operators.Side]struct{ pattern, perKind string }{
	controllerGen:     {"api/*/v1/zz_generated.deepcopy.go", "List) DeepCopyObject()"},
	operators.Kindred: {"internal/generated/*/*.go", "\nfunc Setup("},
}

func (p project) clean() error {
	files, err := filepath.Glob(filepath.Join(p.dir, outputs[controllerGen].pattern))
	for _, file := range append(files, filepath.Join(p.dir, "internal")) {
		err = errors.Join(err, os.RemoveAll(file))
	}
	return err
}

func (p project) verify(side operators.Side) error {
	files, err := filepath.Glob(filepath.Join(p.dir, outputs[side].pattern))
	found := 0
	for _, file := range files {
		data, readErr := os.ReadFile(file)
		found, err = found+strings.Count(string(data), outputs[side].perKind), errors.Join(err, readErr)
	}
	return errors.Join(err, expect("kinds in the output", found, p.kinds))
}

func (p project) measure(ctx context.Context, command ...string) (used reading, err error) {
	process, err := job{Command: command}.process(ctx)
	if err != nil {
		return used, err
	}
	process.Dir = p.dir
	answer, err := process.Output()
	if err != nil {
		return used, err
	}
	err = json.Unmarshal(answer, &used)
	return used, err
}
