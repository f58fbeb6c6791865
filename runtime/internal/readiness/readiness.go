// Package readiness says whether an object has become what its spec asks for. That is kstatus's verdict,
// but for the cases in which kstatus calls an object current that nobody could use yet.
package readiness

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/content"
)

// State is a verdict.
type State int

// The verdicts.
const (
	Ready State = iota
	Pending
	Failed
)

// Of judges a whole object, and says why it is not ready.
func Of(obj client.Object, gvk schema.GroupVersionKind) (State, string) {
	if gvk.Group == "" && (gvk.Kind == "Secret" || gvk.Kind == "ConfigMap") && obj.GetDeletionTimestamp() == nil {
		return Ready, ""
	}
	fields, err := fieldsOf(obj)
	if err != nil {
		return Pending, err.Error()
	}
	u := &unstructured.Unstructured{Object: fields}
	if u.GroupVersionKind() != gvk {
		u.SetGroupVersionKind(gvk) // Only a typed object lacks it, and those fields are a copy.
	}
	result, err := kstatus.Compute(u)
	conditions := conditionsOf(fields)
	switch {
	case err != nil:
		return Pending, err.Error()
	case result.Status == kstatus.FailedStatus && isStale(conditions["Stalled"], obj):
		return Pending, "its Stalled condition is for an earlier generation"
	case result.Status == kstatus.FailedStatus:
		return Failed, result.Message
	case result.Status != kstatus.CurrentStatus:
		return Pending, result.Message
	}

	phase, _, _ := unstructured.NestedString(fields, "status", "phase")
	ready, wanted := kstatus.GetIntField(fields, ".status.readyReplicas", 0), kstatus.GetIntField(fields, ".spec.replicas", 1)
	switch {
	case gvk.Group == "apps" && gvk.Kind == "StatefulSet" && ready < wanted:
		return Pending, fmt.Sprintf("Ready: %d/%d", ready, wanted)
	case gvk.Group == "batch" && gvk.Kind == "Job" && conditions["Complete"]["status"] != "True":
		return Pending, result.Message
	case gvk.Group == "" && gvk.Kind == "Pod" && phase == "Failed":
		return Failed, result.Message
	case isStale(conditions["Ready"], obj):
		return Pending, "its Ready condition is for an earlier generation"
	case len(conditions) == 0 && content.IsCustom(obj) && content.Declares(obj, "status", "conditions") && !hasObserved(fields):
		return Pending, "its controller has not reported yet"
	}
	return Ready, ""
}

func conditionsOf(fields map[string]any) map[string]map[string]any {
	byType := map[string]map[string]any{}
	value, _, _ := unstructured.NestedFieldNoCopy(fields, "status", "conditions")
	items, _ := value.([]any)
	for _, item := range items {
		condition, _ := item.(map[string]any)
		kind, _ := condition["type"].(string)
		byType[kind] = condition
	}
	return byType
}

func isStale(condition map[string]any, obj client.Object) bool {
	observed, _ := condition["observedGeneration"].(int64)
	return observed > 0 && observed < obj.GetGeneration()
}

func hasObserved(fields map[string]any) bool {
	observed, _, _ := unstructured.NestedInt64(fields, "status", "observedGeneration")
	return observed > 0
}
