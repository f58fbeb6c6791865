package status

import (
	"maps"
	"slices"
)

// Merge carries the changes from base to mine over to theirs. Objects merge by field and lists with keys
// by item; any other value that mine has changed is replaced whole.
func (s *Schema) Merge(base, mine, theirs Object) Object {
	merged := Object{}
	maps.Copy(merged, theirs)
	for _, name := range names(base, mine) {
		child, was, is, their := s.child(name), get(base, name), get(mine, name), get(theirs, name)
		// To go from one kind of nothing to another is no reason to undo their change.
		if !child.same(was, is) && (!isEmpty(was) || !isEmpty(is) || isEmpty(their)) {
			put(merged, name, child.mergeValue(was, is, their))
		}
	}
	return merged
}

func (s *Schema) mergeValue(base, mine, theirs any) any {
	if equal(base, theirs) || s.atomic() || s.isUnset(mine) || s.isUnset(theirs) {
		return mine
	}
	if merged, ok := s.mergeList(base, mine, theirs); ok {
		return unlessGone(merged, len(merged), mine, theirs)
	}
	was, wasObject := base.(Object)
	is, isObject := mine.(Object)
	theirFields, theirsIsObject := theirs.(Object)
	// Emptying an omitempty map removes it, which must neither take the other writer's entries along nor bring old ones
	// back. A struct comes and goes whole where a part of it could lack a required field.
	if isObject && theirsIsObject || wasObject && !s.Requires() && (isObject && isNothing(theirs) || theirsIsObject && isNothing(mine)) {
		merged := s.Merge(was, is, theirFields)
		return unlessGone(merged, len(merged), mine, theirs)
	}
	return mine
}

// unlessGone lets a removal by either writer stand where nothing is left.
func unlessGone(merged any, size int, mine, theirs any) any {
	switch {
	case size == 0 && isNothing(mine):
		return mine
	case size == 0 && isNothing(theirs):
		return theirs
	}
	return merged
}

// mergeList reports false where the values are not lists with keys.
func (s *Schema) mergeList(base, mine, theirs any) (merged []any, ok bool) {
	_, was, baseOK := s.byKey(base)
	myOrder, is, mineOK := s.byKey(mine)
	theirOrder, result, theirsOK := s.byKey(theirs)
	if !baseOK || !mineOK || !theirsOK {
		return nil, false
	}
	merged = []any{}
	done := map[string]bool{}
	for _, key := range slices.Concat(theirOrder, myOrder) {
		item := result[key]
		switch {
		case done[key], s.items().same(was[key], is[key]):
		case is[key] == nil, item == nil, s.wholeItems:
			item = is[key]
		default:
			item = s.items().mergeValue(was[key], is[key], item)
		}
		if item != nil && !done[key] {
			merged = append(merged, item)
		}
		done[key] = true
	}
	return merged, true
}

func (s *Schema) byKey(value any) (order []string, items Object, ok bool) {
	list, isList := value.([]any)
	if order, ok = s.keysOf(list); !ok || !isList && !isNothing(value) {
		return nil, nil, false
	}
	items = make(Object, len(list))
	for i, key := range order {
		items[key] = list[i]
	}
	return order, items, true
}
