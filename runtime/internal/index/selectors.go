package index

import (
	"cmp"
	"hash/maphash"
	"math"
	"slices"
	"unique"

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
	// byPrimary is by the hash of the primary's key, which takes a quarter of the room.
	byPrimary Postings[Term, *filed]
}

type filed struct {
	namespace unique.Handle[string]
	selector  labels.Selector
	primary   client.ObjectKey
	// anchor is the place of the requirement that it is filed under, or -1.
	anchor int32
	// later is set for all but a primary's first.
	later bool
}

func (f *filed) selection() Selection { return Selection{f.namespace.Value(), f.selector} }

func (f *filed) terms() []Term {
	if f.anchor < 0 {
		return []Term{TermOf(label{namespace: f.namespace.Value()})}
	}
	var terms []Term
	requirements, _ := f.selector.Requirements()
	for _, l := range labelsOf(f.namespace.Value(), &requirements[f.anchor]) {
		terms = append(terms, TermOf(l))
	}
	return terms
}

// filedFor returns a primary's selections in the order in which they came.
func (x *Selectors) filedFor(primary client.ObjectKey) []*filed {
	return slices.DeleteFunc(x.byPrimary.Append(nil, TermOf(primary)), func(f *filed) bool { return f.primary != primary })
}

// Of returns a primary's selections.
func (x *Selectors) Of(primary client.ObjectKey) []Selection {
	var all []Selection
	for _, f := range x.filedFor(primary) {
		all = append(all, f.selection())
	}
	return all
}

// Set replaces a primary's selections, which are in their canonical order, and reports whether they differ.
func (x *Selectors) Set(primary client.ObjectKey, selections []Selection) bool {
	old := x.filedFor(primary)
	if len(old) == len(selections) && slices.EqualFunc(old, selections, func(f *filed, s Selection) bool { return f.selection().Compare(s) == 0 }) {
		return false
	}
	for _, f := range old {
		x.byTerm.Move(f, f.terms(), nil)
		x.byPrimary.Remove(TermOf(primary), f)
	}
	for i, s := range selections {
		x.file(primary, s, i > 0)
	}
	return true
}

// Add gives a primary one more selection, unless it has that.
func (x *Selectors) Add(primary client.ObjectKey, s Selection) {
	old := x.filedFor(primary)
	if !slices.ContainsFunc(old, func(f *filed) bool {
		return f.namespace.Value() == s.Namespace && sameRequirements(f.selector, s.Selector)
	}) {
		x.file(primary, s, len(old) > 0)
	}
}

func sameRequirements(a, b labels.Selector) bool {
	these, _ := a.Requirements()
	those, _ := b.Requirements()
	return slices.EqualFunc(these, those, labels.Requirement.Equal)
}

func (x *Selectors) file(primary client.ObjectKey, s Selection, later bool) {
	anchor, _ := s.rarest(func(l label) int { return x.byTerm.Count(TermOf(l)) })
	f := &filed{unique.Make(s.Namespace), s.Selector, primary, int32(anchor), later}
	x.byTerm.Move(f, nil, f.terms())
	x.byPrimary.Add(TermOf(primary), f)
}

// Match returns each primary that selects the object, once.
func (x *Selectors) Match(obj client.Object) []client.ObjectKey {
	var keys []client.ObjectKey
	set, repeats := obj.GetLabels(), false
	candidates := make([]*filed, 0, 8)
	for _, namespace := range slices.Compact([]string{"", obj.GetNamespace()}) {
		candidates = x.byTerm.Append(candidates[:0], TermOf(label{namespace: namespace}))
		for key, value := range set {
			candidates = x.byTerm.Append(candidates, TermOf(label{namespace, key, value}))
			candidates = x.byTerm.Append(candidates, TermOf(label{namespace, key, anyValue}))
		}
		for _, f := range candidates {
			if f.namespace.Value() == namespace && f.selector.Matches(labels.Set(set)) {
				keys, repeats = append(keys, f.primary), repeats || f.later
			}
		}
	}
	if repeats {
		return object.SortedKeys(keys)
	}
	return keys
}

// Len counts the rows that the index holds.
func (x *Selectors) Len() int { return x.byTerm.Len() + x.byPrimary.Len() }
