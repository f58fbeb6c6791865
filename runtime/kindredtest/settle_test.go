package kindredtest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/kindredtest"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
)

func TestSettlesAfterEveryWriteAndWhatItLeadsTo(t *testing.T) {
	f := newFixture(t)
	const length = 15
	// Each run creates the next object of a chain.
	must(t, setup(f.Manager, func(run *kindred.Run, obj *corev1.ConfigMap) (reconcile.Result, error) {
		n, err := strconv.Atoi(obj.Name)
		if err != nil || n == length {
			return reconcile.Result{RequeueAfter: time.Hour}, err
		}
		next := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: obj.Namespace, Name: strconv.Itoa(n + 1)}}
		return reconcile.Result{}, client.IgnoreAlreadyExists(admin.Create(run, next))
	}))
	f.StartFor(t)

	first := f.createPrimary("1")
	if runs := f.settle(); len(runs) != length || len(runs.Of(first)) != 1 || runs.Err() != nil {
		t.Fatalf("want one run for each of %d objects, got:\n%s", length, runs)
	}
	for range 10 {
		must(t, admin.Delete(t.Context(), f.createSecret()))
		runs := f.settle()
		if len(runs) == 0 || !slices.Equal(runs.Relations(), []string{"Secret"}) || runs[len(runs)-1].Causes[0].Type != kindred.Deleted {
			t.Fatalf("want a last run for the Secret's deletion, got:\n%s", runs)
		}
	}
}

func TestFilteredCache(t *testing.T) {
	t.Parallel()
	one, two, outside := newNamespace(t), newNamespace(t), newNamespace(t)
	wanted := labels.Set{"wanted": "yes"}
	mgr, err := kindredtest.NewManager(config, manager.Options{Cache: cache.Options{
		DefaultNamespaces:    map[string]cache.Config{one: {}, two: {}},
		DefaultLabelSelector: wanted.AsSelector(),
	}})
	must(t, err)
	must(t, setup(mgr, doNothing))
	mgr.StartFor(t)

	for _, namespace := range []string{one, two, outside} {
		for name, labels := range map[string]labels.Set{"labelled": wanted, "bare": nil} {
			must(t, admin.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels}}))
			mgr.Settle(t)
		}
	}
	runs := mgr.Runs()
	if len(runs) != 2 || runs[0].Key.String() != one+"/labelled" || runs[1].Key.String() != two+"/labelled" {
		t.Fatalf("want a run for each object in the cache, got:\n%s", runs)
	}
}

// gate holds up whoever passes while it is shut.
type gate struct{ sync.RWMutex }

func (g *gate) pass() {
	g.RLock()
	defer g.RUnlock()
}

func (g *gate) shut(t *testing.T) (open func()) {
	g.Lock()
	open = sync.OnceFunc(g.Unlock)
	t.Cleanup(open)
	return open
}

// slowCache returns an extra cache whose own watches have to pass the gate.
func slowCache(f fixture, g *gate) cache.Cache {
	opts := f.cacheOptions()
	opts.NewInformer = func(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		inner := toolscache.ToListerWatcherWithContext(source)
		return f.NewInformer(&toolscache.ListWatch{
			ListWithContextFunc: inner.ListWithContext,
			WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
				events, err := inner.WatchWithContext(ctx, opts)
				if isReflector := opts.TimeoutSeconds != nil; err != nil || !isReflector {
					return events, err
				}
				return watch.Filter(events, func(event watch.Event) (watch.Event, bool) { g.pass(); return event, true }), nil
			},
		}, example, resync, indexers)
	}
	extra, err := cache.New(config, opts)
	must(f.t, err)
	must(f.t, f.Add(extra))
	return extra
}

func TestWaitsForASlowWatchOrHandler(t *testing.T) {
	for name, test := range map[string]struct {
		slowHandler, alsoDelete bool
		want                    string
	}{
		"watch":                  {want: "watch of Secret: the cache has not seen test-"},
		"watch, came and went":   {alsoDelete: true, want: "watch of Secret: the cache has not seen test-"},
		"handler":                {slowHandler: true, want: "watch of Secret: a handler has not seen test-"},
		"handler, came and went": {slowHandler: true, alsoDelete: true, want: "watch of Secret: a handler has not seen the deletion"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			var watchGate, handlerGate gate
			extra := slowCache(f, &watchGate)
			must(t, setup(f.Manager, doNothing, wiring.Configure("Secret", kindred.Cache(extra))))
			f.StartFor(t)
			f.createPrimary("app")
			f.settle()

			secrets, err := extra.GetInformer(t.Context(), &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}})
			must(t, err)
			_, err = secrets.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(any) { handlerGate.pass() }})
			must(t, err)
			slow := &watchGate
			if test.slowHandler {
				slow = &handlerGate
			}

			open := slow.shut(t)
			secret := f.createSecret()
			if test.alsoDelete {
				must(t, admin.Delete(t.Context(), secret))
			}
			expectBehind(t, f.Manager, test.want)
			open()
			if runs := f.settle(); !slices.Equal(runs.Relations(), []string{"Secret"}) {
				t.Fatalf("want runs for the Secret, got:\n%s", runs)
			}
		})
	}
}

