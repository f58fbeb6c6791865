package templates

import (
	"fmt"
	"strings"
	"time"

	"github.com/kindred-gen/kindred/generator/model"
)

// table is the elements of a composite literal whose values each take one line.
type table [][2]string

func (t *table) set(key, value string) { *t = append(*t, [2]string{key + ":", value}) }

func setCell[T comparable](t *table, key string, value T) {
	if value != *new(T) {
		t.set(key, fmt.Sprintf("%#v", value))
	}
}

// lines aligns the values as gofmt does.
func (t table) lines(indent string) string {
	width := 0
	for _, row := range t {
		width = max(width, len(row[0]))
	}
	var out strings.Builder
	for _, row := range t {
		fmt.Fprintf(&out, "%s%-*s %s,\n", indent, width, row[0], row[1])
	}
	return out.String()
}

var shapes = map[model.Shape]string{
	model.Owns: "Owns", model.Refers: "Refers", model.Selects: "Selects",
	model.Backref: "Backref", model.Watches: "Watches", model.External: "External",
}

// relations returns the inside of the list in declare, already formatted: gofmt prints a nested
// literal once for each level above it, which would be a seventh of what generating costs.
func (f *file) relations() string {
	var all []string
	for _, r := range f.Relations {
		all = append(all, f.relation(r))
	}
	return strings.Join(all, "\t\t}, {\n")
}

func (f *file) relation(r *model.Relation) string {
	shape := shapes[r.Shape]
	if r.All {
		shape = "WatchesAll"
	}
	var fields table
	fields.set("Name", "Relation"+r.Name)
	fields.set("Shape", "kindred."+shape)
	setCell(&fields, "MetadataOnly", r.MetadataOnly)
	setCell(&fields, "Optional", r.Optional)
	setCell(&fields, "AnyOwner", r.AnyOwner)
	setCell(&fields, "CrossNamespace", r.CrossNamespace)
	setCell(&fields, "Namespace", r.Namespace)
	setCell(&fields, "NamesNamespace", r.NamesNamespace)
	setCell(&fields, "Workers", r.Workers)
	if r.Debounce != nil {
		fields.set("Debounce", "new("+f.duration(*r.Debounce)+")")
	}
	switch {
	case r.Computed:
		fields.set("Keys", "keys.Keys"+r.Name)
	case r.Shape == model.Refers:
		fields.set("Refs", f.refs(r.Name, f.Primary.Type, r.Extractor, r))
	case r.Shape == model.Selects:
		fields.set("Selectors", f.selectors(r))
	case r.Shape == model.External:
		fields.set("Run", "hooks.Run"+r.Name)
	}
	const indent = "\t\t\t"
	text := fields.lines(indent)
	if r.Kinds == nil {
		return text
	}
	text += indent + "Kinds: []kindred.Secondary[" + f.object(f.Primary.Type) + "]{\n"
	for _, kind := range r.Kinds {
		text += f.watch(r, kind, indent+"\t")
	}
	return text + indent + "},\n"
}

func (f *file) watch(r *model.Relation, kind *model.Secondary, indent string) string {
	suffix := r.Suffix(kind)
	var fields table
	fields.set("Kind", f.kindVars[keyOf(kind.Kind)])
	if kind.On != nil {
		fields.set("On", f.changed(suffix, kind.Watched, kind.On, r.Markers[0]))
	}
	if kind.Backrefs != nil {
		fields.set("Backrefs", f.refs(suffix, kind.Watched, kind.Backrefs, r))
	}
	hook := func(name string, wanted bool) {
		if wanted {
			fields.set(name, "hooks."+name+suffix)
		}
	}
	hook("Map", r.Shape == model.Watches && !r.All)
	hook("Filter", r.Filter)
	hook("Handle", r.Handler)
	body := "Kind: " + fields[0][1]
	if len(fields) > 1 {
		body = "\n" + fields.lines(indent+"\t") + indent
	}
	return fmt.Sprintf("%skindred.Watch[%s, %s]{%s},\n", indent, f.object(f.Primary.Type), f.object(kind.Watched), body)
}

func (f *file) duration(d time.Duration) string {
	for _, unit := range []struct {
		name string
		size time.Duration
	}{{"Minute", time.Minute}, {"Second", time.Second}, {"Millisecond", time.Millisecond}} {
		if d != 0 && d%unit.size == 0 {
			return fmt.Sprintf("%d * %s.%s", d/unit.size, f.use("time"), unit.name)
		}
	}
	return fmt.Sprintf("%s.Duration(%d)", f.use("time"), d)
}
