package index

import "slices"

// Postings is an inverted index: a set of values for each term. The zero value is ready to use.
type Postings[K, V comparable] struct {
	// Most terms have one value, which then costs neither a slice nor a further miss of the processor's cache.
	single  Table[K, V]
	several Table[K, *posting[V]]
}

// posting is a slice, so that reading it is one copy. Only long ones pay for a map of positions.
type posting[V comparable] struct {
	values    []V
	positions *Table[V, int32]
}

const longPosting = 64

func (p *posting[V]) find(value V) int {
	if p.positions == nil {
		return slices.Index(p.values, value)
	}
	if i, ok := p.positions.Lookup(value); ok {
		return int(i)
	}
	return -1
}

// Append adds the term's values to a list.
func (p *Postings[K, V]) Append(to []V, term K) []V {
	if value, ok := p.single.Lookup(term); ok {
		return append(to, value)
	}
	if set := p.several.Get(term); set != nil {
		return append(to, set.values...)
	}
	return to
}

// Values visits the values of every term, which must not change meanwhile.
func (p *Postings[K, V]) Values(yield func(V) bool) {
	for _, value := range p.single.All() {
		if !yield(value) {
			return
		}
	}
	for _, set := range p.several.All() {
		for _, value := range set.values {
			if !yield(value) {
				return
			}
		}
	}
}

// Count counts the term's values.
func (p *Postings[K, V]) Count(term K) int {
	if set := p.several.Get(term); set != nil {
		return len(set.values)
	}
	if _, ok := p.single.Lookup(term); ok {
		return 1
	}
	return 0
}

// Len counts the terms.
func (p *Postings[K, V]) Len() int { return p.single.Len() + p.several.Len() }

// Add files the value under the term, and reports false where it was there.
func (p *Postings[K, V]) Add(term K, value V) bool {
	set := p.several.Get(term)
	if set == nil {
		first, ok := p.single.Lookup(term)
		if !ok || first == value {
			p.single.Set(term, value)
			return !ok
		}
		set = &posting[V]{values: []V{first}}
		p.single.Remove(term)
		p.several.Set(term, set)
	}
	if set.find(value) >= 0 {
		return false
	}
	set.values = append(set.values, value)
	if set.positions != nil {
		set.positions.Set(value, int32(len(set.values)-1))
	} else if len(set.values) > longPosting {
		set.positions = &Table[V, int32]{}
		for i, v := range set.values {
			set.positions.Set(v, int32(i))
		}
	}
	return true
}

// Remove takes the value from under the term, if it is there.
func (p *Postings[K, V]) Remove(term K, value V) {
	set := p.several.Get(term)
	if set == nil {
		if only, ok := p.single.Lookup(term); ok && only == value {
			p.single.Remove(term)
		}
		return
	}
	i, last := set.find(value), len(set.values)-1
	if i < 0 {
		return
	}
	set.values[i] = set.values[last]
	if set.positions != nil {
		set.positions.Set(set.values[i], int32(i))
		set.positions.Remove(value)
	}
	switch set.values = slices.Delete(set.values, last, last+1); {
	case last == 1:
		p.several.Remove(term)
		p.single.Set(term, set.values[0])
	case last < cap(set.values)/4:
		set.values = slices.Clone(set.values)
	}
}

// Move files the value under the terms in to instead of those in from.
func (p *Postings[K, V]) Move(value V, from, to []K) {
	for _, term := range from {
		p.Remove(term, value)
	}
	for _, term := range to {
		p.Add(term, value)
	}
}
