package markers

import (
	"regexp"
	"strconv"
	"strings"
)

// item matches one item of a value, quoted or bare.
var item = regexp.MustCompile("\"(\\\\.|[^\"\\\\])*\"|`[^`]*`|[^\\s,;{}\"`][^,;{}\"`]*")

// quoteColons quotes each bare item that holds a colon, such as annotation:key. A project may have
// a controller-tools before v0.22, whose parser ends a bare item there.
func quoteColons(value string) string {
	return item.ReplaceAllStringFunc(value, func(text string) string {
		if !strings.Contains(text, ":") || text[0] == '"' || text[0] == '`' {
			return text
		}
		return strconv.Quote(strings.TrimSpace(text))
	})
}
