package markers

import (
	"fmt"
	"go/token"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/controller-tools/pkg/markers"
)

// Marker is one parsed marker.
type Marker struct {
	Definition *Definition
	Args
	// Written lists the arguments in the order of the source.
	Written []Written
}

// Written is one argument as the source spells it.
type Written struct {
	Name, Value string
	// Offset counts bytes from the marker's plus sign.
	Offset int
}

func (w Written) String() string { return w.Name + "=" + w.Value }

// Has reports whether the argument was written, whatever its value.
func (m *Marker) Has(name string) bool { return m.Offset(name) > 0 }

// Offset returns where an argument starts, or 0 where it was not written.
func (m *Marker) Offset(name string) int {
	for _, w := range m.Written {
		if w.Name == name {
			return w.Offset
		}
	}
	return 0
}

// String gives the marker with its spacing made regular.
func (m *Marker) String() string {
	text, separator := Prefix+m.Definition.Name, ":"
	for _, w := range m.Written {
		text, separator = text+separator+w.String(), ","
	}
	return text
}

// Error is a fault in a marker's text.
type Error struct {
	// Offset counts bytes from the start of the text.
	Offset  int
	Message string
	Hint    string
}

func (e *Error) Error() string { return e.Message }

func errorAt(offset int, hint, format string, args ...any) *Error {
	return &Error{Offset: offset, Message: fmt.Sprintf(format, args...), Hint: hint}
}

var parsers = sync.OnceValue(func() map[*Definition]*markers.Definition {
	all := map[*Definition]*markers.Definition{}
	for _, d := range Definitions {
		all[d] = d.upstream(markers.DescribesType)
	}
	return all
})

// Parse reads the text that [Find] pointed at.
func Parse(text string) (*Marker, *Error) {
	text = strings.TrimSpace(text)
	if err := checkCharacters(text); err != nil {
		return nil, err
	}
	def, rest, err := parseName(text)
	if err != nil {
		return nil, err
	}
	m := &Marker{Definition: def}
	if m.Written, err = splitArguments(rest, len(text)-len(rest)); err != nil {
		return nil, err
	}
	upstream := parsers()[def]
	for _, w := range m.Written {
		if err := m.decode(upstream, w); err != nil {
			return nil, err
		}
	}
	for _, arg := range def.Arguments() {
		if arg.Required && !m.Has(arg.Name) {
			return nil, errorAt(0, "for example "+Prefix+def.Name+":"+def.Example, "%s%s needs %s=", Prefix, def.Name, arg.Name)
		}
	}
	return m, nil
}

func checkCharacters(text string) *Error {
	if len(text) > MaxMarkerBytes {
		return errorAt(0, "split it into several markers of one name", "the marker is longer than %d bytes", MaxMarkerBytes)
	}
	for i, r := range text {
		switch {
		case strings.ContainsRune("“”„‘’«»", r):
			return errorAt(i, `use straight double quotes: "`, "typographic quote %c in a marker", r)
		case r == utf8.RuneError || r != '\t' && !unicode.IsPrint(r):
			return errorAt(i, "delete it, or type the marker again", "invisible or invalid character %U in a marker", r)
		}
	}
	return nil
}

// parseName returns the marker's definition and the text of its arguments.
func parseName(text string) (*Definition, string, *Error) {
	rest, ok := strings.CutPrefix(text, Prefix)
	if !ok {
		if _, rest, ok = strings.Cut(text, Prefix[1:]); !ok {
			_, rest = leadingWord(strings.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }))
		}
		return nil, "", errorAt(0, "write "+Prefix+strings.TrimLeft(rest, ":. \t"), "a marker starts with exactly %q", Prefix)
	}
	name, rest := leadingWord(rest)
	i := slices.Index(Names(), name)
	if i < 0 {
		return nil, "", errorAt(len(Prefix), Suggest(name, Names(), "the markers are"), "unknown marker %s%s", Prefix, name)
	}
	head := Prefix + name
	if !strings.HasPrefix(text, head) {
		return nil, "", errorAt(len(Prefix), "write "+head+rest, "a space in the marker's name")
	}
	if rest == "" {
		return Definitions[i], "", nil
	}
	if rest[0] != ':' || rest == ":" {
		return nil, "", errorAt(len(head), "for example "+head+":"+Definitions[i].Example, "expected a colon and arguments after %s, or nothing", head)
	}
	return Definitions[i], rest[1:], nil
}

