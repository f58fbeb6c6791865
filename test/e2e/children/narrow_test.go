package children

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/test/e2e/children/generated/narrow"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func newNarrowRig(t *testing.T, logic func(*narrow.Context) error, tweaks ...harness.Tweak) *rig[*narrow.Context] {
	return newRigOf(t, logic, tweaks, func(r *rig[*narrow.Context]) error { return narrow.Setup(r.Manager, r) })
}

func TestNarrowWatchesKeepTheManagersSettings(t *testing.T) {
	r := newNarrowRig(t, func(ctx *narrow.Context) error {
		selected, err := ctx.Selected.List()
		if len(selected) != 1 || selected[0].ManagedFields != nil {
			t.Errorf("want one object without managedFields, got %v", selected)
		}
		return err
	}, stripManagedFields, func(_ *rest.Config, o *manager.Options) {
		o.Cache.ByObject = map[client.Object]cache.ByObject{&corev1.ConfigMap{}: {Label: labels.SelectorFromSet(labels.Set{"shard": "a"})}}
	})
	for _, shard := range []string{"a", "b"} {
		c := &corev1.ConfigMap{ObjectMeta: r.Named(shard)}
		c.Labels = map[string]string{"shard": shard, "tier": "web", "parent": "p"}
		r.Create(c)
	}
	wantEnd(t, r.start())

	var watches []string
	for _, request := range r.Wire.Requests(func(q harness.Request) bool { return q.Verb == "watch" && q.Resource != "parents" }) {
		watches = append(watches, fmt.Sprintf("%s %q namespaced=%t metadata=%t", request.Resource, request.Selector, request.Namespace == r.Namespace, request.MetadataOnly))
	}
	slices.Sort(watches)
	harness.Want(t, "watches", fmt.Sprintf("%v", slices.Compact(watches)), `[clusterroles "kindred.dev/controller=narrow" namespaced=false metadata=false`+
		` configmaps "parent,shard=a,tier=web" namespaced=true metadata=false secrets "" namespaced=true metadata=true`+
		` secrets "kindred.dev/controller=narrow" namespaced=true metadata=false serviceaccounts "parent" namespaced=true metadata=false]`)
}

func TestAChildThatLosesItsLabelIsRepaired(t *testing.T) {
	var r *rig[*narrow.Context]
	r = newNarrowRig(t, func(ctx *narrow.Context) error {
		return errors.Join(ctx.Secret.Sync(secret("ours")), errOf(ctx.Secret.Ensure(&corev1.Secret{ObjectMeta: named("ensured")})),
			ctx.ClusterRole.Sync(&rbacv1.ClusterRole{ObjectMeta: named(r.Namespace)}))
	})
	harness.Want(t, "runs", len(r.start()), 1)
	r.wantRequests("patch secrets", "create secrets", "patch clusterroles")
	wantEnd(t, r.start())
	r.wantRequests()

	for _, child := range []client.Object{get[corev1.Secret](r.Rig, "s"), get[corev1.Secret](r.Rig, "ensured"), get[rbacv1.ClusterRole](r.Rig, r.Namespace)} {
		uid := child.GetUID()
		r.Patch(child, `{"metadata":{"labels":null}}`)
		r.wantEnd()
		must(t, admin.Get(t.Context(), client.ObjectKeyFromObject(child), child))
		if child.GetUID() != uid || child.GetLabels()["kindred.dev/controller"] != "narrow" {
			t.Errorf("it has not been repaired: %v", child)
		}
	}
	r.Delete(r.parent)
	r.Settle()
	harness.Want(t, "the ClusterRole exists", get[rbacv1.ClusterRole](r.Rig, r.Namespace) != nil, false)
}

