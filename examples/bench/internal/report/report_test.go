package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTableRows(t *testing.T) {
	for want, line := range map[string]Line{
		"| 2,000 Pods | 750 µs (500–1,000) | tuned 4.0 ms (3.0–9.0) | 5.3× | 5× | yes | custom 1.0 ms, book 2.0 s |": {
			Size: 2000, Noun: "Pods", Unit: Seconds, Target: Times(5), Kindred: NewFigure("kindred", 0.001, 0.0005),
			Peers: []Figure{NewFigure("book", 2), NewFigure("tuned", 0.009, 0.003, 0.004)}, Others: []Figure{NewFigure("custom", 0.001)},
		},
		"| 1.1 KB | tuned 12 KB | 11× | both | **no** |  |": {
			Unit: Bytes, Target: Target{Text: "both", Ratio: 10, AtMost: 1000}, Kindred: Figure{Median: 1100}, Peers: []Figure{NewFigure("tuned", 12000)},
		},
		"| 0 | tuned 0 |  | 0.95× | yes |  |":      {Unit: Count, Target: Times(0.95), Peers: []Figure{NewFigure("tuned", 0)}},
		"| 1.0 | tuned 0 |  | 0.95× | **no** |  |": {Unit: Count, Target: Times(0.95), Kindred: Figure{Median: 1}, Peers: []Figure{NewFigure("tuned", 0)}},
	} {
		if got := Table([]Line{line}); !strings.HasSuffix(got, want+"\n") {
			t.Errorf("got\n%swant a row that ends in %s", got, want)
		}
	}
}

func TestARunReplacesOnlyItsOwnLines(t *testing.T) {
	folder := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	line := func(row string, size int, kindred float64) Line {
		return Line{Row: row, Work: "Runs", Size: size, Noun: "Pods", Unit: Count, Leads: row == "a", Growth: Linear, Kindred: Figure{Median: kindred}}
	}
	// publish wants the page to have these pieces in order, and so many lines.
	publish := func(run Run, lines int, pieces ...string) {
		t.Helper()
		err := Publish(folder, []string{"a", "b"}, run)
		data, _ := os.ReadFile(filepath.Join(folder, "performance.md"))
		rest, found := string(data), err == nil && strings.Count(string(data), "\n| `") == lines
		for i := 0; found && i < len(pieces); i++ {
			_, rest, found = strings.Cut(rest, pieces[i])
		}
		if !found {
			t.Fatalf("got %v and\n%s\nwant %d lines with %q", err, data, lines, pieces)
		}
	}
	write("performance.json", "{}")
	write("performance.md", "<!-- bench:machine -->\nthe rest of the page")
	if Publish(folder, nil, Run{}) == nil {
		t.Error("a section without its closing marker was accepted")
	}
	write("performance.md", "<!-- bench:machine --><!-- /bench:machine -->First<!-- bench:leading --><!-- /bench:leading -->Rest<!-- bench:rest --><!-- /bench:rest -->")

	publish(Run{Machine: "Here.", Lines: []Line{line("b", 10, 77), line("a", 100, 600)}}, 2, "\n\nHere.", "First", "| 600 |", "Rest", "| 77 |")
	publish(Run{Machine: "There.", Lines: []Line{line("a", 10, 50)}}, 4,
		"`b`: Here.", "`a`: There.", "First", "| 600 |", "Rest", "| 50 |", "| 10 to 100 | 12× |  |  | at most 10× | **no** |", "| 77 |")
	publish(Run{Machine: "Here.", Lines: []Line{line("a", 20, 30)}, AllSizes: true}, 2, "First", "| 30 |", "Rest", "| 77 |")
}
