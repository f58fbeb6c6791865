package index

import (
	"iter"
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// By declares an index of objects. Equal values declare the same one.
type By interface {
	Terms(obj client.Object) []Term
}

// Query describes the objects of a relation that does not name them.
type Query struct {
	Selection
	// By, if set, has every match under Term. Otherwise the selection's labels serve.
	By   By
	Term Term
	// Accepts, if set, narrows the selection.
	Accepts func(client.Object) bool
}

// Matches reports whether the object answers the query.
func (q Query) Matches(obj client.Object) bool {
	return q.Selection.Matches(obj) && (q.Accepts == nil || q.Accepts(obj))
}

// byLabel is the index of one label key.
type byLabel struct {
	key                 string
	namespaced, byValue bool
}

func (b byLabel) Terms(obj client.Object) []Term {
	value, ok := obj.GetLabels()[b.key]
	if !ok {
		return nil
	}
	l := label{key: b.key, value: anyValue}
	if b.namespaced {
		l.namespace = obj.GetNamespace()
	}
	if b.byValue {
		l.value = value
	}
	return []Term{TermOf(l)}
}

// Objects holds indexes of one collection, and only its keys. Each index is built when a query first
// needs it, so labels that nobody selects by cost nothing.
type Objects struct {
	// All visits the collection.
	All iter.Seq2[string, client.Object]
	// built has the indexes of each label key, and under "" the others.
	built map[string][]*built
	// kept counts those that the last pruning has left.
	kept int
}

// spareIndexes bounds the label keys that are indexed although no object has them, since each primary may select by one of its own.
const spareIndexes = 1024

func (x *Objects) prune() {
	if len(x.built) < 2*x.kept+spareIndexes {
		return
	}
	maps.DeleteFunc(x.built, func(_ string, group []*built) bool {
		return !slices.ContainsFunc(group, func(b *built) bool { return b.Len() > 0 })
	})
	x.kept = len(x.built)
}

type built struct {
	by By
	Postings[Term, string]
}

func (x *Objects) index(group string, by By) *built {
	for _, b := range x.built[group] {
		if b.by == by {
			return b
		}
	}
	x.prune()
	b := &built{by: by}
	for key, obj := range x.All {
		b.Move(key, nil, by.Terms(obj))
	}
	if x.built == nil {
		x.built = map[string][]*built{}
	}
	x.built[group] = append(x.built[group], b)
	return b
}

// Candidates returns the keys of a superset of the matches. It reports false where no index can narrow the query.
func (x *Objects) Candidates(q Query) ([]string, bool) {
	if q.By != nil {
		return x.index("", q.By).Append(nil, q.Term), true
	}
	of := func(l label) *built { return x.index(l.key, byLabel{l.key, l.namespace != "", l.value != anyValue}) }
	var keys []string
	_, rarest := q.rarest(func(l label) int { return of(l).Count(TermOf(l)) })
	for _, l := range rarest {
		keys = of(l).Append(keys, TermOf(l))
	}
	if len(rarest) > 1 {
		// Until the update that moves an object has come, it may be filed under two values.
		slices.Sort(keys)
		keys = slices.Compact(keys)
	}
	return keys, rarest != nil
}

// Empty reports whether no index has been built.
func (x *Objects) Empty() bool { return len(x.built) == 0 }

// Update follows a change from before to after, of which either may be nil. The collection may have
// moved on since, so what is filed is what current returns. That makes it safe to repeat an update,
// and to apply one that an index was built after.
func (x *Objects) Update(before, after client.Object, current func() (string, client.Object)) {
	update := func(group string) {
		for _, b := range x.built[group] {
			if from := termsOf(b.by, before); !slices.Equal(from, termsOf(b.by, after)) {
				key, obj := current()
				b.Move(key, from, termsOf(b.by, obj))
			}
		}
	}
	update("")
	if from, to := labelsIn(before), labelsIn(after); !maps.Equal(from, to) {
		for key := range from {
			update(key)
		}
		for key := range to {
			if _, done := from[key]; !done {
				update(key)
			}
		}
	}
}

// Len counts the rows that the indexes hold.
func (x *Objects) Len() (rows int) {
	for _, group := range x.built {
		for _, b := range group {
			rows += b.Len()
		}
	}
	return rows
}

func termsOf(by By, obj client.Object) []Term {
	if obj == nil {
		return nil
	}
	return by.Terms(obj)
}

func labelsIn(obj client.Object) map[string]string {
	if obj == nil {
		return nil
	}
	return obj.GetLabels()
}
