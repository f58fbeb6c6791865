package core

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/app"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// mutateUpdates has a webhook change the namespace's Apps whenever they or their status are updated.
func (r *appRig) mutateUpdates(mutate func(*v1.App)) {
	rig := &harness.Rig{T: r.t, Admin: admin, Namespace: r.namespace}
	harness.Mutate(rig, &v1.App{}, []string{"apps", "apps/status"}, func(obj *v1.App, update bool) error {
		if update {
			mutate(obj)
		}
		return nil
	})
}

// The write that adds the finalizer causes no run, so the first run has to see what a webhook made of it.
func TestWebhookChangesTheSpecWithTheFinalizer(t *testing.T) {
	t.Parallel()
	r := newAppRig(t)
	r.usual = deploy
	r.mutateUpdates(func(obj *v1.App) { obj.Spec.Image = "defaulted" })
	r.setup().start()
	r.create(r.app)
	r.wantRuns(1)

	got := stored(t, r.app)
	want(t, "note", got.Status.Note, "runs defaulted")
	want(t, "generation", got.Generation, 2)
	want(t, "observedGeneration", got.Status.ObservedGeneration, 2)
}

func TestWebhookRetargetsAReferenceWithTheFinalizer(t *testing.T) {
	t.Parallel()
	r := newAppRig(t)
	r.usual = func(ctx *app.Context, obj *v1.App) (reconcile.Result, error) {
		config, err := ctx.Config.Get()
		if err == nil {
			obj.Status.Note = valueOf(config)
		}
		return reconcile.Result{}, err
	}
	r.mutateUpdates(func(obj *v1.App) { obj.Spec.Config = "other" })
	other := withValue(r.configMap("other"), "first")
	r.create(other)
	r.setup().startWithApp()
	want(t, "note", stored(t, r.app).Status.Note, "first")

	r.set(r.config, "unrelated now")
	r.wantRuns(0)
	r.set(other, "second")
	r.wantRuns(1)
	want(t, "note", stored(t, r.app).Status.Note, "second")
}

// The stored status never equals what the run sets, which must not keep it running.
func TestWebhookThatRewritesTheStatusStartsNoLoop(t *testing.T) {
	t.Parallel()
	r := newAppRig(t)
	r.usual = deploy
	r.mutateUpdates(func(obj *v1.App) { obj.Status.Note = "rewritten" })
	r.setup().start()
	r.create(r.app)
	r.wantRuns(1)
	r.create(r.config)
	r.wantRuns(1)
	want(t, "note", stored(t, r.app).Status.Note, "rewritten")
}
