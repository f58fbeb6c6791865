// Package paths parses the paths and templates that markers hold. It knows nothing of Go types.
package paths

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/kindred-gen/kindred/markers"
)

// Segment is one .name, [key], [field=value] or [*].
type Segment struct {
	// Name is empty for [*].
	Name      string
	Bracketed bool
	// Value is what the field Name must hold in the items of a list.
	Value string
}

// Picks reports whether the segment is [field=value].
func (s Segment) Picks() bool { return s.Value != "" }

// Every is the segment [*].
var Every = Segment{Bracketed: true}

// Path is a way into an object, by JSON names.
type Path []Segment

func (p Path) String() string {
	var out strings.Builder
	for _, s := range p {
		switch {
		case s == Every:
			out.WriteString("[*]")
		case s.Picks():
			out.WriteString("[" + s.Name + "=" + s.Value + "]")
		case s.Bracketed:
			out.WriteString("[" + s.Name + "]")
		default:
			out.WriteString("." + s.Name)
		}
	}
	return out.String()
}

// Repeats reports whether the path is spelled to lead to more than one value.
func (p Path) Repeats() bool {
	return slices.ContainsFunc(p, func(s Segment) bool { return s == Every || s.Picks() })
}

// EndsInName reports whether the path leads to a field such as name or secretName.
func (p Path) EndsInName() bool {
	last := p[len(p)-1]
	return !last.Picks() && strings.HasSuffix(strings.ToLower(last.Name), "name")
}

// Parse reads a path such as .spec.sources[*].name, .metadata.labels[example.com/app] or
// .status.conditions[type=Ready].status.
func Parse(text string) (Path, error) {
	if text == "" {
		return nil, errors.New("the path is empty")
	}
	var path Path
	for rest := text; rest != ""; {
		if len(path) == markers.MaxDepth {
			return nil, fmt.Errorf("the path has more than %d parts", markers.MaxDepth)
		}
		switch rest[0] {
		case '.':
			after := strings.TrimLeftFunc(rest[1:], isNameRune)
			name := rest[1 : len(rest)-len(after)]
			if name == "" {
				return nil, fmt.Errorf("path %s: expected a field's name after the dot", text)
			}
			path, rest = append(path, Segment{Name: name}), after
		case '[':
			key, after, closed := strings.Cut(rest[1:], "]")
			if !closed {
				return nil, fmt.Errorf("path %s: [ is not closed", text)
			}
			segment, ok := bracketed(key)
			if !ok {
				return nil, fmt.Errorf("path %s: expected *, a map key or field=value between the brackets", text)
			}
			path, rest = append(path, segment), after
		default:
			return nil, fmt.Errorf("path %s: expected . or [ before %q", text, rest)
		}
	}
	return path, nil
}

func bracketed(inside string) (Segment, bool) {
	field, value, picks := strings.Cut(inside, "=")
	field = strings.TrimSpace(field)
	if picks {
		value, ok := word(strings.TrimSpace(value))
		return Segment{Name: field, Bracketed: true, Value: value}, ok && field != "" && strings.TrimLeftFunc(field, isNameRune) == ""
	}
	if field == "*" {
		return Every, true
	}
	key, ok := word(field)
	return Segment{Name: key, Bracketed: true}, ok
}

// word reads a map key or a value, which may stand in quotes.
func word(text string) (string, bool) {
	if last := len(text) - 1; last > 0 && text[0] == text[last] && (text[0] == '\'' || text[0] == '"') {
		text = text[1:last]
	}
	rest := strings.TrimLeftFunc(text, func(r rune) bool { return isNameRune(r) || strings.ContainsRune("./:", r) })
	return text, text != "" && rest == ""
}

func isNameRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-$", r)
}

// Piece is literal text, or a placeholder's path.
type Piece struct {
	Literal string
	Path    Path
}

// Template is text with {.path} placeholders.
type Template []Piece

func (t Template) String() string {
	var out strings.Builder
	for _, piece := range t {
		out.WriteString(piece.Literal)
		if piece.Path != nil {
			out.WriteString("{" + piece.Path.String() + "}")
		}
	}
	return out.String()
}

// ParseTemplate reads a template such as {.metadata.name}-tls.
func ParseTemplate(text string) (Template, error) {
	var template Template
	for rest := text; rest != ""; {
		literal, after, opened := strings.Cut(rest, "{")
		if strings.Contains(literal, "}") {
			return nil, fmt.Errorf("template %s: } has no {", text)
		}
		if literal != "" {
			template = append(template, Piece{Literal: literal})
		}
		if !opened {
			break
		}
		inside, after, closed := strings.Cut(after, "}")
		if !closed {
			return nil, fmt.Errorf("template %s: { is not closed", text)
		}
		path, err := Parse(inside)
		if err != nil {
			return nil, fmt.Errorf("template %s: %w", text, err)
		}
		template, rest = append(template, Piece{Path: path}), after
	}
	return template, nil
}
