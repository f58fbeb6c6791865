package endstate

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"sync"
)

const hidden = "<secret>"

// Secrets keeps the values of Secrets out of texts, since operators copy them to other objects and into errors.
// It is safe for concurrent use.
type Secrets struct {
	mu     sync.Mutex
	values []string
}

// Add takes a value as it is before its encoding.
func (s *Secrets) Add(value []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, form := range []string{strings.TrimSpace(string(value)), base64.StdEncoding.EncodeToString(value)} {
		if form != "" && !slices.Contains(s.values, form) {
			s.values = append(s.values, form)
		}
	}
}

// Redact hides the values. One of a few letters, which any text may contain, is hidden only where it is the whole.
func (s *Secrets) Redact(text string) string {
	const shortestPart = 4
	s.mu.Lock()
	defer s.mu.Unlock()
	// The longest go first, since one may contain another.
	slices.SortFunc(s.values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, value := range s.values {
		if len(value) >= shortestPart || value == strings.TrimSpace(text) {
			pairs = append(pairs, value, hidden)
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
