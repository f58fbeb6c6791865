package lifecycle

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/lifecycle/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/gauge"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/site"
)

type gaugeLogic = logic[*gauge.Context, *v1.Gauge]

// gaugeRig creates a Gauge, and a manager for it that has no controller yet.
func gaugeRig(t *testing.T, seen cache.Config) (*rig, *v1.Gauge) {
	r := newRig(t, plane.Config, seen, harness.Namespace(t, admin))
	obj := &v1.Gauge{ObjectMeta: r.site.ObjectMeta}
	must(t, admin.Create(t.Context(), obj))
	return r, obj
}

func (r *rig) startGauge(reconcile gaugeLogic) {
	must(r, gauge.Setup(r.mgr, reconcile))
	r.mgr.StartFor(r)
	must(r, r.settle().Err())
}

// putStatus takes JSON with single quotes. Unlike a merge patch, it can store a null.
func putStatus(t testing.TB, obj client.Object, status string) {
	patch := `[{"op":"add","path":"/status","value":` + strings.ReplaceAll(status, "'", `"`) + `}]`
	if err := admin.Status().Patch(t.Context(), obj.DeepCopyObject().(client.Object), client.RawPatch(types.JSONPatchType, []byte(patch))); err != nil {
		t.Error(err)
	}
}

func statusOf(t testing.TB, obj client.Object) string {
	data, err := json.Marshal(raw(t, obj).Object["status"])
	must(t, err)
	return strings.ReplaceAll(string(data), `"`, "'")
}

func TestSave(t *testing.T) {
	type save struct {
		// during is what another writer stores while the first run lasts.
		before, during, after string
		change                func(*v1.GaugeStatus)
	}
	each(t, map[string]save{
		"nothing but required zeros": {
			change: func(*v1.GaugeStatus) {},
			after:  `{'hosts':[],'reading':null,'replicas':0}`,
		},
		"a text that looks like a zero": {
			change: func(s *v1.GaugeStatus) { s.Revision = "0" },
			after:  `{'hosts':[],'reading':null,'replicas':0,'revision':'0'}`,
		},
		"back to zeros": {
			before: `{'hosts':['a'],'phase':'Full','reading':'7','replicas':1}`,
			change: func(s *v1.GaugeStatus) { *s = v1.GaugeStatus{} },
			after:  `{'hosts':[],'reading':null,'replicas':0}`,
		},
		"beside another writer's null": {
			before: `{'hosts':[],'peak':null,'reading':'7','replicas':1}`,
			change: func(s *v1.GaugeStatus) { s.Replicas = 2 },
			after:  `{'hosts':[],'peak':null,'reading':'7','replicas':2}`,
		},
		"beside unknown fields": {
			before: `{'hosts':[],'network':{'ip':'a','ipv6':'b'},'reading':null,'replicas':1,'rows':[{'name':'gone'},{'depth':3,'name':'mine'}]}`,
			change: func(s *v1.GaugeStatus) {
				s.Network.IP, s.Rows = "", []v1.Row{{Name: "new"}, {Name: "mine", State: "sown"}}
			},
			after: `{'hosts':[],'network':{'ipv6':'b'},'reading':null,'replicas':1,'rows':[{'name':'new'},{'depth':3,'name':'mine','state':'sown'}]}`,
		},
		"a new order": {
			before: `{'hosts':[],'reading':null,'replicas':1,'rows':[{'depth':1,'name':'a'},{'depth':2,'name':'b'}]}`,
			change: func(s *v1.GaugeStatus) { s.Rows = []v1.Row{{Name: "b"}, {Name: "a"}} },
			after:  `{'hosts':[],'reading':null,'replicas':1,'rows':[{'depth':2,'name':'b'},{'depth':1,'name':'a'}]}`,
		},
		"beside another writer's entry": {
			before: `{'hosts':[],'reading':null,'replicas':1,'rows':[{'name':'mine'}]}`,
			during: `{'hosts':['theirs'],'reading':null,'replicas':1,'rows':[{'name':'theirs'},{'name':'mine'}]}`,
			change: func(s *v1.GaugeStatus) { s.Hosts, s.Rows = nil, []v1.Row{{Name: "mine", State: "sown"}} },
			after:  `{'hosts':['theirs'],'reading':null,'replicas':1,'rows':[{'name':'theirs'},{'name':'mine','state':'sown'}]}`,
		},
	}, func(t *testing.T, s save) {
		r, obj := gaugeRig(t, cache.Config{})
		if s.before != "" {
			putStatus(t, obj, s.before)
		}
		var runs atomic.Int64
		r.startGauge(func(_ *gauge.Context, obj *v1.Gauge) error {
			first := runs.Add(1) == 1
			if first && s.during != "" {
				putStatus(t, obj, s.during)
			}
			if first || s.during == "" {
				s.change(&obj.Status)
			}
			return nil
		})
		want(t, "the status", statusOf(t, obj), s.after)
		if sent := r.requests(); s.during == "" {
			want(t, "what was sent", sent, "patch gauges/status")
		}

		must(t, admin.Patch(t.Context(), obj, merge(`{"metadata":{"labels":{"run":"again"}}}`)))
		want(t, "the number of runs", len(r.settle()), 1)
		want(t, "what the next run sent", r.requests(), "")
	})
}

