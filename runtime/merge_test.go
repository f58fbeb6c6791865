package runtime

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func parse(t *testing.T, text string) (value jsonObject) {
	t.Helper()
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func wantJSON(t *testing.T, got jsonObject, want string) {
	t.Helper()
	data, err := json.Marshal(got)
	if text := strings.ReplaceAll(string(data), `"`, "'"); err != nil || text != want {
		t.Errorf("got %s (%v), want %s", text, err, want)
	}
}

func TestMergeStatus(t *testing.T) {
	for name, c := range map[string]struct{ base, mine, theirs, want string }{
		"changed fields win, others stay": {`{'a':1,'b':1}`, `{'a':2,'b':1}`, `{'a':3,'b':3,'c':3}`, `{'a':2,'b':3,'c':3}`},
		"removals":                        {`{'a':1,'b':1}`, `{'b':1}`, `{'a':3}`, `{}`},
		"no status yet":                   {`null`, `{'a':1}`, `null`, `{'a':1}`},
		"nested objects":                  {`{'o':{'a':1}}`, `{'o':{'a':2}}`, `{'o':{'a':1,'b':3}}`, `{'o':{'a':2,'b':3}}`},
		"an emptied map":                  {`{'o':{'a':1}}`, `{}`, `{'o':{'a':1,'b':3}}`, `{'o':{'b':3}}`},
		"lists are whole":                 {`{'l':[1]}`, `{'l':[1,2]}`, `{'l':[1,3]}`, `{'l':[1,2]}`},
		"conditions by type": {
			`{'conditions':[{'type':'Kept','v':1},{'type':'Set','v':1},{'type':'Removed'}]}`,
			`{'conditions':[{'type':'Kept','v':1},{'type':'Set','v':2},{'type':'Mine'}]}`,
			`{'conditions':[{'type':'Theirs'},{'type':'Kept','v':3},{'type':'Set','v':3},{'type':'Removed'}]}`,
			`{'conditions':[{'type':'Theirs'},{'type':'Kept','v':3},{'type':'Set','v':2},{'type':'Mine'}]}`,
		},
		"my last condition removed": {`{'conditions':[{'type':'A'}]}`, `{}`, `{'conditions':[{'type':'A'},{'type':'B'}]}`, `{'conditions':[{'type':'B'}]}`},
		"conditions without types":  {`{}`, `{'conditions':['a']}`, `{'conditions':['b']}`, `{'conditions':['a']}`},
	} {
		t.Run(name, func(t *testing.T) {
			wantJSON(t, mergeStatus(parse(t, c.base), parse(t, c.mine), parse(t, c.theirs)), c.want)
		})
	}
}

func TestStatusPatchKeepsZeroValuesAndSpellsOutRemovals(t *testing.T) {
	wantJSON(t, withRemovals(parse(t, `{'n':0,'o':{'a':1}}`), parse(t, `{'n':0,'o':{'a':1,'b':1},'p':1}`)), `{'n':0,'o':{'a':1,'b':null},'p':null}`)
}

func TestPatchPrecondition(t *testing.T) {
	for _, c := range []struct {
		kind        types.PatchType
		patch, want string
	}{
		{types.MergePatchType, `{"metadata":{"resourceVersion":"7"}}`, "7"},
		{types.MergePatchType, `{"metadata":{"ResourceVersion":"7"}}`, ""},
		{types.StrategicMergePatchType, `{"data":{"resourceVersion":"7"}}`, ""},
		{types.ApplyYAMLPatchType, "metadata:\n  name: x", ""},
		{types.JSONPatchType, `[{"op":"test","path":"/metadata/resourceVersion","value":"7"}]`, "7"},
		{types.JSONPatchType, `[{"op":"add","path":"/data/x","value":"7"}]`, ""},
	} {
		if got := patchPrecondition(c.kind, []byte(c.patch)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.patch, got, c.want)
		}
	}
}
