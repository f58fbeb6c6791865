// Package index finds objects by owner, label or reference, and primaries by what they select.
// Nothing in it locks.
package index

import (
	"iter"
	"maps"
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
