package status

import (
	"maps"
	"slices"
	"strconv"
)

// maxListOperations keeps a patch below the 10,000 operations that the API server takes. A list that needs more goes whole.
const maxListOperations = 3000

// place is a value as it is stored.
type place struct {
	path []string
	// seen is what the Go type shows of it. That lacks unknown fields, and has zeros for some that are absent.
	seen any
	// raw is the value itself, and present whether there is one. They are known only where exact is set.
	raw            any
	present, exact bool
}

func (p place) field(name string) place {
	seen, _ := p.seen.(Object)
	raw, _ := p.raw.(Object)
	value, present := raw[name]
	return place{append(slices.Clip(p.path), name), seen[name], value, present, p.exact}
}

// item is the one that was at from, and is now at to.
func (p place) item(from, to int) place {
	item := place{path: append(slices.Clip(p.path), strconv.Itoa(to)), seen: p.seen.([]any)[from], present: true, exact: p.exact}
	if raw, _ := p.raw.([]any); from < len(raw) {
		item.raw = raw[from]
	}
	return item
}

// differ collects the operations of one patch.
type differ struct {
	operations []Operation
	// merges is set for a merge patch, which makes parents by itself. needsJSON is set where that cannot say it all.
	merges, needsJSON bool
}

func (d *differ) do(op string, path []string, value any) {
	d.operations = append(d.operations, Operation{Op: op, Path: path, Value: value})
}

// guard asserts the stored value, where no version does.
func (d *differ) guard(p place) {
	if p.exact {
		d.do("test", p.path, p.raw)
	}
}

// object edits the fields that differ. It also fills in required ones that may be missing, if there is any
// edit or it is told to.
func (d *differ) object(s *Schema, p place, wanted Object, fill bool) {
	_, isStored := p.raw.(Object)
	unsure := !p.exact && !p.present && IsZero(p.seen)
	if p.exact && !isStored || unsure && !d.merges {
		whole, _ := s.stored(s.withoutUnset(p.seen, wanted))
		d.do("test", p.path, nil)
		d.do("add", p.path, whole)
		return
	}
	seen, _ := p.seen.(Object)
	edits := len(d.operations)
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		if _, stays := wanted[name]; !stays && seen[name] != nil {
			d.value(s.child(name), p.field(name), nil)
		}
	}
	names := slices.Sorted(maps.Keys(wanted))
	for _, name := range names {
		if !Equal(seen[name], wanted[name]) {
			d.value(s.child(name), p.field(name), wanted[name])
		}
	}
	if len(d.operations) == edits && !fill {
		return
	}
	for _, name := range names {
		child, field := s.child(name), p.field(name)
		if child.zero() < Kept || !Equal(seen[name], wanted[name]) || !IsZero(wanted[name]) || !unsure && (!p.exact || field.present) {
			continue
		}
		value, _ := child.stored(child.withoutUnset(field.seen, wanted[name]))
		d.add(field, value)
	}
}

// withoutUnset drops from an object that is stored for the first time the zeros that nobody has set, and that need not be there.
func (s *Schema) withoutUnset(seen, wanted any) any {
	fields, isObject := wanted.(Object)
	was, wasObject := seen.(Object)
	if !isObject || !wasObject {
		return wanted
	}
	kept := Object{}
	for name, value := range fields {
		if child := s.child(name); child.zero() >= Kept || !Equal(was[name], value) || !IsZero(value) {
			kept[name] = child.withoutUnset(was[name], value)
		}
	}
	return kept
}

func (d *differ) add(p place, value any) {
	d.needsJSON = d.needsJSON || holdsNull(value)
	d.do("add", p.path, value)
}

// holdsNull reports whether a merge patch would take part of the value for a removal.
func holdsNull(value any) bool {
	fields, _ := value.(Object)
	return value == nil || slices.ContainsFunc(slices.Collect(maps.Values(fields)), holdsNull)
}

