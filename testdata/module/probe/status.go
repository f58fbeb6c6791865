package probe

import (
	"cmp"
	"encoding/json"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kindred-gen/kindred/runtime/wiring"
)

var statusFields = map[string][]wiring.Field{}

// stores says what the runtime is told of one field of the status, and of all below it.
func stores(controller, name string) string {
	zeros := []string{wiring.Omitted: "Omitted", wiring.Kept: "Kept", wiring.KeptList: "KeptList", wiring.KeptMap: "KeptMap"}
	var found []string
	for _, f := range statusFields[controller] {
		if f.Path[0] != name {
			continue
		}
		facts := append([]string{zeros[f.Zero]}, f.Keys...)
		for fact, holds := range map[string]bool{"Set": f.Set, "Atomic": f.Atomic, "Conditions": f.Conditions} {
			if holds {
				facts = append(facts, fact)
			}
		}
		found = append(found, strings.Join(f.Path, ".")+"="+strings.Trim(strings.Join(facts, "+"), "+"))
	}
	return cmp.Or(strings.Join(found, " "), "nothing")
}

// concludes adds a condition as conditions=auto would, and returns the status.
func concludes(controller reflect.Value, object string) string {
	reach := controller.FieldByName("Conditions")
	obj := decode(reach.Type().In(0), object)
	conditions := reach.Call([]reflect.Value{obj})[0].Interface().(*[]metav1.Condition)
	*conditions = append(*conditions, metav1.Condition{Type: "Ready"})
	status, _ := json.Marshal(obj.Elem().FieldByName("Status").Interface())
	return strings.ReplaceAll(string(status), `,"status":"","lastTransitionTime":null,"reason":"","message":""`, "")
}
