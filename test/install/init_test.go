package install

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kindred-gen/kindred/test/internal/workshop"
)

const (
	kubebuilderInit = "kubebuilder init --domain example.com --repo example.com/operator "
	createAPI       = "kubebuilder create api --make=false --controller --version v1 "
)

// unchangedBy runs a script, which may fail, and checks that it writes nothing.
func unchangedBy(t *testing.T, shop *workshop.Shop, script string) (string, error) {
	t.Helper()
	before := shop.Files()
	output, err := shop.Try(script)
	if after := shop.Files(); !maps.Equal(before, after) {
		maps.DeleteFunc(after, func(name, text string) bool { return before[name] == text })
		t.Fatalf("%s printed\n%s\nand changed files: %v", script, output, after)
	}
	return output, err
}

func checkIdempotent(t *testing.T, shop *workshop.Shop) {
	t.Helper()
	output, err := unchangedBy(t, shop, "kindred init && go mod tidy")
	workshop.Must(t, err)
	workshop.Contains(t, output, "Nothing to change.")
}

func lacks(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func TestInitBeforeAnyAPI(t *testing.T) {
	shop := newShop(t)
	shop.Run(kubebuilderInit)
	shop.Run("kindred init", "cmd/main.go: added the cache transform", "There is no controller yet. Run kubebuilder create api")
	checkIdempotent(t, shop)
	shop.Run("kubectl kustomize config/prometheus", "kind: ServiceMonitor", "kind: PrometheusRule")
	shop.Run("make manifests generate vet")

	// Go gives a folder named vendor a meaning of its own, and the scaffold imports a client already.
	shop.Run("kubebuilder create api --group shop --version v1 --kind Vendor --resource --controller")
	shop.Run(createAPI + "--group shop --kind Client --resource")
	shop.Run("cd api && kindred init", "+kindred:controller:conditions=auto,name=vendorcontroller")
	checkIdempotent(t, shop)

	shop.Replace("api/v1/client_types.go", "// +kindred:controller:conditions=auto\n", "// +kindred:controller:conditions=auto\n// +kindred:owns:kind=CronJob\n")
	shop.Run("rm -r internal/generated api/v1/zz_generated.deepcopy.go && make build")
	workshop.Contains(t, shop.Read("config/rbac/role.yaml"), "cronjobs", "vendors/status")
	shop.Run("go test ./internal/...")

	// No container engine is needed to see that an image's build finds every package.
	recipe := regexp.MustCompile("(?s)## Building an image.*?```sh\n(.*?)```").FindStringSubmatch(workshop.Sources(t)["docs/install.md"])
	shop.Run(recipe[1])
	lacks(t, shop.Read("Dockerfile"), "go mod download")
	shop.Run(`mkdir ../image && cp -R go.mod go.sum vendor api cmd internal ../image && cd ../image
		sed -i.bak 's|=> /|=> /gone/|' go.mod vendor/modules.txt
		GOFLAGS=-mod=vendor GOPROXY=off GOMODCACHE=$PWD/empty go list -deps cmd/main.go`, "kindred/runtime")

	shop.Run(createAPI + "--group shop --kind Shelf --resource && go mod vendor")
	shop.Run("kindred init", "marked Shelf", "vendor: brought up to date")
}

func TestInitEveryKindOfResource(t *testing.T) {
	shop := newShop(t)
	shop.Run(strings.Join([]string{
		kubebuilderInit + "--multigroup --namespaced --project-name mall",
		createAPI + "--group shop --kind Store --resource",
		createAPI + "--group shop --kind Store --resource=false --controller-name store-backup",
		createAPI + "--group shop --kind Receipt --resource --controller=false",
		createAPI + "--group sea-crew --kind Store --resource --namespaced=false",
		createAPI + "--group apps --kind Deployment --resource=false",
		createAPI + "--group apps --kind StatefulSet --resource=false",
		createAPI + "--group far --kind Untyped --resource=false",
		createAPI + "--group apiextensions --kind CustomResourceDefinition --resource=false --external-api-domain k8s.io" +
			" --external-api-path k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1",
		"rm internal/controller/apps/statefulset_controller*",
	}, "\n"))
	shop.Replace("cmd/main.go", "StatefulSetReconciler{\n\t\tClient: mgr.GetClient(),\n\t\tScheme: mgr.GetScheme(),\n\t}", "StatefulSetReconciler{}")

	output := shop.Run("kindred init",
		"marked Store with +kindred:controller:conditions=auto,rbacNamespace=mall-system",
		"marked Store with +kindred:controller:conditions=auto,name=seacrewstore,",
		"marked StoreBackupReconciler with +kindred:controller:for=example.com/operator/api/shop/v1.Store,name=storebackup,",
		"marked DeploymentReconciler with +kindred:controller:for=k8s.io/api/apps/v1.Deployment,",
		"marked UntypedReconciler with +kindred:controller:for=far.example.com/v1/Untyped,",
		"scaffolded the methods of StatefulSetReconciler",
		"made the empty CustomResourceDefinitionReconciler a typed reconciler",
	)
	lacks(t, output, "Adopt", "Receipt", "from main")
	workshop.Contains(t, shop.Read("cmd/main.go"), "mgrOptions.Cache.DefaultTransform = kindred.TrimMetadata\n\tmgr, err :=")
	checkIdempotent(t, shop)
	if unformatted := shop.Run("gofmt -l ."); unformatted != "" {
		t.Errorf("not formatted:\n%s", unformatted)
	}
	shop.Run("kindred graph --format json ./internal/controller/far", `"name": "untyped"`, `"namespace": "mall-system"`)
	shop.Run("make manifests generate vet")
	workshop.Contains(t, shop.Read("config/rbac/role.yaml"), "namespace: mall-system", "untypeds")
	shop.Run("go test ./internal/controller/apps ./internal/controller/far ./internal/controller/sea-crew")
}

func TestInitKeepsWhatTheUserWrote(t *testing.T) {
	shop := newShop(t)
	shop.Run(kubebuilderInit)
	for _, kind := range []string{"Coded", "Watched", "Tested", "Noted"} {
		shop.Run(createAPI + "--group shop --resource --kind " + kind)
	}
	const dir = "internal/controller/"
	shop.Replace(dir+"coded_controller.go", "// TODO(user): your logic here", "println(req.Name)")
	shop.Replace(dir+"watched_controller.go", `Named("watched").`, "Owns(&shopv1.Coded{}).")
	shop.Replace(dir+"tested_controller_test.go", "// TODO(user): Specify other spec details if needed.", "// Mine.")
	const note, grant = "// Ask the warehouse first.", "// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=create"
	shop.Replace(dir+"noted_controller.go", "// TODO(user): your logic here", note)
	shop.Replace(dir+"noted_controller.go", "// SetupWithManager sets", "func mine(context.Context) {}\n\n"+grant+"\n\n// SetupWithManager sets")
	shop.Replace("api/v1/coded_types.go", "// +kubebuilder:subresource:status\n", "")
	shop.Replace("cmd/main.go", "ctrl.Options{\n", "ctrl.Options{\n\t\tCache: ctrl.Options{}.Cache,\n")
	shop.Replace("Makefile", "manifests: controller-gen", "manifests : \\\n  controller-gen")
	workshop.Must(t, os.Symlink(workshop.Checkout(), filepath.Join(shop.Dir, "../my kindred")))
	const replace = `replace github.com/kindred-gen/kindred => "../my kindred"`
	shop.Write("go.mod", shop.Read("go.mod")+replace+"\n")
	for name, text := range shop.Files() {
		if strings.HasSuffix(name, ".go") || name == "PROJECT" {
			shop.Write(name, "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
		} else if name == "Makefile" || name == "go.mod" {
			shop.Write(name, strings.ReplaceAll(text, "\n", "\r\n"))
		}
	}
	before := shop.Files()

	shop.Run("kindred init", "return coded.Adopt(mgr, r)", "return watched.Adopt(mgr, r)", "return tested.Adopt(mgr, r)",
		"marked Coded with +kindred:controller:status=manual", "made the empty NotedReconciler", "configures the cache itself")
	for name, text := range shop.Files() {
		old, existed := before[name]
		switch {
		case !existed || name == "go.mod" || name == "go.sum":
		case strings.Contains(old, "\r\n") && strings.Count(text, "\n") != strings.Count(text, "\r\n"),
			strings.HasPrefix(old, "\ufeff") != strings.HasPrefix(text, "\ufeff"):
			t.Errorf("%s lost its line ends or its byte order mark", name)
		case strings.HasPrefix(name, dir+"noted_"):
		case name == "Makefile" && strings.HasPrefix(text, old):
		case name == "config/prometheus/kustomization.yaml" && strings.Replace(text, "- kindred_rules.yaml\n", "", 1) == old:
		case regexp.MustCompile(`// \+kindred:controller.*\n`).ReplaceAllString(text, "") != old:
			t.Errorf("%s has changed by more than a marker:\n%s", name, text)
		}
	}
	workshop.Contains(t, shop.Read(dir+"noted_controller.go"), note, grant, "func mine(", "noted.Setup(mgr, r)")
	workshop.Contains(t, shop.Read("go.mod"), replace)
	checkIdempotent(t, shop)
	shop.Run("rm -r internal/generated && make manifests generate vet")
	workshop.Contains(t, shop.Read("config/rbac/role.yaml"), "noteds/status", "jobs")

	role := shop.Read("config/rbac/role.yaml")
	shop.Run("kindred adopt && make manifests", "Adopted 3 of 3 controllers.")
	workshop.Contains(t, shop.Read("api/v1/watched_types.go"), "// +kindred:controller\r\n// +kindred:owns:kind=Coded,rbac=false\r\n")
	if now := shop.Read("config/rbac/role.yaml"); now != role {
		t.Errorf("adopt changed the role to:\n%s", now)
	}
}

func TestInitScaffoldsEveryHookInAPlainModule(t *testing.T) {
	shop := newPlainShop(t)
	shop.Run("go mod init example.com/echo")
	shop.Write("Makefile", "build:\n\tgo build ./...")
	shop.Run("kindred init && make", "Put // +kindred:controller above an API type", "kindred-generate, which runs before build")

	goMod := shop.Read("go.mod")
	unpack(t, shop, "operator.txtar")
	shop.Write("go.mod", goMod)
	shop.Run("rm main.go")
	shop.Replace("api/v1/types.go", "// +kindred:controller\n", `// +kindred:controller:finalizer=example.com/cleanup
// +kindred:watches:kind=Node,filter=true,handler=true,metadataOnly=true
// +kindred:owns:kind=Deployment;far.example.com/v1/Thing,name=Children,handler=true
// +kindred:ref:kind=Secret,computed=true,crossNamespace=false
// +kindred:external:name=Feed
`)
	shop.Write("ingress/ingress.go", "package ingress\n\n// +kindred:controller:for=Ingress\ntype Router struct{}\n")
	output, _ := unchangedBy(t, shop, "kindred init")
	workshop.Contains(t, output, "would no longer compile", "controller-gen object writes that method")
	shop.Run("go mod tidy && controller-gen object paths=./api/... && kindred init", "internal/controller/echo_controller.go: scaffolded", "ingress/ingress_test.go: added a test",
		"Start the controller from main: (&controller.EchoReconciler{}).SetupWithManager(mgr)")
	checkIdempotent(t, shop)
	shop.Run("make && go test -v ./...", "--- PASS: TestEchoReconciler", "--- PASS: TestRouter")
}

func TestInitWithTypesInAModuleOfTheirOwn(t *testing.T) {
	shop := newShop(t)
	shop.Run(kubebuilderInit + "\n" + createAPI + `--group shop --kind Store --resource
		sed 's|^module .*|&/api|' go.mod > api/go.mod && cp go.sum api
		go mod edit -require example.com/operator/api@v0.0.0 -replace example.com/operator/api=./api
		go work init . api`)
	shop.Env = append(shop.Env, "GOWORK=")
	shop.Run("kindred init", "api/v1/store_types.go: marked Store", "made the empty StoreReconciler")
	checkIdempotent(t, shop)
	shop.Run("controller-gen object paths=./api/... && rm -r internal/generated && make kindred-generate vet")
}

func TestInitRefusals(t *testing.T) {
	shop := newShop(t)
	refused := func(script, want string) {
		t.Helper()
		output, err := unchangedBy(t, shop, script)
		if err == nil {
			t.Fatalf("%s succeeded:\n%s", script, output)
		}
		workshop.Contains(t, output, want)
	}
	refused("kindred init", "run kubebuilder init or go mod init first")
	shop.Run("go mod init example.com/operator")
	refused("kindred init --source ..", ".. is not a checkout of kindred")

	shop.Write("PROJECT", "resources:\n- kind: [")
	refused("kindred init", "PROJECT: yaml: line 2")
	shop.Write("PROJECT", "resources:\n- {kind: Store, group: ../shop, controller: true}")
	refused("kindred init", `PROJECT: resource 1: "../shop" is not a name`)
	shop.Run("rm PROJECT")

	shop.Write("main.go", "package main\n\nfunc {")
	refused("kindred init", "main.go:3:6: ")
	shop.Run("rm main.go && go mod edit -replace github.com/kindred-gen/kindred=../gone")
	refused("kindred init", "../gone")
}

func TestInitUndoesItsChangesForAFaultyMarker(t *testing.T) {
	shop := newShop(t)
	shop.Run(kubebuilderInit + "\n" + createAPI + "--group shop --kind Store --resource")
	shop.Replace("api/v1/store_types.go", "\tFoo *string", "\t// +kindred:ref:kind=Secrte\n\tFoo *string")
	output, _ := unchangedBy(t, shop, "kindred init")
	workshop.Contains(t, output, "\napi/v1/store_types.go:", "did you mean Secret?", "no file was changed")
	shop.Replace("api/v1/store_types.go", "Secrte", "Secret")
	shop.Run("kindred init", "made the empty StoreReconciler")
}
