package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kindred-gen/kindred/examples/bench/internal/feed"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
	"github.com/kindred-gen/kindred/internal/answer"
)

// uninspected is kindred without inspect.Register. In these rows, kindred's own figure is with it.
const uninspected operators.Side = "off"

var offAndOn = []operators.Side{uninspected, operators.Kindred}

// inspectCPU leaves out the unrelated objects, whose cost would make inspection's share look smaller.
func inspectCPU(ctx context.Context, l *lab, count int) error {
	total := l.meter(report.Seconds, report.Target{Text: "at most 5% more", Ratio: 1 / 1.05}, "Operator CPU with `inspect.Register`").leads()
	resync := l.meter(report.Seconds, report.Target{}, "Operator CPU with `inspect.Register`: resync, whose runs send no request")
	d, err := l.newDatabases(ctx, count, 0)
	if err != nil {
		return err
	}
	return l.inTurns(5, offAndOn, patience, func(side operators.Side) error {
		j := job{Side: operators.Kindred, Settings: operators.Settings{Inspect: side != uninspected}}
		costs, err := d.play(ctx, j, createPhase, rotatePhase, churnPhase, resyncPhase)
		if err == nil {
			total.add(side, totalOf(costs).cpu)
			resync.add(side, costs[3].cpu)
		}
		return err
	})
}

// inspectMemory updates every primary's Secret in rounds. Inspection must have counted every run.
func inspectMemory(ctx context.Context, l *lab, count int) error {
	rounds, used := l.repeats(20, 1), heaps{}
	err := l.inTurns(1, offAndOn, patience, func(side operators.Side) error {
		before, probe := liveHeap(), operators.NewProbe(count)
		op := operators.Operator{Setup: operators.Consumers, Side: operators.Kindred, Probe: probe, Settings: operators.Settings{Inspect: side != uninspected}}
		return l.withFed(ctx, op, consumersWithSecrets(count), count, func(ctx context.Context, events *feed.Feed) error {
			for round := range rounds {
				for _, secret := range objects(count, func(i int) *corev1.Secret { return newSecret(fedNamespace, i) }) {
					events.Prepare(watch.Modified, secret)()
				}
				if err := awaitRuns(ctx, probe, count*(2+round)); err != nil {
					return err
				}
			}
			settle(probe)
			if used[side] = liveHeap() - before; side == uninspected {
				return nil
			}
			var overview answer.Overview
			response := httptest.NewRecorder()
			probe.Inspection.ServeHTTP(response, httptest.NewRequestWithContext(ctx, http.MethodGet, answer.Path+"overview", nil))
			if err := json.NewDecoder(response.Body).Decode(&overview); err != nil || len(overview.Controllers) != 1 {
				return errors.Join(fmt.Errorf("the overview has %d controllers", len(overview.Controllers)), err)
			}
			return expect("runs in the overview", int(overview.Controllers[0].Runs), count*(1+rounds))
		})
	})
	l.meter(report.Bytes, report.Target{Text: "at most 16 MiB", AtMost: 16 << 20}, "Memory that inspection adds, after 20 changes for each primary").
		add(operators.Kindred, used[operators.Kindred]-used[uninspected])
	return err
}
