package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/feed"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
)

// lookup is a workload in which each change concerns a few of many primaries.
type lookup struct {
	setup   operators.Setup
	sides   []operators.Side
	initial func() []client.Object
	// change returns the event that concerns the primaries from number*each on. Their result must become 1.
	change func(number int) (watch.EventType, client.Object)
	each   int
	// started may be nil.
	mapped, started *meter
}

func (l *lab) changes() int { return l.repeats(20, 3) }

// measure sends the changes one at a time. Those primaries must run, and no other.
func (w lookup) measure(ctx context.Context, l *lab, primaries int) error {
	return l.inTurns(3, w.sides, 5*time.Second, func(side operators.Side) error {
		probe := operators.NewProbe(primaries)
		return l.withFed(ctx, operators.Operator{Setup: w.setup, Side: side, Probe: probe}, w.initial(), primaries, func(ctx context.Context, events *feed.Feed) error {
			probe.Forget()
			for number := range l.changes() {
				var sent time.Time
				send := events.Prepare(w.change(number))
				seconds, err := mapTime(func() error {
					sent = time.Now()
					send()
					return await(ctx, fmt.Sprint("the primaries of change ", number), time.Millisecond, func() (bool, error) {
						for i := range w.each {
							if probe.Result(number*w.each+i) != 1 {
								return false, nil
							}
						}
						return true, nil
					})
				})
				if err != nil {
					return err
				}
				if w.mapped.add(side, seconds); w.started != nil {
					w.started.add(side, probe.Latest().Sub(sent).Seconds())
				}
			}
			return expect("runs", int(probe.Runs.Load()), primaries+l.changes()*w.each)
		})
	})
}

func updateSecret(number int) (watch.EventType, client.Object) {
	secret := newSecret(fedNamespace, number)
	secret.Data = map[string][]byte{"key": nil}
	return watch.Modified, secret
}

func consumersWithSecrets(count int) []client.Object {
	return slices.Concat(
		objects(count, func(i int) *benchv1.Consumer { return newConsumer(fedNamespace, i, i) }),
		objects(count, func(i int) *corev1.Secret { return newSecret(fedNamespace, i) }))
}

func references(ctx context.Context, l *lab, count int) error {
	return lookup{
		setup: operators.Consumers, sides: sides, change: updateSecret, each: 1,
		initial: func() []client.Object { return consumersWithSecrets(count) },
		mapped:  l.meter(report.Seconds, level, "Map one Secret to the primary that names it").grows(report.Flat),
	}.measure(ctx, l, count)
}

// twoHops updates a Secret that one ConfigMap names, which ten primaries name.
func twoHops(ctx context.Context, l *lab, count int) error {
	const each = 10
	return lookup{
		setup: operators.Tenants, sides: append(slices.Clone(sides), operators.Copying), change: updateSecret, each: each,
		initial: func() []client.Object {
			return slices.Concat(
				objects(count, func(i int) *benchv1.Tenant {
					return &benchv1.Tenant{ObjectMeta: meta(fedNamespace, i), Spec: benchv1.TenantSpec{Profile: operators.Name(i / each)}}
				}),
				objects(count/each+1, func(i int) *corev1.ConfigMap {
					return &corev1.ConfigMap{ObjectMeta: meta(fedNamespace, i), Data: map[string]string{operators.SecretKey: operators.Name(i)}}
				}),
				objects(count/each+1, func(i int) *corev1.Secret { return newSecret(fedNamespace, i) }))
		},
		mapped: l.meter(report.Seconds, report.Times(5), "Map one Secret through two hops to its 10 primaries").grows(report.Flat).leads(),
		started: l.meter(report.Seconds, level, "From that event until the last run has started, with its own copy of the primary").
			against(operators.Book, operators.Copying).grows(report.Flat),
	}.measure(ctx, l, count)
}

func selectors(ctx context.Context, l *lab, count int) error {
	mapped := l.meter(report.Seconds, report.Times(500), "Map one Pod to the primary that selects it").grows(report.Flat).leads()
	return mapPods(ctx, l, count, mapped, byLabels)
}

func expressions(ctx context.Context, l *lab, count int) error {
	if err := mapPods(ctx, l, count, l.meter(report.Seconds, level, "Map one Pod among `In`, `Exists` and `NotIn` expressions"), byExpressions); err != nil {
		return err
	}
	// No index helps here. The first few primaries exclude all Pods but their own, and the rest all.
	return mapPods(ctx, l, count, l.meter(report.Seconds, level, "Map one Pod among selectors with only `NotIn`"), func(app int) *metav1.LabelSelector {
		excluded := metav1.LabelSelectorRequirement{Key: "tier", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"web"}}
		if app < l.changes() {
			excluded.Key, excluded.Values = "app", nil
			for other := range l.changes() {
				if other != app {
					excluded.Values = append(excluded.Values, operators.Name(other))
				}
			}
		}
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{excluded}}
	})
}

// mapPods creates Pods that one primary each selects.
func mapPods(ctx context.Context, l *lab, count int, mapped *meter, selector func(app int) *metav1.LabelSelector) error {
	mapped.also(operators.Custom, level, selectorIndex)
	return lookup{
		setup: operators.Balancers, sides: sidesWithCustom, each: 1, mapped: mapped,
		initial: func() []client.Object {
			return objects(count, func(i int) *benchv1.Balancer { return newBalancer(fedNamespace, i, selector(i)) })
		},
		change: func(app int) (watch.EventType, client.Object) { return watch.Added, newPod(fedNamespace, app, app) },
	}.measure(ctx, l, count)
}
