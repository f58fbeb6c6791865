package report

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth, labelWidth, rightMargin = 1100, 660, 70
	headerHeight, rowHeight             = 76, 20
)

const metColour, missedColour = "#1f77b4", "#e07b00"

// chart draws the ratio of each line as a bar on a logarithmic axis, in SVG.
func chart(lines []Line) string {
	var shown []Line
	least, most := 0.5, 10.0
	for _, l := range lines {
		if ratio, ok := l.ratio(); ok {
			shown = append(shown, l)
			least, most = min(least, ratio), max(most, ratio, l.Target.Ratio)
		}
	}
	x := func(ratio float64) float64 {
		return labelWidth + 10 + math.Log(ratio/least)/math.Log(most/least)*(chartWidth-labelWidth-10-rightMargin)
	}
	height := headerHeight + rowHeight*len(shown) + 10

	var out strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	text := func(x float64, y int, anchor, content string) {
		draw(`<text x="%.0f" y="%d" text-anchor="%s">%s</text>`, x, y, anchor, html.EscapeString(content))
	}
	box := func(x float64, y int, width float64, height int, colour string) {
		draw(`<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>`, x, y, width, height, colour)
	}

	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">`, chartWidth, height)
	box(0, 0, chartWidth, height, "#fff")
	draw(`<text x="12" y="24" font-size="15" font-weight="bold">How many times less kindred needs than the best peer</text>`)
	box(12, 35, 12, 12, metColour)
	text(30, 45, "start", "target met")
	box(112, 35, 12, 12, missedColour)
	text(130, 45, "start", "target missed")
	box(236, 33, 2, 16, "#000")
	text(246, 45, "start", "target")
	for tick := math.Pow(10, math.Ceil(math.Log10(least))); tick <= most; tick *= 10 {
		box(x(tick), headerHeight-4, 1, height-headerHeight, "#ccc")
		text(x(tick), headerHeight-9, "middle", fmt.Sprintf("%g×", tick))
	}
	for i, l := range shown {
		y, colour := headerHeight+i*rowHeight, missedColour
		if l.met() {
			colour = metColour
		}
		ratio, _ := l.ratio()
		text(labelWidth, y+14, "end", strings.ReplaceAll(l.Work, "`", ""))
		box(x(min(ratio, 1)), y+4, max(math.Abs(x(ratio)-x(1)), 1), 12, colour)
		if l.Target.Ratio > 0 {
			box(x(l.Target.Ratio)-1, y+2, 2, 16, "#000")
		}
		// The figure follows the bar, or the target's mark where that is in the way.
		end := x(max(ratio, 1))
		if mark := x(max(l.Target.Ratio, 1)); mark > end && mark < end+50 {
			end = mark
		}
		text(end+6, y+14, "start", number(ratio)+"×")
	}
	draw(`</svg>`)
	return out.String()
}
