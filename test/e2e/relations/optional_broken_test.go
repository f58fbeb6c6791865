package relations

import (
	"testing"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/addon"
)

func TestOptionalCRDRemovedWhileTheWatchIsBroken(t *testing.T) {
	w := newWorld(t)
	t.Cleanup(func() { w.uninstall(plugins) })
	harness.Must(t, install(plugins.crd()))
	w.create(labelled(hub("p"), "plugin=a"), plugins.object("a"))
	w.start(addon.Setup(w.mgr, probe[*addon.Context, *v1.Hub]{w, func(ctx *addon.Context, r reading) { one(r, "Named", ctx.Named) }}))
	w.sees("p", "Named.Get", "a=1")

	release := w.transport.HoldWatches("plugins")
	w.uninstall(plugins)
	harness.Until(t, "the resource is gone", func() bool {
		return mentions(admin.Get(t.Context(), keyOf("a"), plugins.object("a")), "could not find the requested resource")
	})
	w.transport.CutWatches("plugins")
	release()
	w.comesToSee("p", "Named.Get", notFound)

	harness.Must(t, install(plugins.crd()))
	w.create(plugins.object("a", "value=2"))
	w.comesToSee("p", "Named.Get", "a=2")
}
