// Package diag collects errors that point into source files.
package diag

import (
	"cmp"
	"fmt"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

const (
	maxShown     = 50
	maxLineShown = 400
)

// Place is a position together with the line that it points into.
type Place struct {
	token.Position
	Text string
}

// Shift returns the place that lies offset bytes further along the line.
func (p Place) Shift(offset int) Place {
	p.Column += offset
	return p
}

// Error is one fault in the input.
type Error struct {
	Place
	Message string
	Hint    string
}

// Error gives the position and message, the source line with a caret, and the hint.
func (e *Error) Error() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s", e.Position, printable(e.Message))
	if line := strings.TrimLeft(e.Text, " \t"); line != "" && len(line) <= maxLineShown {
		before := min(max(e.Column-1-(len(e.Text)-len(line)), 0), len(line))
		fmt.Fprintf(&out, "\n\t%s\n\t%*s", printable(line), len([]rune(line[:before]))+1, "^")
	}
	if e.Hint != "" {
		fmt.Fprintf(&out, "\n\thint: %s", printable(e.Hint))
	}
	return out.String()
}

// printable keeps control characters in the input away from the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// SourceErrors holds the faults of one run.
type SourceErrors []*Error

// Add records a fault.
func (l *SourceErrors) Add(at Place, hint, format string, args ...any) {
	*l = append(*l, &Error{Place: at, Message: fmt.Sprintf(format, args...), Hint: hint})
}

// Err returns the faults in source order, each once, with file names relative to dir. It is nil
// when there are none.
func (l SourceErrors) Err(dir string) error {
	if len(l) == 0 {
		return nil
	}
	for _, e := range l {
		e.Filename = Relative(dir, e.Filename)
	}
	slices.SortFunc(l, func(a, b *Error) int {
		return cmp.Or(cmp.Compare(a.Filename, b.Filename), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	return slices.CompactFunc(l, func(a, b *Error) bool { return *a == *b })
}

func (l SourceErrors) Error() string {
	var parts []string
	for _, e := range l[:min(len(l), maxShown)] {
		parts = append(parts, e.Error())
	}
	if len(l) > maxShown {
		parts = append(parts, fmt.Sprintf("and %d more", len(l)-maxShown))
	}
	return strings.Join(parts, "\n")
}

// Relative spells a file name as seen from dir.
func Relative(dir, name string) string {
	if rel, err := filepath.Rel(dir, name); err == nil {
		return rel
	}
	return name
}
