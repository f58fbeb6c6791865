package oncall

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/internal/answer"
	v1 "github.com/kindred-gen/kindred/test/e2e/children/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/harness"
	"github.com/kindred-gen/kindred/test/e2e/oncall/generated/desk"
)

const secretValue = "hunter2"

func syncChild(ctx *desk.Context) (reconcile.Result, error) {
	_, err := ctx.Limits.Get(client.ObjectKey{Name: "limits"})
	return reconcile.Result{}, errors.Join(client.IgnoreNotFound(err),
		ctx.Child.Sync(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "child"}, StringData: map[string]string{"password": secretValue}}))
}

func TestWhyNamesEachCause(t *testing.T) {
	t.Parallel()
	r := newRig(t, syncChild).start()
	key, selected := &corev1.Secret{ObjectMeta: r.Named("key")}, r.labelled("selected")
	account, limits := &corev1.ServiceAccount{ObjectMeta: selected.ObjectMeta}, &corev1.LimitRange{ObjectMeta: r.labelled("limits").ObjectMeta}
	patchAs := func(manager string, obj client.Object, patch string) {
		must(t, r.Admin.Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner(manager)))
	}
	for _, step := range []struct {
		change func()
		cause  string
	}{
		{func() {}, "Primary: Parent ns/p initial"},
		{func() { r.edit(syncChild) }, "Primary: Parent ns/p updated by other: .spec.revision"},
		{func() { r.Create(key) }, "Key: Secret ns/key created by creator"},
		{func() { r.Patch(key, `{"stringData":{"token":"`+secretValue+`"}}`) }, "Key: Secret ns/key updated by other: .data[token]"},
		// Within one second of two other managers' writes.
		{func() {
			patchAs("third", key, `{"metadata":{"labels":{"a":"b"}}}`)
			r.Patch(key, `{"stringData":{"token":"new"}}`)
		}, "Key: Secret ns/key updated by other: .data[token]"},
		{func() { r.Create(selected) }, "Selected: ConfigMap ns/selected created by creator"},
		{func() { r.Patch(selected, `{"metadata":{"labels":{"parent":"q"}}}`) }, "Selected: ConfigMap ns/selected updated by other: .metadata.labels[parent]"},
		{func() { r.Create(account) }, "Naming: ServiceAccount ns/selected created by creator"},
		{func() { r.Create(limits) }, "Limits: LimitRange ns/limits created by creator"},
		{func() { r.Create(&corev1.ResourceQuota{ObjectMeta: r.labelled("p").ObjectMeta}) }, "Mapped: ResourceQuota ns/p created by creator"},
		{func() { (<-r.bell).WakeAll() }, "Bell"},
		{func() { r.Delete(&corev1.Secret{ObjectMeta: r.Named("child")}) }, "Child: Secret ns/child deleted"},
	} {
		step.change()
		r.wantText("the causes", r.why().Runs[0].Causes, "["+step.cause+"]")
	}

	why := r.why()
	r.wantText("the last run", fmt.Sprint(why.Runs[0].Outcome, " ", why.Runs[0].Writes[0].What, " ", len(why.Runs[1].Writes)), "Succeeded create Secret ns/child 0")
	affects, err := ask[answer.Affects](r, "affects", "kind", "secrets", "object", r.Namespace+"/key")
	must(t, err)
	overview, err := ask[answer.Overview](r, "overview")
	must(t, err)
	wantNoSecret(t, why, affects, overview, r.Log.Lines())
}

func wantNoSecret(t *testing.T, told ...any) {
	t.Helper()
	all, err := json.Marshal(told)
	must(t, err)
	if strings.Contains(string(all), secretValue) || strings.Contains(string(all), "aHVudGVyMg") {
		t.Errorf("a Secret's value shows in %s", all)
	}
}

