// Package report turns the benchmark's samples into Markdown tables and a chart.
package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Line is one measured quantity, of which less is better.
type Line struct {
	Work   string
	Unit   Unit
	Target Target
	// Peer is the tuned side, or whichever other Work names.
	Book, Peer, Kindred Samples
	// Limit, where it is measured, is what the work costs with all that a controller could save taken out.
	Limit Samples
}

// Samples are repeated measurements.
type Samples []float64

// Median is NaN without samples.
func (s Samples) Median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// spread leaves out the lowest and the highest tenth.
func (s Samples) spread() (low, high float64) {
	sorted := slices.Sorted(slices.Values(s))
	return sorted[len(s)/10], sorted[len(s)-1-len(s)/10]
}

// Unit says how a line's figures are printed.
type Unit int

// The units. Growth is how many times a figure is at a larger size what it was at a smaller.
const (
	Seconds Unit = iota
	Bytes
	Count
	Growth
)

func (u Unit) scale(value float64) (factor float64, suffix string) {
	factor, suffixes := 1.0, []string{""}
	switch u {
	case Seconds:
		factor, suffixes = 1e6, []string{" µs", " ms", " s"}
	case Bytes:
		suffixes = []string{" B", " KB", " MB"}
	case Growth:
		suffixes = []string{"×"}
	}
	for ; len(suffixes) > 1 && math.Abs(value)*factor >= 1000; suffixes = suffixes[1:] {
		factor /= 1000
	}
	return factor, suffixes[0]
}

func figure(value float64) string {
	decimals := 0
	if size := math.Abs(value); size > 0 && size < 0.995 {
		decimals = 2
	} else if size > 0 && size < 9.95 {
		decimals = 1
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}

func (l *Line) cell(samples Samples) string {
	if len(samples) == 0 {
		return ""
	}
	factor, suffix := l.Unit.scale(samples.Median())
	text := figure(samples.Median()*factor) + suffix
	if len(samples) == 1 {
		return text
	}
	low, high := samples.spread()
	dash := "–"
	if low < 0 {
		dash = " to "
	}
	return fmt.Sprintf("%s (%s%s%s)", text, figure(low*factor), dash, figure(high*factor))
}

// ratio is how many times less kindred needs than the peer, where that means anything.
func (l *Line) ratio() (ratio float64, ok bool) {
	peer, kindred := l.Peer.Median(), l.Kindred.Median()
	return peer / kindred, l.Unit != Growth && !l.Target.NoRatio && peer > 0 && kindred > 0
}

// Target is what kindred's median should reach. The zero value is no target.
type Target struct {
	Text string
	// Ratio, if set, is the least of the peer's figure over kindred's.
	Ratio float64
	// Below, if set, bounds kindred's figure, and Behind its excess over the peer's.
	Below, Behind float64
	// NoRatio is set where the figures are too near to zero for one.
	NoRatio bool
}

// Times is the target of needing so many times less than the peer.
func Times(ratio float64) Target { return Target{Text: fmt.Sprintf("%g×", ratio), Ratio: ratio} }

func (l *Line) met() bool {
	t, peer, kindred := l.Target, l.Peer.Median(), l.Kindred.Median()
	return (t.Ratio == 0 || peer >= t.Ratio*kindred) && (t.Below == 0 || kindred < t.Below) && (t.Behind == 0 || kindred-peer <= t.Behind)
}

// Table has the lines with a target, or those without.
func Table(lines []*Line, targets bool) string {
	var out strings.Builder
	row := func(cells ...string) {
		if !targets {
			cells = cells[:5]
		}
		fmt.Fprintf(&out, "| %s |\n", strings.Join(cells, " | "))
	}
	row("Work", "Book", "Tuned", "kindred", "Ratio", "Target", "Met")
	row("---", "--:", "--:", "--:", "--:", "---", "---")
	for _, l := range lines {
		if (l.Target.Text != "") != targets {
			continue
		}
		times, verdict := "", "**no**"
		if ratio, ok := l.ratio(); ok {
			times = figure(ratio) + "×"
		}
		if l.met() {
			verdict = "yes"
		}
		row(l.Work, l.cell(l.Book), l.cell(l.Peer), l.cell(l.Kindred), times, l.Target.Text, verdict)
	}
	return out.String()
}

// LimitTable has the lines with a target and a limit, and the best ratio that the limit leaves.
func LimitTable(lines []*Line) string {
	var table strings.Builder
	table.WriteString("| Work | Tuned | kindred | Limit | Tuned over limit | Target |\n| --- | --: | --: | --: | --: | --- |\n")
	for _, l := range lines {
		if l.Target.Text != "" && len(l.Limit) > 0 {
			fmt.Fprintf(&table, "| %s | %s | %s | %s | %s× | %s |\n",
				l.Work, l.cell(l.Peer), l.cell(l.Kindred), l.cell(l.Limit), figure(l.Peer.Median()/l.Limit.Median()), l.Target.Text)
		}
	}
	return table.String()
}

// Splice replaces what stands between a section's two marker comments.
func Splice(page, section, content string) (string, error) {
	opening, closing := "<!-- bench:"+section+" -->", "<!-- /bench:"+section+" -->"
	before, rest, opened := strings.Cut(page, opening)
	_, after, closed := strings.Cut(rest, closing)
	if !opened || !closed {
		return "", fmt.Errorf("the page lacks %s followed by %s", opening, closing)
	}
	return before + opening + "\n\n" + content + "\n" + closing + after, nil
}
