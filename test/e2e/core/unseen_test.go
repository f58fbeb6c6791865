package core

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func (r *race) wantOwnedAsStored() {
	r.t.Helper()
	owned, err := r.run.Deployment.List()
	must(r.t, err)
	want(r.t, "children", describe(owned), describe(r.deployments()))
}

func TestGeneratedChildIsFoundWithoutItsResponseOrItsEvent(t *testing.T) {
	t.Parallel()
	r := newRace(t)
	defer r.wire.HoldWatches("deployments")()
	r.wire.Forget()
	r.wire.DropResponse(harness.Writes)
	want(t, "the response is lost", errors.Is(r.createUnnamed(), harness.ErrResponseLost), true)

	r.run = r.takeAfter(r.run.requeue)
	r.wantOwnedAsStored()
	want(t, "stored", len(r.deployments()), 2)
	want(t, "lists", fmt.Sprint(r.wire.Requests(harness.On("deployments", "list"))), "[]")
}

func TestGeneratedNameIsAsLongAsTheServersOwn(t *testing.T) {
	t.Parallel()
	r := newRace(t)
	ours, theirs := r.configMap(""), r.configMap("")
	ours.GenerateName, theirs.GenerateName = strings.Repeat("x", 100), strings.Repeat("x", 100)
	r.create(theirs)
	must(t, r.run.Client().Create(r.run, ours))
	want(t, "length", len(ours.Name), len(theirs.Name))
	want(t, "generateName", stored(t, ours).GenerateName, theirs.GenerateName)
}

func TestDeletedChildIsNotListedBesideItsReplacement(t *testing.T) {
	cases(t, map[string][]string{"under new names": {"second", "third"}, "under its own": {"child", "child"}}, func(t *testing.T, names []string) {
		r := newRace(t)
		release := r.wire.HoldWatches("deployments")
		r.wire.Forget()
		last := "child"
		for _, name := range names {
			must(t, r.run.Client().Delete(r.run, childOf(r.app, last)))
			r.wantOwnedAsStored()
			r.ours, last = childOf(r.app, name), name
			must(t, r.run.Client().Create(r.run, r.ours))
			r.wantOwnedAsStored()
		}
		want(t, "live reads", fmt.Sprint(r.wire.Requests(harness.On("deployments", "get", "list"))), "[]")

		release()
		r.awaitDelivery(r.ours)
		r.wantOwnedAsStored()
		want(t, "IsEnqueued", r.run.IsEnqueued(), false)
	})
}