// spoilKey sends a patch that the API server refuses by quoting the whole Secret.
func (r *rig) spoilKey(ctx *desk.Context) (reconcile.Result, error) {
	err := ctx.Client().Patch(ctx, &corev1.Secret{ObjectMeta: r.Named("key")}, merge(`{"data":{"other":"not base64"}}`))
	if !strings.Contains(fmt.Sprint(err), "aHVudGVyMg") {
		r.T.Errorf("the API server does not quote the Secret in: %v", err)
	}
	return reconcile.Result{}, reconcile.TerminalError(fmt.Errorf("patching: %w", err))
}

func TestARefusalThatQuotesASecretIsCutDown(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.Create(&corev1.Secret{ObjectMeta: r.Named("key"), StringData: map[string]string{"token": secretValue}})
	r.start().edit(r.spoilKey)
	why := r.why()
	overview, err := ask[answer.Overview](r, "overview")
	must(t, err)
	wantNoSecret(t, why, overview)
	wantError(t, errors.New(why.Text()), "Failed (Invalid): terminal error: patching: the API server answered Invalid for patch", "/key: Invalid")
}

func TestWhyUnderWatchLagTellsOfEventsOnceTheyHaveCome(t *testing.T) {
	t.Parallel()
	r := newRig(t, syncChild).start()
	release := r.Wire.HoldWatches("secrets")
	child := &corev1.Secret{ObjectMeta: r.Named("child")}
	r.Patch(child, `{"stringData":{"password":"theirs"}}`)
	r.Wire.Forget()
	why, err := ask[answer.Why](r, "why", "controller", "desk", "object", r.Namespace+"/p")
	must(t, err)
	harness.Want(t, "runs while the watch lags", len(why.Runs), 1)
	harness.Want(t, "requests for an answer", len(r.Wire.Requests(func(harness.Request) bool { return true })), 0)

	r.Patch(child, `{"metadata":{"labels":{"a":"b"}}}`)
	must(t, r.Admin.Patch(t.Context(), child, merge(`{"stringData":{"more":"x"}}`), client.FieldOwner("third")))
	r.Wire.Relist(t, "secrets")
	release()
	r.wantText("the causes after a list has merged the events", r.why().Runs[0].Causes,
		"[Child: Secret ns/child updated by other or third: .data[more] .data[password] .metadata.labels[a]]")
}

func TestWhyNamesEachReasonForNotWaking(t *testing.T) {
	t.Parallel()
	far := &harness.Rig{T: t, Admin: admin, Namespace: harness.Namespace(t, admin)}
	r := newRig(t, syncChild, func(_ *rest.Config, o *manager.Options) { o.Cache.DefaultNamespaces[far.Namespace] = cache.Config{} })
	key, selected := &corev1.Secret{ObjectMeta: r.Named("key")}, r.labelled("selected")
	r.Create(key, selected)
	r.start(desk.ConfigureNaming(desk.Predicates(predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.GetName() != "rejected" }))))
	for _, step := range []struct {
		change  func()
		because answer.Reason
		event   string
	}{
		{func() {}, answer.OwnWrite, "Child: Secret ns/child created by kindred"},
		{func() { r.Patch(r.parent, `{"metadata":{"labels":{"a":"b"}}}`) }, answer.ByOn, "Primary: Parent ns/p updated by other: .metadata.labels[a]"},
		{func() { r.Patch(key, `{"metadata":{"labels":{"a":"b"}}}`) }, answer.ByOn, "Key: Secret ns/key updated by other: .metadata.labels[a]"},
		{func() { r.Patch(selected, `{"data":{"veto":"yes"}}`) }, answer.ByFilter, "Selected: ConfigMap ns/selected updated by other: .data[veto]"},
		{func() { r.Create(&corev1.ServiceAccount{ObjectMeta: r.labelled("rejected").ObjectMeta}) }, answer.ByPredicate, "Naming: ServiceAccount ns/rejected created by creator"},
		{func() { r.Create(&corev1.ConfigMap{ObjectMeta: r.Named("stray")}) }, answer.Unrelated, "Selected: ConfigMap ns/stray created"},
		{func() {
			c := r.labelled("abroad")
			c.Namespace = far.Namespace
			r.Create(c, &corev1.ConfigMap{ObjectMeta: far.Named("of-no-interest")})
		}, answer.OtherNamespace, "Selected: ConfigMap " + far.Namespace + "/abroad created"},
	} {
		step.change()
		why := r.why()
		harness.Want(t, "runs", len(why.Runs), 1)
		i := slices.IndexFunc(why.Ignored, func(e answer.Ignored) bool { return e.Because == step.because })
		if i < 0 || strings.Contains(why.Text(), "of-no-interest") {
			t.Fatalf("want %q for %s in:\n%s", step.because, step.event, why.Text())
		}
		r.wantText(string(step.because), why.Ignored[i].Change, step.event)
	}

	r.Patch(r.parent, `{"metadata":{"annotations":{"key":"`+far.Namespace+`/named"}}}`)
	r.Settle()
	r.Create(&corev1.Secret{ObjectMeta: far.Named("named")})
	first := r.why().Ignored[0]
	r.wantText("a reference that crossNamespace forbids", fmt.Sprint(first.Because, ", ", first.Relation), "another namespace, Key")

	// What concerns another primary is left out.
	other := &v1.Parent{ObjectMeta: r.Named("other")}
	r.Create(other)
	r.Patch(other, `{"metadata":{"labels":{"a":"b"}}}`)
	if text := r.why().Text(); strings.Contains(text, "Parent "+r.Namespace+"/other") {
		t.Errorf("another primary's event is listed:\n%s", text)
	}
}

