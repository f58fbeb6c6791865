package oncall

import (
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	"github.com/kindred-gen/kindred/test/e2e/oncall/generated/desk"
	"github.com/kindred-gen/kindred/test/e2e/oncall/generated/stamper"
)

const (
	loopLine = "keeps running"
	// laps is well past what it takes to tell a loop.
	laps = 60
)

type stamping func(*stamper.Context, *corev1.ConfigMap) error

func (s stamping) Reconcile(ctx *stamper.Context, c *corev1.ConfigMap) (reconcile.Result, error) {
	return reconcile.Result{}, s(ctx, c)
}

func merge(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func (r *rig) wantLoop(parts ...string) {
	r.T.Helper()
	if lines := r.Log.Errors(append(parts, loopLine)...); len(lines) != 1 {
		r.T.Errorf("want one line with %q, got %q", parts, r.Log.Errors(loopLine))
	}
}

func TestTwoControllersThatStampEachOther(t *testing.T) {
	t.Parallel()
	var count atomic.Int64
	var r *rig
	r = newRig(t, func(ctx *desk.Context) (reconcile.Result, error) {
		if count.Add(1) > 2*laps {
			return reconcile.Result{}, nil
		}
		return reconcile.Result{}, ctx.Client().Patch(ctx, &corev1.ConfigMap{ObjectMeta: r.Named("c")}, merge(`{"metadata":{"annotations":{"stamp":"%d"}}}`, count.Load()))
	})
	r.Create(&corev1.ConfigMap{ObjectMeta: r.Named("c")})
	must(t, stamper.Setup(r.Manager, stamping(func(ctx *stamper.Context, _ *corev1.ConfigMap) error {
		return ctx.Client().Patch(ctx, r.parent.DeepCopy(), merge(`{"spec":{"revision":%d}}`, count.Add(1)))
	})))
	r.start()

	r.wantLoop(`"controller"="desk"`, `"relation"="Primary"`, `"fields"=".spec.revision"`, `"object"="`+r.Namespace+`/p"`)
	r.wantLoop(`"controller"="stamper"`, `"fields"=".metadata.annotations[stamp]"`)
	if harness.Metric(t, "kindred_loop_runs_total", map[string]string{"controller": "stamper", "relation": "Primary", "kind": "ConfigMap", "field": ".metadata.annotations"}) == 0 {
		t.Error("the metric has not counted it")
	}
}

// fight changes the child each time that it has been repaired.
func (r *rig) fight() {
	child := &corev1.Secret{ObjectMeta: r.Named("child")}
	for range laps / 2 {
		r.Manager.TakeRuns()
		r.Patch(child, `{"stringData":{"password":"theirs"}}`)
		harness.Until(r.T, "it is repaired", func() bool { return len(r.Manager.Runs()) > 0 })
	}
	r.Settle()
}

func TestAFightWithAWriterOutsideTheProcess(t *testing.T) {
	t.Parallel()
	r := newRig(t, syncChild).start(desk.ConfigureChild(desk.Debounce(0)))
	r.fight()
	r.wantLoop(`"relation"="Child"`, `"fields"=".data[password]"`)
}

// Each edit leads to a write of the same object, and that to another controller's, but nothing comes round.
func TestABusyUserIsNoLoop(t *testing.T) {
	t.Parallel()
	var count atomic.Int64
	var r *rig
	r = newRig(t, func(ctx *desk.Context) (reconcile.Result, error) {
		stamp := merge(`{"metadata":{"annotations":{"seen":"%d"}}}`, count.Add(1))
		if err := ctx.Client().Patch(ctx, r.parent.DeepCopy(), stamp); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{}, ctx.Client().Patch(ctx, &corev1.ConfigMap{ObjectMeta: r.Named("c")}, stamp)
	})
	mirror := &corev1.ServiceAccount{ObjectMeta: r.Named("mirror")}
	r.Create(&corev1.ConfigMap{ObjectMeta: r.Named("c")}, mirror)
	must(t, stamper.Setup(r.Manager, stamping(func(ctx *stamper.Context, c *corev1.ConfigMap) error {
		return ctx.Client().Patch(ctx, mirror.DeepCopy(), merge(`{"metadata":{"annotations":{"seen":%q}}}`, c.ResourceVersion))
	})))
	r.start()
	for i := range laps {
		before := count.Load()
		r.Patch(r.parent.DeepCopy(), `{"spec":{"revision":`+strconv.Itoa(i+1)+`}}`)
		harness.Until(t, "it has run", func() bool { return count.Load() > before && r.Manager.Idle() })
	}
	r.Settle()
	harness.Want(t, "lines", fmt.Sprint(r.Log.Errors(loopLine)), "[]")
}
