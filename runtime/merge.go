package runtime

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
)

type jsonObject = map[string]any

// mergeStatus carries the changes from base to mine over to theirs. Objects merge by field and
// conditions by type; any other value that mine changed is replaced whole.
func mergeStatus(base, mine, theirs jsonObject) jsonObject {
	merged := jsonObject{}
	maps.Copy(merged, theirs)
	for field := range sets.KeySet(base).Union(sets.KeySet(mine)) {
		was, is := base[field], mine[field]
		if equality.Semantic.DeepEqual(was, is) {
			continue
		}
		if value := mergeValue(field, was, is, theirs[field]); value != nil {
			merged[field] = value
		} else {
			delete(merged, field)
		}
	}
	return merged
}

func mergeValue(field string, base, mine, theirs any) any {
	if equality.Semantic.DeepEqual(base, theirs) {
		return mine
	}
	if field == "conditions" {
		if merged, ok := mergeConditions(base, mine, theirs); ok {
			return merged
		}
	}
	baseObject, _ := base.(jsonObject)
	myObject, mineIsObject := mine.(jsonObject)
	theirObject, theirsIsObject := theirs.(jsonObject)
	// Emptying an omitempty map removes it, which must not take other writers' entries along.
	if theirsIsObject && (mineIsObject || mine == nil) {
		if merged := mergeStatus(baseObject, myObject, theirObject); len(merged) > 0 {
			return merged
		}
	}
	return mine
}

// mergeConditions reports false where the lists are not of objects with a type each.
func mergeConditions(base, mine, theirs any) (merged []any, ok bool) {
	_, was, baseOK := byType(base)
	myOrder, is, mineOK := byType(mine)
	theirOrder, result, theirsOK := byType(theirs)
	if !baseOK || !mineOK || !theirsOK {
		return nil, false
	}
	merged = []any{}
	seen := map[string]bool{}
	for _, kind := range slices.Concat(theirOrder, myOrder) {
		if !equality.Semantic.DeepEqual(was[kind], is[kind]) {
			result[kind] = is[kind]
		}
		if result[kind] != nil && !seen[kind] {
			merged, seen[kind] = append(merged, result[kind]), true
		}
	}
	return merged, true
}

func byType(list any) (order []string, conditions jsonObject, ok bool) {
	items, isList := list.([]any)
	conditions = jsonObject{}
	for _, item := range items {
		condition, _ := item.(jsonObject)
		kind, typed := condition["type"].(string)
		if !typed || conditions[kind] != nil {
			return nil, nil, false
		}
		order, conditions[kind] = append(order, kind), item
	}
	return order, conditions, isList || list == nil
}

// withRemovals turns the wanted value into a merge patch against current. It keeps unchanged fields
// in, since a required one may be the zero value that the server has never been sent.
func withRemovals(wanted, current jsonObject) jsonObject {
	patch := jsonObject{}
	maps.Copy(patch, wanted)
	for field, value := range current {
		want, present := wanted[field]
		wantedObject, wantsObject := want.(jsonObject)
		if currentObject, isObject := value.(jsonObject); isObject && wantsObject {
			patch[field] = withRemovals(wantedObject, currentObject)
		} else if !present {
			patch[field] = nil
		}
	}
	return patch
}
