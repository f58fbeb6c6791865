package relations

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// world is one test's manager and objects. Relations reach across the cluster, so the tests take
// turns, and each removes what it has created.
type world struct {
	t         *testing.T
	mgr       *kindredtest.Manager
	log       *harness.Log
	transport *harness.Transport

	mu       sync.Mutex
	readings map[string]reading
}

func newWorld(t *testing.T) *world { return newWorldWith(t, cache.Options{}) }

func newWorldWith(t *testing.T, caching cache.Options) *world {
	return newWorldAs(t, plane.Config, caching)
}

func newWorldAs(t *testing.T, config *rest.Config, caching cache.Options) *world {
	w := &world{t: t, log: harness.NewLog(t), transport: &harness.Transport{}, readings: map[string]reading{}}
	var err error
	w.mgr, err = kindredtest.NewManager(w.transport.Wrap(config), manager.Options{Scheme: scheme, Cache: caching, Logger: w.log.Logger()})
	harness.Must(t, err)
	return w
}

// start takes the results of Setup, and returns when the first runs are over.
func (w *world) start(setups ...error) {
	w.t.Helper()
	for _, err := range setups {
		harness.Must(w.t, err)
	}
	w.mgr.StartFor(w.t)
	w.settle()
}

// in gives a subtest the world's manager. Its objects are gone, and their runs over, when it returns.
func (w *world) in(name string, test func()) {
	parent := w.t
	parent.Run(name, func(t *testing.T) {
		w.t = t
		test()
	})
	w.t = parent
	w.settle()
	w.mu.Lock()
	defer w.mu.Unlock()
	clear(w.readings)
}

func (w *world) create(objects ...client.Object) {
	w.t.Helper()
	for _, obj := range objects {
		harness.Must(w.t, admin.Create(w.t.Context(), obj))
		w.t.Cleanup(func() {
			ctx := context.Background()
			if len(obj.GetFinalizers()) > 0 {
				harness.Must(w.t, client.IgnoreNotFound(admin.Patch(ctx, obj, mergePatch(`{"metadata":{"finalizers":null}}`))))
			}
			harness.Must(w.t, client.IgnoreNotFound(admin.Delete(ctx, obj)))
		})
	}
}

