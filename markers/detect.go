package markers

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agnivade/levenshtein"
)

const product = "kindred"

// Mentioned reports cheaply whether src may hold anything that [Find] would return.
func Mentioned(src []byte) bool {
	for rest := src; ; {
		i := bytes.IndexByte(rest, '+')
		if i < 0 {
			break
		}
		rest = rest[i+1:]
		if word, _ := leadingWord(string(headOf(rest))); resemblesProduct(word) || hasKubebuilderPrefix(rest) {
			return true
		}
	}
	for end := 0; ; end++ {
		i := bytes.IndexByte(src[end:], ':')
		if i < 0 {
			return false
		}
		end += i
		if end >= len(product) && bytes.EqualFold(src[end-len(product):end], []byte(product)) {
			return true
		}
	}
}

// headOf returns enough of text to hold the first word after any blanks.
func headOf(text []byte) []byte {
	text = bytes.TrimLeftFunc(text, isBlank)
	return text[:min(len(text), 2*len(product))]
}

// trailingMarker matches a whole marker at the end of other text. Prose that goes on after a
// marker, or ends it with punctuation, merely mentions it.
var trailingMarker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\s(\+kindred:\w+:\w+=(?:"[^"]*"|[^\s"])*(?:"[^"]*"|[\w\]}]))\s*$`)
})

// Find returns the offset of the text that is meant as a marker in one line of a comment, which
// is given without its slashes. It is -1 where there is none.
func Find(line string) int {
	text := strings.TrimLeftFunc(line, isBlank)
	start := len(line) - len(text)
	if strings.HasPrefix(text, "//") {
		return -1 // commented out
	}
	if rest, ok := strings.CutPrefix(text, "+"); ok {
		if hasKubebuilderPrefix([]byte(rest)) {
			return start
		}
		word, rest := leadingWord(rest)
		if strings.EqualFold(word, product) && (rest == "" || !isBlank(rune(text[1]))) || resemblesProduct(word) && namesMarker(rest) {
			return start
		}
		if i := strings.Index(text, Prefix); i > 0 && isBlank(rune(text[i-1])) {
			return start + i
		}
		// Another tool's prefix stands before ours, as in +k8s:kindred:owns.
		if _, rest, _ = strings.Cut(text, ":"); strings.HasPrefix(rest, Prefix[1:]) {
			return start
		}
	}
	// The plus is missing or mistyped; gofmt turns an indented "+ " into "- ".
	word, rest := leadingWord(strings.TrimLeft(text, "+-*/@=＋"))
	if strings.EqualFold(word, product) && strings.HasPrefix(rest, ":") && !strings.HasPrefix(rest, ": ") && namesMarker(rest) {
		return start
	}
	if strings.Contains(line, Prefix) {
		if match := trailingMarker().FindStringSubmatchIndex(line); match != nil {
			return match[2]
		}
	}
	return -1
}

// hasKubebuilderPrefix reports whether text is a relation typed, out of habit, like the markers around it.
func hasKubebuilderPrefix(text []byte) bool {
	rest, ok := bytes.CutPrefix(text, []byte("kubebuilder:"))
	return ok && slices.ContainsFunc(Definitions, func(d *Definition) bool {
		return d.Name != Controller && bytes.HasPrefix(rest, []byte(d.Name+":"))
	})
}

// isBlank includes the zero-width characters that come along when text is pasted.
func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

func leadingWord(text string) (word, rest string) {
	text = strings.TrimLeftFunc(text, isBlank)
	rest = strings.TrimLeftFunc(text, unicode.IsLetter)
	return text[:len(text)-len(rest)], rest
}

func resemblesProduct(word string) bool {
	return len(word) >= len(product)-2 && len(word) <= len(product)+2 &&
		levenshtein.ComputeDistance(strings.ToLower(word), product) <= 2
}

func namesMarker(rest string) bool {
	word, _ := leadingWord(strings.TrimLeft(rest, ":"))
	return Closest(word, Names()) != ""
}

// Names lists the markers, without [Prefix].
func Names() []string {
	var all []string
	for _, d := range Definitions {
		all = append(all, d.Name)
	}
	return all
}
