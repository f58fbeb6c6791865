// Package install tries kindred as its users get it, in projects outside the checkout.
package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/test/internal/workshop"
)

// kindred is the program, built from the checkout.
var kindred string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "kindred-install-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	kindred = filepath.Join(dir, "kindred")
	if out, err := exec.Command("go", "build", "-C", workshop.Checkout(), "-o", kindred, "./cmd/kindred").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building kindred: %v\n%s", err, out))
	}
	m.Run()
}

// newShop returns an empty folder, with kindred and kubebuilder on PATH.
func newShop(t *testing.T) *workshop.Shop {
	t.Parallel()
	workshop.Sources(t)
	shop := workshop.New(t)
	workshop.Must(t, os.Symlink(kindred, filepath.Join(shop.Bin, "kindred")))
	workshop.Must(t, os.Symlink(shop.Tool("kubebuilder"), filepath.Join(shop.Bin, "kubebuilder")))
	return shop
}

// newPlainShop is for a module that has no controller-runtime, and so gets the oldest that kindred
// supports. With the race detector it shares the compile of kindred's own tests.
func newPlainShop(t *testing.T) *workshop.Shop {
	shop := newShop(t)
	shop.Env = append(shop.Env, "GOFLAGS=-race "+shop.Run("go env GOFLAGS"))
	return shop
}

func unpack(t *testing.T, shop *workshop.Shop, name string) {
	archive, err := txtar.ParseFile(filepath.Join("testdata", name))
	workshop.Must(t, err)
	for _, file := range archive.Files {
		shop.Write(file.Name, string(file.Data))
	}
}

func TestFromCheckout(t *testing.T) {
	shop := newPlainShop(t)
	unpack(t, shop, "operator.txtar")
	shop.Run("kindred init", "go.mod: replaced kindred with the checkout at "+workshop.Checkout())
	workshop.Contains(t, shop.Read("go.mod"), "sigs.k8s.io/controller-runtime v0.24.", "k8s.io/client-go v0.36.")
	checkOperator(t, shop)
}

func TestFromGitURL(t *testing.T) {
	shop := newPlainShop(t)
	workshop.Must(t, os.Remove(filepath.Join(shop.Bin, "kindred")))
	for name, text := range workshop.Sources(t) {
		shop.Write("../kindred/"+name, text)
	}
	shop.Env = append(shop.Env,
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+filepath.Join(shop.Dir, "../kindred")+".insteadOf",
		"GIT_CONFIG_VALUE_0=https://github.com/kindred-gen/kindred",
		"GOPRIVATE=github.com/kindred-gen", "GONOPROXY=", "GONOSUMDB=",
	)
	shop.Run(`cd ../kindred && git init -q && git add -A -f && git -c user.name=test -c user.email=test@example.com commit -qm test`)

	// The module cache is the developer's, because another would mean compiling Kubernetes again.
	// So this commit has to leave it, and with it the clone that Go keeps for the module's URL.
	t.Cleanup(func() {
		shop.Run(`cache=$(go env GOMODCACHE) commit=$(git -C ../kindred rev-parse --short=12 HEAD)
			for dir in "$cache"/github.com/kindred-gen/kindred@*"$commit"; do [ ! -d "$dir" ] || chmod -R u+w "$dir"; rm -rf "$dir"; done
			rm -f "$cache"/cache/download/github.com/kindred-gen/kindred/@v/{*"$commit".*,list}
			for info in $(cd "$cache/cache/vcs" && grep -lx 'git[0-9]*:https://github.com/kindred-gen/kindred' *.info); do
				rm -rf "$cache/cache/vcs/${info%.info}"{,.info,.lock}
			done`)
	})

	unpack(t, shop, "operator.txtar")
	shop.Run("go get -tool github.com/kindred-gen/kindred/cmd/kindred")
	version := shop.Run("go list -m -f '{{.Version}}' github.com/kindred-gen/kindred")
	shop.Run("go tool kindred version", version)

	// A program from go install requires its own version.
	shop.Run(`go install github.com/kindred-gen/kindred/cmd/kindred@`+version+`
		mkdir ../other && cd ../other && go mod init example.com/other && kindred init && cat go.mod`, "github.com/kindred-gen/kindred "+version)

	shop.Run("go tool kindred init")
	if goMod := shop.Read("go.mod") + shop.Read("../other/go.mod"); strings.Contains(goMod, "replace") {
		t.Errorf("go.mod has a replace:\n%s", goMod)
	}
	checkOperator(t, shop)
}

// checkOperator builds operator.txtar and runs it with only the permissions that were generated.
func checkOperator(t *testing.T, shop *workshop.Shop) {
	shop.Run(`rm -r internal/generated && go generate ./... && go tool kindred generate --check
		controller-gen object crd rbac:roleName=operator paths=./... output:crd:dir=crd output:rbac:dir=rbac`)
	shop.Run("go build -o bin/operator .")
	checkLinked(t, shop)

	plane, err := controlplane.Start(controlplane.Options{CRDs: []string{filepath.Join(shop.Dir, "crd")}})
	workshop.Must(t, err)
	t.Cleanup(func() { workshop.Must(t, plane.Stop()) })
	account, err := plane.ServiceAccount(t.Context(), filepath.Join(shop.Dir, "rbac/role.yaml"))
	workshop.Must(t, err)
	operator, err := plane.Kubeconfig(account)
	workshop.Must(t, err)
	admin, err := plane.Kubeconfig(plane.Config)
	workshop.Must(t, err)
	shop.Env = append(shop.Env, "KUBECONFIG="+admin, "KUBECACHEDIR="+t.TempDir())

	shop.Run(`KUBECONFIG="` + operator + `" bin/operator &
		kubectl create configmap source --from-literal=text=first
		kubectl apply -f echo.yaml
		kubectl wait echo/sample --timeout=2m --for=jsonpath='{.status.text}'=first
		kubectl patch configmap source -p '{"data": {"text": "second"}}'
		kubectl wait echo/sample --timeout=2m --for=jsonpath='{.status.text}'=second`)
}

// checkLinked checks that kindred adds no module to a binary but its own and kstatus's, and of its own only the runtime's core.
func checkLinked(t *testing.T, shop *workshop.Shop) {
	upstream := shop.Run("go list -deps -f '{{with .Module}} {{.Path}} {{end}}' sigs.k8s.io/controller-runtime")
	linked := shop.Run(`go version -m bin/operator | awk '$1 == "dep" { print $2 }'`, "github.com/kindred-gen/kindred")
	for module := range strings.FieldsSeq(linked) {
		if !strings.Contains(" github.com/kindred-gen/kindred sigs.k8s.io/cli-utils "+upstream+" ", " "+module+" ") {
			t.Errorf("the operator links %s, which controller-runtime does not need", module)
		}
	}
	if got := shop.Run("go list -deps . | grep kindred-gen | grep -Ev 'kindred/runtime/(internal/|wiring)'"); got != "github.com/kindred-gen/kindred/runtime" {
		t.Errorf("the operator links more than the runtime's core:\n%s", got)
	}
}
