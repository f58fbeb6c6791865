package relations

import (
	"context"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/addon"
)

func (w *world) uninstall(kinds ...untyped) {
	w.t.Helper()
	ctx := context.Background()
	for _, kind := range kinds {
		crd := kind.crd()
		harness.Must(w.t, client.IgnoreNotFound(admin.Delete(ctx, crd)))
		harness.Must(w.t, wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, harness.Patience, true, func(context.Context) (bool, error) {
			return apierrors.IsNotFound(admin.Get(ctx, client.ObjectKeyFromObject(crd), crd)), nil
		}))
	}
}

func TestOptionalCRDComesAndGoes(t *testing.T) {
	t.Run("in the whole cluster", func(t *testing.T) { testOptional(t, newWorld(t)) })
	t.Run("in several namespaces", func(t *testing.T) { testOptional(t, newWorldWith(t, restrictedTo("home", "away"))) })
}

func testOptional(t *testing.T, w *world) {
	t.Cleanup(func() { w.uninstall(plugins, drivers) })
	owner := hub("owner")
	w.create(labelled(hub("namer"), "plugin=named"), hub("selector"), owner, labelled(hub("driven"), "driver=a"), hub("bystander"))
	w.start(addon.Setup(w.mgr, probe[*addon.Context, *v1.Hub]{w, func(ctx *addon.Context, r reading) {
		one(r, "Named", ctx.Named)
		many(r, "Selected", ctx.Selected)
		many(r, "Owned", ctx.Owned)
		one(r, "Driver", ctx.Driver)
	}}))

	// expect waits, because Settle cannot foresee when a CRD is noticed.
	expect := func(named, selected, owned, driver string) {
		t.Helper()
		w.comesToSee("namer", "Named.Get", named)
		w.comesToSee("selector", "Selected.List", selected)
		w.comesToSee("owner", "Owned.List", owned)
		w.comesToSee("driven", "Driver.Get", driver)
	}
	// A run may go by whether the kind is there at all.
	everybodyRuns := func(relation string) {
		t.Helper()
		harness.Until(t, "a primary with no object of "+relation+" runs", func() bool {
			return slices.Contains(w.mgr.Runs().Of(hub("bystander")).Relations(), relation)
		})
	}
	expect(notFound, "", "", notFound)

	for _, round := range []string{"first", "second"} {
		harness.Must(t, install(plugins.crd()))
		w.create(plugins.object("named"), labelled(plugins.object("selected"), "hub=selector"), controlledBy(owner, plugins.object("owned")))
		expect("named=1", "selected=1", "owned=1", notFound)
		// This kind joins a group that is known by now.
		harness.Must(t, install(drivers.crd()))
		w.create(drivers.object("/a"))
		expect("named=1", "selected=1", "owned=1", "/a=1")
		everybodyRuns("Named")
		everybodyRuns("Driver")
		w.settle()

		w.set(plugins.object("named"), "2")
		w.set(drivers.object("/a"), "2")
		w.wokeEach("namer by Named", "driven by Driver")
		w.sees("namer", "Named.Get", "named=2")
		w.sees("driven", "Driver.Get", "/a=2")

		w.uninstall(plugins, drivers)
		expect(notFound, "", "", notFound)
		everybodyRuns("Named")
		everybodyRuns("Driver")
		w.settle()

		// A run with no CRD finds nothing, and gets no error.
		w.annotate(hub("driven"), "round", round)
		w.woke("Primary", "driven")
		w.sees("driven", "Driver.Get", notFound)
		w.lists("driven", "Selected")
	}
	if lines := w.log.Errors(); len(lines) > 0 {
		t.Errorf("an optional kind's absence was logged as an error: %q", lines)
	}
}
