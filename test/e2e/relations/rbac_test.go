package relations

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/confined"
)

func TestRBACArguments(t *testing.T) {
	operator, err := plane.ServiceAccount(t.Context(), "rbac/role.yaml")
	harness.Must(t, err)
	t.Cleanup(func() {
		harness.Must(t, admin.DeleteAllOf(context.Background(), &corev1.ServiceAccount{}, client.InNamespace("default")))
	})
	caching := restrictedTo("home")
	caching.ByObject = map[client.Object]cache.ByObject{&corev1.Secret{}: {Namespaces: restrictedTo("system").DefaultNamespaces}}
	w := newWorldAs(t, operator, caching)
	p := chooser("p", selectSpec{Lean: matching("tier=web")})
	w.create(p)
	w.start(confined.Setup(w.mgr, probe[*confined.Context, *v1.Chooser]{w, func(ctx *confined.Context, r reading) {
		many(r, "Lean", ctx.Lean)
		one(r, "Token", ctx.Token)
		one(r, "Ungranted", ctx.Ungranted)
	}}, confined.ConfigureUngranted(confined.Off())))
	w.refused("p", "Ungranted.Get", "", "Ungranted", "forbidden")

	w.create(secret("system/token"))
	w.woke("Token", "p")
	w.sees("p", "Token.Get", "system/token=1")
	// The selector spans the cluster, and the roles only the namespaces of the cache.
	w.create(labelled(configMap("a"), "tier=web"), labelled(configMap("away/a"), "tier=web"))
	w.woke("Lean", "p")
	w.lists("p", "Lean", "a=1")

	ctx, c := t.Context(), w.mgr.GetClient()
	harness.Must(t, c.Patch(ctx, p, mergePatch(`{}`)))
	harness.Must(t, c.Delete(ctx, secret("system/token")))
	for what, err := range map[string]error{
		"deleting the primary":            c.Delete(ctx, p),
		"patching a primary elsewhere":    c.Patch(ctx, chooser("away/p", selectSpec{}), mergePatch(`{}`)),
		"deleting a Secret in home":       c.Delete(ctx, secret("token")),
		"deleting what is merely watched": c.Delete(ctx, configMap("a")),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s returned %v, want Forbidden", what, err)
		}
	}
}
