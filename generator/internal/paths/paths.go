// Package paths parses the paths and templates that markers hold. It knows nothing of Go types.
package paths

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/kindred-gen/kindred/markers"
)

// Segment is one .name, [key] or [*].
type Segment struct {
	// Name is empty for [*].
	Name      string
	Bracketed bool
}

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
		case s.Bracketed:
			out.WriteString("[" + s.Name + "]")
		default:
			out.WriteString("." + s.Name)
		}
	}
	return out.String()
}

// Parse reads a path such as .spec.sources[*].name or .metadata.labels[example.com/app].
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
				return nil, fmt.Errorf("path %s: expected * or a map key between the brackets", text)
			}
			path, rest = append(path, segment), after
		default:
			return nil, fmt.Errorf("path %s: expected . or [ before %q", text, rest)
		}
	}
	return path, nil
}

func bracketed(key string) (Segment, bool) {
	if key == "*" {
		return Every, true
	}
	if last := len(key) - 1; last > 0 && key[0] == key[last] && (key[0] == '\'' || key[0] == '"') {
		key = key[1:last]
	}
	rest := strings.TrimLeftFunc(key, func(r rune) bool { return isNameRune(r) || strings.ContainsRune("./:", r) })
	return Segment{Name: key, Bracketed: true}, key != "" && rest == ""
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
