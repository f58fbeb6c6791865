package relation

import (
	"cmp"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// maxStates is how many states of one object a queue keeps apart, so that its memory grows with objects and not with
// events. Those that runs write do not count: leaving one out calls for runs, which would write more.
const maxStates = 8

// delta is all that has happened to one object while it waited in a queue.
type delta struct {
	// first is the state before, nil for a new object. last is the latest known one.
	first, last              client.Object
	deleted, initial, resync bool
	merged                   bool
	// counts is unset where on= let none of the updates through. Then only the primaries that gained or
	// lost the object are woken.
	counts bool
	steps  []view.Step
	// beganAt is the tick since which the store may have shown the first event.
	beganAt uint64

	// states holds each state that may be related to different primaries.
	states []client.Object
	// tentative is set where only updates that on= excludes say that the latest of them may be.
	tentative bool
	// changes counts the others. Past the cap any primary may have been related, and states has only the last.
	changes int
	// lost is set once states have been left out because Map has failed on too many.
	lost bool
	// skippedAt is the tick since which tentative states past the cap have been left out, or zero. None
	// was read ahead of its event, so it takes a run in progress at the time to have seen one.
	skippedAt uint64

	// vetoes is for a review.
	vetoes map[client.ObjectKey][]veto
}

// change returns as much of the delta as hooks are told.
func (d *delta) change() *delta {
	return &delta{first: d.first, last: d.last, deleted: d.deleted, initial: d.initial, steps: d.steps}
}

func (d *delta) overflowed() bool { return d.changes > maxStates }

func (d *delta) endsInWhatARunKnows() bool {
	last := &d.steps[len(d.steps)-1]
	return last.Written() || last.ReadAhead
}

// remember reports whether the state is a new one.
func (d *delta) remember(state client.Object, same func(a, b client.Object) bool) bool {
	known := slices.ContainsFunc(d.states, func(other client.Object) bool { return same(other, state) })
	if !known {
		d.states = append(d.states, state)
	}
	return !known
}

// absorb merges a newer delta into d.
func (d *delta) absorb(newer *delta, same func(a, b client.Object) bool) {
	switch {
	case newer.resync:
		return
	case d.resync:
		*d = *newer
		return
	}
	if d.tentative && newer.tentative && !newer.merged && len(d.states) >= maxStates && !d.endsInWhatARunKnows() {
		d.states, d.skippedAt = d.states[:len(d.states)-1], cmp.Or(d.skippedAt, d.beganAt)
		newer.states = newer.states[len(newer.states)-1:]
	}
	grown := false
	for _, state := range newer.states {
		grown = d.remember(state, same) || grown
	}
	if grown || newer.overflowed() {
		d.changes += newer.changes
	}
	if d.overflowed() {
		d.states = []client.Object{newer.last}
	}
	d.last, d.deleted, d.merged, d.initial, d.tentative = newer.last, newer.deleted, true, false, newer.tentative
	d.counts, d.steps, d.skippedAt = d.counts || newer.counts, view.Join(d.steps, newer.steps), cmp.Or(d.skippedAt, newer.skippedAt)
	for key, vetoes := range newer.vetoes {
		d.vetoes[key] = joinVetoes(d.vetoes[key], vetoes)
	}
}

func (d *delta) changeType() cause.Type {
	switch {
	case d.deleted:
		return cause.Deleted
	case d.initial:
		return cause.Initial
	case d.resync:
		return cause.Resync
	case d.first == nil:
		return cause.Created
	}
	return cause.Updated
}

// ends returns the Old and New of a change.
func (d *delta) ends() (before, after client.Object) {
	if d.deleted {
		return d.last, nil
	}
	return d.first, d.last
}
