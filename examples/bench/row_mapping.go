package main

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/feed"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
)

const selectorIndex = "a hand-written selector index"

// mapTime returns the seconds that mapping took during the work.
func mapTime(work func() error) (float64, error) {
	before, beforeErr := operators.MapSeconds()
	workErr := work()
	after, err := operators.MapSeconds()
	return after - before, errors.Join(beforeErr, workErr, err)
}

// fanOut updates a Secret that every primary names. Each update must run each of them once.
func fanOut(ctx context.Context, l *lab, count int) error {
	mapped := l.meter(report.Seconds, report.Times(5), "Map one Secret to the primaries that name it")
	enqueued := l.meter(report.Seconds, level, "From that event until all are enqueued")
	started := l.meter(report.Seconds, level, "From that event until the last run has started, with its own copy of the primary").against(operators.Book, operators.Copying)
	return l.inTurns(5, append(slices.Clone(sides), operators.Copying), patience, func(side operators.Side) error {
		probe := operators.NewProbe(count)
		initial := append(objects(count, func(i int) *benchv1.Consumer { return newConsumer(fedNamespace, i, 0) }), newSecret(fedNamespace, 0))
		return l.withFed(ctx, operators.Operator{Setup: operators.Consumers, Side: side, Probe: probe}, initial, count, func(ctx context.Context, events *feed.Feed) error {
			update := func(meanwhile func(send func())) error {
				probe.Forget()
				before := probe.Runs.Load()
				meanwhile(events.Prepare(watch.Modified, newSecret(fedNamespace, 0)))
				if err := awaitResults(ctx, probe, count, 1); err != nil {
					return err
				}
				settle(probe)
				return expect("runs for one update", int(probe.Runs.Load()-before), count)
			}
			for range l.repeats(4, 1) {
				var sent time.Time
				seconds, err := mapTime(func() error { return update(func(send func()) { sent = time.Now(); send() }) })
				if err != nil {
					return err
				}
				mapped.add(side, seconds)
				started.add(side, probe.Latest().Sub(sent).Seconds())
				if err := update(func(send func()) { enqueued.add(side, timeToEnqueue(ctx, probe, count, send).Seconds()) }); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// timeToEnqueue holds each worker at its first run, so that the rest stay in the queue.
func timeToEnqueue(ctx context.Context, probe *operators.Probe, count int, send func()) time.Duration {
	probe.Gate.Lock()
	defer probe.Gate.Unlock()
	sent := time.Now()
	for send(); probe.Queued() < count-operators.Workers && ctx.Err() == nil && time.Since(sent) < patience; {
		runtime.Gosched()
	}
	return time.Since(sent)
}

// restart starts an operator on a full cluster. Every primary must find its Pods.
func restart(ctx context.Context, l *lab, primaries int) error {
	pods := primaries * 5 / 2
	took := l.meter(report.Seconds, level, "Restart with selectors, and 2.5 Pods for each")
	took.also(operators.Custom, level, selectorIndex)
	namespace, err := l.newNamespace(ctx)
	if err != nil {
		return err
	}
	if err := l.create(ctx, slices.Concat(
		objects(primaries, func(i int) *benchv1.Balancer { return newBalancer(namespace, i, byLabels(i)) }),
		objects(pods, func(i int) *corev1.Pod { return newPod(namespace, i, i%primaries) }),
	)); err != nil {
		return err
	}
	return l.inTurns(5, sidesWithCustom, 15*time.Second, func(side operators.Side) error {
		runtime.GC()
		probe, began := operators.NewProbe(primaries), time.Now()
		return l.with(ctx, operators.Operator{Setup: operators.Balancers, Side: side, Probe: probe, Settings: operators.Settings{Namespace: namespace}}, func(ctx context.Context) error {
			err := l.withProfile(string(side), func() error {
				// Half of the primaries have two Pods, and half three.
				return errors.Join(awaitResults(ctx, probe, primaries-primaries/2, 2), awaitResults(ctx, probe, primaries/2, 3))
			})
			took.add(side, probe.Latest().Sub(began).Seconds())
			return err
		})
	})
}

// drain updates each ConfigMap many times at once. Every primary must see its last state.
func drain(ctx context.Context, l *lab, count int) error {
	const rounds = 20
	took := l.meter(report.Seconds, report.Times(4), "Drain 20 events on each object behind a 5 ms mapper")
	took.also(operators.Custom, level, "a second controller, which maps only the last state")
	return l.inTurns(3, sidesWithCustom, 8*time.Second, func(side operators.Side) error {
		probe := operators.NewProbe(count)
		initial := objects(count, func(i int) *benchv1.Mirror { return &benchv1.Mirror{ObjectMeta: meta(fedNamespace, i)} })
		return l.withFed(ctx, operators.Operator{Setup: operators.Mirrors, Side: side, Probe: probe}, initial, count, func(ctx context.Context, events *feed.Feed) error {
			// A primary may see the last state early, so the clock runs until the last event has been mapped.
			began := time.Now()
			for round := 1; round <= rounds; round++ {
				change := watch.Modified
				if round == 1 {
					change = watch.Added
				}
				for i := range count {
					events.Prepare(change, newConfigMap(fedNamespace, i, round))()
				}
			}
			if err := awaitResults(ctx, probe, count, rounds); err != nil {
				return err
			}
			settle(probe)
			took.add(side, probe.Latest().Sub(began).Seconds())
			return nil
		})
	})
}
