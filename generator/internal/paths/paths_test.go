package paths

import (
	"reflect"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	want := Path{{Name: "spec"}, Every, {Name: "labels"}, {Name: "example.com/a-b", Bracketed: true}}
	for _, text := range []string{".spec[*].labels[example.com/a-b]", ".spec[*].labels['example.com/a-b']", `.spec[*].labels["example.com/a-b"]`} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", ".", "spec", ".a..b", ".a[", ".a[]", ".a['*']", ".a[?(@.b)]", ".a]", ".a b", strings.Repeat(".a", 65)} {
		if got, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v, want an error", text, got)
		}
	}
}

func TestParsePick(t *testing.T) {
	want := Path{{Name: "a"}, {Name: "type", Bracketed: true, Value: "example.com/Ready"}, {Name: "b"}}
	for _, text := range []string{".a[type=example.com/Ready].b", ".a[ type = example.com/Ready ].b", `.a[type="example.com/Ready"].b`, ".a[type='example.com/Ready'].b"} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{".a[type=]", ".a[=b]", ".a[b==c]", ".a[b!=c]", ".a[b.c=d]", ".a[b=*]", ".a[b=c d]", `.a[b="c]`} {
		if got, err := Parse(text); err == nil {
			t.Errorf("Parse(%q) = %v, want an error", text, got)
		}
	}
}

func TestParseTemplate(t *testing.T) {
	want := Template{{Literal: "a-"}, {Path: Path{{Name: "b"}}}, {Path: Path{{Name: "c"}}}, {Literal: "-d"}}
	if got, err := ParseTemplate("a-{.b}{.c}-d"); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, text := range []string{"{", "}", "{}", "{.a}}", "{{.a}}", "{a}"} {
		if got, err := ParseTemplate(text); err == nil {
			t.Errorf("ParseTemplate(%q) = %v, want an error", text, got)
		}
	}
}

// Whatever parses must print as something that parses to the same.
func checkRoundTrip[T interface{ String() string }](t *testing.T, text string, parse func(string) (T, error)) {
	parsed, err := parse(text)
	if err != nil {
		return
	}
	if again, err := parse(parsed.String()); err != nil || !reflect.DeepEqual(again, parsed) {
		t.Fatalf("%q prints as %q, which reads as %v, %v", text, parsed, again, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(".spec.sources[*].secret.name")
	f.Add(".status.conditions[type = 'Ready'].status")
	f.Add(".metadata.labels['example.com/app']")
	f.Fuzz(func(t *testing.T, text string) {
		checkRoundTrip(t, text, Parse)
		if path, err := Parse(text); err == nil && strings.ContainsAny(path.String(), " \n\r\"`\\{}") {
			t.Fatalf("%q is not safe in a comment", path)
		}
	})
}

func FuzzParseTemplate(f *testing.F) {
	f.Add("{.metadata.name}-tls")
	f.Add("a{.b[c]}{.d}e")
	f.Fuzz(func(t *testing.T, text string) { checkRoundTrip(t, text, ParseTemplate) })
}
