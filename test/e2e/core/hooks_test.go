package core

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/feed"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// feeder is a Feed reconciler. Its Map hook relates a ConfigMap to the Feed that its value names.
type feeder struct {
	// reconcile, mapTopics and enter are optional. enter begins each call of a hook, and can fail it.
	reconcile func(*feed.Context, *v1.Feed) error
	mapTopics func(*corev1.ConfigMap) []client.ObjectKey
	enter     func(ctx context.Context, hook string) error
	// handled has the value that a Handle hook last got through, by the object's name.
	handled sync.Map
}

func (f *feeder) Reconcile(ctx *feed.Context, obj *v1.Feed) (reconcile.Result, error) {
	if f.reconcile == nil {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, f.reconcile(ctx, obj)
}

func (f *feeder) MapTopics(ctx context.Context, obj *corev1.ConfigMap) ([]client.ObjectKey, error) {
	if err := f.entering(ctx, "MapTopics"); err != nil {
		return nil, err
	}
	if f.mapTopics != nil {
		return f.mapTopics(obj), nil
	}
	return []client.ObjectKey{{Namespace: obj.Namespace, Name: valueOf(obj)}}, nil
}

func (f *feeder) HandleTopics(ctx context.Context, change feed.Change[*corev1.ConfigMap]) error {
	return f.handle(ctx, "HandleTopics", change.Type, change.Key, change.New)
}

func (f *feeder) HandleToken(ctx context.Context, change feed.Change[*corev1.Secret]) error {
	return f.handle(ctx, "HandleToken", change.Type, change.Key, change.New)
}

func (f *feeder) handle(ctx context.Context, hook string, change feed.ChangeType, key client.ObjectKey, obj client.Object) error {
	if err := f.entering(ctx, hook); err != nil {
		return err
	}
	if change == feed.Deleted {
		f.handled.Store(key.Name, "deleted")
	} else {
		f.handled.Store(key.Name, valueOf(obj))
	}
	return nil
}

func (f *feeder) entering(ctx context.Context, hook string) error {
	if f.enter == nil {
		return nil
	}
	return f.enter(ctx, hook)
}

func (f *feeder) lastHandled(obj client.Object) string {
	value, _ := f.handled.Load(obj.GetName())
	return fmt.Sprint(value)
}

func (r *rig) feed(name, token string) *v1.Feed {
	return &v1.Feed{ObjectMeta: r.named(name), Spec: v1.FeedSpec{Token: token}}
}

func (r *rig) awaitRun(of client.Object, relation string) {
	r.t.Helper()
	harness.Until(r.t, relation+" wakes "+of.GetName(), func() bool { return slices.Contains(r.mgr.Runs().Of(of).Relations(), relation) })
}

func TestFanOutReachesEveryPrimary(t *testing.T) {
	cases(t, map[string]int{"3 primaries": 3, "500 primaries": 500}, func(t *testing.T, count int) {
		first := newRig(t)
		token, topic := first.secret("token"), first.configMap("topic")
		first.create(token, topic)
		keys := make([]client.ObjectKey, count)
		var creators errgroup.Group
		creators.SetLimit(8)
		for i := range keys {
			obj := first.feed(fmt.Sprint("feed-", i), token.Name)
			keys[i] = client.ObjectKeyFromObject(obj)
			creators.Go(func() error { return admin.Create(t.Context(), obj) })
		}
		must(t, creators.Wait())

		for _, workers := range []int{1, 2, 8} {
			t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
				r := newRigIn(t, first.namespace)
				var seen sync.Map
				must(t, feed.Setup(r.mgr, &feeder{
					mapTopics: func(*corev1.ConfigMap) []client.ObjectKey { return keys },
					reconcile: func(ctx *feed.Context, obj *v1.Feed) error {
						secret, err := ctx.Token.Get()
						if err != nil {
							return err
						}
						configMap := &corev1.ConfigMap{}
						err = ctx.Client().Get(ctx, client.ObjectKeyFromObject(r.configMap("topic")), configMap)
						seen.Store(obj.Name, valueOf(secret)+valueOf(configMap))
						return err
					},
				}, feed.WithControllerOptions(controller.Options{MaxConcurrentReconciles: workers})))
				r.start()

				for _, changed := range []client.Object{token, topic} {
					r.set(changed, fmt.Sprint(workers))
					r.wantRuns(count)
					for _, key := range keys {
						got, _ := seen.Load(key.Name)
						want(t, key.Name, fmt.Sprint(got), valueOf(token)+valueOf(topic))
					}
				}
			})
		}
	})
}

