// Package tutorial carries out the manual's step-by-step pages, block by block:
//
//   - sh runs;
//   - text holds lines that the sh before it has to print;
//   - go replaces the file that its first line, a comment, names;
//   - diff edits the file that its first line names.
package tutorial

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/test/internal/workshop"
)

func TestTutorial(t *testing.T) {
	t.Parallel()
	plane, err := controlplane.Start(controlplane.Options{})
	workshop.Must(t, err)
	t.Cleanup(func() { workshop.Must(t, plane.Stop()) })
	kubeconfig, err := plane.Kubeconfig(plane.Config)
	workshop.Must(t, err)

	shop := workshop.New(t)
	shop.Env = append(shop.Env, "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+t.TempDir())
	steps := blocks(t, "tutorial.md")
	// The page starts in the checkout.
	steps[0].body = "cd \"" + workshop.Checkout() + "\"\n" + steps[0].body
	follow(t, shop, steps)
}

func TestAdopting(t *testing.T) {
	t.Parallel()
	shop := workshop.New(t)
	shop.Run("go install -C \"" + workshop.Checkout() + "\" ./cmd/kindred")
	shop.Run("ln -s \"" + shop.Tool("kubebuilder") + `" "$GOBIN"
		kubebuilder init --domain example.com --repo example.com/shop
		kubebuilder create api --group shop --version v1 --kind Store --resource --controller --make=false`)
	shop.Replace("api/v1/store_types.go", "Foo *string `json:\"foo,omitempty\"`", "Catalog string `json:\"catalog\"`")
	shop.Replace("api/v1/store_types.go", "type StoreStatus struct {", "type StoreStatus struct {\n\tItems int `json:\"items,omitempty\"`\n")
	// The page runs the controller's test at every stage, so it says that behaviour has stayed the same.
	for _, name := range []string{"store_controller.go", "store_controller_test.go"} {
		text, err := os.ReadFile("testdata/" + name + ".txt")
		workshop.Must(t, err)
		shop.Write("internal/controller/"+name, string(text))
	}
	shop.Run("make test")
	follow(t, shop, blocks(t, "adopting.md"))
}

type block struct{ language, body string }

func blocks(t *testing.T, page string) []block {
	var found []block
	for _, match := range regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$").FindAllStringSubmatch(workshop.Sources(t)[filepath.Join("docs", page)], -1) {
		found = append(found, block{match[1], match[2]})
	}
	if len(found) == 0 {
		t.Fatalf("docs/%s has no code blocks", page)
	}
	return found
}

func follow(t *testing.T, shop *workshop.Shop, steps []block) {
	var output string
	for _, step := range steps {
		first, rest, _ := strings.Cut(step.body, "\n")
		switch step.language {
		case "sh":
			output = shop.Run(step.body)
		case "text":
			workshop.Contains(t, output, strings.Split(step.body, "\n")...)
		case "go":
			shop.Write(strings.TrimPrefix(first, "// "), rest)
		case "diff":
			for hunk := range strings.SplitSeq(rest, "@@\n") {
				shop.Replace(strings.TrimPrefix(first, "--- "), side(hunk, '+'), side(hunk, '-'))
			}
		default:
			t.Fatalf("cannot follow a block in %q:\n%s", step.language, step.body)
		}
	}
}

// side returns a hunk's text without the lines of the other side.
func side(hunk string, other byte) string {
	var text strings.Builder
	for line := range strings.Lines(hunk) {
		if line == "\n" {
			text.WriteString(line)
		} else if line[0] != other {
			text.WriteString(line[1:])
		}
	}
	return text.String()
}
