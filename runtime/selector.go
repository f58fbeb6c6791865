package runtime

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	operators "k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// selection is one valid selector of one primary.
type selection struct {
	primary client.ObjectKey
	// namespace is "" for every namespace.
	namespace string
	selector  labels.Selector
	// anchor is the place of the requirement that the index files it under, or -1.
	anchor int
	// next is the primary's next selection in the index.
	next *selection
}

func (s *selection) requirements() labels.Requirements {
	requirements, _ := s.selector.Requirements()
	return requirements
}

func (s *selection) matches(obj client.Object) bool {
	return (s.namespace == "" || s.namespace == obj.GetNamespace()) && s.selector.Matches(labels.Set(obj.GetLabels()))
}

func (s *selection) String() string { return s.namespace + " " + s.selector.String() }

// compile returns a primary's valid selectors in a canonical order, and what is wrong with the rest.
func (l *link) compile(from string, selectors []Selector) ([]*selection, error) {
	var selections []*selection
	var problems []error
	for _, spelled := range selectors {
		var match metav1.LabelSelector
		if spelled.Match != nil {
			match = *spelled.Match
		}
		match.MatchExpressions = slices.Clip(match.MatchExpressions)
		for key, value := range spelled.Labels {
			match.MatchExpressions = append(match.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
		}
		selector, err := metav1.LabelSelectorAsSelector(&match)
		if err != nil {
			problems = append(problems, fmt.Errorf("relation %s: invalid label selector: %w", l.name, err))
			continue
		}
		place := client.ObjectKey{Namespace: cmp.Or(spelled.Namespace, l.namespace)}
		// A namespace field that is left empty means the primary's own, and never all.
		if place.Namespace != "" || l.namesNamespace || from != "" && !l.crossNamespace {
			if place, err = l.locate(from, place, l.namespace, l.watch); err != nil {
				problems = append(problems, err)
				continue
			}
		}
		selections = append(selections, &selection{namespace: place.Namespace, selector: selector})
	}
	slices.SortFunc(selections, compareSelections)
	return selections, errors.Join(problems...)
}

func compareSelections(a, b *selection) int { return cmp.Compare(a.String(), b.String()) }

// term is something that an object has: a label's value, a label with any value, or, with no key,
// just its namespace.
type term struct{ namespace, key, value string }

// anyValue is not a valid label value.
const anyValue = "*"

// termsOf returns terms of which every match has exactly one, or nil where an object without the
// label matches too.
func termsOf(namespace string, r *labels.Requirement) []term {
	var terms []term
	switch r.Operator() {
	case operators.Equals, operators.DoubleEquals, operators.In:
		for _, value := range slices.Compact(slices.Sorted(slices.Values(r.ValuesUnsorted()))) {
			terms = append(terms, term{namespace, r.Key(), value})
		}
	case operators.Exists, operators.GreaterThan, operators.LessThan:
		terms = []term{{namespace, r.Key(), anyValue}}
	case operators.NotEquals, operators.NotIn, operators.DoesNotExist:
	}
	return terms
}

// rarest returns the place of the requirement whose terms are the least crowded, or -1.
func (s *selection) rarest(crowd func(term) int) (place, size int) {
	place, size = -1, math.MaxInt
	requirements := s.requirements()
	for i := range requirements {
		terms, total := termsOf(s.namespace, &requirements[i]), 0
		for _, t := range terms {
			total += crowd(t)
		}
		if len(terms) > 0 && total < size {
			place, size = i, total
		}
	}
	return place, size
}

func (s *selection) terms(place int) []term {
	if place < 0 {
		return []term{{namespace: s.namespace}}
	}
	return termsOf(s.namespace, &s.requirements()[place])
}

// selectorIndex finds the primaries that select an object. Each selector is filed under one of its
// requirements, the rarest when it came, so that a label they all share does not make one long list.
type selectorIndex struct {
	// byTerm is keyed by hashes, which take a sixth of the room. A collision only adds candidates.
	byTerm postings[uint64, *selection]
	// byPrimary holds the first of each primary's selections.
	byPrimary table[client.ObjectKey, *selection]
}

var termSeed = maphash.MakeSeed()

func (t term) hash() uint64 { return maphash.Comparable(termSeed, t) }

// set replaces a primary's selections, and reports whether they differ.
func (x *selectorIndex) set(primary client.ObjectKey, selections []*selection) bool {
	var old []*selection
	for s := x.byPrimary.rows[primary]; s != nil; s = s.next {
		old = append(old, s)
	}
	if len(old) == len(selections) && slices.CompareFunc(old, selections, compareSelections) == 0 {
		return false
	}
	for _, s := range old {
		for _, t := range s.terms(s.anchor) {
			x.byTerm.remove(t.hash(), s)
		}
	}
	var first *selection
	for _, s := range slices.Backward(selections) {
		s.primary, s.next, first = primary, first, s
		s.anchor, _ = s.rarest(func(t term) int { return len(x.byTerm.get(t.hash())) })
		for _, t := range s.terms(s.anchor) {
			x.byTerm.add(t.hash(), s)
		}
	}
	if x.byPrimary.set(primary, first); first == nil {
		x.byPrimary.remove(primary)
	}
	return true
}

func (x *selectorIndex) selects(primary client.ObjectKey, obj client.Object) bool {
	for s := x.byPrimary.rows[primary]; s != nil; s = s.next {
		if s.matches(obj) {
			return true
		}
	}
	return false
}

func (x *selectorIndex) match(namespace string, set map[string]string) []client.ObjectKey {
	var keys []client.ObjectKey
	repeats := false
	try := func(t term) {
		for _, s := range x.byTerm.get(t.hash()) {
			if s.namespace == t.namespace && s.selector.Matches(labels.Set(set)) {
				keys = append(keys, s.primary)
				// Of two selections of one primary, at least one has a next.
				repeats = repeats || s.next != nil
			}
		}
	}
	for _, scope := range slices.Compact([]string{"", namespace}) {
		try(term{namespace: scope})
		for key, value := range set {
			try(term{scope, key, value})
			try(term{scope, key, anyValue})
		}
	}
	if repeats {
		return sortedKeys(keys)
	}
	return keys
}

// labelIndex finds the objects that a selector may match.
type labelIndex struct {
	byNamespace postings[string, *slot]
	// byLabel has the values of each label key. It is kept only where selects needs it.
	byLabel    table[string, *postings[string, *slot]]
	keepLabels bool
}

func (x *labelIndex) update(place *slot, before, after client.Object) {
	var from, to map[string]string
	if before != nil {
		from = before.GetLabels()
	} else if after != nil {
		x.byNamespace.add(after.GetNamespace(), place)
	}
	if after != nil {
		to = after.GetLabels()
	} else if before != nil {
		x.byNamespace.remove(before.GetNamespace(), place)
	}
	if !x.keepLabels {
		return
	}
	for key, value := range from {
		if now, ok := to[key]; !ok || now != value {
			values := x.byLabel.rows[key]
			if values.remove(value, place); values.size == 0 {
				x.byLabel.remove(key)
			}
		}
	}
	for key, value := range to {
		if was, ok := from[key]; !ok || was != value {
			if x.byLabel.rows[key] == nil {
				x.byLabel.set(key, &postings[string, *slot]{})
			}
			x.byLabel.rows[key].add(value, place)
		}
	}
}

// candidates visits a superset of the selection's matches: the shortest list that holds them all.
// The caller holds mu.
func (s *store) candidates(of *selection, visit func(*slot)) {
	x := s.labels
	if x == nil || !x.keepLabels {
		s.each(of.namespace, visit)
		return
	}
	place, size := of.rarest(func(t term) int {
		switch values := x.byLabel.rows[t.key]; {
		case values == nil:
			return 0
		case t.value == anyValue:
			return values.size
		default:
			return len(values.get(t.value))
		}
	})
	if place < 0 || of.namespace != "" && len(x.byNamespace.get(of.namespace)) < size {
		s.each(of.namespace, visit)
		return
	}
	visitAll := func(slots []*slot) {
		for _, found := range slots {
			visit(found)
		}
	}
	for _, t := range of.terms(place) {
		switch values := x.byLabel.rows[t.key]; {
		case values == nil:
		case t.value == anyValue:
			for _, set := range values.sets.rows {
				visitAll(set.values)
			}
		default:
			visitAll(values.get(t.value))
		}
	}
}