// replace overwrites the object of that kind and name.
func (w *world) replace(obj client.Object) {
	w.t.Helper()
	current := obj.DeepCopyObject().(client.Object)
	harness.Must(w.t, admin.Get(w.t.Context(), client.ObjectKeyFromObject(obj), current))
	obj.SetResourceVersion(current.GetResourceVersion())
	harness.Must(w.t, admin.Update(w.t.Context(), obj))
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func (w *world) patch(obj client.Object, format string, args ...any) {
	w.t.Helper()
	harness.Must(w.t, admin.Patch(w.t.Context(), obj, mergePatch(format, args...)))
}

func (w *world) set(obj client.Object, value string) {
	w.t.Helper()
	w.patch(obj, valuePatch(obj), value)
}

func (w *world) label(obj client.Object, key, value string) {
	w.t.Helper()
	w.patch(obj, `{"metadata":{"labels":{%q:%q}}}`, key, value)
}

func (w *world) annotate(obj client.Object, key, value string) {
	w.t.Helper()
	w.patch(obj, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

func (w *world) remove(objects ...client.Object) {
	w.t.Helper()
	for _, obj := range objects {
		harness.Must(w.t, admin.Delete(w.t.Context(), obj))
	}
}

// settle returns the runs since the last call, once all is quiet.
func (w *world) settle() kindredtest.Runs {
	w.t.Helper()
	w.mgr.Settle(w.t)
	return w.mgr.TakeRuns()
}

// woke checks that these primaries have run since the last check, for this relation, and that no other has.
func (w *world) woke(relation string, primaries ...string) {
	w.t.Helper()
	var want []string
	for _, primary := range primaries {
		want = append(want, primary+" by "+relation)
	}
	w.wokeEach(want...)
}

func (w *world) wokeNobody() {
	w.t.Helper()
	w.wokeEach()
}

// wokeEach is woke for items of the form "primary by Relation".
func (w *world) wokeEach(want ...string) {
	w.t.Helper()
	runs := w.settle()
	var got []string
	for _, run := range runs {
		for _, cause := range run.Causes {
			got = append(got, idOf(run.Key)+" by "+cause.Relation)
		}
	}
	slices.Sort(got)
	if got = slices.Compact(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.t.Fatalf("woke %q, want %q\n%s", got, want, runs)
	}
}

// awaitRun is for the wake-ups that Settle cannot foresee.
func (w *world) awaitRun(primary string) {
	w.t.Helper()
	ofAnyKind := &metav1.PartialObjectMetadata{ObjectMeta: metaOf(primary)}
	harness.Until(w.t, primary+" runs", func() bool { return len(w.mgr.Runs().Of(ofAnyKind)) > 0 })
}

// answer is what a handle's method returned: objects as id=value, or keys as ids, between spaces.
type answer struct {
	text string
	err  error
}

// reading has one run's answers under names like "Config.Get".
type reading map[string]answer

func describe(obj client.Object) string {
	return strings.TrimSuffix(idOf(client.ObjectKeyFromObject(obj))+"="+valueOf(obj), "=")
}

type lister[T client.Object] interface {
	List() ([]T, error)
	Keys() ([]client.ObjectKey, error)
}

func many[T client.Object](r reading, name string, handle lister[T]) {
	objects, err := handle.List()
	var items []string
	for _, obj := range objects {
		items = append(items, describe(obj))
		// Later runs would show this if the object were the cache's own.
		obj.SetName("spoiled")
	}
	r[name+".List"] = answer{strings.Join(items, " "), err}

	keys, err := handle.Keys()
	items = nil
	for _, key := range keys {
		items = append(items, idOf(key))
	}
	r[name+".Keys"] = answer{strings.Join(items, " "), err}
}

const notFound = "NotFound"

func one[T interface {
	client.Object
	comparable
}](r reading, name string, handle kindred.One[T]) {
	many(r, name, handle.Many)
	var none T
	switch obj, err := handle.Get(); {
	case apierrors.IsNotFound(err):
		r[name+".Get"] = answer{text: notFound}
	case obj == none:
		r[name+".Get"] = answer{err: err}
	default:
		r[name+".Get"] = answer{describe(obj), err}
		obj.SetName("spoiled")
	}
}

// probe is a reconciler that keeps what its handles return.
type probe[C any, P client.Object] struct {
	world *world
	read  func(C, reading)
}

func (p probe[C, P]) Reconcile(ctx C, obj P) (reconcile.Result, error) {
	r := reading{}
	p.read(ctx, r)
	p.world.keep(client.ObjectKeyFromObject(obj), r)
	return reconcile.Result{}, nil
}

func (w *world) keep(primary client.ObjectKey, r reading) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.readings[idOf(primary)] == nil {
		w.readings[idOf(primary)] = reading{}
	}
	maps.Copy(w.readings[idOf(primary)], r)
}

func (w *world) answer(primary, call string) (answer, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	got, ok := w.readings[primary][call]
	return got, ok
}

func (w *world) compare(primary, call, want string) error {
	got, ok := w.answer(primary, call)
	if !ok {
		return fmt.Errorf("%s has not called %s", primary, call)
	}
	if got.err != nil {
		return fmt.Errorf("for %s, %s failed: %w", primary, call, got.err)
	}
	if got.text != want {
		return fmt.Errorf("for %s, %s returned %q, want %q", primary, call, got.text, want)
	}
	return nil
}

// sees checks what a call returned in the primary's latest run.
func (w *world) sees(primary, call, want string) {
	w.t.Helper()
	harness.Must(w.t, w.compare(primary, call, want))
}

func (w *world) comesToSee(primary, call, want string) {
	w.t.Helper()
	harness.Eventually(w.t, func() error { return w.compare(primary, call, want) })
}

// lists checks List, and that Keys names the same objects.
func (w *world) lists(primary, relation string, want ...string) {
	w.t.Helper()
	w.sees(primary, relation+".List", strings.Join(want, " "))
	var keys []string
	for _, item := range want {
		id, _, _ := strings.Cut(item, "=")
		keys = append(keys, id)
	}
	w.sees(primary, relation+".Keys", strings.Join(keys, " "))
}

// refused checks that a call returned this much, and an error with all of the parts.
func (w *world) refused(primary, call, want string, parts ...string) {
	w.t.Helper()
	got, _ := w.answer(primary, call)
	if got.text != want || !mentions(got.err, parts...) {
		w.t.Fatalf("for %s, %s returned %q, %v; want %q and an error with %q", primary, call, got.text, got.err, want, parts)
	}
}

func mentions(err error, parts ...string) bool {
	return err != nil && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(err.Error(), part) })
}
