// Package endstate compares what an operator leaves under a fault with what it leaves without. As in Sieve, a
// value that differs between runs without faults may be any, so no list of UIDs, times or passwords is kept.
package endstate

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// State is the objects at a time when nothing is left to do.
type State []*unstructured.Unstructured

// History has the state after each step.
type History []State

// Comparison says how to compare.
type Comparison struct {
	// Usual has at least two histories without faults.
	Usual []History
	// Ignore has paths such as ".status.attempts".
	Ignore  []string
	Secrets *Secrets
}

// Diff returns the first step after which the history departs from the usual ones, and a line for each difference.
func (c Comparison) Diff(got History) (step int, lines []string) {
	d, steady := differ{Comparison: c}, steadyNames(c.Usual)
	for d.at.step = range got {
		groups, usual := groupsOf(got[d.at.step], steady), make([]map[string]*group, len(c.Usual))
		names := sets.KeySet(groups)
		for i, history := range c.Usual {
			usual[i] = groupsOf(history[d.at.step], steady)
			names = names.Union(sets.KeySet(usual[i]))
		}
		for _, name := range sets.List(names) {
			d.compareGroups(name, each(usual, func(u map[string]*group) *group { return cmp.Or(u[name], &group{}) }), cmp.Or(groups[name], &group{}))
		}
		if len(d.lines) > 0 {
			return d.at.step, d.lines
		}
	}
	return 0, nil
}

type differ struct {
	Comparison
	at     place
	tokens []token
	lines  []string
}

type place struct {
	step         int
	object, path string
	secret       bool
}

// token is a value that is made up in each run, such as a UID, a password or a digest.
type token struct {
	place
	usual []string
	got   string
}

func each[E, R any](items []E, f func(E) R) []R {
	results := make([]R, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func alike[E comparable](items []E) bool { return sets.New(items...).Len() == 1 }

func (d *differ) compareGroups(name string, usual []*group, got *group) {
	counts := each(usual, func(g *group) int { return len(g.keys) })
	switch want := counts[0]; {
	case !alike(counts):
	case want == 0:
		kind, _, _ := strings.Cut(name, " ")
		d.lines = append(d.lines, fmt.Sprintf("%s %s: should not exist", kind, strings.Join(got.keys, ", ")))
	case len(got.keys) == 0:
		d.lines = append(d.lines, name+": missing")
	case len(got.keys) != want:
		d.lines = append(d.lines, fmt.Sprintf("%s: got %d of them, want %d", name, len(got.keys), want))
	default:
		d.at.object, d.at.secret = name, got.secret
		d.compare("", each(usual, func(g *group) *node { return g.tree }), got.tree)
	}
}

func (d *differ) compare(path string, usual []*node, got *node) {
	if slices.Contains(d.Ignore, path) || !alike(each(usual, func(n *node) bool { return n == nil })) {
		return
	}
	d.at.path = path
	switch values := each(usual, valueOf); {
	case usual[0] != nil && got != nil && !alike(values):
		if !slices.ContainsFunc(values, mayCoincide) {
			d.follow(token{d.at, values, got.value()})
		}
	case values[0] != valueOf(got):
		want := d.show(usual[0])
		if !alike(values) {
			want = "a value"
		}
		d.report("got %s, want %s", d.show(got), want)
	}

	keys := each(usual, childKeys)
	checked := keys[0]
	// Where the keys themselves are made up, one that is new proves nothing.
	if !slices.ContainsFunc(keys, func(other sets.Set[string]) bool { return !other.Equal(checked) }) {
		checked = checked.Union(childKeys(got))
	}
	for _, key := range sets.List(checked) {
		d.compare(path+key, each(usual, func(n *node) *node { return n.child(key) }), got.child(key))
	}
}

// valueOf tells an empty text from none.
func valueOf(n *node) string {
	if n == nil || len(n.values) == 0 {
		return "\x00"
	}
	return n.value()
}

func childKeys(n *node) sets.Set[string] {
	if n == nil {
		return nil
	}
	return sets.New(slices.Collect(maps.Keys(n.children))...)
}

// mayCoincide reports whether two fields could hold the value, or one of several, by chance.
func mayCoincide(value string) bool {
	const shortestToken = 8
	value, _, _ = strings.Cut(value, ", ")
	_, notTime := time.Parse(time.RFC3339, value)
	_, notNumber := strconv.ParseFloat(value, 64)
	_, notAddress := netip.ParseAddr(value)
	return len(value) < shortestToken || notTime == nil || notNumber == nil || notAddress == nil
}

// follow holds a token to the others: fields that are always equal without faults must be equal, and those that
// never are must differ. That finds a password that has changed, and a digest that has not.
func (d *differ) follow(t token) {
	for _, other := range slices.Backward(d.tokens) {
		equal := 0
		for i := range t.usual {
			if t.usual[i] == other.usual[i] {
				equal++
			}
		}
		if equal == len(t.usual) && t.got != other.got {
			d.report("should equal %s", d.refer(other.place))
			return
		} else if equal == 0 && t.got == other.got {
			d.report("should differ from %s", d.refer(other.place))
			return
		}
	}
	d.tokens = append(d.tokens, t)
}

func (d *differ) refer(p place) string {
	text := p.object + " " + d.Secrets.Redact(p.path)
	if p.object == d.at.object && p.path == d.at.path {
		text = "what it was"
	}
	if p.step != d.at.step {
		text += fmt.Sprintf(" after step %d", p.step+1)
	}
	return text
}

func (d *differ) report(format string, args ...any) {
	d.lines = append(d.lines, d.at.object+" "+d.Secrets.Redact(d.at.path)+": "+fmt.Sprintf(format, args...))
}

func (d *differ) show(n *node) string {
	switch {
	case n == nil || len(n.values) == 0:
		return "nothing"
	case d.at.secret:
		// An annotation may repeat the data.
		return hidden
	}
	return fmt.Sprintf("%.80q", (&node{values: each(n.values, d.Secrets.Redact)}).value())
}
