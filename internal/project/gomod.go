package project

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

const (
	kindredModule = "github.com/kindred-gen/kindred"
	kindredTool   = kindredModule + "/cmd/kindred"
)

func (p *project) findModule() error {
	goMod, err := p.goCommand("env", "GOMOD")
	if err != nil {
		return err
	}
	if goMod == "" || goMod == os.DevNull {
		return errors.New("this folder is in no Go module: run kubebuilder init or go mod init first")
	}
	p.Root = filepath.Dir(goMod)
	if err := p.Remember("go.mod", "go.sum", "go.work.sum"); err != nil {
		return err
	}
	if p.before, err = readGoMod(p.Root); err != nil {
		return err
	}
	if p.Path = p.before.Module.Mod.Path; p.Path == kindredModule {
		return errors.New("this is kindred's own module: run the command in your operator's")
	}
	return nil
}

func readGoMod(dir string) (*modfile.File, error) {
	name := filepath.Join(dir, "go.mod")
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	mod, err := modfile.Parse(name, data, nil)
	if err == nil && mod.Module == nil {
		err = fmt.Errorf("%s has no module line", name)
	}
	return mod, err
}

func required(mod *modfile.File, path string) string {
	for _, r := range mod.Require {
		if r.Mod.Path == path {
			return r.Mod.Version
		}
	}
	return ""
}

func kindredReplace(mod *modfile.File) *modfile.Replace {
	for _, r := range mod.Replace {
		if r.Old.Path == kindredModule {
			return r
		}
	}
	return nil
}

// addTool makes go tool kindred work.
func (p *project) addTool() error {
	flags, changes, err := p.toolEdits()
	if err == nil && len(flags) > 0 {
		_, err = p.goCommand(append([]string{"mod", "edit"}, flags...)...)
	}
	if err != nil {
		return err
	}
	aligned, err := p.alignKubernetes()
	if aligned {
		changes = append(changes, "kept the modules of Kubernetes at one minor version")
	}
	if err != nil || len(changes) == 0 {
		return err
	}
	for _, change := range changes {
		p.Report("go.mod", "%s", change)
	}
	return p.tidy()
}

// toolEdits returns the flags of go mod edit that go.mod still needs, and their descriptions.
func (p *project) toolEdits() (flags, changes []string, err error) {
	version, replace := required(p.before, kindredModule), kindredReplace(p.before)
	newVersion := module.ZeroPseudoVersion("v0")
	switch {
	case replace != nil:
		newVersion = cmp.Or(replace.Old.Version, replace.New.Version, newVersion)
		if p.Source != "" && p.checkoutPath(p.Source) != replace.New.Path {
			p.leave("go.mod already replaces kindred with %s, so --source was not used. Remove that line to use it.", replace.New.Path)
		}
	case version == "" || p.Source != "":
		checkout, release := p.origin()
		if newVersion = cmp.Or(release, newVersion); release != "" {
			break
		}
		if mod, err := readGoMod(checkout); err != nil || mod.Module.Mod.Path != kindredModule {
			return nil, nil, fmt.Errorf("%s is not a checkout of kindred: name one with --source", checkout)
		}
		checkout = p.checkoutPath(checkout)
		flags = append(flags, "-replace="+kindredModule+"="+checkout)
		changes = append(changes, "replaced kindred with the checkout at "+checkout)
		if p.Exists("Dockerfile") {
			p.leave("An image build cannot see that checkout. Before one, run go mod vendor, add the line !vendor to\n.dockerignore, and remove RUN go mod download from the Dockerfile.")
		}
	}
	if version == "" {
		flags = append(flags, "-require="+kindredModule+"@"+newVersion)
		changes = append(changes, "required "+kindredModule)
	}
	if !slices.ContainsFunc(p.before.Tool, func(tool *modfile.Tool) bool { return tool.Path == kindredTool }) {
		flags = append(flags, "-tool="+kindredTool)
		changes = append(changes, "added the tool kindred")
	}
	return flags, changes, nil
}

// origin says where to get kindred: from a checkout, or else in the version that go install fetched.
func (p *project) origin() (checkout, version string) {
	if p.Source != "" {
		return p.Source, ""
	}
	// A workspace may provide it.
	if dir, _ := p.goCommand("list", "-m", "-f={{if or .Main .Replace}}{{.Dir}}{{end}}", kindredModule); dir != "" {
		return dir, ""
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Path == kindredModule && info.Main.Sum != "" {
		return "", info.Main.Version
	}
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(thisFile, "..", "..", ".."), ""
}

// checkoutPath spells a folder for go.mod. It is relative where the user's was, or where the
// folder is in the module.
func (p *project) checkoutPath(dir string) string {
	absolute, _ := filepath.Abs(dir)
	relative, err := filepath.Rel(p.Root, absolute)
	switch {
	case err == nil && filepath.IsLocal(relative):
		return "./" + filepath.ToSlash(relative)
	case err == nil && !filepath.IsAbs(dir):
		return filepath.ToSlash(relative)
	default:
		return absolute
	}
}

// finishModule adds what the new code imports, and reports the versions that kindred raised.
func (p *project) finishModule() error {
	if len(p.Changes) == 0 {
		return nil
	}
	if err := p.tidy(); err != nil {
		return err
	}
	raised, err := p.raised()
	if err != nil {
		return err
	}
	if raised != "" {
		p.Report("go.mod", "raised %s", raised)
	}
	if p.Exists("vendor/modules.txt") {
		p.Report("vendor", "brought up to date")
	}
	p.checkDockerfile()
	p.leave("%s", p.afterEdits)
	return nil
}
