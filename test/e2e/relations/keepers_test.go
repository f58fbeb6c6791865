package relations

import (
	"fmt"
	"strings"
	"testing"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/budgetkeeper"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/gizmokeeper"
)

func (w *world) setupBudgetKeeper() error {
	return budgetkeeper.Setup(w.mgr, probe[*budgetkeeper.Context, *policyv1.PodDisruptionBudget]{w, func(ctx *budgetkeeper.Context, r reading) {
		log.FromContext(ctx).Info("keeping")
		many(r, "Keyed", ctx.Keyed)
		one(r, "Anywhere", ctx.Anywhere)
		one(r, "Here", ctx.Here)
		many(r, "Claims", ctx.Claims)
	}})
}

func (w *world) setupGizmoKeeper() error {
	return gizmokeeper.Setup(w.mgr, probe[*gizmokeeper.Context, *unstructured.Unstructured]{w, func(ctx *gizmokeeper.Context, r reading) {
		many(r, "Keyed", ctx.Keyed)
	}})
}

func budget(id string, labels ...string) client.Object {
	return &policyv1.PodDisruptionBudget{ObjectMeta: metaOf(id), Spec: policyv1.PodDisruptionBudgetSpec{Selector: matching(labels...)}}
}

// setConditions replaces an object's conditions with items of the form "type status reason".
func (w *world) setConditions(obj client.Object, conditions ...string) {
	w.t.Helper()
	var items []string
	for _, condition := range conditions {
		words := strings.Fields(condition)
		items = append(items, fmt.Sprintf(`{"type":%q,"status":%q,"reason":%q,"lastTransitionTime":"2001-02-03T04:05:06Z"}`, words[0], words[1], words[2]))
	}
	const format = `{"status":{"conditions":[%s]}}`
	if _, hasNoSubresource := obj.(*unstructured.Unstructured); hasNoSubresource {
		w.patch(obj, format, strings.Join(items, ","))
		return
	}
	harness.Must(w.t, admin.Status().Patch(w.t.Context(), obj, mergePatch(format, strings.Join(items, ","))))
}

func TestOnPicksACondition(t *testing.T) {
	for name, c := range map[string]struct {
		setup              func(*world) error
		primary, secondary client.Object
		relation, picked   string
	}{
		"typed primary":     {(*world).setupBudgetKeeper, budget("p"), nil, "Primary", "Ready"},
		"untyped primary":   {(*world).setupGizmoKeeper, gizmos.object("p"), nil, "Primary", "Ready"},
		"typed secondary":   {(*world).setupBudgetKeeper, labelled(budget("p"), "typed=a"), budget("a"), "Typed", "Available"},
		"untyped secondary": {(*world).setupBudgetKeeper, labelled(budget("p"), "untyped=a"), gizmos.object("a"), "Untyped", "Available"},
	} {
		t.Run(name, func(t *testing.T) {
			w, changing := newWorld(t), c.primary
			if w.create(c.primary); c.secondary != nil {
				changing = c.secondary
				w.create(changing)
			}
			w.start(c.setup(w))

			w.setConditions(changing, "Other True A")
			w.wokeNobody()
			w.setConditions(changing, "Other True A", c.picked+" False A")
			w.woke(c.relation, "p")
			w.setConditions(changing, c.picked+" False B", "Other False A")
			w.wokeNobody()
			w.setConditions(changing, c.picked+" True B", "Other False A")
			w.woke(c.relation, "p")
			w.setConditions(changing, "Other False A")
			w.woke(c.relation, "p")
		})
	}
}

func TestReferencesInTheKeysOfAMap(t *testing.T) {
	w, gizmo := newWorld(t), gizmos.object("untyped")
	w.create(budget("typed", "a=value", "b=value"), gizmo)
	w.patch(gizmo, `{"spec":{"secrets":{"b":"value"}}}`)
	w.start(w.setupBudgetKeeper(), w.setupGizmoKeeper())

	w.create(secret("value"))
	w.wokeNobody()
	w.create(secret("a"))
	w.woke("Keyed", "typed")
	w.create(secret("b"))
	w.woke("Keyed", "typed", "untyped")
	w.lists("typed", "Keyed", "a=1", "b=1")
	w.lists("untyped", "Keyed", "b=1")
}

func TestNamespaceAndNameInOneString(t *testing.T) {
	w := newWorld(t)
	w.create(annotated(budget("far"), "anywhere=away/a", "here=away/a"), annotated(budget("near"), "anywhere=a", "here=home/a"),
		annotated(budget("malformed"), "anywhere=away/a/b"))
	w.start(w.setupBudgetKeeper())

	w.create(configMap("away/a"))
	w.woke("Anywhere", "far")
	w.sees("far", "Anywhere.Get", "away/a=1")
	w.refused("far", "Here.Get", "", "away/a", "crossNamespace")
	w.create(configMap("a"))
	w.settle()
	w.sees("near", "Anywhere.Get", "a=1")
	w.sees("near", "Here.Get", "a=1")
	w.sees("malformed", "Anywhere.Get", notFound)

	w.create(annotated(configMap("away/claim"), "budget=home/far"), annotated(configMap("away/stray"), "budget=near"))
	w.woke("Claims", "far")
	w.lists("far", "Claims", "away/claim=1")
}

func TestDashesStayInMetricsAndLogs(t *testing.T) {
	w := newWorld(t)
	counted := func(metric string) float64 { return harness.Metric(t, metric, pairs("controller=budget-keeper")) }
	ours, upstream := counted("kindred_runs_total"), counted("controller_runtime_reconcile_total")
	w.create(budget("p"))
	w.start(w.setupBudgetKeeper())

	harness.Until(t, "both metrics count the run", func() bool {
		return counted("kindred_runs_total") > ours && counted("controller_runtime_reconcile_total") > upstream
	})
	if lines := w.log.Lines(`"msg"="keeping"`, `"controller"="budget-keeper"`); len(lines) != 1 {
		t.Errorf("the run logged %q", w.log.Lines("keeping"))
	}
}
