package kindredtest_test

import (
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

const clusterRole = `apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: manager-role}
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch]
`

// roleText allows to read ConfigMaps anywhere, and these verbs on Secrets in the namespace.
func roleText(namespace, verbs string) string {
	return "# Generated.\n---\n" + clusterRole + fmt.Sprintf(`---
# Nothing here.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: manager-role, namespace: %s}
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [%s]
---
`, namespace, verbs)
}

func saved(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "role.yaml")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func confinedTo(namespace string) manager.Options {
	return manager.Options{Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}}}
}

func TestAMissingPermissionFailsTheTest(t *testing.T) {
	for name, c := range map[string]struct {
		verbs string
		owned bool
		want  string
	}{
		"none missing":    {verbs: "get, list, watch, create"},
		"of a write":      {verbs: "get, list, watch", want: `cannot create resource "secrets"`},
		"of a watch":      {verbs: "get, list, create", want: `cannot watch resource "secrets"`},
		"behind an owner": {verbs: "get, list, watch, create, delete", owned: true, want: "can't set finalizers on"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := fixture{t: t, namespace: newNamespace(t)}
			var err error
			f.Manager, err = kindredtest.NewManagerWithRole(config, confinedTo(f.namespace), saved(t, roleText(f.namespace, c.verbs)))
			must(t, err)
			must(t, setup(f.Manager, func(run *kindred.Run, obj *corev1.ConfigMap) (reconcile.Result, error) {
				child := secretOf(obj, "child")
				if c.owned {
					child.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(obj, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
				}
				_ = run.Client().Create(run, child) // Even an error that is dropped counts.
				return reconcile.Result{}, nil
			}))
			test := &recorder{T: t}
			stop := f.StartFor(test)
			app := f.createPrimary("app")
			f.Settle(test)
			stop()
			if c.want != "" {
				if failure := test.wantFailure("the role lacks a permission", c.want); strings.Contains(failure, "not settled") {
					t.Errorf("want a failure at once, got %s", failure)
				}
				return
			}
			if len(test.failures) > 0 {
				t.Fatal(test.failures)
			}
			must(t, admin.Get(t.Context(), client.ObjectKey{Namespace: f.namespace, Name: "child"}, secretOf(app, "")))
			var left rbacv1.RoleList
			if must(t, admin.List(t.Context(), &left, client.InNamespace(f.namespace))); len(left.Items) > 0 {
				t.Errorf("the manager has left %v", left.Items)
			}
		})
	}
}

func TestARefusalThatIsNotTheRolesIsTheReconcilersToHandle(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	mgr, err := kindredtest.NewManagerWithRole(config, manager.Options{}, saved(t, roleText(namespace, "create")))
	must(t, err)
	mgr.StartFor(t)
	must(t, admin.Delete(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	harness.Until(t, "the namespace admits nothing", func() bool {
		return apierrors.IsForbidden(mgr.GetClient().Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "late-"}}))
	})
	mgr.Settle(t)
}

func TestRoleFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	// The Role brings its namespace about.
	text := roleText("saved-by-people", "list")
	wide := "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
	for name, text := range map[string]string{"CRLF and BOM": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "UTF-16": wide} {
		mgr, err := kindredtest.NewManagerWithRole(config, manager.Options{}, saved(t, text), saved(t, "\ufeff"+clusterRole))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		test := &recorder{T: t}
		stop, live := mgr.StartFor(test), mgr.GetAPIReader()
		must(t, live.List(t.Context(), &corev1.ConfigMapList{}))
		must(t, live.List(t.Context(), &corev1.SecretList{}, client.InNamespace("saved-by-people")))
		if err := live.List(t.Context(), &corev1.SecretList{}, client.InNamespace("default")); !apierrors.IsForbidden(err) {
			t.Errorf("%s: got %v outside the Role's namespace, want Forbidden", name, err)
		}
		stop()
		test.wantFailure(`cannot list resource "secrets"`, `"default"`)
	}
}

func TestARoleThatWouldNotBeEnforced(t *testing.T) {
	t.Parallel()
	// Like kubectl proxy, this makes every request an administrator's.
	server, err := url.Parse(config.Host)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.Transport, err = rest.TransportFor(config)
	must(t, err)
	front := httptest.NewServer(proxy)
	defer front.Close()

	_, err = kindredtest.NewManagerWithRole(&rest.Config{Host: front.URL}, manager.Options{}, saved(t, clusterRole))
	wantParts(t, fmt.Sprint(err), "is RBAC on?")
}

func TestBadRoleFiles(t *testing.T) {
	t.Parallel()
	edited := func(from, to string) string {
		return saved(t, clusterRole+"---\n"+strings.Replace(clusterRole, from, to, 1))
	}
	for file, want := range map[string]string{
		filepath.Join(t.TempDir(), "absent.yaml"): ": no such file",
		t.TempDir():                                   ": is a directory",
		saved(t, "# Empty.\n---\n"):                   ": there is no Role or ClusterRole",
		saved(t, "tea"):                               `:1: want a Role or a ClusterRole, got kind ""`,
		edited("  verbs", "\tverbs"):                  ": yaml: line 1",
		edited("ClusterRole", "RoleBinding"):          `:9: want a Role or a ClusterRole, got kind "RoleBinding"`,
		edited("/v1", "/v2"):                          ":9: want apiVersion rbac.authorization.k8s.io/v1",
		edited("verbs", "verb"):                       `:9: error unmarshaling JSON: while decoding JSON: json: unknown field "verb"`,
		edited("rules", "aggregationRule: {}\nrules"): ":9: an aggregated ClusterRole",
		edited("get, list, watch", ""):                ":9: granting ClusterRole manager-role: ",
	} {
		if _, err := kindredtest.NewManagerWithRole(config, manager.Options{}, file); err == nil || !strings.Contains(err.Error(), file+want) {
			t.Errorf("got %v, want %q", err, file+want)
		}
	}
}
