package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kindred-gen/kindred/internal/controlplane"
)

var plane *controlplane.Plane

func TestMain(m *testing.M) {
	becomeChildIfAsked()
	os.Exit(controlplane.Run(m, &plane, planeOptions))
}

// The rows check each side's results themselves. No timing is asserted.
func TestEveryRowFillsInThePage(t *testing.T) {
	l, err := newLab(plane, true, "")
	if err != nil {
		t.Fatal(err)
	}
	// Rows mostly wait, so they run side by side, each on a copy of the lab.
	labs := slices.Repeat([]lab{*l}, len(rows))
	t.Run("rows", func(t *testing.T) {
		for i, r := range rows {
			t.Run(r.name, func(t *testing.T) {
				t.Parallel()
				if err := labs[i].measure(t.Context(), r); err != nil {
					t.Fatal(err)
				}
			})
		}
	})
	for _, one := range labs {
		l.lines = append(l.lines, one.lines...)
	}

	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "performance.md"), read(t, docsFolder, "performance.md"), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := l.publish(folder, time.Minute); err != nil {
		t.Fatal(err)
	}
	page := string(read(t, folder, "performance.md"))
	for _, line := range l.lines {
		if len(line.Kindred) == 0 || line.Target.Text != "" && len(line.Peer) == 0 {
			t.Errorf("%s: a side has no samples", line.Work)
		}
		if !strings.Contains(page, "| "+line.Work+" |") {
			t.Errorf("%s: not on the page", line.Work)
		}
	}
	if err := xml.Unmarshal(read(t, folder, "performance.svg"), &struct{}{}); err != nil {
		t.Errorf("the chart: %v", err)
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
