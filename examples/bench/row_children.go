package main

import (
	"context"
	"regexp"
	"slices"

	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
)

// aboutChildren leaves out watches, and the reading of Secrets, which is for certificates and the license.
var aboutChildren = regexp.MustCompile(`^(POST|PUT|PATCH|DELETE) secrets$|^(GET|POST|PUT|PATCH|DELETE) (statefulsets|services|clusterrolebindings)$`)

func (c cost) childRequests() (total float64) {
	for name, count := range c.requests {
		if aboutChildren.MatchString(name) {
			total += float64(count)
		}
	}
	return total
}

// children compares the ways to write a Cluster's five children. Every peer remembers the Secrets
// that it has read, so that nothing else tells the sides apart.
func children(ctx context.Context, l *lab, count int) error {
	type meters struct{ requests, runs, cpu *meter }
	byPhase := map[string]meters{}
	add := func(p phase, requests, runs report.Target) *meter {
		m := meters{
			l.meter(report.Count, requests, "Requests for a primary's 5 children: "+p.work),
			l.meter(report.Count, runs, "Runs for each primary: "+p.work),
			l.meter(report.Seconds, level, "Operator CPU for 5 children each: "+p.work),
		}
		byPhase[p.name] = m
		return m.cpu
	}
	// The second run is for the end of the rollout.
	add(createPhase, report.AtMost(5), report.AtMost(2))
	resync := add(resyncPhase, report.AtMost(0), report.AtMost(1))
	resync.also(operators.PlainApply, report.Times(10), "server-side apply").leads()
	resync.also(operators.Update, report.Times(1), "`CreateOrUpdate`")
	add(restartPhase, report.AtMost(0), report.AtMost(1))
	add(editPhase, report.AtMost(1), report.AtMost(1))

	d, err := l.newDatabases(ctx, count, 0)
	if err != nil {
		return err
	}
	// The API server is slower at first, and each side is measured once.
	if _, err := d.play(ctx, job{Side: operators.Update}, createPhase); err != nil {
		return err
	}
	d.wanted = nil
	phases := slices.Concat([]phase{createPhase}, slices.Repeat([]phase{resyncPhase}, l.repeats(5, 1)), []phase{restartPhase, editPhase})
	sides := []operators.Side{operators.Kindred, operators.PlainApply, operators.Apply, operators.Update, operators.Flux}
	return l.inTurns(1, sides, patience, func(side operators.Side) error {
		costs, err := d.play(ctx, job{Side: side, Settings: operators.Settings{RememberSecrets: true}}, phases...)
		for i, c := range costs {
			m := byPhase[phases[i].name]
			m.requests.add(side, c.childRequests()/float64(count))
			m.runs.add(side, float64(c.runs)/float64(count))
			m.cpu.add(side, c.cpu)
		}
		return err
	})
}
