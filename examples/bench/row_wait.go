package main

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/examples/bench/internal/feed"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
)

// endedWait changes one of many waiting primaries, or its Secret. That one's wait must end, and
// its next run start.
func endedWait(ctx context.Context, l *lab, waiting int) error {
	target := report.Times(2)
	if waiting == 1 {
		target = level
	}
	byPrimary := l.meter(report.Seconds, target, "From a spec edit to the ended wait")
	bySecret := l.meter(report.Seconds, target, "From a Secret's update to the ended wait")
	return l.inTurns(6, []operators.Side{operators.Flux, operators.Kindred}, patience, func(side operators.Side) error {
		probe, ended := operators.NewProbe(waiting), make(chan operators.EndedWait, waiting)
		op := operators.Operator{Setup: operators.WaitingConsumers(waiting, ended), Side: side, Probe: probe}
		return l.withFed(ctx, op, consumersWithSecrets(waiting), waiting, func(ctx context.Context, events *feed.Feed) error {
			runs := waiting
			interrupt := func(m *meter, changed client.Object) error {
				send, sent := events.Prepare(watch.Modified, changed), time.Now()
				send()
				select {
				case end := <-ended:
					if end.Name != changed.GetName() {
						return fmt.Errorf("a change for %s ended the wait of %s", changed.GetName(), end.Name)
					}
					m.add(side, end.At.Sub(sent).Seconds())
				case <-time.After(patience):
					return fmt.Errorf("the wait of %s did not end", changed.GetName())
				case <-ctx.Done():
					return ctx.Err()
				}
				runs++
				time.Sleep(time.Millisecond)
				return awaitRuns(ctx, probe, runs)
			}
			for i := range l.repeats(50, 3) {
				edited := newConsumer(fedNamespace, i%waiting, i%waiting)
				edited.Generation = int64(2 + i)
				if err := interrupt(byPrimary, edited); err != nil {
					return err
				}
				if err := interrupt(bySecret, newSecret(fedNamespace, i%waiting)); err != nil {
					return err
				}
			}
			return expect("runs", int(probe.Runs.Load()), runs)
		})
	})
}
