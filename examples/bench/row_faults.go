package main

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/feed"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
	"github.com/kindred-gen/kindred/examples/bench/internal/wire"
)

// faults creates Apps whose runs create children and then list them. The Tuned side's lists lack its own writes.
func faults(ctx context.Context, l *lab, count int) error {
	for _, fault := range []struct {
		name string
		wire.Faults
	}{
		{"100 ms of watch lag", wire.Faults{Lag: 100 * time.Millisecond}},
		{"1 s of watch lag", wire.Faults{Lag: time.Duration(l.repeats(1000, 150)) * time.Millisecond}},
		{"1% of requests failing", wire.Faults{FailEvery: int64(l.repeats(100, 7))}},
	} {
		took := l.meter(report.Seconds, level, "Time to create and list children with "+fault.name)
		took.line.Leads = fault.Lag == time.Second
		requests := l.meter(report.Count, level, "Requests for each primary with "+fault.name)
		if err := l.inTurns(3, []operators.Side{operators.Tuned, operators.Consistent, operators.Kindred}, 15*time.Second, func(side operators.Side) error {
			f, err := l.newFleet(ctx)
			if err != nil {
				return err
			}
			j := jobIn(f.namespace, "listing apps", count+1)
			j.Faults = fault.Faults
			return l.withChildren(ctx, j, []operators.Side{side}, func(children []*child) error {
				idle, err := children[0].settled(ctx, 1, question{Result: operators.Children})
				if err != nil {
					return err
				}
				seconds, err := f.timeCreation(ctx, count)
				if err != nil {
					return err
				}
				done, err := children[0].settled(ctx, count+1, question{Result: operators.Children})
				took.add(side, seconds)
				requests.add(side, float64(done.Traffic.Total()-idle.Traffic.Total())/float64(count))
				return errors.Join(err, f.verify(ctx, count, "first", 0))
			})
		}); err != nil {
			return err
		}
	}
	return nil
}

// timeCreation creates Apps 1 to count, and returns the seconds until a watch with no lag has shown the status of each.
func (f fleet) timeCreation(ctx context.Context, count int) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	apps, err := f.api.Watch(ctx, &benchv1.AppList{}, client.InNamespace(f.namespace))
	if err != nil {
		return 0, err
	}
	began, done := time.Now(), sets.New(operators.Name(0))
	err = beside(ctx, func(ctx context.Context) error {
		// The last response may still be on its way when the watch is done.
		return f.create(context.WithoutCancel(ctx), objects(count, func(i int) *benchv1.App { return f.app(i + 1) }))
	}, func(ctx context.Context) error {
		_, err := watchtools.UntilWithoutRetry(ctx, apps, func(event watch.Event) (bool, error) {
			if a, ok := event.Object.(*benchv1.App); ok && a.Status.ObservedGeneration > 0 {
				done.Insert(a.Name)
			}
			return done.Len() > count, nil
		})
		return err
	})
	return time.Since(began).Seconds(), err
}

// manyControllers has 20 controllers in one manager select the same Pods. Each primary must find its ten.
func manyControllers(ctx context.Context, l *lab, pods int) error {
	const controllers, primaries, each = 20, 5, 10
	used := l.meter(report.Bytes, report.Target{Text: "within 1.2×", Ratio: 1 / 1.2}, "Memory of 20 controllers on one kind, with its cache")
	setup := func(mgr manager.Manager, o operators.Operator) (err error) {
		for range controllers {
			err = errors.Join(err, operators.Balancers(mgr, o))
		}
		return err
	}
	return l.inTurns(3, []operators.Side{operators.Tuned, operators.Kindred}, patience, func(side operators.Side) error {
		before, probe := liveHeap(), operators.NewProbe(primaries)
		initial := append(objects(pods, func(i int) *corev1.Pod { return newPod(fedNamespace, i, i/each) }),
			objects(primaries, func(i int) *benchv1.Balancer { return newBalancer(fedNamespace, i, byLabels(i)) })...)
		return l.withFed(ctx, operators.Operator{Setup: setup, Side: side, Probe: probe}, initial, controllers*primaries, func(ctx context.Context, _ *feed.Feed) error {
			err := awaitResults(ctx, probe, primaries, each)
			used.add(side, liveHeap()-before)
			return err
		})
	})
}