func TestAChildWrittenWithoutTheLabelIsReported(t *testing.T) {
	var r *rig[*narrow.Context]
	r = newNarrowRig(t, func(ctx *narrow.Context) error {
		child := &corev1.Secret{ObjectMeta: r.Named("")}
		child.GenerateName = "by-hand-"
		return errors.Join(controllerutil.SetControllerReference(r.parent, child, scheme), ctx.Client().Create(ctx, child))
	})
	r.launch()
	r.wantFailure("without the label kindred.dev/controller=narrow", "relation Secret")
}

func TestObjectsEnterAndLeaveANarrowRelation(t *testing.T) {
	seen := make(chan string, 10)
	r := newNarrowRig(t, func(ctx *narrow.Context) error {
		selected, err := ctx.Selected.Keys()
		naming, other := ctx.Naming.Keys()
		seen <- fmt.Sprint(len(selected), len(naming))
		return errors.Join(err, other)
	})
	c, account := &corev1.ConfigMap{ObjectMeta: r.Named("c")}, &corev1.ServiceAccount{ObjectMeta: r.Named("a")}
	r.Create(c, account)
	r.start()
	harness.Want(t, "at first", <-seen, "0 0")
	for _, step := range []struct {
		obj          client.Object
		labels, want string
	}{{c, `{"tier":"web","parent":"p"}`, "1 0"}, {account, `{"parent":"p"}`, "1 1"}, {c, `{"tier":null}`, "0 1"}, {account, `null`, "0 0"}} {
		r.Patch(step.obj, `{"metadata":{"labels":`+step.labels+`}}`)
		r.WantRuns(1)
		harness.Want(t, "after "+step.labels, <-seen, step.want)
	}
}

func TestTheClientSeesPastANarrowWatch(t *testing.T) {
	r := newNarrowRig(t, func(*narrow.Context) error { return nil })
	inside, outside := &corev1.ConfigMap{ObjectMeta: r.Named("inside")}, &corev1.ConfigMap{ObjectMeta: r.Named("outside")}
	inside.Labels = map[string]string{"tier": "web", "parent": "other"}
	r.Create(inside, outside)
	r.start()
	read := func(read func(*narrow.Context) error, requests int) {
		t.Helper()
		var before, after int
		count := func() int { return len(r.Wire.Requests(harness.On("configmaps", "get"))) }
		r.edit(func(ctx *narrow.Context) error {
			before = count()
			defer func() { after = count() }()
			return read(ctx)
		})
		r.WantRuns(1)
		harness.Want(t, "requests", after-before, requests)
	}
	for obj, requests := range map[*corev1.ConfigMap]int{inside: 0, outside: 1} {
		read(func(ctx *narrow.Context) error {
			return ctx.Client().Get(ctx, client.ObjectKeyFromObject(obj), &corev1.ConfigMap{})
		}, requests)
	}
	read(func(ctx *narrow.Context) error {
		var list corev1.ConfigMapList
		err := ctx.Client().List(ctx, &list, client.InNamespace(r.Namespace))
		harness.Want(t, "listed", len(list.Items), 2)
		return err
	}, 0)
	harness.Want(t, "watches of all ConfigMaps", len(r.Wire.Requests(func(q harness.Request) bool {
		return q.Resource == "configmaps" && q.Verb == "watch" && q.Selector == ""
	})), 0)
}

func TestADigestOfMetadataCostsOneRequestForEachVersion(t *testing.T) {
	r := newNarrowRig(t, func(ctx *narrow.Context) error { return errOf(ctx.TLS.Digest()) })
	tls := &corev1.Secret{ObjectMeta: r.Named("tls")}
	r.Create(tls)
	r.start()
	r.wantRequests("get secrets")
	// Whoever asks now would fail.
	r.Wire.Refuse(harness.On("secrets", "get"), http.StatusInternalServerError)
	r.edit(nil)
	r.WantRuns(1)
	r.wantRequests()

	r.Patch(tls, `{"stringData":{"key":"new"}}`)
	r.wantEnd()
	r.wantRequests("get secrets", "get secrets")
}
