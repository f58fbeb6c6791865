package runtime

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// maxRemembered caps the states and the steps of a delta, so that a lane's memory grows with
// objects and not with events.
const maxRemembered = 8

// delta is all that has happened to one object while it waited in a lane.
type delta struct {
	// first is the state before, nil for a new object. last is the latest known one.
	first, last client.Object
	deleted     bool
	// states holds each state that may be related to different primaries. Past the cap it holds the
	// last one alone, and overflowed is set.
	states     []client.Object
	overflowed bool
	steps      []step
	// counts is unset where on= let none of the updates through. Then only the primaries that
	// gained or lost the object are woken.
	counts  bool
	merged  bool
	initial bool
	// vetoed holds, by primary, what Filter is to be asked again.
	vetoed map[client.ObjectKey][]veto
	// retryAt is set while the delta waits out a backoff.
	retryAt time.Time
}

// sameRelatives reports whether two states of an object are surely related to the same primaries.
type sameRelatives func(a, b client.Object) bool

func (d *delta) remember(state client.Object, same sameRelatives) {
	switch {
	case d.overflowed:
		d.states[0] = state
	case slices.ContainsFunc(d.states, func(known client.Object) bool { return same(known, state) }):
	case len(d.states) == maxRemembered:
		d.states, d.overflowed = []client.Object{state}, true
	default:
		d.states = append(d.states, state)
	}
}

// absorb merges a newer delta into d.
func (d *delta) absorb(newer *delta, same sameRelatives) {
	d.last, d.deleted, d.merged = newer.last, newer.deleted, true
	d.counts, d.initial, d.retryAt = d.counts || newer.counts, false, time.Time{}
	for _, state := range newer.states {
		d.remember(state, same)
	}
	if newer.overflowed {
		d.states, d.overflowed = newer.states, true
	}
	for primary, vetoes := range newer.vetoed {
		d.vetoed[primary] = joinVetoes(d.vetoed[primary], vetoes)
	}
	// Wake-ups that are parked still read the old steps, so they are never changed in place.
	d.steps = slices.Concat(d.steps, newer.steps)
	if count := len(d.steps); count > maxRemembered {
		d.steps = []step{{at: d.steps[count-1].at}}
	}
}

func (d *delta) changeType() ChangeType {
	switch {
	case d.deleted:
		return Deleted
	case d.initial:
		return Initial
	case d.first == nil:
		return Created
	}
	return Updated
}

// ends returns the Old and New of a [Change].
func (d *delta) ends() (before, after client.Object) {
	if d.deleted {
		return d.last, nil
	}
	return d.first, d.last
}
