package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/feed"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
)

// few is how many Pods and Secrets belong to the Bundle.
const few = 5

// handles times reads within a run of one Bundle, and then edits of its list of references. Every
// read must find the right number of objects.
func handles(ctx context.Context, l *lab) error {
	for _, count := range l.scales() {
		parts := count / 2
		timed := func(format string, args ...any) *meter {
			return l.meter(report.Seconds, report.Target{}, format, args...)
		}
		config, widget := timed("`Get` one ConfigMap of %d", count), timed("`Get` one third-party object of %d", count)
		owned, selected := timed("`List` %d children of %d", few, count), timed("`List` %d Pods of %d by labels", few, count)
		expressed, named := timed("`List` %d Pods of %d by expressions", few, count), timed("`List` %d references", parts)
		edited := timed("From an edit of one of %d references until the run starts", parts)

		err := l.inTurns(1, sides, patience, func(side operators.Side) error {
			// The first run after start-up does the reads.
			var readErr error
			work := func(b *benchv1.Bundle, reads operators.Reads) (int, error) {
				if b.Generation == 2 {
					readErr = cmp.Or(readErr,
						l.timeRead(config, side, reads.Config, 1), l.timeRead(widget, side, reads.Widget, 1),
						l.timeRead(owned, side, reads.Owned, few), l.timeRead(selected, side, reads.ByLabels, few),
						l.timeRead(expressed, side, reads.ByExpressions, few), l.timeRead(named, side, reads.Parts, parts))
				}
				return int(b.Generation), nil
			}
			probe := operators.NewProbe(1)
			op := operators.Operator{Setup: operators.Bundles(work), Side: side, Probe: probe}
			return l.withFed(ctx, op, bundleAmong(count, parts), 1, func(ctx context.Context, events *feed.Feed) error {
				for generation := 2; generation < l.size(14, 4); generation++ {
					send, sent := events.Prepare(watch.Modified, newBundle(parts, generation)), time.Now()
					send()
					if err := awaitResults(ctx, probe, 1, generation); err != nil {
						return err
					}
					edited.add(side, probe.Latest().Sub(sent).Seconds())
				}
				return readErr
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) timeRead(m *meter, side operators.Side, read operators.Read, want int) error {
	for range l.size(5, 1) {
		calls, began := 0, time.Now()
		for ; calls == 0 || time.Since(began) < 20*time.Millisecond; calls++ {
			if got, err := read(); err != nil || got != want {
				return fmt.Errorf("%s: %w", m.line.Work, cmp.Or(err, expect("objects", got, want)))
			}
		}
		m.add(side, time.Since(began).Seconds()/float64(calls))
	}
	return nil
}

// newBundle returns one whose first part differs in each generation.
func newBundle(parts, generation int) *benchv1.Bundle {
	b := &benchv1.Bundle{ObjectMeta: meta(fedNamespace, 0), Spec: benchv1.BundleSpec{
		Config: operators.Name(0), Widget: operators.Name(0), ByLabels: byLabels(0), ByExpressions: byExpressions(0),
	}}
	b.Generation, b.UID = int64(generation), feed.UID(b.Name)
	for i := range parts {
		b.Spec.Parts = append(b.Spec.Parts, operators.Name(i))
	}
	b.Spec.Parts[0] = operators.Name(parts + generation)
	return b
}

// bundleAmong returns a Bundle and so many objects of each related kind.
func bundleAmong(count, parts int) []client.Object {
	b := newBundle(parts, 1)
	return slices.Concat(
		[]client.Object{b},
		objects(count, func(i int) *corev1.ConfigMap { return newConfigMap(fedNamespace, i, i) }),
		objects(count, func(i int) *corev1.Pod { return newPod(fedNamespace, i, i/few) }),
		objects(count, func(i int) *corev1.Secret {
			if i >= few {
				return newSecret(fedNamespace, i)
			}
			return &corev1.Secret{ObjectMeta: ownedMeta(fedNamespace, i, "Bundle", b)}
		}),
		objects(count, func(i int) *unstructured.Unstructured {
			widget := operators.NewWidget()
			widget.SetNamespace(fedNamespace)
			widget.SetName(operators.Name(i))
			widget.Object["spec"] = map[string]any{"size": int64(i), "colour": "blue"}
			return widget
		}))
}
