package core

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/app"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/feed"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func electedIn(namespace string) tweak {
	return func(_ *rest.Config, options *manager.Options) {
		options.LeaderElection, options.LeaderElectionID, options.LeaderElectionNamespace = true, "leader", namespace
		options.LeaderElectionReleaseOnCancel, options.Controller.EnableWarmup = true, new(true)
		// A slow machine must not cost the leader its lease.
		options.LeaseDuration, options.RenewDeadline = new(2*harness.Patience), new(harness.Patience)
		options.RetryPeriod = new(200 * time.Millisecond)
	}
}

// replica runs both controllers under leader election.
type replica struct {
	*appRig
	hooks *feeder
	// calls counts the calls of hooks.
	calls atomic.Int32
}

func newReplica(t *testing.T, namespace string) *replica {
	r := &replica{appRig: appRigOn(newRigIn(t, namespace, electedIn(namespace)))}
	r.hooks = &feeder{
		enter: func(context.Context, string) error {
			r.calls.Add(1)
			return nil
		},
		reconcile: func(ctx *feed.Context, obj *v1.Feed) error {
			token, err := ctx.Token.Get()
			if err == nil {
				obj.Status.Seen = valueOf(token)
			}
			return err
		},
	}
	r.usual = deploy
	r.setup()
	must(t, feed.Setup(r.mgr, r.hooks))
	return r
}

// awaitWarm waits until the replica watches Secrets of its own accord, and has this one.
func (r *replica) awaitWarm(secret *corev1.Secret) {
	r.t.Helper()
	harness.Until(r.t, "the standby watches", func() bool { return len(r.wire.Requests(harness.On("secrets", "watch"))) > 0 })
	harness.Eventually(r.t, func() error {
		return r.mgr.GetCache().Get(r.t.Context(), client.ObjectKeyFromObject(secret), &corev1.Secret{})
	})
}

func TestStandbyTakesOverInMidChurn(t *testing.T) {
	t.Parallel()
	namespace := harness.Namespace(t, admin)
	leader, standby := newReplica(t, namespace), newReplica(t, namespace)
	var tokens []*corev1.Secret
	var feeds []*v1.Feed
	for i := range 10 {
		tokens = append(tokens, leader.secret(fmt.Sprint("token-", i)))
		feeds = append(feeds, leader.feed(fmt.Sprint("feed-", i), tokens[i].Name))
		leader.create(tokens[i], feeds[i])
	}
	edited, deleted := leader.app, &v1.App{ObjectMeta: leader.named("deleted"), Spec: leader.app.Spec}
	leader.create(edited, deleted)
	stopLeader := leader.start()
	standby.mgr.StartFor(t)
	standby.awaitWarm(tokens[0])

	round := 0
	churn := func(tokens []*corev1.Secret) {
		round++
		for _, token := range tokens {
			leader.set(token, strconv.Itoa(round))
		}
		leader.editSpec()
	}
	for range 3 {
		churn(tokens)
	}
	late := leader.secret("late")
	leader.create(late)
	standby.awaitWarm(late)
	churn(tokens)
	want(t, "the leader has called hooks", leader.calls.Load() > 0, true)
	want(t, "hooks called on the standby", standby.calls.Load(), 0)
	want(t, "runs on the standby", len(standby.mgr.Runs()), 0)

	var stopping sync.WaitGroup
	stopping.Go(stopLeader)
	leader.delete(deleted)
	// The other half gets no further event, so only the take-over can make up for what the leader left.
	churn(tokens)
	harness.Until(t, "the standby leads", func() bool {
		churn(tokens[:5])
		return len(standby.mgr.Runs()) > 0
	})
	stopping.Wait()
	callsAtStop := leader.calls.Load()
	churn(tokens[:5])

	standby.settle()
	for i, obj := range feeds {
		want(t, obj.Name, stored(t, obj).Status.Seen, valueOf(tokens[i]))
		want(t, "last handled of "+tokens[i].Name, standby.hooks.lastHandled(tokens[i]), valueOf(tokens[i]))
	}
	status := stored(t, edited).Status
	want(t, "note", status.Note, "runs "+edited.Spec.Image)
	want(t, "observedGeneration", status.ObservedGeneration, edited.Generation)
	standby.wantGone(deleted)
	want(t, "hooks called on the stopped leader", leader.calls.Load(), callsAtStop)
}

func TestShardsByLabel(t *testing.T) {
	t.Parallel()
	namespace := harness.Namespace(t, admin)
	var finalized atomic.Int32
	newShard := func(name string) *appRig {
		r := appRigOn(newRigIn(t, namespace, caching(&v1.App{}, "shard", name)))
		r.usual = func(ctx *app.Context, obj *v1.App) (reconcile.Result, error) {
			obj.Status.Phase = "on " + name
			return deploy(ctx, obj)
		}
		r.finalize = func(*app.Context, *v1.App) (reconcile.Result, error) {
			finalized.Add(1)
			return reconcile.Result{}, nil
		}
		r.setup().start()
		return r
	}
	a, b := newShard("a"), newShard("b")
	moving, staying := a.app, &v1.App{ObjectMeta: b.named("staying"), Spec: a.app.Spec}
	moving.Labels, staying.Labels = map[string]string{"shard": "a"}, map[string]string{"shard": "b"}

	// Both shards watch every child and the ConfigMap.
	for _, change := range []func(){func() { a.create(moving, staying) }, func() { a.create(a.config) }} {
		change()
		want(t, "a's run", a.wantRuns(1)[0].Key.Name, moving.Name)
		want(t, "b's run", b.wantRuns(1)[0].Key.Name, staying.Name)
	}

	a.patch(moving, `{"metadata":{"labels":{"shard":"b"}}}`)
	want(t, "b's run", b.wantRuns(1)[0].Key.Name, moving.Name)
	a.wantRuns(0)
	want(t, "phase", stored(t, moving).Status.Phase, "on b")

	// It moves back under a run that has written it and asks for another.
	run := b.takeAfter(a.editSpec)
	a.patch(moving, `{"metadata":{"labels":{"shard":"a"}}}`)
	harness.Receive(t, "b's notice", run.Primary.Changed())
	run.obj.Status.Note = "late"
	run.requeue()
	b.wantRuns(1)
	must(t, a.settle().Err())
	got := stored(t, moving)
	want(t, "phase", got.Status.Phase, "on a")
	want(t, "note", got.Status.Note, "runs "+moving.Spec.Image)
	want(t, "finalizers", fmt.Sprint(got.Finalizers), "["+finalizer+"]")
	want(t, "calls of Finalize", finalized.Load(), 0)

	a.delete(moving)
	a.wantRuns(1)
	b.wantRuns(0)
	want(t, "calls of Finalize", finalized.Load(), 1)
	a.wantGone(moving)
}

// Its write never reaches the old shard's cache, which must not keep that shard reading it from the server.
func TestAdoptedPrimaryThatMovesToAnotherShardIsLetGo(t *testing.T) {
	t.Parallel()
	r := newAppRig(t, caching(&v1.App{}, "shard", "a")).adopt()
	r.app.Labels = map[string]string{"shard": "a"}
	run := r.startWithApp().take()
	r.seen.Store(nil)
	r.patch(r.app, `{"metadata":{"labels":{"shard":"b"}}}`)
	harness.Receive(t, "the notice", run.Primary.Changed())
	must(t, run.Client().Status().Patch(run, run.obj, mergePatch(`{"status":{"note":"late"}}`)))
	run.finish()
	r.wantRuns(2)
	want(t, "the next run found the App", r.seen.Load() != nil, false)
}