func TestFailingHookIsRetriedAndLosesNothing(t *testing.T) {
	type fault struct {
		hook   string
		strike func() error
	}
	fails, panics := func() error { return errBroken }, func() error { panic(errBroken) }
	cases(t, map[string]fault{
		"Map fails": {"MapTopics", fails}, "Map panics": {"MapTopics", panics},
		"Handle fails": {"HandleTopics", fails}, "Handle panics": {"HandleTopics", panics},
	}, func(t *testing.T, f fault) {
		r := newRig(t)
		r.mgr.AllowPanics = true
		var calls atomic.Int32
		var mended atomic.Bool
		hooks := &feeder{enter: func(_ context.Context, hook string) error {
			if hook != f.hook || mended.Load() {
				return nil
			}
			calls.Add(1)
			return f.strike()
		}}
		must(t, feed.Setup(r.mgr, hooks))
		feeds := []client.Object{r.feed("a", ""), r.feed("b", ""), r.feed("c", ""), r.feed("d", "")}
		r.create(feeds...)
		r.start()

		moving, still := withValue(r.configMap("moving"), "a"), withValue(r.configMap("still"), "d")
		r.create(still)
		harness.Until(t, "one event has been retried", func() bool { return calls.Load() >= 3 })
		r.create(moving)
		r.set(moving, "b")
		r.set(moving, "c")
		r.delete(moving)
		if f.hook == "HandleTopics" {
			for _, obj := range feeds {
				r.awaitRun(obj, feed.RelationTopics)
			}
		} else {
			harness.Until(t, "Handle has seen the deletion", func() bool { return hooks.lastHandled(moving) == "deleted" })
			want(t, "runs while Map fails", len(r.mgr.Runs()), 0)
		}

		mended.Store(true)
		runs := r.settle()
		for _, obj := range feeds {
			want(t, "what woke "+obj.GetName(), fmt.Sprint(runs.Of(obj).Relations()), "[Topics]")
		}
		want(t, "last handled", hooks.lastHandled(moving), "deleted")
		want(t, "last handled", hooks.lastHandled(still), "d")
		want(t, "errors logged", len(r.log.Errors(`"relation"="Topics"`, errBroken.Error())), int(calls.Load()))
	})
}

func TestHangingHookHoldsUpNothingElse(t *testing.T) {
	cases(t, map[string]string{"Map": "MapTopics", "Handle": "HandleTopics"}, func(t *testing.T, hanging string) {
		r := newAppRig(t).setup()
		hung, mend := make(chan struct{}), make(chan struct{})
		hang := sync.OnceFunc(func() { close(hung) })
		hooks := &feeder{enter: func(ctx context.Context, hook string) error {
			if hook == hanging {
				hang()
				select {
				case <-mend:
				case <-ctx.Done():
				}
			}
			return nil
		}}
		must(t, feed.Setup(r.mgr, hooks))
		token, first, second := r.secret("token"), r.feed("first", "token"), r.feed("second", "")
		r.create(token, first, second, r.app)
		r.start()

		r.create(withValue(r.configMap("topic"), first.Name))
		harness.Receive(t, "the hook", hung)

		// The App controller takes this from the same informer.
		r.create(withValue(r.config, second.Name))
		r.awaitRun(r.app, "Config")
		r.set(token, "new")
		r.awaitRun(first, feed.RelationToken)
		harness.Until(t, "the other relation's hook is called", func() bool { return hooks.lastHandled(token) == "new" })
		r.set(first, "edited")
		r.awaitRun(first, feed.RelationPrimary)

		close(mend)
		runs := r.settle()
		want(t, "what woke the first", fmt.Sprint(runs.Of(first).Relations()), "[Primary Token Topics]")
		want(t, "what woke the second", fmt.Sprint(runs.Of(second).Relations()), "[Topics]")
		want(t, "last handled", hooks.lastHandled(r.config), second.Name)
	})
}
