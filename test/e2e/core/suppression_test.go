package core

import (
	"errors"
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/app"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// race is a run in progress, its copy of a child, and another writer's copy.
type race struct {
	*appRig
	run          *takenRun
	ours, theirs *appsv1.Deployment
}

func newRace(t *testing.T) *race {
	r := newAppRig(t).setup()
	r.create(r.app)
	child := childOf(r.app, "child")
	r.create(child)
	r.start()
	return &race{r, r.take(), child.DeepCopy(), child}
}

func (r *race) update(value string) error {
	return r.run.Client().Update(r.run, withValue(r.ours, value))
}

func (r *race) patchBlindly(value string) error {
	return r.run.Client().Patch(r.run, r.ours, valuePatch(value))
}

func (r *race) createUnnamed() error {
	child := childOf(r.app, "")
	child.GenerateName = "generated-"
	return r.run.Client().Create(r.run, child)
}

// beforeResponse calls meanwhile once the server has carried out the write and the controller has
// its event, and only then lets the response through.
func (r *race) beforeResponse(write func() error, meanwhile func()) {
	held, release := r.wire.HoldResponse(harness.Writes)
	result := make(chan error, 1)
	go func() { result <- write() }()
	harness.Receive(r.t, "the write", held)
	for _, child := range r.deployments() {
		if child.ResourceVersion != r.theirs.ResourceVersion {
			r.awaitDelivery(child)
		}
	}
	meanwhile()
	release()
	must(r.t, harness.Receive(r.t, "the response", result))
}

// merged lets the cache learn of the writes only through a relist.
func (r *race) merged(writes func()) {
	defer r.wire.HoldWatches("deployments")()
	writes()
	r.wire.Relist(r.t, "deployments")
}

func (r *race) recreateAsOther() {
	r.delete(r.theirs)
	r.theirs = withValue(childOf(r.app, "child"), "theirs")
	r.create(r.theirs)
}

func TestOwnWritesCauseNoRun(t *testing.T) {
	cases(t, map[string]func(*race){
		"create":       func(r *race) { must(r.t, r.run.Client().Create(r.run, childOf(r.app, "new"))) },
		"generateName": func(r *race) { must(r.t, r.createUnnamed()) },
		"two updates":  func(r *race) { must(r.t, errors.Join(r.update("one"), r.update("two"))) },
		"patch with an optimistic lock": func(r *race) {
			patch := client.MergeFromWithOptions(r.theirs, client.MergeFromWithOptimisticLock{})
			must(r.t, r.run.Client().Patch(r.run, withValue(r.ours, "ours"), patch))
		},
		"status update": func(r *race) {
			r.ours.Status.Replicas = 1
			must(r.t, r.run.Client().Status().Update(r.run, r.ours))
		},
		"event beats the response":                     func(r *race) { r.beforeResponse(func() error { return r.update("ours") }, func() {}) },
		"event beats the response that gives the name": func(r *race) { r.beforeResponse(r.createUnnamed, func() {}) },
		"relist merges two updates": func(r *race) {
			r.merged(func() { must(r.t, errors.Join(r.update("one"), r.update("two"))) })
		},
		"watch is cut and resumed": func(r *race) {
			defer r.wire.HoldWatches("deployments")()
			must(r.t, r.update("ours"))
			r.wire.CutWatches("deployments")
		},
	}, func(t *testing.T, write func(*race)) {
		r := newRace(t)
		before := describe(r.deployments())
		write(r)
		want(t, "IsEnqueued", r.run.IsEnqueued(), false)
		r.run.finish()
		r.wantRuns(1)
		if describe(r.deployments()) == before {
			t.Error("nothing was written")
		}
	})
}

func TestSuppressionNeverHidesAnotherWriter(t *testing.T) {
	cases(t, map[string]func(*race){
		"just before our patch": func(r *race) {
			defer r.wire.HoldWatches("deployments")()
			r.set(r.theirs, "theirs")
			must(r.t, r.patchBlindly("ours"))
		},
		"just before our update, which conflicts": func(r *race) {
			defer r.wire.HoldWatches("deployments")()
			r.set(r.theirs, "theirs")
			want(r.t, "conflict", apierrors.IsConflict(r.update("ours")), true)
		},
		"just before our update of their version": func(r *race) {
			defer r.wire.HoldWatches("deployments")()
			r.set(r.theirs, "theirs")
			r.ours = r.theirs.DeepCopy()
			must(r.t, r.update("ours"))
		},
		"while our update is on its way": func(r *race) {
			held, release := r.wire.HoldRequest(harness.Writes)
			result := make(chan error, 1)
			go func() { result <- r.update("ours") }()
			harness.Receive(r.t, "the write", held)
			r.set(r.theirs, "theirs")
			r.awaitDelivery(r.theirs)
			release()
			want(r.t, "conflict", apierrors.IsConflict(harness.Receive(r.t, "the response", result)), true)
		},
		"just after our update": func(r *race) {
			defer r.wire.HoldWatches("deployments")()
			must(r.t, r.update("ours"))
			r.set(r.theirs, "theirs")
		},
		"our no-op patch is answered with their version": func(r *race) {
			defer r.wire.HoldWatches("deployments")()
			r.set(r.theirs, "same")
			must(r.t, r.patchBlindly("same"))
			want(r.t, "version", r.ours.ResourceVersion, r.theirs.ResourceVersion)
		},
		"our no-op update is answered with their version": func(r *race) {
			defer r.wire.HoldWatches("deployments")()
			r.set(r.theirs, "same")
			r.ours = r.theirs.DeepCopy()
			must(r.t, r.update("same"))
			want(r.t, "version", r.ours.ResourceVersion, r.theirs.ResourceVersion)
		},
		"our dry run": func(r *race) {
			must(r.t, r.run.Client().Update(r.run, withValue(r.ours, "same"), client.DryRunAll))
			r.set(r.theirs, "same")
		},
		"both events beat our response": func(r *race) {
			r.beforeResponse(func() error { return r.update("ours") }, func() {
				r.set(r.theirs, "theirs")
				r.awaitDelivery(r.theirs)
			})
		},
		"their create beats the response that gives our name": func(r *race) {
			r.beforeResponse(r.createUnnamed, func() {
				other := childOf(r.app, "other")
				r.create(other)
				r.awaitDelivery(other)
			})
		},
		"relist merges ours, then theirs": func(r *race) {
			r.merged(func() {
				must(r.t, r.update("ours"))
				r.set(r.theirs, "theirs")
			})
		},
		"relist merges theirs, then ours": func(r *race) {
			r.merged(func() {
				r.set(r.theirs, "theirs")
				r.ours = r.theirs.DeepCopy()
				must(r.t, r.update("ours"))
			})
		},
		"relist merges our create and their update": func(r *race) {
			r.merged(func() {
				child := childOf(r.app, "new")
				must(r.t, r.run.Client().Create(r.run, child))
				r.set(child, "theirs")
			})
		},
		"our response is lost": func(r *race) {
			r.wire.DropResponse(harness.Writes)
			want(r.t, "response lost", errors.Is(r.update("ours"), harness.ErrResponseLost), true)
		},
		"our response is lost, and they write next": func(r *race) {
			defer r.wire.HoldWatches("deployments")()
			r.wire.DropResponse(harness.Writes)
			want(r.t, "response lost", errors.Is(r.update("ours"), harness.ErrResponseLost), true)
			r.set(r.theirs, "theirs")
		},
		"they delete and recreate what we updated": func(r *race) {
			defer r.wire.HoldWatches("deployments")()
			must(r.t, r.update("ours"))
			r.recreateAsOther()
		},
		"they recreate what we deleted": func(r *race) {
			defer r.wire.HoldWatches("deployments")()
			must(r.t, r.run.Client().Delete(r.run, r.ours))
			r.create(withValue(childOf(r.app, "child"), "theirs"))
		},
		"we recreate what they deleted, in one relist": func(r *race) {
			r.merged(func() {
				r.delete(r.theirs)
				must(r.t, r.run.Client().Create(r.run, childOf(r.app, "child")))
			})
		},
		"relist merges our update and their replacement": func(r *race) {
			r.merged(func() {
				must(r.t, r.update("ours"))
				r.recreateAsOther()
			})
		},
		"they delete what we created": func(r *race) {
			defer r.wire.HoldWatches("deployments")()
			child := childOf(r.app, "new")
			must(r.t, r.run.Client().Create(r.run, child))
			r.delete(child)
		},
	}, func(t *testing.T, writes func(*race)) {
		r := newRace(t)
		writes(r)
		r.run.finish()
		if runs := r.settle(); len(runs) < 2 || runs.Err() != nil {
			t.Fatalf("want another run and no failure, got:\n%s", runs)
		}
		r.wantFinalStateSeen()
	})
}

// No event ever tells of this child. Only the store's version shows that the relist has passed it.
func TestChildThatComesAndGoesWithinARelistIsNoticed(t *testing.T) {
	t.Parallel()
	r := newRace(t)
	r.merged(func() {
		child := childOf(r.app, "new")
		must(t, r.run.Client().Create(r.run, child))
		r.delete(child)
	})
	next := r.takeAfter(r.run.finish)
	owned, err := next.Deployment.List()
	must(t, err)
	want(t, "children", describe(owned), describe(r.deployments()))
}

func TestSavedStatusNeverHidesASpecEdit(t *testing.T) {
	t.Parallel()
	r := newAppRig(t)
	r.usual = deploy
	r.setup().startWithApp()
	run := r.take()
	release := r.wire.HoldWatches("apps")
	r.editSpec()
	run.obj.Status.Phase = "Saved"
	run.finish()
	harness.Until(t, "the status is saved", func() bool { return stored(t, r.app).Status.Phase == "Saved" })
	r.wire.Relist(t, "apps")
	release()

	must(t, r.settle().Err())
	want(t, "note", stored(t, r.app).Status.Note, "runs "+r.app.Spec.Image)
}

func TestOtherObjectsHearOfOurWrite(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup()
	neighbour := &v1.App{ObjectMeta: r.named("neighbour"), Spec: r.app.Spec}
	r.create(neighbour)
	r.startWithApp()

	run := r.take()
	must(t, run.Client().Update(run, withValue(r.config, "ours")))
	run.finish()
	runs := r.wantRuns(2)
	want(t, "what woke the writer", fmt.Sprint(runs.Of(r.app).Relations()), "[Primary]")
	want(t, "what woke its neighbour", fmt.Sprint(runs.Of(neighbour).Relations()), "[Config]")
}

func TestWriteAfterTheRunIsAnotherWriters(t *testing.T) {
	t.Parallel()
	r := newRace(t)
	r.run.finish()
	r.wantRuns(1)
	must(t, r.run.Client().Update(t.Context(), withValue(r.ours, "late")))
	r.wantRuns(1)
	r.wantFinalStateSeen()
}

func TestDeletionDuringAnOwnWriteOfThePrimaryIsHeard(t *testing.T) {
	t.Parallel()
	r := newAppRig(t)
	gone := make(chan struct{})
	r.adopt(app.WithPredicates(predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool {
		if e.Object.GetName() != r.app.Name {
			close(gone)
		}
		return e.Object.GetName() == r.app.Name
	}}))
	run := r.startWithApp().take()
	held, release := r.wire.HoldResponse(harness.Writes)
	result := make(chan error, 1)
	go func() { result <- run.Client().Update(run, withValue(run.obj, "ours")) }()
	harness.Receive(t, "the write", held)
	r.delete(r.app)
	// Callbacks come in order, so this one follows the whole of the deletion's.
	r.create(&v1.App{ObjectMeta: r.named("next")})
	harness.Receive(t, "the deletion", gone)
	release()
	must(t, harness.Receive(t, "the response", result))

	want(t, "IsEnqueued", run.IsEnqueued(), true)
	run.finish()
	want(t, "cause", r.wantRuns(2)[1].Causes[0].Type, app.Deleted)
}
