package graph

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/kindred-gen/kindred/generator/model"
)

// diagram has a node for each controller and each kind, and an edge for each kind of a relation.
// Nodes go by number, so that no name from the source becomes syntax.
type diagram struct {
	nodes []node
	edges []edge
}

type node struct {
	role  role
	lines []string
}

type role int

const (
	controllerNode role = iota
	kindNode
	outsideNode
)

type edge struct {
	from, to int
	lines    []string
	// owns and optional choose the line's style.
	owns, optional bool
}

func draw(controllers []*model.Controller) diagram {
	var d diagram
	add := func(role role, lines ...string) int {
		d.nodes = append(d.nodes, node{role, printable(lines)})
		return len(d.nodes) - 1
	}
	kinds := map[string]int{}
	for _, c := range controllers {
		from := add(controllerNode, slices.Concat([]string{c.Name + " controller", c.Primary.String()}, c.Options)...)
		for _, r := range c.Relations {
			e := edge{from: from, lines: append([]string{string(r.Shape) + " " + r.Name}, details(r)...), owns: r.Shape == model.Owns, optional: r.Optional}
			if r.Shape == model.External {
				e.to = add(outsideNode, "outside the cluster")
				d.edges = append(d.edges, e)
			}
			for _, kind := range r.Kinds {
				if _, ok := kinds[kind.String()]; !ok {
					kinds[kind.String()] = add(kindNode, kind.Name, path.Join(kind.Group, kind.Version))
				}
				e.to = kinds[kind.String()]
				d.edges = append(d.edges, e)
			}
		}
	}
	return d
}

func mermaid(controllers []*model.Controller) string {
	d := draw(controllers)
	// Mermaid reads Markdown, HTML, icons and formulas in a label, so only what is inert stays.
	label := func(lines []string) string {
		return quote(lines, "<br>", func(r rune) bool {
			return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ./=,-", r)
		}, func(r rune) string { return fmt.Sprintf("#%d;", r) })
	}
	shapes := map[role]string{controllerNode: "[[%s]]", kindNode: "(%s)", outsideNode: "([%s])"}
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	for i, n := range d.nodes {
		fmt.Fprintf(&out, "  n%d%s\n", i, fmt.Sprintf(shapes[n.role], label(n.lines)))
	}
	for _, e := range d.edges {
		arrow := "-->"
		if e.optional {
			arrow = "-.->"
		} else if e.owns {
			arrow = "==>"
		}
		fmt.Fprintf(&out, "  n%d %s|%s| n%d\n", e.from, arrow, label(e.lines), e.to)
	}
	return out.String()
}

func dot(controllers []*model.Controller) string {
	d := draw(controllers)
	// Graphviz reads entities and backslash escapes in a label.
	spellings := map[rune]string{'"': `\"`, '\\': `\\`, '&': "&amp;"}
	label := func(lines []string) string {
		return quote(lines, `\n`, func(r rune) bool { return spellings[r] == "" }, func(r rune) string { return spellings[r] })
	}
	styles := map[role]string{controllerNode: `, style=filled, fillcolor="#dbe9f6"`, outsideNode: `, style="rounded,dashed"`}
	var out strings.Builder
	out.WriteString(`digraph kindred {
  rankdir=LR;
  nodesep=0.6;
  node [shape=box, style=rounded, fontname="Helvetica", fontsize=12, margin="0.2,0.1"];
  edge [fontname="Helvetica", fontsize=10, color="#666666"];
`)
	for i, n := range d.nodes {
		fmt.Fprintf(&out, "  n%d [label=%s%s];\n", i, label(n.lines), styles[n.role])
	}
	for _, e := range d.edges {
		style := ""
		if e.optional {
			style = ", style=dashed"
		} else if e.owns {
			style = ", penwidth=2.5"
		}
		fmt.Fprintf(&out, "  n%d -> n%d [label=%s%s];\n", e.from, e.to, label(e.lines), style)
	}
	return out.String() + "}\n"
}

func quote(lines []string, lineBreak string, keep func(rune) bool, spell func(rune) string) string {
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = escape(line, keep, spell)
	}
	return `"` + strings.Join(escaped, lineBreak) + `"`
}
