package children

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	v1 "github.com/kindred-gen/kindred/test/e2e/children/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/children/generated/reader"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func newReaderRig(t *testing.T, logic func(*reader.Context) error, tweaks ...harness.Tweak) *rig[*reader.Context] {
	return newRigOf(t, logic, tweaks, func(r *rig[*reader.Context]) error { return reader.Setup(r.Manager, r) })
}

func (r *rig[C]) configMap(name, value string) *corev1.ConfigMap {
	c := configMap(name, value)
	c.Namespace = r.Namespace
	r.Create(c)
	return c
}

func (r *rig[C]) touch(obj client.Object, runs int) {
	r.T.Helper()
	r.Patch(obj, fmt.Sprintf(`{"metadata":{"annotations":{"after":%q}}}`, obj.GetResourceVersion()))
	r.WantRuns(runs)
}

func TestThreeHopsWakeUntilTheyAreNoLongerRead(t *testing.T) {
	far := &harness.Rig{T: t, Admin: admin, Namespace: harness.Namespace(t, admin)}
	ends := make(chan string, 10)
	r := newReaderRig(t, func(ctx *reader.Context) (err error) {
		end := "nothing"
		defer func() { ends <- end }()
		first, err := ctx.ConfigMap.Get(client.ObjectKey{Name: "first"})
		if err != nil {
			return client.IgnoreNotFound(err)
		}
		second := &corev1.ConfigMap{}
		if err := ctx.Client().Get(ctx, client.ObjectKey{Namespace: first.Namespace, Name: first.Data["key"]}, second); err != nil {
			return client.IgnoreNotFound(err)
		}
		third, err := ctx.Secret.Get(client.ObjectKey{Namespace: far.Namespace, Name: second.Data["key"]})
		if err == nil {
			end = string(third.Data["key"])
		}
		return client.IgnoreNotFound(err)
	}, func(_ *rest.Config, o *manager.Options) { o.Cache.DefaultNamespaces[far.Namespace] = cache.Config{} })
	wantRun := func(end string) {
		t.Helper()
		r.WantRuns(1)
		harness.Want(t, "the end", <-ends, end)
	}
	r.launch()
	wantRun("nothing")
	first := r.configMap("first", "second")
	wantRun("nothing")
	second := r.configMap("second", "third")
	wantRun("nothing")
	third := &corev1.Secret{ObjectMeta: far.Named("third"), StringData: map[string]string{"key": "found"}}
	r.Create(third)
	wantRun("found")
	r.Patch(third, `{"stringData":{"key":"rotated"}}`)
	wantRun("rotated")

	r.Patch(first, `{"data":{"key":"elsewhere"}}`)
	wantRun("nothing")
	r.touch(second, 0)
	r.touch(third, 0)
}

func TestAListWakesForWhatEntersChangesAndLeaves(t *testing.T) {
	r := newReaderRig(t, func(ctx *reader.Context) error {
		return errOf(ctx.ConfigMap.List(client.MatchingLabels{"team": "red"}))
	})
	r.start()
	c := r.configMap("c", "")
	r.WantRuns(0)
	r.Patch(c, `{"metadata":{"labels":{"team":"red"}}}`)
	r.WantRuns(1)
	r.touch(c, 1)
	r.Patch(c, `{"metadata":{"labels":{"team":"blue"}}}`)
	r.WantRuns(1)
	r.touch(c, 0)
	r.wantRequests()
}

func TestAClusterScopedKindIsReadUnderOn(t *testing.T) {
	var r *rig[*reader.Context]
	r = newReaderRig(t, func(ctx *reader.Context) error { return errOf(ctx.Node.Get(client.ObjectKey{Name: r.Namespace})) })
	node := &corev1.Node{ObjectMeta: named(r.Namespace)}
	r.Create(node)
	wantEnd(t, r.start())
	r.touch(node, 0)
	r.Patch(node, `{"metadata":{"labels":{"zone":"a"}}}`)
	r.WantRuns(1)
}

