package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/runtime/conditions"
	"github.com/fluxcd/pkg/runtime/conditions/check"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle"
	lifecyclev1 "github.com/kindred-gen/kindred/test/e2e/lifecycle/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/site"
)

type siteLogic func(*site.Context, *lifecyclev1.Site) error

func (l siteLogic) Reconcile(ctx *site.Context, obj *lifecyclev1.Site) (reconcile.Result, error) {
	return reconcile.Result{}, l(ctx, obj)
}

func (siteLogic) Finalize(*site.Context, *lifecyclev1.Site) (reconcile.Result, error) {
	return reconcile.Result{}, nil
}

// This test of conditions=auto is here because kindred's own module does not require Flux.
func TestFluxAcceptsTheConditions(t *testing.T) {
	must, scheme := harness.Must, runtime.NewScheme()
	lifecyclev1.AddToScheme(scheme)
	must(t, clientgoscheme.AddToScheme(scheme))
	_, err := envtest.InstallCRDs(plane.Config, envtest.CRDInstallOptions{
		Paths: []string{"../../test/e2e/lifecycle/config/crd/lifecycle.example.com_sites.yaml"}, MaxTime: harness.Patience,
	})
	must(t, err)
	c, err := client.New(plane.Config, client.Options{Scheme: scheme})
	must(t, err)
	checker := check.NewChecker(c, &check.Conditions{NegativePolarity: []string{"Stalled", "Reconciling"}})
	checker.DisableFetch = true

	obj := &lifecyclev1.Site{ObjectMeta: metav1.ObjectMeta{Namespace: harness.Namespace(t, c), Name: "site"}, Spec: lifecyclev1.SiteSpec{Config: "missing"}}
	must(t, c.Create(t.Context(), obj))
	// findings runs a new generation, and returns Flux's failures and warnings.
	findings := func(logic siteLogic) string {
		obj.Spec.Edit++
		must(t, c.Update(t.Context(), obj))
		_, _ = site.RunOnce(t.Context(), c, logic, obj) // Some rows are errors.
		stored, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
		must(t, err)
		fail, warn := checker.Check(t.Context(), conditions.UnstructuredGetter(&unstructured.Unstructured{Object: stored}))
		return fmt.Sprint(fail, " ", warn)
	}
	const none = "<nil> <nil>"
	for before, first := range lifecycle.Rows {
		for after, second := range lifecycle.Rows {
			for _, row := range []lifecycle.Row{first, second} {
				found := findings(func(ctx *site.Context, _ *lifecyclev1.Site) error { return row.End(ctx) })
				if found != none || !apimeta.IsStatusConditionTrue(obj.Status.Conditions, row.True) {
					t.Errorf("%s, then %s: %s in %v", before, after, found, obj.Status.Conditions)
				}
			}
		}
	}

	// Where kindred differs, as docs/conditions.md has it.
	succeed := func(*site.Context, *lifecyclev1.Site) error { return nil }
	differs := func(what, found, wanted string) {
		if !strings.Contains(found, wanted) {
			t.Errorf("%s: got %s, want %q", what, found, wanted)
		}
	}
	findings(succeed)
	obj.Spec.Suspend = true
	differs("suspended", findings(succeed), "Ready condition must be False when the ObservedGeneration is less")
	obj.Spec.Suspend = false
	differs("another's condition", findings(func(_ *site.Context, obj *lifecyclev1.Site) error {
		apimeta.SetStatusCondition(&obj.Status.Conditions, metav1.Condition{Type: "Theirs", Status: "True", Reason: "Old", ObservedGeneration: 1})
		return nil
	}), "ObservedGeneration is less than the object Generation: [Theirs]")
}
