package lifecycle

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/outcome"
	"github.com/kindred-gen/kindred/runtime/internal/status"
)

// The API's limits.
const (
	maxEventReason = 128
	maxEventNote   = 1024
)

// readiness returns Ready, or zero. obj must not be the cache's, since a status that is a pointer gets allocated.
func (l *Lifecycle) readiness(obj client.Object) metav1.Condition {
	if l.Conditions != nil {
		if c := meta.FindStatusCondition(*l.Conditions(obj), conditionTypes[ready]); c != nil {
			return *c
		}
	}
	return metav1.Condition{}
}

// announce records an Event where the save has changed Ready's status or reason. saved may be nil.
func (d *Draft) announce(saved client.Object) {
	l := d.lifecycle
	if l.Events == nil || saved == nil {
		return
	}
	was, is := d.announced, l.readiness(d.Object)
	if is.Type == "" || was.Status == is.Status && was.Reason == is.Reason {
		return
	}
	kind := corev1.EventTypeNormal
	if is.Reason == outcome.ReasonFailed || meta.IsStatusConditionTrue(*l.Conditions(d.Object), conditionTypes[stalled]) {
		kind = corev1.EventTypeWarning
	}
	l.Events.record(saved, l.Kind.GVK, kind, is.Reason[:min(len(is.Reason), maxEventReason)], status.Cut(is.Message, maxEventNote))
}
