// Package index finds objects by owner, label or reference, and primaries by what they select.
// Nothing in it locks.
package index

import (
	"iter"
	"maps"
	"slices"
)

// Table is a map that gives memory back as it empties, which Go's own never does.
// The zero value is ready to use.
type Table[K comparable, V any] struct {
	rows map[K]V
	peak int
}

// Get returns the zero value for a missing key.
func (t *Table[K, V]) Get(key K) V { return t.rows[key] }

// Lookup also reports whether the key is there.
func (t *Table[K, V]) Lookup(key K) (V, bool) {
	value, ok := t.rows[key]
	return value, ok
}

// Len counts the rows.
func (t *Table[K, V]) Len() int { return len(t.rows) }

// All visits the rows. The current one may be removed meanwhile.
func (t *Table[K, V]) All() iter.Seq2[K, V] { return maps.All(t.rows) }

// Set adds or replaces a row.
func (t *Table[K, V]) Set(key K, value V) {
	if t.rows == nil {
		t.rows = map[K]V{}
	}
	t.rows[key] = value
	t.peak = max(t.peak, len(t.rows))
}

// Remove drops a row, if it is there.
func (t *Table[K, V]) Remove(key K) {
	delete(t.rows, key)
	if t.peak > 32 && len(t.rows) < t.peak/4 {
		rows := make(map[K]V, len(t.rows))
		maps.Copy(rows, t.rows)
		t.rows, t.peak = rows, len(rows)
	}
}

// Postings is an inverted index: a set of values for each term. The zero value is ready to use.
type Postings[K, V comparable] struct{ sets Table[K, posting[V]] }

// posting is a slice, so that reading it is one copy. Most hold one value; only long ones pay for
// a map of positions.
type posting[V comparable] struct {
	values    []V
	positions *Table[V, int32]
}

const longPosting = 64

func (p posting[V]) find(value V) int {
	if p.positions == nil {
		return slices.Index(p.values, value)
	}
	if i, ok := p.positions.Lookup(value); ok {
		return int(i)
	}
	return -1
}

// Get returns the index's own slice, which is valid until the next change.
func (p *Postings[K, V]) Get(term K) []V { return p.sets.Get(term).values }

// Has reports whether the value is filed under the term.
func (p *Postings[K, V]) Has(term K, value V) bool { return p.sets.Get(term).find(value) >= 0 }

// Len counts the terms.
func (p *Postings[K, V]) Len() int { return p.sets.Len() }

// Add files the value under the term, once.
func (p *Postings[K, V]) Add(term K, value V) {
	set := p.sets.Get(term)
	if set.find(value) >= 0 {
		return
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
	p.sets.Set(term, set)
}

// Remove takes the value from under the term, if it is there.
func (p *Postings[K, V]) Remove(term K, value V) {
	set := p.sets.Get(term)
	i, last := set.find(value), len(set.values)-1
	if i < 0 {
		return
	}
	if last == 0 {
		p.sets.Remove(term)
		return
	}
	set.values[i] = set.values[last]
	if set.positions != nil {
		set.positions.Set(set.values[i], int32(i))
		set.positions.Remove(value)
	}
	set.values = slices.Delete(set.values, last, last+1)
	if last < cap(set.values)/4 {
		set.values = slices.Clone(set.values)
	}
	p.sets.Set(term, set)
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
