package main

import (
	"maps"
	"slices"

	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
)

// level is the target against a peer that gives the same guarantees, where there is no higher one.
var level = report.Times(0.95)

// meter collects the samples of one line.
type meter struct {
	lab     *lab
	line    report.Line
	samples map[operators.Side][]float64
	// peers are the sides that the ratio is against. With none named, they are all but Custom.
	peers []operators.Side
	// repeats is set on a line that shows another's samples against one of its sides.
	repeats bool
}

// meter adds a line to the report.
func (l *lab) meter(unit report.Unit, target report.Target, work string) *meter {
	m := &meter{lab: l, line: report.Line{Work: work, Unit: unit, Target: target}, samples: map[operators.Side][]float64{}}
	l.meters = append(l.meters, m)
	return m
}

func (m *meter) add(side operators.Side, sample float64) {
	m.samples[side] = append(m.samples[side], sample)
}

func (m *meter) against(peers ...operators.Side) *meter {
	m.peers = peers
	return m
}

// also follows the line with one against just this side, and returns that.
func (m *meter) also(side operators.Side, target report.Target, peer string) *meter {
	again := m.lab.meter(m.line.Unit, target, m.line.Work+", against "+peer).against(side)
	again.samples, again.repeats = m.samples, true
	return again
}

func (m *meter) leads() *meter {
	m.line.Leads = true
	return m
}

func (m *meter) grows(target report.Target) *meter {
	m.line.Growth = target
	return m
}

func (m *meter) result() report.Line {
	line := m.line
	for _, side := range slices.Sorted(maps.Keys(m.samples)) {
		switch figure := report.NewFigure(string(side), m.samples[side]...); {
		case side == operators.Kindred:
			line.Kindred = figure
		case slices.Contains(m.peers, side), m.peers == nil && side != operators.Custom:
			line.Peers = append(line.Peers, figure)
		case !m.repeats:
			line.Others = append(line.Others, figure)
		}
	}
	return line
}
