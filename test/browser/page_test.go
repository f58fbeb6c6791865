//go:build browser

package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/internal/reach"
	"github.com/kindred-gen/kindred/test/browser/generated/access"
	"github.com/kindred-gen/kindred/test/browser/generated/web"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func succeed(*access.Context, *rbacv1.Role) error { return nil }

func merge(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

// storeRoles writes to etcd itself, since the API server would take most of a minute.
func (r *rig) storeRoles(count int) {
	const perTransaction = 100
	for from := 0; from < count; from += perTransaction {
		var puts []object
		for i := from; i < from+perTransaction; i++ {
			role := rbacv1.Role{TypeMeta: metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "Role"}, ObjectMeta: r.Named(fmt.Sprintf("team-%04d", i))}
			role.UID = types.UID(role.Name)
			stored, err := json.Marshal(role)
			must(r.T, err)
			puts = append(puts, object{"requestPut": object{"key": []byte("/registry/roles/" + role.Namespace + "/" + role.Name), "value": stored}})
		}
		_, err := try[any](http.MethodPost, plane.Env.ControlPlane.Etcd.URL.JoinPath("v3/kv/txn").String(), object{"success": puts})
		must(r.T, err)
	}
}

func TestTenThousandPrimaries(t *testing.T) {
	t.Parallel()
	r := newRig(t, "many", func(ctx *access.Context, _ *rbacv1.Role) error {
		if _, err := ctx.Policy.Get(); err != nil {
			return access.Waiting("PolicyNotFound", "%v", err)
		}
		return nil
	})
	r.storeRoles(10_000)
	r.start()
	b := newTab(t)
	b.open(r.page())
	b.await(".stuck h2", "the worst 50 of 10,000")
	harness.Want(t, "stuck and busiest rows", fmt.Sprint(b.count(".stuck .row"), b.count(".busiest .row")), "50 10")

	b.click(`#affects option[value="ConfigMap."]`)
	b.enter("#affects-object", "many/policy")
	b.await("#answer", "Would wake 10,000", "The cache lacks this object", "many/team-0999 and 9,000 more")
	b.screenshot("many")
	if elements := b.count("*"); elements > 2_000 {
		t.Errorf("the page has %d elements", elements)
	}

	r.Create(&corev1.ConfigMap{ObjectMeta: r.Named("policy"), Data: map[string]string{"allow": "all"}})
	b.enter("#why-object", "many/team-9999")
	b.await("#answer", "Policy: ConfigMap many/policy created by kubectl")
	b.await(".stuck", "None.")
	b.await(".figures", "20,000 since the start")
}

// shop has a Deployment for each way in which a run can end.
type shop struct{}

func (shop) Reconcile(ctx *web.Context, d *appsv1.Deployment) (reconcile.Result, error) {
	switch d.Name {
	case "search":
		return reconcile.Result{}, errors.New("registering with the gateway: connection refused")
	case "reviews":
		return reconcile.Result{}, web.Stalled("BadPort", "no container has a port named http")
	case "reports":
		<-ctx.Done()
		return reconcile.Result{}, nil
	}
	settings, err := ctx.Settings.Get()
	if err != nil {
		return reconcile.Result{}, web.Waiting("SettingsNotFound", "%v", err)
	}
	return reconcile.Result{RequeueAfter: 10 * time.Minute}, ctx.Service.Sync(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: d.Name, Annotations: settings.Data}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}},
	})
}

func (r *rig) deployment(name, settings string) *appsv1.Deployment {
	d, labels := &appsv1.Deployment{ObjectMeta: r.Named(name)}, map[string]string{"app": name}
	d.Annotations, d.Spec.Selector, d.Spec.Template.Labels = map[string]string{"settings": settings}, &metav1.LabelSelector{MatchLabels: labels}, labels
	d.Spec.Template.Spec.Containers = []corev1.Container{{Name: name, Image: name}}
	return d
}

// churn changes the object until the test ends.
func (r *rig) churn(obj client.Object, patch string, every time.Duration) {
	ctx, cancel := context.WithCancel(context.Background())
	var churning errgroup.Group
	churning.Go(func() error {
		for i, ticks := 0, time.Tick(every); ctx.Err() == nil; i++ {
			if err := r.Admin.Patch(context.Background(), obj, merge(patch, i), client.FieldOwner("flag-sync")); err != nil {
				return err
			}
			<-ticks
		}
		return nil
	})
	r.T.Cleanup(func() { cancel(); must(r.T, churning.Wait()) })
}

