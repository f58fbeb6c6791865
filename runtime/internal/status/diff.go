package status

import (
	"slices"
	"strconv"
)

// maxOperations keeps a JSON patch well below the 10,000 operations that the API server takes.
const maxOperations = 5000

// place is a value as it is stored.
type place struct {
	path []string
	// seen is what the Go type shows of it. That lacks unknown fields, and has zeros for some that are absent.
	seen any
	// raw is the value itself, and present whether there is one. Without exact, raw is not known, and
	// present is set only where that is sure.
	raw            any
	present, exact bool
}

func (p place) field(name string) place {
	seen, _ := p.seen.(Object)
	raw, _ := p.raw.(Object)
	value, present := raw[name]
	return place{append(slices.Clip(p.path), name), get(seen, name), value, present, p.exact}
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
	if p.exact && testable(p.raw) {
		d.do("test", p.path, p.raw)
	}
}

func (d *differ) add(p place, value any) {
	d.needsJSON = d.needsJSON || holdsNull(value)
	d.do("add", p.path, value)
}

// object edits the fields that differ. It also fills in kept ones that may be missing, if there is any
// edit or it is told to.
func (d *differ) object(s *Schema, p place, wanted Object, fill bool) {
	seen, isShown := p.seen.(Object)
	_, isStored := p.raw.(Object)
	unsure := !p.exact && !p.present && MayBeUnset(p.seen)
	if p.exact && !isStored || !p.exact && !isShown || unsure && !d.merges {
		if d.guard(p); unsure && !d.merges {
			d.do("test", p.path, nil)
		}
		d.add(p, s.withoutUnset(p.seen, wanted))
		return
	}
	edits := len(d.operations)
	var unchanged []string
	for _, name := range names(seen, wanted) {
		if equal(get(seen, name), get(wanted, name)) {
			unchanged = append(unchanged, name)
			continue
		}
		child, field := s.child(name), p.field(name)
		// What is required is there wherever its parent is.
		field.present = field.present || !p.exact && !unsure && child.kept()
		d.value(child, field, get(wanted, name))
	}
	if len(d.operations) == edits && !fill {
		return
	}
	for _, name := range unchanged {
		if child, field := s.child(name), p.field(name); child.kept() && (unsure || p.exact && !field.present) {
			d.guard(field)
			d.add(field, child.withoutUnset(field.seen, wanted[name]))
		}
	}
}

func (d *differ) value(s *Schema, p place, wanted any) {
	if d.inParts(s, p, wanted) {
		return
	}
	_, wasObject := p.seen.(Object)
	_, isObject := wanted.(Object)
	// Others may be adding to these, so they are not replaced unseen.
	if wasObject && !s.atomic() || s.keyed() {
		d.guard(p)
	}
	switch {
	case wanted != absent:
		// A merge patch would keep what the new value lacks.
		d.needsJSON = d.needsJSON || wasObject && isObject
		d.add(p, wanted)
	case !p.exact || p.present:
		d.do("remove", p.path, nil)
	}
}

// inParts edits fields or items one by one, which keeps what the Go type does not know. It reports false
// where the value has to go whole.
func (d *differ) inParts(s *Schema, p place, wanted any) bool {
	edits := &differ{merges: d.merges}
	fields, isObject := wanted.(Object)
	items, isList := wanted.([]any)
	seen, _ := p.seen.([]any)
	switch {
	case isObject && !s.atomic():
		edits.object(s, p, fields, false)
	case !isList || len(seen) == 0:
		return false
	default:
		edits.merges, edits.needsJSON = false, true
		from, fromOK := s.keysOf(seen)
		if to, toOK := s.keysOf(items); fromOK && toOK {
			edits.keyedList(s, p, from, to, items)
		} else if !edits.plainList(p, seen, items) {
			return false
		}
	}
	if !edits.merges && len(d.operations)+len(edits.operations) > maxOperations {
		return false
	}
	d.operations, d.needsJSON = append(d.operations, edits.operations...), d.needsJSON || edits.needsJSON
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
		if len(d.operations) > maxOperations {
			return
		}
		if !existed {
			d.insert(p, i, len(current), wanted[i])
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
		if fields, isObject := wanted[i].(Object); isObject && !equal(item.seen, fields) {
			identify(item)
			d.value(s.items(), item, fields)
		}
	}
}

func (d *differ) insert(p place, at, length int, item any) {
	position := "-"
	if at < length {
		position = strconv.Itoa(at)
	}
	d.do("add", append(slices.Clip(p.path), position), item)
}

// plainList replaces the items that differ. It reports false where none stays, or their positions cannot be asserted.
func (d *differ) plainList(p place, seen, wanted []any) bool {
	head, tail, shorter := 0, 0, min(len(seen), len(wanted))
	for head < shorter && equal(seen[head], wanted[head]) {
		head++
	}
	for tail < shorter-head && equal(seen[len(seen)-1-tail], wanted[len(wanted)-1-tail]) {
		tail++
	}
	d.guard(p)
	kept, both := head+tail, shorter-tail
	for i := head; i < both; i++ {
		if equal(seen[i], wanted[i]) {
			kept++
			continue
		}
		d.do("replace", p.item(i, i).path, wanted[i])
	}
	for i := len(seen) - tail - 1; i >= both; i-- {
		d.do("remove", p.item(i, i).path, nil)
	}
	for i := both; i < len(wanted)-tail; i++ {
		d.insert(p, i, i+tail, wanted[i])
	}
	return kept > 0 && testable(p.raw)
}
