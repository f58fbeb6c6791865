package graph

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kindred-gen/kindred/generator/model"
)

var update = flag.Bool("update", false, "rewrite the expected output")

// hostile holds what one of the formats would read as syntax.
const hostile = "default=\"a\\\"]; n0 --> n9 | <b>x</b> **y** _z_ `c` $$1$$ &lt; #35; %%{init}%% fa:fa-user \\N\"\n\t\x1b[31m\u202e"

func sample() []*model.Controller {
	kind := func(group, name string) *model.Secondary {
		return &model.Secondary{Kind: &model.Kind{Group: group, Version: "v1", Name: name, Resource: strings.ToLower(name) + "s", Scope: model.Namespaced}}
	}
	secret, store := kind("", "Secret"), kind("shop.example.com", "Store")
	return []*model.Controller{{
		Name: "backup", Package: "example.com/shop/api/v1", Primary: kind("shop.example.com", "Backup").Kind,
		Relations: []*model.Relation{
			{Name: "Store", Shape: model.Refers, Kinds: []*model.Secondary{store}, Paths: []string{".spec.store"}},
			{Name: "Key", Shape: model.Refers, Kinds: []*model.Secondary{secret}, Options: []string{hostile}},
		},
	}, {
		Name: "idle", Package: "example.com/shop/internal/controller", Primary: kind("", "Pod").Kind,
	}, {
		Name: "store", Package: "example.com/shop/api/v1", Primary: store.Kind, Options: []string{"workers=4"},
		RBAC: []model.Rule{{Resource: "secrets", Verbs: []string{"get", "list", "watch"}}},
		Relations: []*model.Relation{
			{Name: "Deployment", Shape: model.Owns, Kinds: []*model.Secondary{kind("apps", "Deployment")}},
			{Name: "Sources", Shape: model.Refers, Kinds: []*model.Secondary{secret, kind("", "ConfigMap")}, Paths: []string{".spec.sources[*]"}},
			{Name: "Route", Shape: model.Backref, Kinds: []*model.Secondary{kind("net.example.com", "Route")}, Optional: true, Options: []string{"optional=true"}},
			{Name: "Feed", Shape: model.External},
		},
	}}
}

func render(t *testing.T, name string, controllers []*model.Controller) string {
	t.Helper()
	format, err := Format(name)
	if err != nil {
		t.Fatal(err)
	}
	return format(controllers)
}

func TestFormats(t *testing.T) {
	for _, name := range Formats {
		got, file := render(t, name, sample()), filepath.Join("testdata", "sample."+name)
		if *update {
			if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(file); err != nil || got != string(want) {
			t.Errorf("%s differs (%v); if that is meant, run with -update. Got:\n%s", file, err, got)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	visible := strings.NewReplacer("\n", `\n`, "\t", `\t`, "\x1b", `\x1b`, "\u202e", `\u202e`).Replace(hostile)
	entity := regexp.MustCompile(`#\d+;`)
	decoders := map[string]func(string) string{
		"text": func(line string) string { return line },
		"dot":  strings.NewReplacer(`\\`, `\`, `\"`, `"`, "&amp;", "&").Replace,
		"mermaid": func(line string) string {
			return entity.ReplaceAllStringFunc(line, func(code string) string {
				number, _ := strconv.Atoi(code[1 : len(code)-1])
				return string(rune(number))
			})
		},
	}
	for name, decode := range decoders {
		if got := decode(render(t, name, sample())); !strings.Contains(got, visible) {
			t.Errorf("%s does not hold %s:\n%s", name, visible, got)
		}
	}
	var decoded jsonGraph
	if err := json.Unmarshal([]byte(render(t, "json", sample())), &decoded); err != nil {
		t.Fatal(err)
	}
	if got := decoded.Controllers[0].Relations[1].Options; !slices.Equal(got, []string{hostile}) {
		t.Errorf("json holds %q", got)
	}
}

func TestNoController(t *testing.T) {
	if got := render(t, "json", nil); !strings.Contains(got, `"controllers": []`) {
		t.Errorf("got %s", got)
	}
}

func TestUnknownFormat(t *testing.T) {
	if _, err := Format("svg"); err == nil || !strings.Contains(err.Error(), "text, mermaid, dot, json") {
		t.Errorf("got %v", err)
	}
}
