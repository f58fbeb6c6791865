package status

import (
	"encoding/json"
	"strings"
	"testing"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func parse(t *testing.T, text string) (value Object) {
	t.Helper()
	if err := utiljson.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func wantJSON(t *testing.T, got Object, want string) {
	t.Helper()
	data, err := json.Marshal(got)
	if text := strings.ReplaceAll(string(data), `"`, "'"); err != nil || text != want {
		t.Errorf("got %s (%v), want %s", text, err, want)
	}
}

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct{ base, mine, theirs, want string }{
		"changed fields win, others stay": {`{'a':1,'b':1}`, `{'a':2,'b':1}`, `{'a':3,'b':3,'c':3}`, `{'a':2,'b':3,'c':3}`},
		"removals":                        {`{'a':1,'b':1}`, `{'b':1}`, `{'a':3}`, `{}`},
		"no status yet":                   {`null`, `{'a':1}`, `null`, `{'a':1}`},
		"nested objects":                  {`{'o':{'a':1}}`, `{'o':{'a':2}}`, `{'o':{'a':1,'b':3}}`, `{'o':{'a':2,'b':3}}`},
		"an emptied map":                  {`{'o':{'a':1}}`, `{}`, `{'o':{'a':1,'b':3}}`, `{'o':{'b':3}}`},
		"a map that they emptied":         {`{'o':{'a':1,'b':1}}`, `{'o':{'a':2,'b':1}}`, `{}`, `{'o':{'a':2}}`},
		"a map that both emptied":         {`{'o':{'a':1,'b':1}}`, `{'o':{'b':1}}`, `{'o':{'a':1}}`, `{'o':{}}`},
		"from empty to null":              {`{'l':[]}`, `{'l':null}`, `{'l':[1]}`, `{'l':[1]}`},
		"a struct that both made":         {`{}`, `{'o':{'a':1,'l':null}}`, `{'o':{'l':[1]}}`, `{'o':{'a':1,'l':[1]}}`},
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
			wantJSON(t, NewSchema[Object](nil).Merge(parse(t, c.base), parse(t, c.mine), parse(t, c.theirs)), c.want)
		})
	}
}
