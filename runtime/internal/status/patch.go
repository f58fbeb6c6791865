package status

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Operation is one of a JSON patch. A test for nil asserts that nothing is there.
type Operation struct {
	Op         string
	Path, From []string
	Value      any
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

func pointer(path []string) string {
	var text strings.Builder
	for _, name := range path {
		text.WriteString("/" + pointerEscaper.Replace(name))
	}
	return text.String()
}

// JSONPatch renders the operations.
func JSONPatch(operations ...Operation) (client.Patch, error) {
	rendered := make([]Object, len(operations))
	for i, o := range operations {
		switch rendered[i] = (Object{"op": o.Op, "path": pointer(o.Path)}); o.Op {
		case "move":
			rendered[i]["from"] = pointer(o.From)
		case "add", "replace", "test":
			rendered[i]["value"] = o.Value
		}
	}
	data, err := json.Marshal(rendered)
	return client.RawPatch(types.JSONPatchType, data), err
}

// MergePatch renders a patch that applies only to the version, which also ties it to that object's UID.
func MergePatch(version string, operations ...Operation) (client.Patch, error) {
	patch := Object{"metadata": Object{"resourceVersion": version}}
	for _, o := range operations {
		at, last := patch, len(o.Path)-1
		for _, name := range o.Path[:last] {
			if at[name] == nil {
				at[name] = Object{}
			}
			at = at[name].(Object)
		}
		at[o.Path[last]] = o.Value
	}
	data, err := json.Marshal(patch)
	return client.RawPatch(types.MergePatchType, data), err
}

// SameObject is the test that keeps a patch with no version off an object that has taken over the name.
func SameObject(uid types.UID) Operation {
	test := Operation{Op: "test", Path: []string{"metadata", "uid"}}
	if uid != "" { // The fake client gives none.
		test.Value = uid
	}
	return test
}

var statusPath = []string{"status"}

// Locked returns the patch from seen to wanted for the version at which the Go type showed seen, or nil for
// no change. The type does not show which zeros are stored, so the patch may be refused as invalid. With
// fill it stores required fields even where nothing has changed.
func (s *Schema) Locked(version string, seen, wanted Object, fill bool) (client.Patch, error) {
	root, wanted := place{path: statusPath, seen: s.stored(seen)}, s.stored(wanted).(Object)
	d := &differ{merges: true}
	if d.object(s, root, wanted, fill); len(d.operations) == 0 {
		return nil, nil
	}
	if !d.needsJSON {
		return MergePatch(version, d.operations...)
	}
	// A failed test would be answered as an invalid request, and this as a conflict.
	d = &differ{operations: []Operation{{Op: "replace", Path: []string{"metadata", "resourceVersion"}, Value: version}}}
	d.object(s, root, wanted, fill)
	return JSONPatch(d.operations...)
}

// Guarded returns the patch from seen to wanted for the object that is stored as raw, or nil for no change. It
// asserts only what it touches, so a busy writer of other fields cannot starve it.
func (s *Schema) Guarded(uid types.UID, raw, seen, wanted Object, fill bool) (client.Patch, error) {
	if !fill && s.same(seen, wanted) {
		return nil, nil
	}
	stored, present := raw["status"]
	d := &differ{operations: []Operation{SameObject(uid)}}
	if d.object(s, place{statusPath, s.stored(seen), stored, present, true}, s.stored(wanted).(Object), fill); len(d.operations) == 1 {
		return nil, nil
	}
	return JSONPatch(d.operations...)
}
