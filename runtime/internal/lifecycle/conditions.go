package lifecycle

import (
	"cmp"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kindred-gen/kindred/runtime/internal/outcome"
	"github.com/kindred-gen/kindred/runtime/internal/status"
)

// The conditions of conditions=auto, which are those that kstatus reads.
const (
	ready = iota
	reconciling
	stalled
)

var conditionTypes = [...]string{ready: "Ready", reconciling: "Reconciling", stalled: "Stalled"}

// maxReason is the API's limit.
const maxReason = 1024

// verdict has the conditions of each type that a run's end calls for. One that is to be absent is zero.
type verdict [len(conditionTypes)]metav1.Condition

func verdictOf(class outcome.Class, reason, message string, generation int64) (v verdict) {
	v[ready] = metav1.Condition{Type: conditionTypes[ready], Status: metav1.ConditionFalse, Reason: reason, Message: message, ObservedGeneration: generation}
	other := reconciling
	switch class {
	case outcome.Succeeded:
		v[ready].Status, v[ready].Reason, v[ready].Message = metav1.ConditionTrue, outcome.ReasonSucceeded, "The last run succeeded"
		return v
	case outcome.Stalled, outcome.Terminal:
		other = stalled
	}
	v[other] = v[ready]
	v[other].Type, v[other].Status, v[other].Message = conditionTypes[other], metav1.ConditionTrue, status.Cut("Not ready: "+message, status.MaxMessage)
	return v
}

// conclude sets the conditions that the run has left alone. With undecided, they stay as they were.
func (d *Draft) conclude(class outcome.Class, reason string, err error, undecided bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.revealConditions(); d.conditions == nil {
		return
	}
	own := d.conditions.own
	d.conditions = nil
	if undecided {
		return
	}
	message := ""
	if err != nil {
		reason, message = validReason(reason), status.Cut(err.Error(), status.MaxMessage)
	}
	all := d.lifecycle.Conditions(d.Object)
	for i, c := range verdictOf(class, reason, message, d.generation) {
		switch {
		case own[i]:
		case c.Type == "":
			meta.RemoveStatusCondition(all, conditionTypes[i])
		default:
			meta.SetStatusCondition(all, c)
		}
	}
}

var notInReason = regexp.MustCompile(`^[^A-Za-z]+|[^A-Za-z0-9_,:]+|[,:]+$`)

// validReason drops what the API would refuse the whole status for.
func validReason(reason string) string {
	reason = notInReason.ReplaceAllString(reason, "")
	return cmp.Or(strings.TrimRight(reason[:min(len(reason), maxReason)], ",:"), "Unspecified")
}