func TestHandlersAndInformersThatComeAndGo(t *testing.T) {
	f := newFixture(t)
	f.StartFor(t)
	secrets, err := f.GetCache().GetInformer(t.Context(), &corev1.Secret{})
	must(t, err)
	f.settle()
	must(t, admin.Delete(t.Context(), f.createSecret()))
	f.settle()

	late, err := secrets.AddEventHandler(toolscache.ResourceEventHandlerFuncs{})
	must(t, err)
	f.settle()

	must(t, secrets.RemoveEventHandler(late))
	secret := f.createSecret()
	f.settle()
	must(t, f.GetClient().Get(t.Context(), client.ObjectKeyFromObject(secret), secret))

	must(t, f.GetCache().RemoveInformer(t.Context(), &corev1.Secret{}))
	must(t, admin.Delete(t.Context(), secret))
	f.settle()
}

func TestRemovedCRD(t *testing.T) {
	f := newFixture(t)
	group := f.namespace + ".example.com"
	install := envtest.CRDInstallOptions{MaxTime: time.Minute, CRDs: []*apiextensionsv1.CustomResourceDefinition{{
		ObjectMeta: metav1.ObjectMeta{Name: "widgets." + group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: group, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Widget", Plural: "widgets"},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
			}},
		},
	}}}
	_, err := envtest.InstallCRDs(config, install)
	must(t, err)
	widget := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": group + "/v1", "kind": "Widget", "metadata": map[string]any{"namespace": f.namespace, "name": "one"},
	}}
	must(t, admin.Create(t.Context(), widget))
	widgets, err := f.GetCache().GetInformer(t.Context(), widget)
	must(t, err)
	var deletions atomic.Int32
	_, err = widgets.AddEventHandler(toolscache.ResourceEventHandlerFuncs{DeleteFunc: func(any) { deletions.Add(1) }})
	must(t, err)
	f.StartFor(t)
	f.settle()

	must(t, envtest.UninstallCRDs(config, install))
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(widget.GroupVersionKind())
	must(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		return apierrors.IsNotFound(admin.List(ctx, list)), nil
	}))
	f.settle()
	if deletions.Load() != 1 {
		t.Fatalf("settled after %d deletions, want 1", deletions.Load())
	}
}

func TestWaitsForARunAndItsRetries(t *testing.T) {
	f := newFixture(t)
	var slow gate
	var calls atomic.Int32
	flaky := errors.New("flaky")
	must(t, setup(f.Manager, func(*kindred.Run, *corev1.ConfigMap) (reconcile.Result, error) {
		slow.pass()
		if calls.Add(1) <= 5 {
			return reconcile.Result{}, flaky
		}
		return reconcile.Result{}, nil
	}))
	expectBehind(t, f.Manager, "has not been started")
	f.StartFor(t)
	f.settle()

	open := slow.shut(t)
	f.createPrimary("app")
	expectBehind(t, f.Manager, "controller config is")
	open()
	if runs := f.settle(); len(runs) != 6 || !errors.Is(runs.Err(), flaky) || runs[5].Err != nil {
		t.Fatalf("want five failures and a success, got:\n%s", runs)
	}
}

func TestNamesAMissingPermission(t *testing.T) {
	t.Parallel()
	powerless, err := plane.ServiceAccount(t.Context())
	must(t, err)
	mgr, err := kindredtest.NewManager(powerless, manager.Options{})
	must(t, err)
	must(t, setup(mgr, doNothing))
	mgr.StartFor(t)
	expectBehind(t, mgr, `cannot list resource "configmaps"`)
}

func TestAFailedManagerFailsTheTest(t *testing.T) {
	f := newFixture(t)
	must(t, f.Add(manager.RunnableFunc(func(context.Context) error { return errors.New("out of tea") })))
	test := &recorder{T: t}
	f.ObserveController(stuck{})

	stop := f.StartFor(test)
	f.Settle(test)
	stop()

	if len(test.failures) != 2 || strings.Count(fmt.Sprint(test.failures), "out of tea") != 2 {
		t.Fatalf("want Settle and stop to give the manager's error, got %q", test.failures)
	}
}

type stuck struct{ observe.Controller }

func (stuck) Describe() observe.Description { return observe.Description{Name: "stuck"} }

func (stuck) Idle() bool { return false }