func TestFromTheOverviewToACause(t *testing.T) {
	t.Parallel()
	r := newRig(t, "shop", succeed)
	must(t, web.Setup(r.Manager, shop{}))
	prices, flags := &corev1.ConfigMap{ObjectMeta: r.Named("prices")}, &corev1.ConfigMap{ObjectMeta: r.Named("flags")}
	prices.Data, flags.Data = map[string]string{"tea": "3"}, map[string]string{"revision": ""}
	r.Create(flags, r.deployment("cart", "prices"), r.deployment("front", "flags"), r.deployment("checkout", "payments"),
		r.deployment("search", "none"), r.deployment("reviews", "none"), r.deployment("reports", "none"))
	r.start()
	r.churn(flags, `{"data":{"revision":"%d"}}`, 300*time.Millisecond)

	// The page is also served under another path, by kindred inspect.
	address, served := make(chan string, 1), make(chan error, 1)
	go func() {
		served <- reach.Serve(t.Context(), reach.Options{URL: r.page()}, 0, func(a string) { address <- a })
	}()
	t.Cleanup(func() { must(t, <-served) })
	b := newTab(t)
	b.open(harness.Receive(t, "the address", address))
	b.click(`nav a[href$="web"]`)
	b.match(".stuck", `Failed shop/search registering .* Stalled shop/reviews BadPort no container .* Waiting shop/c`)
	b.await(".figures", "shop/reports")

	b.click(`.stuck a[href$="cart"]`)
	b.await("#answer", "Deployment shop/cart", `SettingsNotFound`, "Next run: when something changes")
	r.Create(prices)
	b.await("#answer", "Settings: ConfigMap shop/prices created by kubectl", "create Service shop/cart", "(timer)", "Did not wake it: its own write")
	must(t, r.Admin.Patch(t.Context(), prices, merge(`{"metadata":{"labels":{"tier":"gold"}}}`), client.FieldOwner("kubectl-label")))
	must(t, r.Admin.Patch(t.Context(), prices, merge(`{"data":{"tea":"4"}}`), client.FieldOwner("kubectl-edit")))
	b.match("#answer", `updated by kubectl-edit \.data\[tea\].* on= lists none of what changed .* \.metadata\.labels\[tier\]`)

	b.match(".relation:has(.live)", `Settings ref ConfigMap [\d.]+ \d+ [\d.]+ \d+`)
	b.await(".relation:not(:has(.live))", "TLS ref Secret 0 0 0 0")
	b.match(".busiest .list", `^\w+ shop/front`)
	backgrounds := map[string]bool{}
	for _, scheme := range []string{"dark", "light"} {
		b.prefer(scheme)
		backgrounds[evaluate[string](b, "getComputedStyle(document.body).backgroundColor")] = true
		b.screenshot(scheme)
	}
	harness.Want(t, "backgrounds", len(backgrounds), 2)

	b.click(`#answer a[href$="prices"]`)
	b.await("#answer", "ConfigMap shop/prices Would wake 1 controller web, relation Settings shop/cart", "Woke 0; on= lists none")
	b.screenshot("affects")
	call[any](b, "/back", object{})
	b.await("#answer h3", "Deployment shop/cart")
	b.enter("#why-object", "shop/reports")
	b.match("#answer", "Running .* cause Primary: Deployment shop/reports initial")
	b.enter("#why-object", "cart")
	b.await("#answer", "Deployment is namespaced: write namespace/cart")

	b.resize(400, 1500)
	harness.Want(t, "a phone scrolls sideways", evaluate[bool](b, "document.documentElement.scrollWidth > innerWidth"), false)
	b.screenshot("narrow")
	harness.Want(t, "fetched from elsewhere", fmt.Sprint(evaluate[[]string](b,
		"performance.getEntriesByType('resource').map(e => e.name).filter(name => !name.startsWith(location.origin + location.pathname))")), "[]")
}

