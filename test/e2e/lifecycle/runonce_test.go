package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	v1 "github.com/kindred-gen/kindred/test/e2e/lifecycle/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/gauge"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/site"
)

func fakeSite(spec v1.SiteSpec) (client.Client, *v1.Site) {
	obj := &v1.Site{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "site", Generation: 1}, Spec: spec}
	return fakeWith(obj), obj
}

func fakeWith(obj client.Object) client.Client {
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(obj).WithStatusSubresource(obj).Build()
}

func TestRunOnceHasTheSameOutcomes(t *testing.T) {
	each(t, Rows, func(t *testing.T, row Row) {
		c, obj := fakeSite(v1.SiteSpec{Config: "missing"})
		_, err := site.RunOnce(t.Context(), c, newKeeper(row.step), obj)
		want(t, "whether it returns an error", err != nil, row.Logged)
		want(t, "the conditions", summary(obj.Status.Conditions), row.conditions())
		want(t, "whether the generation is observed", obj.Status.ObservedGeneration == 1, row.True != "Reconciling")
		want(t, "the finalizers", fmt.Sprint(obj.Finalizers), "["+finalizer+"]")

		_, err = site.RunOnce(t.Context(), c, newKeeper(succeed), obj)
		must(t, err)
		want(t, "the conditions", summary(obj.Status.Conditions), isReady)
	})
}

func TestRunOnceFinalizes(t *testing.T) {
	c, obj := fakeSite(v1.SiteSpec{Suspend: true})
	k := newKeeper(succeed)
	run := func() {
		_, err := site.RunOnce(t.Context(), c, k, obj)
		must(t, err)
	}
	run()
	must(t, c.Delete(t.Context(), obj))
	k.onFinalize.Store(new(step(Rows["Waiting"].step)))
	run()
	want(t, "the conditions", summary(obj.Status.Conditions), Rows["Waiting"].conditions())
	k.onFinalize.Store(new(step(succeed)))
	run()
	want(t, "whether it is gone", apierrors.IsNotFound(c.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)), true)
	want(t, "the calls", (&rig{keeper: k}).calls(), "0 of Reconcile, 2 of Finalize")
}

func TestRunOnceMindsPredicates(t *testing.T) {
	c, obj := fakeSite(v1.SiteSpec{Class: "theirs"})
	k := newKeeper(succeed)
	_, err := site.RunOnce(t.Context(), c, k, obj, class("ours"))
	must(t, err)
	want(t, "the calls and finalizers", int(k.reconciled.Load())+len(obj.Finalizers), 0)
}

// The fake client stores zeros that a server would not, and gives no UID.
func TestRunOnceSavesWhateverTheFakeStores(t *testing.T) {
	obj := &v1.Gauge{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "gauge"}}
	c := fakeWith(obj)
	for _, note := range []string{"", "first", "raced"} {
		_, err := gauge.RunOnce(t.Context(), c, gaugeLogic(func(ctx *gauge.Context, obj *v1.Gauge) error {
			if obj.Status.Revision = note; note == "raced" {
				return c.Status().Patch(ctx, obj.DeepCopy(), merge(`{"status":{"replicas":3}}`))
			}
			return nil
		}), obj)
		must(t, err)
		want(t, "the revision", obj.Status.Revision, note)
	}
	want(t, "the replicas", obj.Status.Replicas, 3)
}

func TestRunOnceReturnsAFailedSaveAtOnce(t *testing.T) {
	c, obj := fakeSite(v1.SiteSpec{})
	tries := 0
	_, err := site.RunOnce(t.Context(), interceptor.NewClient(c.(client.WithWatch), interceptor.Funcs{
		SubResourcePatch: func(context.Context, client.Client, string, client.Object, client.Patch, ...client.SubResourcePatchOption) error {
			tries++
			return errBroken
		},
	}), newKeeper(succeed), obj)
	want(t, "whether it returns the error", errors.Is(err, errBroken), true)
	want(t, "the number of tries", tries, 1)
}

func TestRunOnceExplainsAFakeThatIsNotSetUp(t *testing.T) {
	_, obj := fakeSite(v1.SiteSpec{})
	builder := fake.NewClientBuilder().WithScheme(scheme)
	_, absent := site.RunOnce(t.Context(), builder.Build(), newKeeper(succeed), obj)
	_, unsaved := site.RunOnce(t.Context(), fake.NewClientBuilder().WithScheme(scheme).WithObjects(obj).Build(), newKeeper(succeed), obj)
	for hint, err := range map[string]error{"the object that the client holds": absent, "WithStatusSubresource": unsaved} {
		if !strings.Contains(fmt.Sprint(err), hint) {
			t.Errorf("got %v, want it to mention %s", err, hint)
		}
	}
}
