// Package graph prints controllers and their relations for people and for other programs.
package graph

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/kindred-gen/kindred/generator/model"
)

// Formats lists the names that [Format] takes. The first is the default.
var Formats = []string{"text", "mermaid", "dot", "json"}

// Format returns the function that prints a graph in the named format.
func Format(name string) (func([]*model.Controller) string, error) {
	switch name {
	case "text":
		return text, nil
	case "mermaid":
		return mermaid, nil
	case "dot":
		return dot, nil
	case "json":
		return asJSON, nil
	default:
		return nil, fmt.Errorf("unknown format %q: use one of %s", name, strings.Join(Formats, ", "))
	}
}

func text(controllers []*model.Controller) string {
	var out strings.Builder
	for i, c := range controllers {
		if i > 0 {
			out.WriteString("\n")
		}
		fmt.Fprintln(&out, strings.Join(printable(append([]string{c.Name, c.Primary.String()}, c.Options...)), "  "))
		var rows strings.Builder
		table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
		for j, r := range c.Relations {
			branch := "├─"
			if j == len(c.Relations)-1 {
				branch = "└─"
			}
			var kinds []string
			for _, kind := range r.Kinds {
				kinds = append(kinds, kind.String())
			}
			fmt.Fprintf(table, "%s %s\t%s\t%s\t%s\n", branch, r.Name, r.Shape, strings.Join(kinds, ", "), strings.Join(details(r), "  "))
		}
		_ = table.Flush() // a Builder takes every write
		for row := range strings.Lines(rows.String()) {
			fmt.Fprintln(&out, strings.TrimRight(row, " \n"))
		}
	}
	return out.String()
}

func details(r *model.Relation) []string { return printable(slices.Concat(r.Paths, r.Options)) }

// printable spells out the characters that a terminal or a renderer would act on or hide.
func printable(texts []string) []string {
	spelt := make([]string, len(texts))
	for i, text := range texts {
		spelt[i] = escape(text, unicode.IsPrint, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
	}
	return spelt
}

func escape(text string, keep func(rune) bool, spell func(rune) string) string {
	var out strings.Builder
	for _, r := range text {
		if keep(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(spell(r))
		}
	}
	return out.String()
}
