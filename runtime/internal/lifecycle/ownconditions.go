package lifecycle

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kindred-gen/kindred/runtime/internal/outcome"
)

// unsetMark is a word joiner, which prints as nothing. It ends the message of a condition that kindred has not worded
// until the run sets that: setting one to the value that it has leaves no other trace, and the run's own would be
// overwritten every other time.
const unsetMark = "\u2060"

// conditionWatch finds out which of the conditions a run sets itself.
type conditionWatch struct {
	// given is each condition as the run was last left with it.
	given verdict
	own   [len(conditionTypes)]bool
}

func (d *Draft) watchConditions() {
	if d.lifecycle.Conditions != nil {
		d.conditions = &conditionWatch{}
	}
	d.markConditions()
}

func (d *Draft) eachCondition(visit func(i int, c *metav1.Condition)) {
	all := *d.lifecycle.Conditions(d.Object)
	for i, kind := range conditionTypes {
		if c := meta.FindStatusCondition(all, kind); c != nil {
			visit(i, c)
		}
	}
}

func (d *Draft) markConditions() {
	if d.conditions == nil {
		return
	}
	var found verdict
	d.eachCondition(func(i int, c *metav1.Condition) { found[i] = *c })
	automatic := found.isAutomatic()
	d.eachCondition(func(i int, c *metav1.Condition) {
		if !automatic && !d.conditions.own[i] {
			c.Message += unsetMark
		}
		found[i] = *c
	})
	d.conditions.given = found
}

// isAutomatic reports whether these are the conditions of an outcome, to the letter.
func (v verdict) isAutomatic() bool {
	for i := range v {
		v[i].LastTransitionTime = metav1.Time{}
	}
	class := outcome.Succeeded
	if v[stalled].Type != "" {
		class = outcome.Stalled
	} else if v[reconciling].Type != "" {
		class = outcome.Waiting
	}
	return v == verdictOf(class, v[ready].Reason, v[ready].Message, v[ready].ObservedGeneration)
}

func (d *Draft) revealConditions() {
	if d.conditions == nil {
		return
	}
	var own [len(conditionTypes)]bool
	d.eachCondition(func(i int, c *metav1.Condition) {
		own[i] = d.conditions.own[i] || *c != d.conditions.given[i]
		c.Message = strings.ReplaceAll(c.Message, unsetMark, "")
	})
	d.conditions.own = own
}
