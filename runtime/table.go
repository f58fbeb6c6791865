package runtime

import (
	"maps"
	"slices"
)

// table is a map that gives memory back as it empties, which Go's own never does.
// The zero value is ready to use.
type table[K comparable, V any] struct {
	rows map[K]V
	peak int
}

func (t *table[K, V]) set(key K, value V) {
	if t.rows == nil {
		t.rows = map[K]V{}
	}
	t.rows[key] = value
	t.peak = max(t.peak, len(t.rows))
}

func (t *table[K, V]) remove(key K) {
	delete(t.rows, key)
	if t.peak > 32 && len(t.rows) < t.peak/4 {
		rows := make(map[K]V, len(t.rows))
		maps.Copy(rows, t.rows)
		t.rows, t.peak = rows, len(rows)
	}
}

// postings is an inverted index: a set of values for each term.
type postings[K, V comparable] struct {
	sets table[K, posting[V]]
	size int
}

// posting is a slice, so that reading it is one copy. Most hold one value; only long ones pay for
// a map of positions.
type posting[V comparable] struct {
	values    []V
	positions *table[V, int]
}

const longPosting = 16

func (p posting[V]) find(value V) int {
	if p.positions == nil {
		return slices.Index(p.values, value)
	}
	if i, ok := p.positions.rows[value]; ok {
		return i
	}
	return -1
}

// get returns the index's own slice, which is valid until the next change.
func (p *postings[K, V]) get(term K) []V { return p.sets.rows[term].values }

func (p *postings[K, V]) has(term K, value V) bool { return p.sets.rows[term].find(value) >= 0 }

func (p *postings[K, V]) all() []V {
	values := make([]V, 0, p.size)
	for _, set := range p.sets.rows {
		values = append(values, set.values...)
	}
	return values
}

func (p *postings[K, V]) add(term K, value V) {
	set := p.sets.rows[term]
	if set.find(value) >= 0 {
		return
	}
	set.values = append(set.values, value)
	if set.positions != nil {
		set.positions.set(value, len(set.values)-1)
	} else if len(set.values) > longPosting {
		set.positions = &table[V, int]{}
		for i, v := range set.values {
			set.positions.set(v, i)
		}
	}
	p.sets.set(term, set)
	p.size++
}

func (p *postings[K, V]) remove(term K, value V) {
	set := p.sets.rows[term]
	i, last := set.find(value), len(set.values)-1
	if i < 0 {
		return
	}
	p.size--
	if last == 0 {
		p.sets.remove(term)
		return
	}
	set.values[i] = set.values[last]
	if set.positions != nil {
		set.positions.set(set.values[i], i)
		set.positions.remove(value)
	}
	set.values = slices.Delete(set.values, last, last+1)
	if last < cap(set.values)/4 {
		set.values = slices.Clone(set.values)
	}
	p.sets.set(term, set)
}

// move files value under the terms in to instead of those in from.
func (p *postings[K, V]) move(value V, from, to []K) {
	for _, term := range from {
		p.remove(term, value)
	}
	for _, term := range to {
		p.add(term, value)
	}
}