func TestWhySaysWhatItWaitsForAndWhenItRunsNext(t *testing.T) {
	t.Parallel()
	ends := func(result reconcile.Result, err error) logic {
		return func(*desk.Context) (reconcile.Result, error) { return result, err }
	}
	r := newRig(t, ends(reconcile.Result{RequeueAfter: time.Hour}, desk.Waiting("Backup", "for\n\x1b[2Jthe backup")))
	r.start(desk.WithControllerOptions(controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Minute, time.Minute)}))
	want := func(next string, in time.Duration, parts ...string) {
		t.Helper()
		why := r.why()
		if left := why.NextAt.Sub(why.Now); why.Next != next || next != "" && (left > in || left < in/2) {
			t.Errorf("the next run is %q in %s, want %q in %s", why.Next, left, next, in)
		}
		wantError(t, errors.New(why.Text()), parts...)
	}
	want("timer", time.Hour, `last run  Waiting (Backup): for\n\x1b[2Jthe backup`)
	r.edit(ends(reconcile.Result{}, errors.New("it broke")))
	want("backoff", time.Minute, "last run  Failed: it broke")
	harness.Want(t, "errors logged with their cause", len(r.Log.Errors("Reconciler error", "it broke", `"cause"="Primary: Parent `+r.Namespace+`/p updated"`)), 1)
	r.edit(ends(reconcile.Result{}, desk.Stalled("BadSpec", "fix it")))
	want("", 0, "last run  Stalled (BadSpec): fix it", "next run  when something changes")

	overview, err := ask[answer.Overview](r, "overview")
	must(t, err)
	c := overview.Controllers[0]
	r.wantText("the overview", fmt.Sprintln(c.Runs, c.Failures, c.StuckCount, c.Stuck[0].Object, c.Stuck[0].Reason, c.Busiest[0].Object, c.Relations[0]),
		"3 1 1 ns/p BadSpec ns/p {Primary controller Parent children.example.com 3 3}\n")

	running := make(chan struct{})
	r.edit(func(ctx *desk.Context) (reconcile.Result, error) {
		wait, stop := ctx.UntilEnqueued()
		defer stop()
		close(running)
		<-wait.Done()
		return reconcile.Result{}, wait.Err()
	})
	harness.Receive(t, "the run", running)
	why, err := ask[answer.Why](r, "why", "controller", "desk", "object", r.Namespace+"/p")
	must(t, err)
	wantError(t, errors.New(why.Text()), "running   for", "\n    cause  Primary: Parent "+r.Namespace+"/p updated by other: .spec.revision\n  last run")
	overview, err = ask[answer.Overview](r, "overview")
	must(t, err)
	r.wantText("the run in progress", overview.Controllers[0].Running, fmt.Sprint([]answer.Running{{Object: "ns/p", Since: why.RunningSince}}))
	r.Delete(r.parent)
	want("", 0, "it has been deleted", "last run  Superseded")
	overview, err = ask[answer.Overview](r, "overview")
	must(t, err)
	harness.Want(t, "primaries shown after the deletion", len(overview.Controllers[0].Busiest), 0)
}

