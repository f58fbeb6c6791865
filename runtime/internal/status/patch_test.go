package status

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func wantPatch(t *testing.T, patch client.Patch, err error, want string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	data, _ := patch.Data(nil)
	if got := strings.ReplaceAll(string(data), `"`, "'"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

type Inline struct {
	Wait metav1.Duration `json:"wait"`
}

type sparse struct {
	*Inline
	Text   string `json:"text"`
	Nested struct {
		Port int `json:"port"`
	} `json:"nested,omitzero"`
	Items map[string][]struct {
		Count *int `json:"count,omitempty"`
	} `json:"items"`
}

func TestOnlyTheTypesOwnZeroIsOmitted(t *testing.T) {
	var fields []Field
	for _, path := range []string{"wait", "text", "nested port", "items * [*]", "gone", "text gone"} {
		fields = append(fields, Field{Path: strings.Fields(path), Zero: Omitted})
	}
	s := NewSchema[sparse](fields)
	wantJSON(t, s.stored(parse(t, `{'wait':'0s','text':'','nested':{'port':0}}`)).(Object), `{'nested':{}}`)
	set := `{'items':{'a':[{'count':0}]},'nested':{'port':1},'text':'0s','wait':'1s'}`
	wantJSON(t, s.stored(parse(t, set)).(Object), set)
}

func TestGuardedTestsForNoNullInAList(t *testing.T) {
	seen := parse(t, `{'l':[null,1],'o':{'l':[null]}}`)
	patch, err := NewSchema[Object](nil).Guarded("u", Object{"status": seen}, seen, parse(t, `{'l':[null,2]}`), false)
	wantPatch(t, patch, err, `[{'op':'test','path':'/metadata/uid','value':'u'},{'op':'add','path':'/status/l','value':[null,2]},{'op':'remove','path':'/status/o'}]`)
}

func TestGuardedFillsOnlyWhatIsStillMissing(t *testing.T) {
	s := NewSchema[Object]([]Field{{Path: []string{"count"}, Zero: Kept}})
	patch, err := s.Guarded("u", parse(t, `{'status':{}}`), parse(t, `{'count':0}`), parse(t, `{'count':0,'a':1}`), false)
	wantPatch(t, patch, err, `[{'op':'test','path':'/metadata/uid','value':'u'},{'op':'add','path':'/status/a','value':1},`+
		`{'op':'test','path':'/status/count','value':null},{'op':'add','path':'/status/count','value':0}]`)
}

func TestConditionsInAListWithoutKeys(t *testing.T) {
	s := NewSchema[Object]([]Field{{Path: []string{"parents", "[*]", "conditions"}, Conditions: true}})
	parent := func(name, time string) string {
		return `{'conditions':[{'lastTransitionTime':'` + time + `','status':'True','type':'A'}],'name':'` + name + `'}`
	}
	parents := func(all ...string) string { return `{'parents':[` + strings.Join(all, ",") + `]}` }
	base := parents(parent("a", "1"), parent("b", "2"))
	for mine, want := range map[string]string{
		parents(parent("a", "now"), parent("b", "2")): base,
		parents(parent("b", "2"), parent("a", "1")):   parents(parent("b", "2"), parent("a", "1")),
		parents(parent("b", "2")):                     parents(parent("b", "2")),
	} {
		got := parse(t, mine)
		s.MendConditions(parse(t, base), got)
		wantJSON(t, got, want)
	}
}

func TestLockedAssertsAbsenceOnlyOfWhatIsOptional(t *testing.T) {
	s := NewSchema[Object]([]Field{{Path: []string{"required"}, Zero: KeptMap}})
	patch, err := s.Locked("7", parse(t, `{'l':[1],'optional':{},'required':{}}`), parse(t, `{'l':[1,2],'optional':{'a':1},'required':{'a':1}}`), false)
	wantPatch(t, patch, err, `[{'op':'replace','path':'/metadata/resourceVersion','value':'7'},{'op':'add','path':'/status/l/-','value':2},`+
		`{'op':'test','path':'/status/optional','value':null},{'op':'add','path':'/status/optional','value':{'a':1}},{'op':'add','path':'/status/required/a','value':1}]`)
}