// splitArguments cuts text at the commas that are outside quotes and braces. controller-tools'
// parser keeps no positions and lets a repeated argument win, so it is given one at a time.
func splitArguments(text string, offset int) ([]Written, *Error) {
	var all []Written
	start, depth := 0, 0
	for i := 0; i <= len(text) && text != ""; i++ {
		switch {
		case i == len(text) || text[i] == ',' && depth <= 0:
			part := strings.TrimLeft(text[start:i], " \t")
			name, value, _ := strings.Cut(part, "=")
			all = append(all, Written{Name: strings.TrimSpace(name), Value: strings.TrimSpace(value), Offset: offset + i - len(part)})
			start = i + 1
		case text[i] == '"' || text[i] == '`':
			quoted, err := strconv.QuotedPrefix(text[i:])
			if err != nil {
				return nil, errorAt(offset+i, "close the quote on the same line, and double any backslash", "malformed quoted string")
			}
			i += len(quoted) - 1
		case text[i] == '{':
			depth++
		case text[i] == '}':
			depth--
		}
	}
	return all, nil
}

// decode checks one argument and stores its value.
func (m *Marker) decode(upstream *markers.Definition, w Written) *Error {
	if strings.Count(w.Value, "]") > strings.Count(w.Value, "[") && strings.Contains(m.follows(w).Value, "[") {
		return errorAt(w.Offset, "give each field its own brackets: [port=53][protocol=UDP]", "a comma between brackets")
	}
	arguments := m.Definition.Arguments()
	i := slices.IndexFunc(arguments, func(a Argument) bool { return a.Name == w.Name })
	if i < 0 {
		return m.unknownArgument(w)
	}
	arg := arguments[i]
	isList := upstream.Fields[w.Name].Type == markers.SliceType
	switch {
	case m.Offset(w.Name) != w.Offset && isList:
		return errorAt(w.Offset, "list the values once, with semicolons between them", "%s= is given twice", w.Name)
	case m.Offset(w.Name) != w.Offset:
		return errorAt(w.Offset, "keep one of them", "%s= is given twice", w.Name)
	}
	parsed, err := upstream.Parse("+" + upstream.Name + ":" + w.Name + "=" + quoteColons(w.Value))
	field := upstream.FieldNames[w.Name]
	value := reflect.ValueOf(parsed).FieldByName(field)
	texts, _ := reflect.TypeAssert[[]string](value)
	if text, ok := reflect.TypeAssert[string](value); ok {
		texts = []string{text}
	}
	switch {
	case w.Value == "" || err == nil && (slices.Contains(texts, "") || isList && len(texts) == 0):
		return errorAt(w.Offset, valueHint(arg, w, isList), "%s needs a value", w.Name)
	case err != nil:
		return errorAt(w.Offset, valueHint(arg, w, isList), "cannot read %s", w)
	}
	for i, text := range texts {
		if hasSpaceOutsideBrackets(text) && arg.Name != "labels" {
			return errorAt(w.Offset, "put a comma between arguments, a semicolon between values, and remarks on a line of their own", "a space in the value of %s=", w.Name)
		}
		if slices.Contains(texts[:i], text) {
			return errorAt(w.Offset, "keep one of them", "%s= lists %s twice", w.Name, text)
		}
		if strings.HasPrefix(text, "'") {
			return errorAt(w.Offset, `use double quotes: "`, "single quotes around the value of %s=", w.Name)
		}
		if choices := strings.Split(arg.Value, "|"); len(choices) > 1 && !slices.Contains(choices, text) {
			return errorAt(w.Offset, Suggest(text, choices, "use one of"), "%s= cannot be %q", w.Name, text)
		}
	}
	reflect.ValueOf(&m.Args).Elem().FieldByName(field).Set(value)
	return nil
}

