package status

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Merge carries the changes from base to mine over to theirs. Objects merge by field and lists with keys
// by item; any other value that mine has changed is replaced whole.
func (s *Schema) Merge(base, mine, theirs Object) Object {
	merged := Object{}
	maps.Copy(merged, theirs)
	for name := range sets.KeySet(base).Union(sets.KeySet(mine)) {
		is, encoded := mine[name]
		if Equal(base[name], is) {
			continue
		}
		if value := s.child(name).mergeValue(base[name], is, theirs[name]); value != nil || encoded {
			merged[name] = value
		} else {
			delete(merged, name)
		}
	}
	return merged
}

func (s *Schema) mergeValue(base, mine, theirs any) any {
	if Equal(base, theirs) || theirs == nil && !s.keyed() || s.atomic() {
		return mine
	}
	if merged, ok := s.mergeList(base, mine, theirs); ok {
		if len(merged) == 0 && mine == nil {
			return nil
		}
		return merged
	}
	baseObject, _ := base.(Object)
	myObject, mineIsObject := mine.(Object)
	theirObject, theirsIsObject := theirs.(Object)
	// Emptying an omitempty map removes it, which must not take other writers' entries along. A struct goes
	// whole, since what is left of it could lack a required field.
	if theirsIsObject && (mineIsObject || mine == nil && !s.requiresAny()) {
		if merged := s.Merge(baseObject, myObject, theirObject); len(merged) > 0 {
			return merged
		}
	}
	return mine
}

func (s *Schema) requiresAny() bool { return s != nil && s.children["*"] == nil && s.Requires() }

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
		case done[key], Equal(was[key], is[key]):
		// The parts of a condition only make sense together.
		case is[key] == nil, s.Conditions, s.Keys != nil && s.Keys[0] == "type":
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
	if order, ok = s.keysOf(list); !ok || !isList && value != nil {
		return nil, nil, false
	}
	items = make(Object, len(list))
	for i, key := range order {
		items[key] = list[i]
	}
	return order, items, true
}
