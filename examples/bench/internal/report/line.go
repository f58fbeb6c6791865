// Package report turns the benchmark's samples into Markdown tables and a chart.
package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// Line is one measured quantity, of which less is better.
type Line struct {
	Row, Work string
	// Size is the number of what Noun names, such as primaries.
	Size int
	Noun string
	Unit Unit
	// Target is for this size, and Growth for kindred's figure over that of the smallest size.
	Target, Growth Target `json:",omitzero"`
	// Leads puts the line, at its largest size, in the first table.
	Leads   bool `json:",omitempty"`
	Kindred Figure
	// The ratio is against the best of Peers. Others are only shown.
	Peers, Others []Figure `json:",omitempty"`

	// from is the smaller size, in a line of growth.
	from int
}

// Figure sums up one side's samples.
type Figure struct {
	Side   string
	Median float64
	// Range leaves out the lowest and the highest tenth. A single sample has none.
	Range []float64 `json:",omitempty"`
}

// NewFigure needs at least one sample.
func NewFigure(side string, samples ...float64) Figure {
	sorted, n := slices.Sorted(slices.Values(samples)), len(samples)
	f := Figure{Side: side, Median: (sorted[(n-1)/2] + sorted[n/2]) / 2}
	if n > 1 {
		f.Range = []float64{sorted[n/10], sorted[n-1-n/10]}
	}
	return f
}

// Unit says how a line's figures are printed.
type Unit string

// The units. A Factor is how many times one figure is another.
const (
	Seconds Unit = "seconds"
	Bytes   Unit = "bytes"
	Count   Unit = "count"
	Percent Unit = "percent"
	Factor  Unit = "factor"
)

func (u Unit) scale(value float64) (factor float64, suffix string) {
	factor, suffixes := 1.0, []string{""}
	switch u {
	case Seconds:
		factor, suffixes = 1e6, []string{" µs", " ms", " s"}
	case Bytes:
		suffixes = []string{" B", " KB", " MB", " GB"}
	case Percent:
		suffixes = []string{"%"}
	case Factor:
		suffixes = []string{"×"}
	}
	for ; len(suffixes) > 1 && math.Abs(value)*factor >= 1000; suffixes = suffixes[1:] {
		factor /= 1000
	}
	return factor, suffixes[0]
}

func number(value float64) string {
	if size := math.Abs(value); size > 0 && size < 0.995 {
		return strconv.FormatFloat(value, 'f', 2, 64)
	} else if size > 0 && size < 9.95 {
		return strconv.FormatFloat(value, 'f', 1, 64)
	}
	return whole(int(math.Round(value)))
}

func whole(value int) string { return message.NewPrinter(language.English).Sprint(value) }

func (u Unit) format(f Figure) string {
	factor, suffix := u.scale(f.Median)
	text := number(f.Median*factor) + suffix
	if f.Range == nil {
		return text
	}
	dash := "–"
	if f.Range[0] < 0 {
		dash = " to "
	}
	return fmt.Sprintf("%s (%s%s%s)", text, number(f.Range[0]*factor), dash, number(f.Range[1]*factor))
}

// Target is what kindred's median should reach. The zero value is no target.
type Target struct {
	Text string
	// Ratio, if set, is the least of the best peer's figure over kindred's.
	Ratio float64 `json:",omitempty"`
	// AtMost, if set, bounds kindred's figure.
	AtMost float64 `json:",omitempty"`
	// NoRatio is set where the figures are too near to zero for one.
	NoRatio bool `json:",omitempty"`
}

// Times is the target of needing so many times less than the best peer.
func Times(ratio float64) Target { return Target{Text: fmt.Sprintf("%g×", ratio), Ratio: ratio} }

// AtMost is the target of needing no more than this.
func AtMost(bound float64) Target {
	return Target{Text: fmt.Sprintf("at most %g", bound), AtMost: max(bound, math.SmallestNonzeroFloat64)}
}

// best returns the zero figure for a line with no peer.
func (l Line) best() Figure {
	if len(l.Peers) == 0 {
		return Figure{}
	}
	return slices.MinFunc(l.Peers, func(a, b Figure) int { return cmp.Compare(a.Median, b.Median) })
}

// ratio is how many times less kindred needs than the best peer, where that means anything.
func (l Line) ratio() (ratio float64, ok bool) {
	peer, kindred := l.best().Median, l.Kindred.Median
	return peer / kindred, l.Unit != Factor && !l.Target.NoRatio && peer > 0 && kindred > 0
}

func (l Line) met() bool {
	t, kindred := l.Target, l.Kindred.Median
	return (t.Ratio == 0 || l.best().Median >= t.Ratio*kindred) && (t.AtMost == 0 || kindred <= t.AtMost)
}

func (l Line) size() string {
	switch {
	case l.from > 0:
		return whole(l.from) + " to " + whole(l.Size)
	case l.Size == 1:
		return "1"
	}
	return whole(l.Size) + " " + l.Noun
}

// growthFrom returns the line that says how each side's figure has grown since a smaller size.
func (l Line) growthFrom(small Line) Line {
	grown := Line{
		Row: l.Row, Work: "Growth: " + l.Work, Size: l.Size, from: small.Size, Unit: Factor, Target: l.Growth,
		Kindred: Figure{Median: l.Kindred.Median / small.Kindred.Median},
	}
	if l.Growth == Linear {
		grown.Target.AtMost = float64(l.Size) / float64(small.Size)
		grown.Target.Text = fmt.Sprintf("at most %g×", grown.Target.AtMost)
	}
	for _, peer := range l.Peers {
		for _, was := range small.Peers {
			if was.Side == peer.Side {
				grown.Peers = append(grown.Peers, Figure{Side: peer.Side, Median: peer.Median / was.Median})
			}
		}
	}
	return grown
}

// The targets for growth.
var (
	Flat   = Target{Text: "flat: at most 2×", AtMost: 2}
	Linear = Target{Text: "linear"}
)
