package controlplane

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Stand-ins for the installers, so that the choice between them is tested without a download.
const (
	failing = "exit 1"
	// It is called as: micromamba create --quiet --yes --prefix DIR ...
	micromamba = `mkdir -p "$5/bin" && cd "$5/bin" && touch kube-apiserver kube-controller-manager kubectl && chmod +x *`
	// It is called as: go build -C MODULE -o FILE PACKAGE
	goBuild      = `mkdir -p "${5%/*}" && touch "$5" && chmod +x "$5"`
	setupEnvtest = "printf /from/setup-envtest"
)

func TestAssets(t *testing.T) {
	given := t.TempDir()
	for _, program := range []string{"kube-apiserver", "etcd"} {
		must(t, os.WriteFile(filepath.Join(given, program), nil, 0o755))
	}
	for name, c := range map[string]struct {
		variable        string
		installers      map[string]string
		want, wantError string
	}{
		"the variable wins":      {variable: given, installers: map[string]string{"micromamba": micromamba, "go": goBuild}, want: given},
		"a wrong variable":       {variable: t.TempDir(), wantError: "holds no kube-apiserver"},
		"micromamba comes first": {installers: map[string]string{"micromamba": micromamba, "go": goBuild, "setup-envtest": setupEnvtest}, want: "my cache/kindred/kubernetes-"},
		"micromamba fails":       {installers: map[string]string{"micromamba": failing, "setup-envtest": setupEnvtest}, want: "/from/setup-envtest"},
		"no micromamba":          {installers: map[string]string{"setup-envtest": setupEnvtest}, want: "/from/setup-envtest"},
		"the download fails":     {installers: map[string]string{"setup-envtest": failing}, wantError: "install micromamba"},
		"nothing installs":       {installers: map[string]string{"go": failing}, wantError: "install setup-envtest"},
	} {
		t.Run(name, func(t *testing.T) {
			bin := t.TempDir()
			for _, utility := range []string{"awk", "cat", "chmod", "dirname", "mkdir", "mktemp", "mv", "rm", "touch"} {
				path, err := exec.LookPath(utility)
				must(t, err)
				must(t, os.Symlink(path, filepath.Join(bin, utility)))
			}
			for installer, body := range c.installers {
				must(t, os.WriteFile(filepath.Join(bin, installer), []byte("#!/bin/sh\n"+body), 0o755))
			}
			t.Setenv("PATH", bin)
			t.Setenv("XDG_CACHE_HOME", filepath.Join(t.TempDir(), "my cache"))
			t.Setenv("KUBEBUILDER_ASSETS", c.variable)

			got, err := Assets()
			if c.wantError != "" {
				if err == nil || !strings.Contains(err.Error(), c.wantError) {
					t.Fatalf("got %q, %v; want an error with %q", got, err, c.wantError)
				}
				return
			}
			if err != nil || !strings.Contains(got, c.want) {
				t.Fatalf("got %q, %v; want a folder with %q", got, err, c.want)
			}
		})
	}
}
