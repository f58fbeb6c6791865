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
func handles(ctx context.Context, l *lab, count int) error {
	parts := count / 2
	var timings []func(side operators.Side, copies, views operators.Reads) error
	timed := func(get, view, what string, want int, pick func(operators.Reads) operators.Read) {
		copied := l.meter(report.Seconds, level, "`"+get+"` "+what+", against reads that copy")
		viewed := l.meter(report.Seconds, level, "`"+view+"` "+what+", against reads that do not copy")
		timings = append(timings, func(side operators.Side, copies, views operators.Reads) (err error) {
			if side != operators.Tuned {
				err = l.timeRead(copied, side, pick(copies), want)
			}
			if side != operators.Copying {
				err = cmp.Or(err, l.timeRead(viewed, side, pick(views), want))
			}
			return err
		})
	}
	timed("Get", "View", "one ConfigMap", 1, func(r operators.Reads) operators.Read { return r.Config })
	timed("Get", "View", "one third-party object", 1, func(r operators.Reads) operators.Read { return r.Widget })
	timed("List", "ViewAll", "5 children", few, func(r operators.Reads) operators.Read { return r.Owned })
	timed("List", "ViewAll", "5 Pods by labels", few, func(r operators.Reads) operators.Read { return r.ByLabels })
	timed("List", "ViewAll", "5 Pods by expressions", few, func(r operators.Reads) operators.Read { return r.ByExpressions })
	timed("List", "ViewAll", "references to half of the ConfigMaps", parts, func(r operators.Reads) operators.Read { return r.Parts })
	edited := l.meter(report.Seconds, level, "From an edit of one of those references until the run starts")

	return l.inTurns(3, []operators.Side{operators.Tuned, operators.Copying, operators.Kindred}, patience, func(side operators.Side) error {
		// The first run after start-up does the reads.
		var readErr error
		work := func(b *benchv1.Bundle, copies, views operators.Reads) (int, error) {
			for i := 0; b.Generation == 2 && i < len(timings); i++ {
				readErr = cmp.Or(readErr, timings[i](side, copies, views))
			}
			return int(b.Generation), nil
		}
		probe := operators.NewProbe(1)
		op := operators.Operator{Setup: operators.Bundles(work), Side: side, Probe: probe}
		return l.withFed(ctx, op, bundleAmong(count, parts), 1, func(ctx context.Context, events *feed.Feed) error {
			for generation := 2; generation < l.repeats(14, 4); generation++ {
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
}

func (l *lab) timeRead(m *meter, side operators.Side, read operators.Read, want int) error {
	for range l.repeats(5, 1) {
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
