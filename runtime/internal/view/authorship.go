package view

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// Write is the record of a request by a run. It is made before the request is sent, because the event
// can come before the response.
type Write struct {
	by client.ObjectKey
	// toStatus is set for a write to the status subresource.
	toStatus bool

	// mu guards the rest. Once doneAt is set, nothing changes.
	mu sync.Mutex
	// conditional is set where the server refuses the write unless the object is at version from, which
	// is "" for a create. Every version after that, up to to, is then the writer's own. A write on top of
	// another takes over its from, so a chain of any length is one record.
	conditional bool
	from        string
	// to is "" where the write changed nothing, or its result is unknown.
	to string
	// final is set for a deletion with [Final] after which reads have lacked the object.
	deletes, final bool
	uid            types.UID
	doneAt         uint64
	waiting        []func()
}

// done returns the tick of the response, or zero.
func (w *Write) done() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.doneAt
}

// Then has resume called once the write has returned. It reports false, and does not, if it already has.
func (w *Write) Then(resume func()) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.doneAt == 0 {
		w.waiting = append(w.waiting, resume)
	}
	return w.doneAt == 0
}

// finish takes the result, and returns the writes without those that are of no more use.
func (w *Write) finish(r result, writes []*Write) (kept []*Write, waiting []func()) {
	var continued *Write
	for _, earlier := range writes {
		if earlier != w && earlier.done() != 0 && w.conditional && earlier.conditional && earlier.by == w.by &&
			r.version != "" && earlier.to == w.from && earlier.uid == r.uid && !earlier.deletes {
			continued = earlier
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.final = w.final && r.gone
	if w.deletes, w.uid, w.doneAt = r.deletes, r.uid, watch.Tick(); !r.deletes && r.version != w.from {
		w.to = r.version
	}
	if w.to == "" {
		continued = nil
	} else if continued != nil {
		w.from, w.toStatus = continued.from, w.toStatus && continued.toStatus
	}
	waiting, w.waiting = w.waiting, nil
	return without(writes, func(other *Write) bool { return other == continued || other == w && w.to == "" && !w.deletes }), waiting
}

// without never changes the slice, which steps share.
func without(writes []*Write, drop func(*Write) bool) []*Write {
	if !slices.ContainsFunc(writes, drop) {
		return writes
	}
	return slices.DeleteFunc(slices.Clone(writes), drop)
}

// Step is an event, with the writes that may have caused it.
type Step struct {
	// At is the event's tick.
	At uint64
	// Unprovable steps need a run whoever wrote them.
	Unprovable bool

	from, to              string
	uid                   types.UID
	deletes, gone, intent bool
	writes                []*Write
}

func stepOf(ev *watch.Event, writes []*Write) Step {
	if len(writes) == 0 || ev.Resync() {
		return Step{}
	}
	return Step{
		from: object.Version(ev.Before), to: ev.Last().GetResourceVersion(), uid: ev.Last().GetUID(),
		deletes: ev.Deletes(), gone: ev.After == nil, intent: ev.ChangesIntent(), writes: writes, Unprovable: ev.After == nil,
	}
}

// Authorship is how much of an event a primary's runs have written.
type Authorship int

const (
	// Foreign is another writer's, as far as anybody can tell.
	Foreign Authorship = iota
	// Unproven ends in the primary's own write, but may hold another's: a patch with no precondition is
	// applied to whatever is there, and a relist merges events.
	Unproven
	// Proven is the primary's own writes and nothing else.
	Proven
)

// Author judges the step for a primary. writtenAt is the tick from which reads have shown all of it.
// Where the answer depends on a write that has not returned, that is inFlight.
func (s *Step) Author(primary client.ObjectKey) (a Authorship, writtenAt uint64, inFlight *Write) {
	for _, w := range s.writes {
		if w.by != primary {
			continue
		}
		doneAt := w.done()
		switch {
		case doneAt == 0:
			inFlight = w
		case w.uid != s.uid:
		case w.final && s.gone:
			return Proven, min(doneAt, s.At), nil
		case w.deletes:
			if s.deletes {
				return Unproven, s.At, nil
			}
		case w.conditional && object.AtLeast(s.from, w.from) && object.AtLeast(w.to, s.to) && !object.AtLeast(s.from, s.to):
			if s.Unprovable {
				return Unproven, s.At, nil
			}
			return Proven, min(doneAt, s.At), nil
		// A write that changes nothing is answered with another writer's version.
		case w.to == s.to && (!w.toStatus || !s.intent):
			a, writtenAt = Unproven, s.At
			if !s.Unprovable {
				writtenAt = min(doneAt, s.At)
			}
		}
	}
	if inFlight != nil || a == Foreign {
		return Foreign, s.At, inFlight
	}
	return a, writtenAt, nil
}

// Involves reports whether the primary has a write that the step may hold.
func (s *Step) Involves(primary client.ObjectKey) bool {
	return slices.ContainsFunc(s.writes, func(w *Write) bool { return w.by == primary })
}

// Join appends newer steps, and drops the older ones that no primary could tell from a later one. It never
// changes its arguments, which wake-ups that wait for a write still read.
func Join(older, newer []Step) []Step {
	all := slices.Concat(older, newer)
	type signature struct {
		by client.ObjectKey
		as Authorship
	}
	var later []signature
	for i := len(all) - 1; i >= 0; i-- {
		var sig signature
		plain := true
		for _, w := range all[i].writes {
			a, _, inFlight := all[i].Author(w.by)
			if inFlight != nil || a != Foreign && sig.as != Foreign && sig.by != w.by {
				plain = false
			} else if a != Foreign {
				sig = signature{w.by, a}
			}
		}
		if plain && slices.Contains(later, sig) {
			all = slices.Delete(all, i, i+1)
		} else if plain {
			later = append(later, sig)
		}
	}
	return all
}
