// Package tutorial carries out the manual's step-by-step pages, block by block:
//
//   - sh runs;
//   - text holds lines that the sh before it has to print;
//   - go replaces the file that its first line, a comment, names;
//   - diff edits the file that its first line names.
package tutorial

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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
	// Another program may have the page's port.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	workshop.Must(t, err)
	defer free.Close()
	last := slices.IndexFunc(steps, func(step block) bool { return strings.Contains(step.body, metricsAddress) })
	for i := range steps {
		steps[i].body = strings.ReplaceAll(steps[i].body, metricsAddress, free.Addr().String())
	}
	follow(t, shop, steps[:last])
	workshop.Must(t, free.Close())
	follow(t, shop, steps[last:])
	checkAccess(t, shop, " --insecure-skip-tls-verify --url https://"+free.Addr().String())
}

const metricsAddress = "127.0.0.1:8443"

// checkAccess meets controller-runtime's own authentication filter, which kubebuilder's main has.
func checkAccess(t *testing.T, shop *workshop.Shop, flags string) {
	shop.Run("kubectl create serviceaccount stranger")
	for token, refusal := range map[string]string{
		"":                                 "wants a token",
		"made-up":                          "the token is invalid or has expired",
		"$(kubectl create token stranger)": "refuses the token, whose account may not get the non-resource URL /debug/kindred/*",
	} {
		for _, command := range []string{"why page default/home", "inspect"} {
			if output, err := shop.Try("KINDRED_TOKEN=" + token + " go tool kindred " + command + flags); err == nil || !strings.Contains(output, refusal) {
				t.Errorf("%s with the token %q: want %q, got %v:\n%s", command, token, refusal, err, output)
			}
		}
	}

	address := shop.Run(`mkfifo bin/printed
		KINDRED_TOKEN=$(kubectl create token pages) go tool kindred inspect` + flags + ` >bin/printed &
		read -r _ address <bin/printed
		echo "$address"`)
	for path, want := range map[string]string{"": "<title>kindred</title>", "overview": `"object":"default/home"`} {
		response, err := http.Get(address + path)
		workshop.Must(t, err)
		body, err := io.ReadAll(response.Body)
		workshop.Must(t, errors.Join(err, response.Body.Close()))
		workshop.Contains(t, string(body), want)
	}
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