// Nothing then tells a status of zeros from none.
func TestZerosAreCheckedOnceWithoutManagedFields(t *testing.T) {
	t.Parallel()
	r, obj := gaugeRig(t, cache.Config{Transform: cache.TransformStripManagedFields()})
	putStatus(t, obj, `{'hosts':[],'peak':null,'reading':null,'replicas':0}`)
	r.startGauge(func(*gauge.Context, *v1.Gauge) error { return nil })
	want(t, "what was sent", r.requests(), "patch gauges/status, get gauges")
	must(t, admin.Patch(t.Context(), obj, merge(`{"metadata":{"labels":{"run":"again"}}}`)))
	want(t, "the number of runs", len(r.settle()), 1)
	want(t, "what the next run sent", r.requests(), "")
	want(t, "the status", statusOf(t, obj), `{'hosts':[],'peak':null,'reading':null,'replicas':0}`)
}

// weigher adds up the bytes of patches.
type weigher struct {
	http.RoundTripper
	sent *atomic.Int64
}

func (w weigher) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodPatch {
		w.sent.Add(req.ContentLength)
	}
	return w.RoundTripper.RoundTrip(req)
}

func TestLargeStatus(t *testing.T) {
	t.Parallel()
	var sent atomic.Int64
	config := rest.CopyConfig(operator)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return weigher{next, &sent} })
	digests := func(value string) map[string]string {
		all := map[string]string{}
		for i := range 10_001 {
			all[fmt.Sprint(i)] = value
		}
		return all
	}
	r := newRig(t, config, cache.Config{}, harness.Namespace(t, admin)).start().does(func(_ *site.Context, obj *v1.Site) error {
		for i := range 500 {
			obj.Status.Inventory = append(obj.Status.Inventory, fmt.Sprintf("%01000d", i))
		}
		obj.Status.Digests = digests("a")
		return nil
	}).create()

	sent.Store(0)
	r.does(func(_ *site.Context, obj *v1.Site) error {
		obj.Status.Note, obj.Status.Inventory[250], obj.Status.Digests["7"] = "small", "changed", "b"
		return nil
	}).edit()
	must(t, r.settle().Err())
	if t.Logf("%d bytes", sent.Load()); sent.Load() > 1000 {
		t.Error("want at most 1,000 bytes for three small changes")
	}

	// That is more changes than a JSON patch may have.
	r.does(func(_ *site.Context, obj *v1.Site) error { obj.Status.Digests = digests("c"); return nil }).edit()
	must(t, r.settle().Err())
	got := r.stored().Status
	want(t, "the status", got.Note+" "+got.Inventory[250]+" "+got.Digests["7"], "small changed c")
	want(t, "what was sent", r.requests(), "patch sites/status, patch sites/status")
}

func TestForegroundDeletion(t *testing.T) {
	type deletion struct {
		finalizers []string
		policy     metav1.DeletionPropagation
		calls      int
	}
	each(t, map[string]deletion{
		"foreground":           {policy: metav1.DeletePropagationForeground},
		"orphan":               {policy: metav1.DeletePropagationOrphan},
		"the reconciler's own": {[]string{"example.com/by-hand"}, metav1.DeletePropagationForeground, 1},
	}, func(t *testing.T, d deletion) {
		r, obj := gaugeRig(t, cache.Config{})
		obj.Finalizers = d.finalizers
		must(t, admin.Update(t.Context(), obj))
		child := &corev1.ConfigMap{ObjectMeta: r.site.ObjectMeta}
		r.startGauge(func(ctx *gauge.Context, obj *v1.Gauge) error {
			made := child.DeepCopy()
			if err := controllerutil.SetControllerReference(obj, made, scheme); err != nil {
				return err
			}
			return client.IgnoreAlreadyExists(ctx.Client().Create(ctx, made))
		})
		must(t, admin.Delete(t.Context(), obj, client.PropagationPolicy(d.policy)))
		want(t, "the runs for the deletion", len(r.settle()), d.calls)
		// As the garbage collector would.
		must(t, admin.Delete(t.Context(), child.DeepCopy()))
		want(t, "the runs for the child", len(r.settle()), d.calls)
	})
}