func (d *differ) value(s *Schema, p place, wanted any) {
	stored, present := s.stored(wanted)
	_, wasObject := p.seen.(Object)
	fields, isObject := wanted.(Object)
	seenItems, _ := p.seen.([]any)
	items, isList := wanted.([]any)
	// Others may be adding to these, so they are not replaced unseen.
	shared := (wasObject || isObject) && !s.atomic() || s.keyed()
	switch {
	case present && wasObject && isObject && !s.atomic():
		d.object(s, p, fields, false)
	case present && isList && len(seenItems) > 0 && d.list(s, p, seenItems, items):
	case present:
		if shared {
			d.guard(p)
		}
		// A merge patch would keep what the new value lacks.
		d.needsJSON = d.needsJSON || wasObject && isObject
		d.add(p, stored)
	case !p.exact || p.present:
		if shared {
			d.guard(p)
		}
		d.do("remove", p.path, nil)
	}
}

// list edits items one by one, which keeps the others' unknown fields. It reports false where the list is better sent whole.
func (d *differ) list(s *Schema, p place, seen, wanted []any) bool {
	edits := &differ{}
	from, fromOK := s.keysOf(seen)
	to, toOK := s.keysOf(wanted)
	if fromOK && toOK {
		edits.keyedList(s, p, from, to, wanted)
	} else if !edits.plainList(s, p, seen, wanted) {
		return false
	}
	if len(edits.operations) > maxListOperations {
		return false
	}
	d.operations, d.needsJSON = append(d.operations, edits.operations...), true
	return true
}

func (d *differ) keyedList(s *Schema, p place, from, to []string, wanted []any) {
	identify := func(item place) {
		if s.Set {
			d.guard(item)
		}
		for _, key := range s.Keys {
			d.guard(item.field(key))
		}
	}
	origin, stays := make(map[string]int, len(from)), make(map[string]bool, len(to))
	for _, key := range to {
		stays[key] = true
	}
	for i, key := range slices.Backward(from) {
		if origin[key] = i; !stays[key] {
			item := p.item(i, i)
			identify(item)
			d.do("remove", item.path, nil)
		}
	}
	current := slices.DeleteFunc(slices.Clone(from), func(key string) bool { return !stays[key] })
	for i, key := range to {
		was, existed := origin[key]
		if len(d.operations) > maxListOperations {
			return
		}
		if !existed {
			d.insert(s, p, i, len(current), wanted[i])
			current = slices.Insert(current, i, key)
			continue
		}
		item := p.item(was, i)
		if current[i] != key {
			at := slices.Index(current, key)
			moved := p.item(was, at)
			identify(moved)
			d.operations = append(d.operations, Operation{Op: "move", From: moved.path, Path: item.path})
			current = slices.Insert(slices.Delete(current, at, at+1), i, key)
		}
		if fields, isObject := wanted[i].(Object); isObject && !Equal(item.seen, fields) {
			identify(item)
			d.object(s.items(), item, fields, false)
		}
	}
}

func (d *differ) insert(s *Schema, p place, at, length int, item any) {
	position := "-"
	if at < length {
		position = strconv.Itoa(at)
	}
	stored, _ := s.items().stored(item)
	d.do("add", append(slices.Clip(p.path), position), stored)
}

// plainList replaces the items that differ. It reports false where none stays.
func (d *differ) plainList(s *Schema, p place, seen, wanted []any) bool {
	head, tail, shorter := 0, 0, min(len(seen), len(wanted))
	for head < shorter && Equal(seen[head], wanted[head]) {
		head++
	}
	for tail < shorter-head && Equal(seen[len(seen)-1-tail], wanted[len(wanted)-1-tail]) {
		tail++
	}
	d.guard(p)
	kept, both := head+tail, shorter-tail
	for i := head; i < both; i++ {
		if Equal(seen[i], wanted[i]) {
			kept++
			continue
		}
		stored, _ := s.items().stored(wanted[i])
		d.do("replace", p.item(i, i).path, stored)
	}
	for i := len(seen) - tail - 1; i >= both; i-- {
		d.do("remove", p.item(i, i).path, nil)
	}
	for i := both; i < len(wanted)-tail; i++ {
		d.insert(s, p, i, i+tail, wanted[i])
	}
	return kept > 0
}
