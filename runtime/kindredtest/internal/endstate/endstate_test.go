package endstate

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// historyOf reads steps that are split by "=>", of objects that are split by ";". Each is a name, a colon and its
// fields. "$" stands for a digit that differs in each trial.
func historyOf(t *testing.T, text string, trial int) (history History) {
	for step := range strings.SplitSeq(strings.ReplaceAll(text, "$", fmt.Sprint(trial)), "=>") {
		var state State
		for entry := range strings.SplitSeq(step, ";") {
			name, fields, _ := strings.Cut(strings.TrimSpace(entry), ":")
			obj := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte("{apiVersion: v1, kind: Pod, "+fields+"}"), obj); err != nil {
				t.Fatal(err)
			}
			obj.SetName(name)
			state = append(state, obj)
		}
		history = append(history, state)
	}
	return history
}

func TestDiff(t *testing.T) {
	for name, c := range map[string]struct{ usual, got, want string }{
		"a value":                {"a: x: 1", "a: x: 2", `0 [Pod a .x: got "2", want "1"]`},
		"an empty text":          {`a: x: ""`, "a", `0 [Pod a .x: got nothing, want ""]`},
		"an empty list":          {"a", "a: x: [], z: {}", ""},
		"a later step":           {"a => a; b", "a => a; c", "1 [Pod c: should not exist Pod b: missing]"},
		"a made-up value":        {"a: x: $", "a: x: $", ""},
		"a made-up value gone":   {"a: x: $", "a", "0 [Pod a .x: got nothing, want a value]"},
		"made-up keys":           {"a: x: {k$: 1, z: 1}", "a: x: {k$: 1, z: 2}", `0 [Pod a .x.z: got "2", want "1"]`},
		"made-up names":          {"a$: x: 1; b$: x: 2", "c$: x: 2; d$: x: 1", ""},
		"their content":          {"a$: x: 1; b$: x: 2", "a$: x: 1; b$: x: 1", `0 [Pod * .x: got "1, 1", want "1, 2"]`},
		"their count":            {"a$", "a$; b$", "0 [Pod *: got 2 of them, want 1]"},
		"a dangling name":        {"a: x: generated-$; generated-$", "a: x: generated-9; generated-$", "0 [Pod a .x: should equal Pod * .metadata.name]"},
		"a token that changes":   {"a: x: password-$ => a: x: password-$", "a: x: password-$ => a: x: password-9", "1 [Pod a .x: should equal what it was after step 1]"},
		"a token that does not":  {"a: x: digest-a$ => a: x: digest-b$", "a: x: digest-a$ => a: x: digest-a$", "1 [Pod a .x: should differ from what it was after step 1]"},
		"equal by chance":        {`a: x: "2030-01-01T00:00:0$Z", z: "2030-01-01T00:00:0$Z"`, `a: x: "2030-01-01T00:00:08Z", z: "2030-01-01T00:00:09Z"`, ""},
		"the order of arguments": {"a: x: [p, q]", "a: x: [q, p]", `0 [Pod a .x[0]: got "q", want "p" Pod a .x[1]: got "p", want "q"]`},
		"another history": {
			"a: metadata: {generation: 1, finalizers: [p, q]}, status: {observedGeneration: 1, conditions: [{type: A, observedGeneration: 1}, {type: B}]}",
			"a: metadata: {generation: 2, finalizers: [q, p], managedFields: [{manager: m}]}, status: {observedGeneration: 2, conditions: [{type: B}, {type: A, observedGeneration: 2}]}", "",
		},
		"a status that lags": {
			"a: metadata: {generation: 1}, status: {observedGeneration: 1}", "a: metadata: {generation: 2}, status: {observedGeneration: 1}",
			`0 [Pod a .status.observedGeneration: got "an earlier one", want "the latest"]`,
		},
		"ignored":          {"a: ignored: {x: 1}, ignoredNot: 1", "a: ignored: {x: 2}", `0 [Pod a .ignoredNot: got nothing, want "1"]`},
		"a Secret's value": {"a", "a: p: pw, q: upward, r: [{name: my-hunter2}], s: aHVudGVyMgo=", `0 [Pod a .p: got "<secret>", want nothing Pod a .q: got "upward", want nothing Pod a .r[name=my-<secret>].name: got "my-<secret>", want nothing Pod a .s: got "<secret>", want nothing]`},
	} {
		t.Run(name, func(t *testing.T) {
			comparison := Comparison{Usual: []History{historyOf(t, c.usual, 1), historyOf(t, c.usual, 2)}, Ignore: []string{".ignored"}, Secrets: &Secrets{}}
			comparison.Secrets.Add([]byte("pw"))
			comparison.Secrets.Add([]byte("hunter2\n"))
			got := ""
			if step, lines := comparison.Diff(historyOf(t, c.got, 3)); len(lines) > 0 {
				got = fmt.Sprint(step, lines)
			}
			if got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}
