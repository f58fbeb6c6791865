package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Run is what one run of the benchmark has measured.
type Run struct {
	Lines []Line
	// Machine says where.
	Machine string
	// AllSizes is set where its rows had their own sizes. It then replaces their lines of any other size too.
	AllSizes bool
}

// figures is performance.json, which keeps the lines that a later run of other rows leaves as they are.
type figures struct {
	Machines map[string]string
	Lines    []Line
}

// Publish puts the run's lines into performance.json in the folder, and from there into performance.md and
// performance.svg. rows has every row's name, in order.
func Publish(folder string, rows []string, run Run) error {
	path := filepath.Join(folder, "performance")
	var all figures
	stored, err := os.ReadFile(path + ".json")
	if err == nil {
		err = json.Unmarshal(stored, &all)
	}
	if err != nil {
		return fmt.Errorf("reading %s.json: %w", path, err)
	}
	all.merge(rows, run)
	stored, err = json.MarshalIndent(all, "", "\t")
	data, readErr := os.ReadFile(path + ".md")
	if err = errors.Join(err, readErr); err != nil {
		return err
	}

	page := string(data)
	leading, rest := Split(all.Lines)
	for section, content := range map[string]string{"machine": all.machines(rows), "leading": Table(leading), "rest": Table(rest)} {
		if page, err = splice(page, section, content); err != nil {
			return fmt.Errorf("%s.md: %w", path, err)
		}
	}
	return errors.Join(
		os.WriteFile(path+".json", append(stored, '\n'), 0o644),
		os.WriteFile(path+".md", []byte(page), 0o644),
		os.WriteFile(path+".svg", []byte(chart(leading)), 0o644))
}

func (f *figures) merge(rows []string, run Run) {
	f.Lines = append(slices.DeleteFunc(f.Lines, func(old Line) bool {
		return !slices.Contains(rows, old.Row) ||
			slices.ContainsFunc(run.Lines, func(l Line) bool { return l.Row == old.Row && (run.AllSizes || l.Size == old.Size) })
	}), run.Lines...)
	slices.SortStableFunc(f.Lines, func(a, b Line) int {
		return cmp.Or(slices.Index(rows, a.Row)-slices.Index(rows, b.Row), a.Size-b.Size)
	})
	f.Machines = maps.Collect(maps.All(f.Machines))
	for _, l := range run.Lines {
		f.Machines[l.Row] = run.Machine
	}
}

// machines names the rows only where they were not all measured on the same.
func (f *figures) machines(rows []string) (text string) {
	byMachine := map[string][]string{}
	for _, row := range rows {
		if machine := f.Machines[row]; machine != "" {
			byMachine[machine] = append(byMachine[machine], "`"+row+"`")
		}
	}
	for _, machine := range slices.Sorted(maps.Keys(byMachine)) {
		if len(byMachine) > 1 {
			text += strings.Join(byMachine[machine], ", ") + ": "
		}
		text += machine + "\n"
	}
	return text
}

// splice replaces what stands between a section's two marker comments.
func splice(page, section, content string) (string, error) {
	opening, closing := "<!-- bench:"+section+" -->", "<!-- /bench:"+section+" -->"
	before, rest, opened := strings.Cut(page, opening)
	_, after, closed := strings.Cut(rest, closing)
	if !opened || !closed {
		return "", fmt.Errorf("the page lacks %s followed by %s", opening, closing)
	}
	return before + opening + "\n\n" + content + "\n" + closing + after, nil
}