func TestAffectsListsWhomAChangeWouldWake(t *testing.T) {
	t.Parallel()
	r := newRig(t, nil)
	r.Create(&v1.Parent{ObjectMeta: r.Named("q")})
	r.start()
	r.Create(r.labelled("selected"))
	r.Settle()
	for question, wanted := range map[[2]string]string{
		{"secret", "key"}:                     "[Child false [] 0 Key false [ns/p ns/q] 0]",
		{"ConfigMap", "selected"}:             "[Selected true [ns/p] 1]",
		{"configmaps", "absent"}:              "[Selected false [] 0]",
		{"parents.children.example.com", "q"}: "[Primary true [ns/q] 0]",
	} {
		affects, err := ask[answer.Affects](r, "affects", "kind", question[0], "object", r.Namespace+"/"+question[1])
		must(t, err)
		var got []any
		for _, a := range affects.Relations {
			got = append(got, a.Relation, a.Cached, a.Primaries, len(a.Events))
		}
		r.wantText(question[0], got, wanted)
	}
}

func TestUnknownNamesGetAClearMessage(t *testing.T) {
	t.Parallel()
	filter := cache.ByObject{Label: labels.SelectorFromSet(labels.Set{"shard": "a"})}
	failures := make(chan error, 2)
	var r *rig
	r = newRig(t, func(ctx *desk.Context) (reconcile.Result, error) {
		_, err := ctx.Key.Get()
		failures <- err
		failures <- ctx.Client().Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: "key"}, &corev1.Secret{})
		return reconcile.Result{}, nil
	}, func(_ *rest.Config, o *manager.Options) {
		o.Cache.ByObject = map[client.Object]cache.ByObject{&v1.Parent{}: filter, &corev1.Secret{}: filter}
	}).start()
	why := func(controller, object string) error {
		_, err := ask[answer.Why](r, "why", "controller", controller, "object", object)
		return err
	}
	wantError(t, why("dsek", "a/b"), `there is no controller "dsek"; this operator has: desk`)
	wantError(t, why("desk", "p"), "Parent is namespaced: write namespace/p")
	wantError(t, why("desk", "a/b/c"), "is not namespace/name")
	wantError(t, why("desk", "elsewhere/p"), `knows no Parent elsewhere/p: the cache does not watch namespace "elsewhere"`)
	wantError(t, why("desk", r.Namespace+"/p"), `only parents.children.example.com with the labels "shard=a"`)
	_, err := ask[answer.Affects](r, "affects", "kind", "Pod", "object", "a/b")
	wantError(t, err, `no controller watches the kind "Pod"; they watch: ConfigMap, LimitRange,`)

	r.Create(&corev1.Secret{ObjectMeta: r.Named("key")})
	r.Patch(r.parent, `{"metadata":{"labels":{"shard":"a"}}}`)
	for range 2 {
		err := harness.Receive(t, "a read", failures)
		wantError(t, err, `not found (the cache holds only secrets with the labels "shard=a")`)
		must(t, client.IgnoreNotFound(err))
	}

	(<-r.bell).Wake(client.ObjectKey{Namespace: "elsewhere", Name: "p"})
	r.Settle()
	harness.Want(t, "logged keys outside the cache", len(r.Log.Errors(`does not watch`, `elsewhere`, `"cause"="Bell"`)), 1)
}
