package relations

import (
	"strings"
	"testing"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/picky"
)

func (w *world) setupPicky() error {
	return picky.Setup(w.mgr, probe[*picky.Context, *v1.Hub]{w, func(ctx *picky.Context, r reading) { one(r, "None", ctx.None) }})
}

func TestOn(t *testing.T) {
	w := newWorld(t)
	// Each primary is named for the label through which it names the Part.
	relations := map[string]string{
		"any": "Any", "generation": "Generation", "labels": "Labels", "annotations": "Annotations",
		"annotation": "OneAnnotation", "phase": "Phase", "several": "Several", "none": "None",
	}
	const everybody = "any generation labels annotations annotation phase several none"
	for primary := range relations {
		w.create(labelled(hub(primary), primary+"=a"))
	}
	w.start(w.setupPicky())
	woke := func(primaries string) {
		t.Helper()
		var want []string
		for primary := range strings.FieldsSeq(primaries) {
			want = append(want, primary+" by "+relations[primary])
		}
		w.wokeEach(want...)
	}
	a := part("a")
	a.SetFinalizers([]string{"example.com/hold"})
	setStatus := func(field, value string) {
		t.Helper()
		harness.Must(t, admin.Status().Patch(t.Context(), a, mergePatch(`{"status":{%q:%q}}`, field, value)))
	}

	w.create(a)
	woke(everybody)
	w.set(a, "2")
	woke("any generation several")
	w.patch(a, `{"spec":{"hub":"x"}}`)
	woke("any generation")
	w.label(a, "tier", "web")
	woke("any labels several")
	w.annotate(a, "example.com/other", "x")
	woke("any annotations")
	w.annotate(a, "example.com/watched", "")
	woke("any annotations annotation")
	setStatus("message", "starting")
	woke("any")
	setStatus("phase", "Ready")
	woke("any phase")

	w.remove(a)
	woke(everybody)
	// on= decides who is woken, never what a handle returns.
	w.sees("none", "None.Get", "a=2")
	w.patch(a, `{"metadata":{"finalizers":null}}`)
	woke(everybody)
	w.sees("none", "None.Get", notFound)
}

func TestOnOfThePrimary(t *testing.T) {
	w := newWorld(t)
	w.create(labelled(hub("p"), "none=a"), part("a"), part("b"))
	w.start(w.setupPicky())

	w.label(hub("p"), "unrelated", "x")
	w.wokeNobody()

	// A change in who is related counts, although the generation stays.
	w.label(hub("p"), "none", "b")
	w.woke("Primary", "p")
	w.sees("p", "None.Get", "b=1")
	w.remove(part("a"))
	w.wokeNobody()
	w.remove(part("b"))
	w.woke("None", "p")
}
