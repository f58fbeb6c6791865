package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kindred-gen/kindred/examples/bench/internal/report"
	"github.com/kindred-gen/kindred/internal/controlplane"
)

var plane *controlplane.Plane

func TestMain(m *testing.M) {
	becomeChildIfAsked()
	os.Exit(controlplane.Run(m, &plane, planeOptions))
}

// The rows check each side's results themselves. No timing is asserted.
func TestEveryRowFillsInThePage(t *testing.T) {
	l, err := newLab(plane, "")
	if err != nil {
		t.Fatal(err)
	}
	l.tiny = true
	// Rows mostly wait, so they all run at once, which t.Parallel would not allow on few cores.
	measured := make([][]report.Line, len(rows))
	var all sync.WaitGroup
	for i, r := range rows {
		all.Go(func() {
			t.Run(r.name, func(t *testing.T) {
				var err error
				if measured[i], err = l.measure(t.Context(), r, r.tiny); err != nil {
					t.Fatal(err)
				}
			})
		})
	}
	all.Wait()
	lines := slices.Concat(measured...)

	folder := t.TempDir()
	for _, name := range []string{"performance.md", "performance.json"} {
		if err := os.WriteFile(filepath.Join(folder, name), read(t, docsFolder, name), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := report.Publish(folder, rowNames(), report.Run{Lines: lines, AllSizes: true}); err != nil {
		t.Fatal(err)
	}
	page := string(read(t, folder, "performance.md"))
	for _, line := range lines {
		if line.Kindred.Side == "" || line.Target.Ratio > 0 && len(line.Peers) == 0 {
			t.Errorf("%s: a side has no samples", line.Work)
		}
		if got := strings.Count(page, "| `"+line.Row+"` | "+line.Work+" |"); got != 1 {
			t.Errorf("%s: on the page %d times", line.Work, got)
		}
	}
	if err := xml.Unmarshal(read(t, folder, "performance.svg"), &struct{}{}); err != nil {
		t.Errorf("the chart: %v", err)
	}
}

func TestChoosingRowsAndSizes(t *testing.T) {
	chosen, err := choose("wait, operator", "500,20,500")
	if err != nil || len(chosen) != 2 || chosen[1].name != "operator" || !slices.Equal(chosen[1].sizes, []int{20, 500}) {
		t.Errorf("got %v, %v", chosen, err)
	}
	for want, args := range map[string][2]string{`no row "opertor": there are operator,`: {"opertor", ""}, `size "1k"`: {"wait", "1k"}, "from 10 up": {"operator", "9"}} {
		if _, err := choose(args[0], args[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", args, err, want)
		}
	}
}

func read(t *testing.T, folder, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}
