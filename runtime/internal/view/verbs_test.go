package view

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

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
