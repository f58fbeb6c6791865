package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Split returns the lines that lead, and all the rest with their growth. A row's lines must be in order of size.
func Split(lines []Line) (leading, rest []Line) {
	for i, l := range lines {
		same := func(other Line) bool { return other.Row == l.Row && other.Work == l.Work }
		if l.Leads && !slices.ContainsFunc(lines[i+1:], same) {
			leading = append(leading, l)
		} else {
			rest = append(rest, l)
		}
		if smallest := slices.IndexFunc(lines, same); smallest < i && l.Growth.Text != "" {
			rest = append(rest, l.growthFrom(lines[smallest]))
		}
	}
	return leading, rest
}

// Table returns the lines in Markdown.
func Table(lines []Line) string {
	var out strings.Builder
	row := func(cells ...string) { fmt.Fprintf(&out, "| %s |\n", strings.Join(cells, " | ")) }
	row("Row", "Work", "Size", "kindred", "Best peer", "Ratio", "Target", "Met", "Other sides")
	row("---", "---", "--:", "--:", "--:", "--:", "---", "---", "---")
	for _, l := range lines {
		var peer, times, verdict string
		best := l.best()
		if best.Side != "" {
			peer = best.Side + " " + l.Unit.format(best)
		}
		if ratio, ok := l.ratio(); ok && ratio < 2 {
			times = fmt.Sprintf("%.2f×", ratio)
		} else if ok {
			times = number(ratio) + "×"
		}
		if l.Target.Text != "" {
			if verdict = "**no**"; l.met() {
				verdict = "yes"
			}
		}
		var others []string
		for _, f := range slices.SortedStableFunc(slices.Values(slices.Concat(l.Peers, l.Others)), func(a, b Figure) int { return cmp.Compare(a.Median, b.Median) }) {
			if f.Range = nil; f.Side != best.Side {
				others = append(others, f.Side+" "+l.Unit.format(f))
			}
		}
		row("`"+l.Row+"`", l.Work, l.size(), l.Unit.format(l.Kindred), peer, times, l.Target.Text, verdict, strings.Join(others, ", "))
	}
	return out.String()
}
