package lifecycle

import (
	"cmp"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

// The API's limits.
const (
	maxReason      = 1024
	maxEventReason = 128
	maxEventNote   = 1024
)

// unsetMark is a word joiner, which prints as nothing. It ends the message of a condition until the run sets that:
// setting one to the value that it has leaves no other trace, and the run's own would be overwritten every other time.
const unsetMark = "\u2060"

// conditionWatch finds out which of the conditions a run sets itself.
type conditionWatch struct {
	active bool
	// given is each condition as the run was last left with it.
	given [len(conditionTypes)]metav1.Condition
	own   [len(conditionTypes)]bool
}

func (d *Draft) watchConditions() {
	d.conditions.active = d.lifecycle.Conditions != nil
	d.markConditions()
}

func (d *Draft) eachCondition(visit func(i int, c *metav1.Condition)) {
	if d.conditions.active {
		all := *d.lifecycle.Conditions(d.Object)
		for i, kind := range conditionTypes {
			visit(i, meta.FindStatusCondition(all, kind))
		}
	}
}

func (d *Draft) markConditions() {
	d.eachCondition(func(i int, c *metav1.Condition) {
		if d.conditions.given[i] = (metav1.Condition{}); c == nil {
			return
		}
		if !d.conditions.own[i] && (c.Reason != outcome.ReasonSucceeded || c.Message != succeededMessage) {
			c.Message += unsetMark
		}
		d.conditions.given[i] = *c
	})
}

func (d *Draft) revealConditions() {
	d.eachCondition(func(i int, c *metav1.Condition) {
		if d.conditions.own[i] = c != nil && (d.conditions.own[i] || *c != d.conditions.given[i]); c != nil {
			c.Message = strings.TrimRight(c.Message, unsetMark)
		}
	})
}

const succeededMessage = "Reconciled"

// conclude sets the conditions that the run has left alone. With undecided, they stay as they were.
func (d *Draft) conclude(class outcome.Class, reason string, err error, undecided bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.revealConditions(); !d.conditions.active {
		return
	}
	d.conditions.active = false
	if undecided {
		return
	}
	verdict := metav1.Condition{Status: metav1.ConditionTrue, Reason: validReason(reason), Message: succeededMessage, ObservedGeneration: d.generation}
	if err != nil {
		verdict.Message = status.Cut(err.Error(), status.MaxMessage)
	}
	isStalled := class == outcome.Stalled || class == outcome.Terminal
	holds := [...]bool{ready: err == nil, reconciling: err != nil && !isStalled, stalled: isStalled}
	all := d.lifecycle.Conditions(d.Object)
	for i, kind := range conditionTypes {
		c := verdict
		switch c.Type = kind; {
		case d.conditions.own[i]:
		case holds[i]:
			meta.SetStatusCondition(all, c)
		case i == ready:
			c.Status = metav1.ConditionFalse
			meta.SetStatusCondition(all, c)
		default:
			meta.RemoveStatusCondition(all, kind)
		}
	}
}

var notInReason = regexp.MustCompile(`^[^A-Za-z]+|[^A-Za-z0-9_,:]+|[,:]+$`)

// validReason drops what the API would refuse the whole status for.
func validReason(reason string) string {
	if reason == outcome.ReasonSucceeded {
		return reason
	}
	reason = notInReason.ReplaceAllString(reason, "")
	return cmp.Or(strings.TrimRight(reason[:min(len(reason), maxReason)], ",:"), "Unspecified")
}

// announce records an Event where a save has changed Ready's status or reason.
func (l *Lifecycle) announce(before, after client.Object) {
	if l.Conditions == nil || l.Events == nil || before == after {
		return
	}
	was := meta.FindStatusCondition(*l.Conditions(before), conditionTypes[ready])
	is := meta.FindStatusCondition(*l.Conditions(after), conditionTypes[ready])
	if is == nil || was != nil && was.Status == is.Status && was.Reason == is.Reason {
		return
	}
	kind := corev1.EventTypeNormal
	if is.Reason == outcome.ReasonFailed || meta.IsStatusConditionTrue(*l.Conditions(after), conditionTypes[stalled]) {
		kind = corev1.EventTypeWarning
	}
	l.Events.Eventf(after, nil, kind, is.Reason[:min(len(is.Reason), maxEventReason)], "Reconcile", "%s", status.Cut(is.Message, maxEventNote))
}
