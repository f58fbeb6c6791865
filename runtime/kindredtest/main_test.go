package kindredtest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/runtime/kindredtest"

	"github.com/go-logr/logr"
	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

var (
	plane  *controlplane.Plane
	config *rest.Config
	admin  client.Client
)

func TestMain(m *testing.M) {
	logf.SetLogger(logr.Discard())
	var err error
	if plane, err = controlplane.Start(controlplane.Options{}); err != nil {
		log.Fatal(err)
	}
	config = plane.Config
	if admin, err = client.New(config, client.Options{}); err != nil {
		log.Fatal(err)
	}
	m.Run()
	if err := plane.Stop(); err != nil {
		log.Fatal(err)
	}
}

type reconcileFunc = func(*kindred.Run, *corev1.ConfigMap) (reconcile.Result, error)

func doNothing(*kindred.Run, *corev1.ConfigMap) (reconcile.Result, error) {
	return reconcile.Result{}, nil
}

// primaryOnly declares, as generated code would, a controller of ConfigMaps.
func primaryOnly(name string) wiring.Controller[*corev1.ConfigMap] {
	return wiring.Controller[*corev1.ConfigMap]{Name: name, Kind: wiring.TypedKind[corev1.ConfigMap]("", "v1", "ConfigMap", "configmaps", wiring.Namespaced)}
}

var secrets = wiring.TypedKind[corev1.Secret]("", "v1", "Secret", "secrets", wiring.Namespaced)

// withSecret declares one whose ConfigMaps name a Secret.
func withSecret() wiring.Controller[*corev1.ConfigMap] {
	c := primaryOnly("config")
	c.Relations = []wiring.Relation[*corev1.ConfigMap]{{
		Name: "Secret", Shape: wiring.Refers, MetadataOnly: true,
		Refs:  func(obj *corev1.ConfigMap) []wiring.Ref { return []wiring.Ref{{Name: obj.Annotations["secret"]}} },
		Kinds: []wiring.Secondary[*corev1.ConfigMap]{wiring.Watch[*corev1.ConfigMap, *metav1.PartialObjectMetadata]{Kind: secrets}},
	}}
	return c
}

func setup(mgr manager.Manager, run reconcileFunc, opts ...kindred.Option) error {
	return wiring.Setup(mgr, withSecret(), run, nil, opts...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture is a manager that sees a namespace of its own.
type fixture struct {
	*kindredtest.Manager
	t         *testing.T
	namespace string
}

func newNamespace(t *testing.T) string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	must(t, admin.Create(t.Context(), namespace))
	return namespace.Name
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	f := fixture{t: t, namespace: newNamespace(t)}
	var err error
	f.Manager, err = kindredtest.NewManager(config, manager.Options{Cache: f.cacheOptions()})
	must(t, err)
	return f
}

func (f fixture) cacheOptions() cache.Options {
	return cache.Options{DefaultNamespaces: map[string]cache.Config{f.namespace: {}}}
}

func (f fixture) createPrimary(name string) *corev1.ConfigMap {
	obj := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: name, Annotations: map[string]string{"secret": "token"}}}
	must(f.t, admin.Create(f.t.Context(), obj))
	return obj
}

func (f fixture) createSecret() *corev1.Secret {
	obj := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: "token"}}
	must(f.t, admin.Create(f.t.Context(), obj))
	return obj
}

func (f fixture) settle() kindredtest.Runs {
	f.t.Helper()
	f.Settle(f.t)
	return f.TakeRuns()
}

// expectBehind checks that the manager does not settle, and comes to give the wanted reason.
func expectBehind(t *testing.T, mgr *kindredtest.Manager, want string) {
	t.Helper()
	// On a busy machine, a short wait can end before the first round does.
	for patience := 300 * time.Millisecond; ; patience *= 2 {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		err := mgr.WaitUntilSettled(ctx)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && strings.Contains(err.Error(), want) {
			return
		}
		if err == nil || patience > 30*time.Second {
			t.Fatalf("got %v, want a timeout that says %q", err, want)
		}
	}
}

// recorder is a test that keeps its failures and its log.
type recorder struct {
	*testing.T
	failures, logs []string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) { r.Errorf(format, args...) }

func (r *recorder) Logf(format string, args ...any) {
	r.logs = append(r.logs, fmt.Sprintf(format, args...))
}

// wantFailure returns the one failure so far, which has to contain each part.
func (r *recorder) wantFailure(parts ...string) string {
	r.Helper()
	if len(r.failures) != 1 {
		r.T.Fatalf("want one failure, got %q and the log %q", r.failures, r.logs)
	}
	wantParts(r.T, r.failures[0], parts...)
	return r.failures[0]
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func secretOf(owner client.Object, name string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: owner.GetNamespace(), Name: name}}
}
