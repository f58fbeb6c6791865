package status

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// MaxMessage is the API's limit for a condition's message.
const MaxMessage = 32768

// Cut shortens a text to a number of bytes, and leaves valid UTF-8.
func Cut(text string, limit int) string {
	const ellipsis = "..."
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// MendConditions changes mine in place. It cuts messages that the API would refuse, and takes back a new
// lastTransitionTime where a condition's status has ended up as it was in base.
func (s *Schema) MendConditions(base, mine any) {
	if s == nil {
		return
	}
	switch mine := mine.(type) {
	case Object:
		was, _ := base.(Object)
		for name, value := range mine {
			s.child(name).MendConditions(was[name], value)
		}
	case []any:
		if !s.Conditions && s.items() == nil {
			return
		}
		for i, was := range s.origins(base, mine) {
			if condition, isObject := mine[i].(Object); isObject && s.Conditions {
				mendCondition(was, condition)
			} else {
				s.items().MendConditions(was, mine[i])
			}
		}
	}
}

// origins returns what each item was in base, or nil. Without keys, an item is known by its position only in a
// list that has kept its length, and unless it has merely moved.
func (s *Schema) origins(base any, mine []any) []any {
	origins := make([]any, len(mine))
	_, before, baseOK := s.byKey(base)
	keys, mineOK := s.keysOf(mine)
	items, _ := base.([]any)
	for i, item := range mine {
		switch {
		case baseOK && mineOK:
			origins[i] = before[keys[i]]
		case !s.Conditions && len(items) == len(mine) && !equal(items[i], item) && !slices.ContainsFunc(items, func(old any) bool { return equal(old, item) }):
			origins[i] = items[i]
		}
	}
	return origins
}

func mendCondition(base any, condition Object) {
	if message, _ := condition["message"].(string); utf8.RuneCountInString(message) > MaxMessage {
		condition["message"] = Cut(message, MaxMessage)
	}
	if was, _ := base.(Object); was != nil && was["status"] == condition["status"] && was["lastTransitionTime"] != nil {
		condition["lastTransitionTime"] = was["lastTransitionTime"]
	}
}
