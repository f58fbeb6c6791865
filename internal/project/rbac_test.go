package project

import (
	"strings"
	"testing"

	"github.com/kindred-gen/kindred/generator"
)

func TestRoleIsWrittenFromTheGeneratedPackages(t *testing.T) {
	// In a recipe, ^ is where the generated packages have to be added.
	for name, c := range map[string]struct {
		recipe, rest string
		asks         bool
	}{
		"everything":         {recipe: `gen rbac:roleName=a crd paths="./..."`},
		"already":            {recipe: `gen rbac:roleName=a paths=./pkg/... paths=example.com/m/internal/generated/store`},
		"a list":             {recipe: "gen \\\n\t\t^rbac:roleName=a output:rbac:dir=x\\\n\t\tpaths=\"{./api/..., ./pkg/...}\""},
		"semicolons":         {recipe: `gen ^"rbac:roleName=a" paths="./api/...;./pkg/..."`},
		"a variable":         {recipe: `gen ^rbac:roleName=a $(PATHS)`, rest: "PATHS ?= paths=./api/... \\\n paths=./pkg/...\n"},
		"a variable for all": {recipe: `gen rbac:roleName=a paths=${PATHS}`, rest: "PATHS = ./pkg/...;$(MORE)\nMORE := ./internal/...\n"},
		"with the markers":   {recipe: "gen ^rbac:roleName=a paths=./pkg/...\n\tgen rbac:roleName=a crd paths=./api/..."},
		"another module":     {recipe: "gen ^rbac:roleName=a paths=./pkg/...\n\tcd api; gen rbac:roleName=a paths=./..."},
		"commented out":      {recipe: "# gen rbac:roleName=a paths=./...\n\tgen ^rbac:roleName=a paths=./pkg/..."},
		"two roles":          {recipe: "gen rbac:roleName=a paths=./pkg/...\n\tgen rbac:roleName=b paths=./pkg/...", asks: true},
		"all in a variable":  {recipe: "gen $(OPTIONS)", rest: "OPTIONS = rbac:roleName=a paths=./pkg/... $(OPTIONS)\n", asks: true},
		"a script":           {recipe: "hack/manifests.sh", asks: true},
	} {
		for _, file := range []string{"Makefile", "make/rules.mk"} {
			t.Run(name+" in "+file, func(t *testing.T) {
				makefile := c.rest + "manifests:\n\t" + c.recipe + "\n"
				files := map[string]string{
					"Makefile":     "include make/*.mk\n",
					"api/types.go": "package api\n",
					"pkg/store.go": "package pkg\n\n// " + rbacMarker + ":groups=batch,resources=jobs,verbs=get\n",

					"internal/generated/store/" + generator.OutputFile: "package store\n\n// " + rbacMarker + "\n",
				}
				files[file] = strings.ReplaceAll(makefile, "^", "")
				after, todo := run(t, func(p *project) error {
					p.generated = map[string]string{"store": "example.com/m/internal/generated/store"}
					if err := p.wireRBAC(); err != nil || c.asks {
						return err
					}
					return p.wireRBAC()
				}, files)
				const option = "paths=./internal/generated/..."
				if after[file] != strings.ReplaceAll(makefile, "^", option+" ") || strings.Contains(todo, option) != c.asks {
					t.Errorf("got:\n%s\nto do: %s", after[file], todo)
				}
			})
		}
	}
}

func TestDockerfileThatCopiesSomeFolders(t *testing.T) {
	for dockerfile, asks := range map[string]bool{
		"COPY go.mod go.mod\nCOPY pkg/ pkg/\n":                  true,
		"COPY pkg/ pkg/\nCOPY internal/ internal/\n":            false,
		"COPY . .\nCOPY --from=builder /workspace/manager ./\n": false,
		"COPY bin/manager /manager\n":                           false,
	} {
		_, todo := run(t, func(p *project) error {
			p.generated = map[string]string{"store": "example.com/m/internal/generated/store"}
			p.checkDockerfile()
			return nil
		}, map[string]string{"Dockerfile": dockerfile, "pkg/store.go": "package pkg\n"})
		if strings.Contains(todo, "COPY internal/generated/ internal/generated/") != asks {
			t.Errorf("%q leaves: %s", dockerfile, todo)
		}
	}
}