func hasSpaceOutsideBrackets(text string) bool {
	inside := false
	return strings.ContainsFunc(text, func(r rune) bool {
		inside = r == '[' || inside && r != ']'
		return !inside && unicode.IsSpace(r)
	})
}

func valueHint(arg Argument, w Written, isList bool) string {
	switch {
	case arg.Value == "bool":
		return fmt.Sprintf("write %[1]s=true or %[1]s=false", arg.Name)
	case arg.Value == "int":
		return fmt.Sprintf("write a whole number, such as %s=4", arg.Name)
	case !isList && strings.ContainsAny(w.Value, "{};") && !strings.Contains(w.Value, `"`):
		return fmt.Sprintf("one value that holds braces or semicolons needs quotes: %s=%q", arg.Name, w.Value)
	}
	return fmt.Sprintf("write %s=<%s>", arg.Name, arg.Value)
}

func (m *Marker) unknownArgument(w Written) *Error {
	if w.Name == "" {
		return errorAt(w.Offset, "remove the stray comma; a marker cannot go on in the next line", "expected an argument")
	}
	var known, takers []string
	for _, arg := range m.Definition.Arguments() {
		known = append(known, arg.Name)
	}
	for _, d := range Definitions {
		if slices.ContainsFunc(d.Arguments(), func(a Argument) bool { return a.Name == w.Name }) {
			takers = append(takers, Prefix+d.Name)
		}
	}
	hint := Suggest(w.Name, known, "its arguments are")
	switch closest := Closest(w.Name, known); {
	case w.Value != "" && closest == "" && m.follows(w).Name == "labels":
		hint = fmt.Sprintf("several labels stand in one pair of quotes: labels=%q", strings.Trim(m.follows(w).Value, `"`)+","+w.String())
	case w.Value == "" && m.followsList(w):
		hint = "the values of a list are separated by semicolons, not commas"
	case w.Value == "" && m.Definition.Common && !m.Has("kind") && token.IsExported(w.Name):
		hint = "did you mean kind=" + w.Name + "?"
	case len(takers) > 0 && closest == "":
		hint = w.Name + "= belongs to " + strings.Join(takers, ", ")
	}
	return errorAt(w.Offset, hint, "%s%s has no argument %q", Prefix, m.Definition.Name, w.Name)
}

// follows returns the argument before w, or the zero Written.
func (m *Marker) follows(w Written) Written {
	if i := slices.Index(m.Written, w); i > 0 {
		return m.Written[i-1]
	}
	return Written{}
}

// followsList reports whether a word with no value is more likely an item of the list before it
// than a misspelt flag.
func (m *Marker) followsList(w Written) bool {
	if allArguments.Fields[m.follows(w).Name].Type != markers.SliceType {
		return false
	}
	return allArguments.Fields[Closest(w.Name, slices.Sorted(maps.Keys(allArguments.Fields)))].Type != markers.BoolType
}

// Continues reports whether the comment line after a marker is meant as more of its arguments.
func (m *Marker) Continues(line string) bool {
	name, value, ok := strings.Cut(strings.TrimLeft(line, " \t,:"), "=")
	isArgument := func(a Argument) bool { return a.Name == name }
	// Prose goes on after an argument that it mentions.
	isProse := strings.Contains(strings.ReplaceAll(strings.TrimSpace(value), ", ", ","), " ")
	return ok && !isProse && slices.ContainsFunc(m.Definition.Arguments(), isArgument)
}
