package project

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/kindred-gen/kindred/internal/edit"
)

const kubernetesAPI = "k8s.io/api"

// kubernetesRelease matches a module that is released with Kubernetes, and its version.
var kubernetesRelease = regexp.MustCompile(`^k8s\.io/[\w-]+@v0\.[1-9]\d+\.\d+$`)

// alignKubernetes raises the modules that are released with k8s.io/api along with it, since each
// compiles only against its own minor version. It reports whether it changed go.mod.
func (p *project) alignKubernetes() (bool, error) {
	// A pattern makes the go command load every requirement, and write the outcome to go.mod.
	selected, err := p.goCommand("list", "-mod=mod", "-m", "-e", "-f={{if eq .Path `"+kubernetesAPI+"`}}{{.Version}}{{end}}", kubernetesAPI+"...")
	if err != nil {
		return false, err
	}
	now, err := readGoMod(p.Root)
	if err != nil {
		return false, err
	}
	minor, oldMinor := semver.MajorMinor(selected), semver.MajorMinor(required(p.before, kubernetesAPI))
	var flags []string
	for _, r := range now.Require {
		own := semver.MajorMinor(r.Mod.Version)
		// A go get of kindred has raised k8s.io/api already, and shows in what no longer compiles.
		broken := slices.ContainsFunc(p.built.failures(), func(pkg compiledPackage) bool { return pkg.Module.Path == r.Mod.Path })
		if kubernetesRelease.MatchString(r.Mod.String()) && semver.Compare(own, minor) < 0 && (own == oldMinor || broken) {
			flags = append(flags, "-require="+r.Mod.Path+"@"+selected)
		}
	}
	if len(flags) == 0 {
		return false, nil
	}
	_, err = p.goCommand(append([]string{"mod", "edit"}, flags...)...)
	return true, err
}

// raised describes the direct requirements that are newer than they were, or returns "".
func (p *project) raised() (string, error) {
	after, err := readGoMod(p.Root)
	if err != nil {
		return "", err
	}
	var raised []string
	if p.before.Go != nil && p.before.Go.Version != after.Go.Version {
		raised = append(raised, "go to "+after.Go.Version)
	}
	for _, r := range p.before.Require {
		if now := required(after, r.Mod.Path); !r.Indirect && now != "" && now != r.Mod.Version {
			raised = append(raised, r.Mod.Path+" to "+now)
		}
	}
	return strings.Join(raised, ", "), nil
}

// droppedImports names the imports that a raised module no longer has, or returns nil. For such an
// import go mod tidy tries the module's latest version, and reports whatever goes wrong with that.
func (p *project) droppedImports() error {
	now, err := readGoMod(p.Root)
	if err != nil {
		return err
	}
	isRaised := func(module string) bool { return required(now, module) != required(p.before, module) }
	folders := map[string]string{}
	var dropped []error
	check := func(place, importPath string) {
		module := moduleOf(p.before, importPath)
		if !isRaised(module) {
			return
		}
		version := required(now, module)
		if _, known := folders[module]; !known {
			folders[module] = p.download(module + "@" + version)
		}
		if _, err := os.Stat(filepath.Join(folders[module], strings.TrimPrefix(importPath, module))); err != nil && folders[module] != "" {
			dropped = append(dropped, fmt.Errorf("%s imports %s, which is not in %s %s, the oldest that works with kindred", place, importPath, module, version))
		}
	}
	for _, f := range p.Files {
		for _, spec := range f.Syntax.Imports {
			check(f.Place(spec), edit.ImportPath(spec))
		}
	}
	for _, pkg := range p.built.packages {
		if pkg.Module.Path != p.Path && !isRaised(pkg.Module.Path) {
			for _, importPath := range pkg.Imports {
				check("the dependency "+pkg.ImportPath, importPath)
			}
		}
	}
	return errors.Join(dropped...)
}

// download returns the folder of a module's version, or "" where it cannot be had.
func (p *project) download(moduleAtVersion string) string {
	var downloaded struct{ Dir string }
	if out, err := p.goCommand("mod", "download", "-json", moduleAtVersion); err != nil || json.Unmarshal([]byte(out), &downloaded) != nil {
		return ""
	}
	return downloaded.Dir
}

// moduleOf returns the requirement that provides a package, or "".
func moduleOf(mod *modfile.File, importPath string) (module string) {
	for _, r := range mod.Require {
		if len(r.Mod.Path) > len(module) && strings.HasPrefix(importPath+"/", r.Mod.Path+"/") {
			module = r.Mod.Path
		}
	}
	return module
}