func TestARunThatEndsEarlyKeepsWhatWasRead(t *testing.T) {
	read := func(name string, outcome error) func(*reader.Context) error {
		return func(ctx *reader.Context) error {
			return errors.Join(errOf(ctx.ConfigMap.Get(client.ObjectKey{Name: name})), outcome)
		}
	}
	r := newReaderRig(t, read("a", nil))
	a, b := r.configMap("a", ""), r.configMap("b", "")
	r.start()
	r.edit(read("b", reconcile.TerminalError(errors.New("it fails"))))
	r.wantEnd("it fails")
	for _, c := range []*corev1.ConfigMap{a, b} {
		r.Patch(c, `{"data":null}`)
		r.wantEnd("it fails")
	}
	r.edit(read("b", nil))
	r.WantRuns(1)
	r.touch(a, 0)
}

func TestAChangeBehindALaggingWatchOrAFailedReadIsNotLost(t *testing.T) {
	values := make(chan string, 10)
	r := newReaderRig(t, func(ctx *reader.Context) error {
		c, err := ctx.ConfigMap.Get(client.ObjectKey{Name: "c"})
		if err == nil {
			values <- c.Data["key"]
		}
		return errors.Join(err, errOf(ctx.Secret.Get(client.ObjectKey{Name: "s"})))
	})
	c, s := r.configMap("c", "old"), &corev1.Secret{ObjectMeta: r.Named("s")}
	r.Create(s)
	r.start()
	<-values

	release := r.Wire.HoldWatches("configmaps")
	r.Patch(c, `{"data":{"key":"new"}}`)
	r.edit(nil)
	harness.Want(t, "under lag", harness.Receive(t, "a run", values), "old")
	release()
	r.wantEnd()
	harness.Want(t, "after it", <-values, "new")

	r.Wire.Forget()
	r.Wire.Refuse(harness.On("secrets", "get"), http.StatusInternalServerError)
	r.Patch(s, `{"stringData":{"key":"new"}}`)
	r.wantEnd()
	r.wantRequests("get secrets", "get secrets")
}

func TestAnotherNamespaceNeedsCrossNamespace(t *testing.T) {
	t.Parallel()
	p := &v1.Parent{ObjectMeta: named("p")}
	p.Namespace = "home"
	theirs := configMap("c", "")
	theirs.Namespace = "away"
	ctx := reader.NewContext(t.Context(), fake.NewClientBuilder().WithScheme(scheme).WithObjects(theirs).Build(), p)

	const refusal = `relation ConfigMap: ConfigMap away%s is outside namespace "home", and crossNamespace is false`
	harness.Want(t, "Get", fmt.Sprint(errOf(ctx.ConfigMap.Get(client.ObjectKeyFromObject(theirs)))), fmt.Sprintf(refusal, "/c"))
	harness.Want(t, "List", fmt.Sprint(errOf(ctx.ConfigMap.List(client.InNamespace("away")))), fmt.Sprintf(refusal, ""))
	listed, err := ctx.ConfigMap.List()
	must(t, err)
	harness.Want(t, "listed at home", len(listed), 0)
}

func TestAnAdoptedReconcilersReadsAreTracked(t *testing.T) {
	r := newRigOf(t, nil, nil, func(r *rig[*reader.Context]) error {
		injected := kindred.RunAware(r.Manager.GetClient())
		return reader.Adopt(r.Manager, reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			return reconcile.Result{}, injected.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: "read"}, &corev1.ConfigMap{})
		}))
	})
	read, unread := r.configMap("read", ""), r.configMap("unread", "")
	wantEnd(t, r.start())
	r.touch(read, 1)
	r.touch(unread, 0)
}

func TestViewsShareTheCachesObjectAndAreTracked(t *testing.T) {
	r := newReaderRig(t, func(ctx *reader.Context) error {
		key := client.ObjectKey{Name: "c"}
		viewed, err := ctx.ConfigMap.View(key)
		listed, listErr := ctx.ConfigMap.ViewAll(client.HasLabels{"listed"})
		copied, getErr := ctx.ConfigMap.Get(key)
		if len(listed) != 1 || listed[0] != viewed || copied == viewed {
			t.Errorf("viewed %p, listed %v, copied %p", viewed, listed, copied)
		}
		return errors.Join(err, listErr, getErr)
	})
	c := r.configMap("c", "")
	r.Patch(c, `{"metadata":{"labels":{"listed":"yes"}}}`)
	wantEnd(t, r.start())
	r.touch(c, 1)
}
