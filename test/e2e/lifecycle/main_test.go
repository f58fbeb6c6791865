package lifecycle

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/lifecycle/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/site"
)

const finalizer = "lifecycle.example.com/cleanup"

var (
	plane  *controlplane.Plane
	scheme = runtime.NewScheme()
	// admin is every other writer, and reads from the API server.
	admin client.WithWatch
	// operator has the generated role of the controller of Sites, and no other.
	operator *rest.Config
	must     = harness.Must
)

type suite struct{ *testing.M }

func (s suite) Run() int {
	_, err := envtest.InstallCRDs(plane.Config, envtest.CRDInstallOptions{CRDs: newerCRDs(), MaxTime: harness.Patience})
	utilruntime.Must(err)
	admin, err = client.NewWithWatch(plane.Config, client.Options{Scheme: scheme})
	utilruntime.Must(err)
	operator, err = accountWith("config/site/role.yaml")
	utilruntime.Must(err)
	kubeconfig, err = plane.Kubeconfig(plane.Config)
	utilruntime.Must(err)
	return s.M.Run()
}

func TestMain(m *testing.M) {
	harness.SilenceGlobalLoggers()
	v1.AddToScheme(scheme)
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	os.Exit(controlplane.Run(suite{m}, &plane, controlplane.Options{}))
}

func accountWith(role string) (*rest.Config, error) {
	config, err := plane.ServiceAccount(context.Background(), role)
	if err == nil {
		config.QPS = -1
	}
	return config, err
}

// logic is a reconciler with no finalizer.
type logic[C, P any] func(C, P) error

func (l logic[C, P]) Reconcile(ctx C, obj P) (reconcile.Result, error) {
	return reconcile.Result{}, l(ctx, obj)
}

// step is what a call for a Site does.
type step func(*site.Context, *v1.Site) error

func succeed(*site.Context, *v1.Site) error { return nil }

// keeper is a reconciler of Sites whose steps can change while it runs.
type keeper struct {
	onReconcile, onFinalize atomic.Pointer[step]
	reconciled, finalized   atomic.Int64
}

func newKeeper(reconcile step) *keeper {
	k := &keeper{}
	k.onReconcile.Store(&reconcile)
	k.onFinalize.Store(new(step(succeed)))
	return k
}

func (k *keeper) Reconcile(ctx *site.Context, obj *v1.Site) (reconcile.Result, error) {
	k.reconciled.Add(1)
	return reconcile.Result{}, (*k.onReconcile.Load())(ctx, obj)
}

func (k *keeper) Finalize(ctx *site.Context, obj *v1.Site) (reconcile.Result, error) {
	k.finalized.Add(1)
	return reconcile.Result{}, (*k.onFinalize.Load())(ctx, obj)
}

// rig is a manager that sees one namespace, and a Site for it that is not created yet.
type rig struct {
	*testing.T
	*keeper
	site *v1.Site
	mgr  *kindredtest.Manager
	wire *harness.Transport
	log  *harness.Log
}

func newRig(t *testing.T, config *rest.Config, seen cache.Config, namespace string) *rig {
	r := &rig{T: t, keeper: newKeeper(succeed), wire: &harness.Transport{}, log: harness.NewLog(t)}
	r.site = &v1.Site{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "site"}}
	var err error
	r.mgr, err = kindredtest.NewManager(r.wire.Wrap(config), manager.Options{
		Scheme: scheme, Logger: r.log.Logger(),
		Cache:          cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: seen}},
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return admin.RESTMapper(), nil },
	})
	must(t, err)
	return r
}

// siteRig runs the controller of Sites in a new namespace.
func siteRig(t *testing.T, opts ...site.Option) *rig {
	return newRig(t, operator, cache.Config{}, harness.Namespace(t, admin)).start(opts...)
}

func (r *rig) start(opts ...site.Option) *rig {
	must(r, site.Setup(r.mgr, r.keeper, opts...))
	r.mgr.StartFor(r)
	r.settle()
	return r
}

func (r *rig) does(reconcile step) *rig {
	r.onReconcile.Store(&reconcile)
	return r
}

// settle waits until nothing is left to do, and returns the runs since its last call.
func (r *rig) settle() kindredtest.Runs {
	r.Helper()
	r.mgr.Settle(r)
	return r.mgr.TakeRuns()
}

// create makes the Site, and forgets its first run and the requests for it.
func (r *rig) create() *rig {
	r.Helper()
	must(r, admin.Create(r.Context(), r.site))
	r.settle()
	r.wire.Forget()
	return r
}

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

// patch changes the Site as another writer. It may be called from any goroutine.
func (r *rig) patch(format string, args ...any) {
	r.Helper()
	if err := admin.Patch(r.Context(), r.site.DeepCopy(), merge(fmt.Sprintf(format, args...))); err != nil {
		r.Error(err)
	}
}

var edits atomic.Int64

// edit raises the Site's generation.
func (r *rig) edit() {
	r.Helper()
	r.patch(`{"spec":{"edit":%d}}`, edits.Add(1))
}

func (r *rig) delete() {
	r.Helper()
	must(r, admin.Delete(r.Context(), r.site))
}

func (r *rig) stored() *v1.Site {
	r.Helper()
	obj := &v1.Site{}
	must(r, admin.Get(r.Context(), client.ObjectKeyFromObject(r.site), obj))
	return obj
}

func (r *rig) gone() bool {
	return apierrors.IsNotFound(admin.Get(r.Context(), client.ObjectKeyFromObject(r.site), &v1.Site{}))
}

// raw returns an object with all that the API server has of it.
func raw(t testing.TB, obj client.Object) *unstructured.Unstructured {
	t.Helper()
	gvk, err := admin.GroupVersionKindFor(obj)
	must(t, err)
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(gvk)
	must(t, admin.Get(t.Context(), client.ObjectKeyFromObject(obj), found))
	return found
}

// requests lists what has been sent since its last call, other than for caches and Events.
func (r *rig) requests() string {
	var all []string
	for _, request := range r.wire.Requests(func(r harness.Request) bool { return r.Verb != "list" && r.Verb != "watch" && r.Resource != "events" }) {
		all = append(all, request.Verb+" "+request.Resource)
	}
	r.wire.Forget()
	return strings.Join(all, ", ")
}

// summary has each condition's type, status and reason.
func summary(conditions []metav1.Condition) string {
	var all []string
	for _, c := range conditions {
		all = append(all, fmt.Sprintf("%s=%s/%s", c.Type, c.Status, c.Reason))
	}
	return strings.Join(all, " ")
}

func (r *rig) awaitConditions(wanted string) {
	r.Helper()
	harness.Eventually(r, func() error {
		if got := summary(r.stored().Status.Conditions); got != wanted {
			return fmt.Errorf("the conditions are %q, want %q", got, wanted)
		}
		return nil
	})
}

const isReady = "Ready=True/Succeeded"

func want[T comparable](t testing.TB, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s is %v, want %v", what, got, wanted)
	}
}

// each runs a parallel subtest for every entry.
func each[C any](t *testing.T, table map[string]C, test func(*testing.T, C)) {
	t.Parallel()
	for name, entry := range table {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, entry) })
	}
}
