package lifecycle

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/lifecycle/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/service"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/silo"
)

type siloLogic = logic[*silo.Context, *v1.Silo]

func TestZerosThatAreInvalidAreNoError(t *testing.T) {
	t.Parallel()
	r := newRig(t, plane.Config, cache.Config{}, harness.Namespace(t, admin))
	must(t, silo.Setup(r.mgr, siloLogic(func(*silo.Context, *v1.Silo) error { return nil })))
	r.mgr.StartFor(t)
	obj := &v1.Silo{ObjectMeta: r.site.ObjectMeta}
	must(t, admin.Create(t.Context(), obj))
	must(t, r.settle().Err())
	want(t, "the status", statusOf(t, obj), "null")

	r.wire.Forget()
	must(t, admin.Patch(t.Context(), obj, merge(`{"metadata":{"labels":{"run":"again"}}}`)))
	want(t, "the number of runs", len(r.settle()), 1)
	want(t, "what the next run sent", r.requests(), "")
}

// The CRD takes a field's keys over its type's, and the server refuses two items with the same.
func TestKeysOnATypeAndOnAField(t *testing.T) {
	t.Parallel()
	obj := &v1.Silo{ObjectMeta: metav1.ObjectMeta{Namespace: harness.Namespace(t, admin), Name: "silo"}}
	must(t, admin.Create(t.Context(), obj))
	_, err := silo.RunOnce(t.Context(), admin, siloLogic(func(_ *silo.Context, obj *v1.Silo) error {
		putStatus(t, obj, `{'color':'Red','keyed':[{'name':'a','port':2},{'name':'b','port':1}],'rekeyed':[{'name':'a','port':2},{'name':'b','port':1}]}`)
		obj.Status.Keyed = v1.Rows{{Name: "a", Port: 1}}
		obj.Status.Rekeyed = obj.Status.Keyed
		return nil
	}), obj)
	must(t, err)
	want(t, "the status", statusOf(t, obj), `{'color':'Red','keyed':[{'name':'a','port':1},{'name':'b','port':1}],'rekeyed':[{'name':'a','port':2},{'name':'a','port':1}]}`)
}

func TestBuiltinPrimary(t *testing.T) {
	t.Parallel()
	r := newRig(t, plane.Config, cache.Config{}, harness.Namespace(t, admin))
	obj := &corev1.Service{ObjectMeta: r.site.ObjectMeta, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeLoadBalancer, Ports: []corev1.ServicePort{{Port: 80}}}}
	must(t, service.Setup(r.mgr, logic[*service.Context, *corev1.Service](func(_ *service.Context, obj *corev1.Service) error {
		if obj.Labels == nil {
			return errWaiting
		}
		obj.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{Hostname: "a.example.com"}}
		return nil
	})))
	r.mgr.StartFor(t)
	must(t, admin.Create(t.Context(), obj))
	must(t, r.settle().Err())
	must(t, admin.Patch(t.Context(), obj, merge(`{"metadata":{"labels":{"go":"on"}}}`)))
	want(t, "the conditions", summary(obj.Status.Conditions), Rows["Waiting"].conditions())
	must(t, r.settle().Err())

	must(t, admin.Get(t.Context(), client.ObjectKeyFromObject(obj), obj))
	want(t, "the conditions", summary(obj.Status.Conditions), isReady)
	want(t, "the number of addresses", len(obj.Status.LoadBalancer.Ingress), 1)
	// The Go type does not show that the empty loadBalancer is stored.
	want(t, "what was sent", r.requests(), "patch services/status, patch services/status, get services, patch services/status")
}
