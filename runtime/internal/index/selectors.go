package index

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// Selection is a label selector within a namespace, or within all for "".
type Selection struct {
	Namespace string
	Selector  labels.Selector
}

// Matches reports whether the object is selected.
func (s Selection) Matches(obj client.Object) bool {
	return (s.Namespace == "" || s.Namespace == obj.GetNamespace()) && s.Selector.Matches(labels.Set(obj.GetLabels()))
}

// Compare gives selections a canonical order.
func (s Selection) Compare(other Selection) int {
	return cmp.Or(cmp.Compare(s.Namespace, other.Namespace), cmp.Compare(s.Selector.String(), other.Selector.String()))
}

// Term is the hash of something that an object has. A collision only adds candidates.
type Term uint64

var termSeed = maphash.MakeSeed()

// TermOf hashes a value.
func TermOf[T comparable](value T) Term { return Term(maphash.Comparable(termSeed, value)) }

// label is a label's value, a label with any value, or, with no key, just a namespace.
type label struct{ namespace, key, value string }

// anyValue is not a valid label value.
const anyValue = "*"

// labelsOf returns labels of which every match has exactly one, or nil where an object without the
// label matches too.
func labelsOf(namespace string, r *labels.Requirement) []label {
	var all []label
	switch r.Operator() {
	case selection.Equals, selection.DoubleEquals, selection.In:
		values := r.ValuesUnsorted()
		slices.Sort(values)
		for _, value := range slices.Compact(values) {
			all = append(all, label{namespace, r.Key(), value})
		}
	case selection.Exists, selection.GreaterThan, selection.LessThan:
		all = []label{{namespace, r.Key(), anyValue}}
	case selection.NotEquals, selection.NotIn, selection.DoesNotExist:
	}
	return all
}

// rarest returns the requirement whose labels are the least crowded: its place, or -1, and those labels.
func (s Selection) rarest(crowd func(label) int) (place int, rarest []label) {
	place, size := -1, math.MaxInt
	requirements, _ := s.Selector.Requirements()
	for i := range requirements {
		all, total := labelsOf(s.Namespace, &requirements[i]), 0
		for _, l := range all {
			total += crowd(l)
		}
		if len(all) > 0 && total < size {
			place, rarest, size = i, all, total
		}
	}
	return place, rarest
}

// Selectors finds the primaries that select an object. Each selection is filed under one of its
// requirements, the rarest when it came, so that a label they all share does not make one long list.
type Selectors struct {
	byTerm Postings[Term, *filed]
	// byPrimary holds the first of each primary's selections.
	byPrimary Table[client.ObjectKey, *filed]
}

type filed struct {
	Selection
	primary client.ObjectKey
	// anchor is the place of the requirement that it is filed under, or -1.
	anchor int
	next   *filed
}

func (f *filed) terms() []Term {
	if f.anchor < 0 {
		return []Term{TermOf(label{namespace: f.Namespace})}
	}
	var terms []Term
	requirements, _ := f.Selector.Requirements()
	for _, l := range labelsOf(f.Namespace, &requirements[f.anchor]) {
		terms = append(terms, TermOf(l))
	}
	return terms
}

// Of returns a primary's selections.
func (x *Selectors) Of(primary client.ObjectKey) []Selection {
	var all []Selection
	for f := x.byPrimary.Get(primary); f != nil; f = f.next {
		all = append(all, f.Selection)
	}
	return all
}

// Set replaces a primary's selections, and reports whether they differ.
func (x *Selectors) Set(primary client.ObjectKey, selections []Selection) bool {
	if old := x.Of(primary); len(old) == len(selections) && slices.CompareFunc(old, selections, Selection.Compare) == 0 {
		return false
	}
	for f := x.byPrimary.Get(primary); f != nil; f = f.next {
		x.byTerm.Move(f, f.terms(), nil)
	}
	var first *filed
	for _, s := range slices.Backward(selections) {
		first = x.file(primary, s, first)
	}
	if x.byPrimary.Set(primary, first); first == nil {
		x.byPrimary.Remove(primary)
	}
	return true
}

// Add gives a primary one more selection, unless it has that.
func (x *Selectors) Add(primary client.ObjectKey, s Selection) {
	first := x.byPrimary.Get(primary)
	for f := first; f != nil; f = f.next {
		if f.Namespace == s.Namespace && sameRequirements(f.Selector, s.Selector) {
			return
		}
	}
	x.byPrimary.Set(primary, x.file(primary, s, first))
}

func sameRequirements(a, b labels.Selector) bool {
	these, _ := a.Requirements()
	those, _ := b.Requirements()
	return slices.EqualFunc(these, those, labels.Requirement.Equal)
}

func (x *Selectors) file(primary client.ObjectKey, s Selection, next *filed) *filed {
	f := &filed{Selection: s, primary: primary, next: next}
	f.anchor, _ = s.rarest(func(l label) int { return len(x.byTerm.Get(TermOf(l))) })
	x.byTerm.Move(f, nil, f.terms())
	return f
}

// Match returns each primary that selects the object, once.
func (x *Selectors) Match(obj client.Object) []client.ObjectKey {
	var keys []client.ObjectKey
	set, repeats := obj.GetLabels(), false
	try := func(l label) {
		for _, f := range x.byTerm.Get(TermOf(l)) {
			if f.Namespace == l.namespace && f.Selector.Matches(labels.Set(set)) {
				keys = append(keys, f.primary)
				// Of two selections of one primary, at least one has a next.
				repeats = repeats || f.next != nil
			}
		}
	}
	for _, namespace := range slices.Compact([]string{"", obj.GetNamespace()}) {
		try(label{namespace: namespace})
		for key, value := range set {
			try(label{namespace, key, value})
			try(label{namespace, key, anyValue})
		}
	}
	if repeats {
		return object.SortedKeys(keys)
	}
	return keys
}

// Len counts the rows that the index holds.
func (x *Selectors) Len() int { return x.byTerm.Len() + x.byPrimary.Len() }
