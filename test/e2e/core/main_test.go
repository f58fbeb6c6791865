package core

import (
	"net/http"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

var (
	plane  *controlplane.Plane
	scheme = runtime.NewScheme()
	// admin is every other writer, and reads from the API server.
	admin client.Client
	must  = harness.Must
)

type suite struct{ *testing.M }

func (s suite) Run() int {
	var err error
	admin, err = client.New(plane.Config, client.Options{Scheme: scheme})
	utilruntime.Must(err)
	return s.M.Run()
}

func TestMain(m *testing.M) {
	harness.SilenceGlobalLoggers()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	v1.AddToScheme(scheme)
	os.Exit(controlplane.Run(suite{m}, &plane, controlplane.Options{CRDs: []string{"config/crd"}}))
}

// rig is one manager that sees one namespace, so that tests can run side by side.
type rig struct {
	t         *testing.T
	namespace string
	mgr       *kindredtest.Manager
	wire      *harness.Transport
	log       *harness.Log
}

// tweak changes how a rig's manager is made.
type tweak func(*rest.Config, *manager.Options)

func newRig(t *testing.T, tweaks ...tweak) *rig {
	return newRigIn(t, harness.Namespace(t, admin), tweaks...)
}

func newRigIn(t *testing.T, namespace string, tweaks ...tweak) *rig {
	r := &rig{t: t, namespace: namespace, wire: &harness.Transport{}, log: harness.NewLog(t)}
	config := rest.CopyConfig(plane.Config)
	options := manager.Options{
		Scheme:         scheme,
		Logger:         r.log.Logger(),
		Cache:          cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return admin.RESTMapper(), nil },
	}
	for _, apply := range tweaks {
		apply(config, &options)
	}
	var err error
	r.mgr, err = kindredtest.NewManager(r.wire.Wrap(config), options)
	must(t, err)
	return r
}

// withRole runs the manager with the permissions in a file and no others.
func withRole(t *testing.T, file string) tweak {
	account, err := plane.ServiceAccount(t.Context(), file)
	must(t, err)
	return func(config *rest.Config, _ *manager.Options) {
		account.QPS, account.Burst = config.QPS, config.Burst
		*config = *account
	}
}

// start returns once the objects that exist have had their runs.
func (r *rig) start() (stop func()) {
	r.t.Helper()
	stop = r.mgr.StartFor(r.t)
	r.settle()
	return stop
}

// settle waits until nothing is left to do, and returns the runs since its last call.
func (r *rig) settle() kindredtest.Runs {
	r.t.Helper()
	r.mgr.Settle(r.t)
	return r.mgr.TakeRuns()
}

// wantRuns settles, and wants exactly this many runs, none of which has failed.
func (r *rig) wantRuns(count int) kindredtest.Runs {
	r.t.Helper()
	runs := r.settle()
	if len(runs) != count || runs.Err() != nil {
		r.t.Fatalf("want %d runs and no failure, got:\n%s", count, runs)
	}
	return runs
}

func (r *rig) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.namespace, Name: name}
}

func (r *rig) create(objects ...client.Object) {
	r.t.Helper()
	for _, obj := range objects {
		must(r.t, admin.Create(r.t.Context(), obj))
	}
}

func (r *rig) patch(obj client.Object, patch string) {
	r.t.Helper()
	must(r.t, admin.Patch(r.t.Context(), obj, mergePatch(patch)))
}

func (r *rig) delete(obj client.Object) {
	r.t.Helper()
	must(r.t, admin.Delete(r.t.Context(), obj))
}

// set changes the object's value as another writer.
func (r *rig) set(obj client.Object, value string) {
	r.t.Helper()
	must(r.t, admin.Patch(r.t.Context(), obj, valuePatch(value)))
}

func (r *rig) configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: r.named(name)}
}

func (r *rig) secret(name string) *corev1.Secret { return &corev1.Secret{ObjectMeta: r.named(name)} }

// stored returns the object as the API server has it.
func stored[T any, P interface {
	*T
	client.Object
}](t *testing.T, obj P) P {
	t.Helper()
	fresh := P(new(T))
	must(t, admin.Get(t.Context(), client.ObjectKeyFromObject(obj), fresh))
	return fresh
}

// An object's value is an annotation, which every kind has, also in a metadata-only watch.
const valueKey = "value"

func valueOf(obj metav1.Object) string { return obj.GetAnnotations()[valueKey] }

func withValue[T client.Object](obj T, value string) T {
	obj.SetAnnotations(map[string]string{valueKey: value})
	return obj
}

func valuePatch(value string) client.Patch {
	return mergePatch(`{"metadata":{"annotations":{"` + valueKey + `":"` + value + `"}}}`)
}

func mergePatch(patch string) client.Patch {
	return client.RawPatch(types.MergePatchType, []byte(patch))
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

// cases runs a parallel subtest for each entry.
func cases[C any](t *testing.T, table map[string]C, run func(*testing.T, C)) {
	t.Parallel()
	for name, c := range table {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(t, c)
		})
	}
}
