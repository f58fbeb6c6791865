package main

import (
	"context"

	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
)

func (c cost) allRequests() (total float64) {
	for _, count := range c.requests {
		total += float64(count)
	}
	return total
}

func totalOf(costs []cost) (total cost) {
	for _, c := range costs {
		total = total.plus(c)
	}
	return total
}

// wholeOperator takes examples/database and its hand-written peers through the life of their Clusters.
func wholeOperator(ctx context.Context, l *lab, count int) error {
	phases := []phase{createPhase, rotatePhase, churnPhase, resyncPhase, restartPhase}
	sides := []operators.Side{operators.Kindred, operators.Apply, operators.Update, operators.Consistent, operators.Custom}
	var record []func(operators.Side, []cost)
	for _, q := range []struct {
		name   string
		unit   report.Unit
		of     func(cost) float64
		target report.Target
		leads  bool
	}{
		{"API requests", report.Count, cost.allRequests, report.Times(2), true},
		{"Operator CPU", report.Seconds, func(c cost) float64 { return c.cpu }, report.Times(2), true},
		{"Peak memory", report.Bytes, func(c cost) float64 { return c.peak }, report.Times(2), true},
		{"Time to converge", report.Seconds, func(c cost) float64 { return c.seconds }, level, true},
		{"API bytes", report.Bytes, func(c cost) float64 { return c.bytes }, level, false},
		{"API server CPU", report.Seconds, func(c cost) float64 { return c.serverCPU }, level, false},
	} {
		total := l.meter(q.unit, q.target, q.name+": the whole scenario").grows(report.Linear)
		custom := total.also(operators.Custom, level, "a peer with its own cache of Secrets")
		total.line.Leads, custom.line.Leads = q.leads, len(record) < 2
		var each []*meter
		for _, p := range phases {
			each = append(each, l.meter(q.unit, level, q.name+": "+p.work))
		}
		record = append(record, func(side operators.Side, costs []cost) {
			total.add(side, q.of(totalOf(costs)))
			for i, c := range costs {
				each[i].add(side, q.of(c))
			}
		})
	}

	d, err := l.newDatabases(ctx, count, 10)
	if err != nil {
		return err
	}
	return l.inTurns(3, sides, patience, func(side operators.Side) error {
		costs, err := d.play(ctx, job{Side: side}, phases...)
		for i := 0; err == nil && i < len(record); i++ {
			record[i](side, costs)
		}
		return err
	})
}