func TestMarkupStaysTextAndASecretStaysOut(t *testing.T) {
	t.Parallel()
	const (
		name    = `<img src=x onerror="document.title=1">&amp;'#?a=b+c`
		message = `</span><script>document.title=2</script><a href="javascript:1">here</a>`
	)
	var r *rig
	r = newRig(t, "odd", func(ctx *access.Context, _ *rbacv1.Role) error {
		// The API server refuses this by quoting the whole Secret.
		err := ctx.Client().Patch(ctx, &corev1.Secret{ObjectMeta: r.Named("tls")}, merge(`{"data":{"other":"not base64"}}`))
		if !strings.Contains(fmt.Sprint(err), "aHVudGVyM") {
			t.Errorf("the API server does not quote the Secret in: %v", err)
		}
		return access.Stalled("<i>Odd", "%s %v", message, err)
	})
	must(t, web.Setup(r.Manager, shop{}))
	role, secret := &rbacv1.Role{ObjectMeta: r.Named(name)}, &corev1.Secret{ObjectMeta: r.Named("tls"), StringData: map[string]string{"key": "hunter2"}}
	role.Labels = map[string]string{"a": "a"}
	r.Create(secret, role, r.deployment("search", "none"))
	r.start()
	r.Settle()
	r.Patch(secret, `{"stringData":{"key":"hunter22"}}`)
	must(t, r.Admin.Patch(t.Context(), role, merge(`{"metadata":{"labels":{"a":"b"}}}`), client.FieldOwner("<u>manager")))

	b := newTab(t)
	wantHarmless := func() {
		t.Helper()
		html := evaluate[string](b, "document.documentElement.outerHTML")
		if b.count(`main :is(img, script, i, u, a:not([href^="#"]))`) > 0 || !strings.Contains(html, "<title>kindred</title>") ||
			strings.Contains(html, "hunter2") || strings.Contains(html, "aHVudGVyM") {
			t.Errorf("markup or a Secret's value is in:\n%s", html)
		}
	}
	b.open(r.page())
	b.await(".stuck", "odd/"+name, "<i>Odd "+message)
	b.click(".stuck a")
	b.await("#answer", "Role odd/"+name, message+" the API server answered Invalid for patch", "by <u>manager", "update Secret odd/tls Invalid")
	b.screenshot("markup")
	wantHarmless()
	for _, step := range [][3]string{
		{"Role.rbac.authorization.k8s.io", "odd/" + name, "Would wake 1 controller access, relation Primary odd/" + name},
		{"Secret.", "odd/tls", "odd/tls updated by other .data[key]"},
		{"Secret.", name, "write namespace/" + name},
	} {
		b.click(`#affects option[value="` + step[0] + `"]`)
		b.enter("#affects-object", step[1])
		b.await("#answer", step[2])
		wantHarmless()
	}

	// The policy would stop a slip in the page's own code.
	b.wantNoScriptErrors()
	harness.Want(t, "what the policy blocks", evaluate[string](b, `new Promise(done => {
		addEventListener('securitypolicyviolation', event => done(event.effectiveDirective));
		new Image().src = 'data:,';
	})`), "img-src")
	call[any](b, "/se/log", object{"type": "browser"})
}

func TestAStandbyThatTakesOverAndStops(t *testing.T) {
	t.Parallel()
	r := newRig(t, "standby", succeed, func(_ *rest.Config, o *manager.Options) {
		o.LeaderElection, o.LeaderElectionID, o.LeaderElectionNamespace, o.RetryPeriod = true, "lease", "standby", new(100*time.Millisecond)
		o.LeaseDuration, o.RenewDeadline = new(2*harness.Patience), new(harness.Patience)
	})
	lease := &coordinationv1.Lease{ObjectMeta: r.Named("lease"), Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("another"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro()),
	}}
	r.Create(lease, &rbacv1.Role{ObjectMeta: r.Named("reader")})
	stop := r.start()
	b := newTab(t)
	b.open(r.page() + "#controller=access&object=standby/reader")
	b.await("#trouble", "Standby. This replica does not lead")
	harness.Want(t, "what else a standby shows", b.text("main, nav"), "")
	b.screenshot("standby")

	r.Delete(lease)
	b.await("#answer", "Role standby/reader", "Succeeded")
	harness.Want(t, "the leader's notice", b.text("#trouble"), "")
	harness.Want(t, "the question in the form", evaluate[string](b, "document.getElementById('why-object').value"), "standby/reader")

	stop()
	b.await("#trouble", "Out of date: cannot reach the operator")
	b.await("#answer", "Succeeded")
	b.screenshot("down")
}
