package adopt

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/kindred-gen/kindred/markers"
)

// advise returns a marker for each raw source that one could replace. It judges by what the handler
// reads, which proves nothing, so the choice stays with the user.
func (d *declarer) advise(c *controller) (advice []string) {
	f := c.file
	add := func(object, handler ast.Expr, metadata bool) {
		if kind := f.kindOf(object); kind != nil {
			if marker := d.replacement(c, kind, d.code.study(f, handler, c.primary, kind), metadata); marker != "" && !slices.Contains(advice, marker) {
				advice = append(advice, marker)
			}
		}
	}
	for _, w := range c.watches {
		if w.isRaw() && w.handler != nil {
			add(w.object, w.handler, w.metadata)
		}
	}
	for _, call := range c.calls("WatchesRawSource") {
		if source := f.callOf(call.Args[0], sourcePackage, "Kind"); source != nil && len(source.Args) > 2 {
			add(source.Args[1], source.Args[2], false)
		} else if f.callOf(call.Args[0], sourcePackage, "Channel") != nil {
			advice = append(advice, markers.Prefix+markers.External+":name=Channel")
		}
	}
	return advice
}

// replacement returns the most specific marker that fits a handler and that the generator accepts.
func (d *declarer) replacement(c *controller, kind types.Object, h *handlerStudy, metadata bool) string {
	var common string
	if metadata {
		common = ",metadataOnly=true"
	}
	// The relation may be a second one of its kind, so it is tried under a name of its own.
	const name = ",name=Advised"
	for _, guess := range h.guesses() {
		for _, namespaces := range []string{"", ",crossNamespace=true"} {
			shape, arguments, _ := strings.Cut(guess, ":")
			if marker, _, err := d.try(c, kind, shape+":kind=", arguments+namespaces+common+name); err == nil {
				return strings.TrimSuffix(marker, name)
			}
		}
	}
	marker, _, err := d.try(c, kind, markers.Watches+":kind=", common+name)
	if err != nil || !h.hasCode {
		return ""
	}
	if marker = strings.TrimSuffix(marker, name); h.queries > 0 {
		// A Map hook must not read the cluster. With reads, the run's own reads find the primaries.
		return strings.Replace(marker, markers.Prefix+markers.Watches, markers.Prefix+"reads", 1)
	}
	return marker
}

// guesses lists markers as their name, a colon, and the arguments that follow the kind.
func (h *handlerStudy) guesses() (guesses []string) {
	add := func(shape, argument string, values []string) {
		if len(values) == 1 {
			guesses = append(guesses, shape+":,"+argument+"="+values[0])
		}
	}
	switch {
	case h.followsOwner:
		return []string{markers.Owns + ":"}
	case h.queries == 0:
		add(markers.Backref, "label", h.labels)
		add(markers.Backref, "annotation", h.annotations)
		add(markers.Backref, "path", outermost(h.secondaryPaths))
	case h.queries == 1:
		add(markers.Selects, "path", outermost(h.primaryPaths))
		if !h.matchesLabels {
			add(markers.Ref, "path", outermost(h.primaryPaths))
		}
	}
	return guesses
}

// outermost reduces the paths that code reads to the references and selectors that they belong to.
func outermost(paths []string) []string {
	var trimmed []string
	for _, path := range paths {
		for _, part := range []string{".name", ".namespace", ".kind", ".matchLabels"} {
			if parent, ok := strings.CutSuffix(path, part); ok && parent != ".spec" {
				path = parent
				break
			}
		}
		trimmed = append(trimmed, path)
	}
	slices.Sort(trimmed)
	// What lies above another path is only tested for nil on the way.
	return slices.DeleteFunc(slices.Compact(slices.Clone(trimmed)), func(path string) bool {
		return slices.ContainsFunc(trimmed, func(other string) bool { return strings.HasPrefix(other, path+".") })
	})
}
