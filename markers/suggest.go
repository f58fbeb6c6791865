package markers

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate that word is most likely a misspelling of, or "".
func Closest(word string, candidates []string) string {
	best, limit := "", min((len(word)+2)/3, 3)
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance <= limit {
			best, limit = candidate, distance-1
		}
	}
	return best
}

// Suggest proposes the closest candidate, or else lists them all after the words in otherwise.
func Suggest(word string, candidates []string, otherwise string) string {
	if closest := Closest(word, candidates); closest != "" {
		return "did you mean " + closest + "?"
	}
	return otherwise + " " + strings.Join(candidates, ", ")
}
