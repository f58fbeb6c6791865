package view

import (
	"slices"
	"sync"
	"sync/atomic"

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
	// overtaken is set once reads show somebody else's later state. Its event then counts as anybody's.
	overtaken atomic.Bool

	// mu guards the rest. Once doneAt is set, nothing changes.
	mu sync.Mutex
	// conditional is set where the server refuses the write unless the object is at version from, which
	// is "" for a create. Every version after that, up to to, is then the writer's own. A write on top of
	// another takes over its from, so a chain of any length is one record.
	conditional, chained bool
	from                 string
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
		w.from, w.toStatus, w.chained = continued.from, w.toStatus && continued.toStatus, true
	}
	waiting, w.waiting = w.waiting, nil
	return without(writes, func(other *Write) bool { return other == continued || other == w && w.to == "" && !w.deletes }), waiting
}

// undoneBy reports whether the event shows a version between the two ends of one write, as only a restore of etcd can.
func (w *Write) undoneBy(ev *watch.Event) bool {
	last := ev.Last()
	return w.done() != 0 && w.conditional && !w.chained && last.GetUID() == w.uid &&
		object.Newer(last.GetResourceVersion(), w.from) && object.Newer(w.to, last.GetResourceVersion())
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
	// ReadAhead is set where a run was told of the state before the event came.
	ReadAhead bool

	from, to              string
	uid                   types.UID
	deletes, gone, intent bool
	// pending has the object's writes that the watch had yet to show, and writes those of them that the step may hold.
	pending, writes []*Write
}

func stepOf(ev *watch.Event, writes []*Write) Step {
	// A step back is a restore's, wherever it ends.
	if len(writes) == 0 || ev.Resync() || ev.StepsBack() {
		return Step{}
	}
	step := Step{
		from: object.Version(ev.Before), to: ev.Last().GetResourceVersion(), uid: ev.Last().GetUID(),
		deletes: ev.Deletes(), gone: ev.After == nil, intent: ev.ChangesIntent(), pending: writes, Unprovable: ev.After == nil,
	}
	for _, w := range writes {
		if w.done() == 0 || step.share(w) != Foreign {
			step.writes = append(step.writes, w)
		}
	}
	return step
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

// share says how much of the step is that of a write which has returned.
func (s *Step) share(w *Write) Authorship {
	switch {
	case w.uid != s.uid:
	case w.final && s.gone:
		return Proven
	case w.deletes:
		if s.deletes {
			return Unproven
		}
	case w.conditional && object.AtLeast(s.from, w.from) && object.AtLeast(w.to, s.to) && !object.AtLeast(s.from, s.to):
		if s.Unprovable {
			return Unproven
		}
		return Proven
	// A write that changes nothing is answered with another writer's version.
	case w.to == s.to && (!w.toStatus || !s.intent):
		return Unproven
	}
	return Foreign
}

// Author judges the step for a primary. writtenAt is the tick from which reads have shown all of it.
// Where the answer depends on a write that has not returned, that is inFlight.
func (s *Step) Author(primary client.ObjectKey) (a Authorship, writtenAt uint64, inFlight *Write) {
	for _, w := range s.writes {
		if w.by != primary || w.overtaken.Load() {
			continue
		}
		doneAt := w.done()
		if doneAt == 0 {
			inFlight = w
			continue
		}
		switch share := s.share(w); {
		case share == Foreign:
		case share == Proven:
			return Proven, min(doneAt, s.At), nil
		case w.deletes, s.Unprovable:
			return Unproven, s.At, nil
		default:
			a, writtenAt = Unproven, min(doneAt, s.At)
		}
	}
	if inFlight != nil || a == Foreign {
		return Foreign, s.At, inFlight
	}
	return a, writtenAt, nil
}

// Written reports whether the step may hold a write of any of the controller's runs.
func (s *Step) Written() bool { return len(s.writes) > 0 }

// Involves reports whether the primary has a write that the step may hold.
func (s *Step) Involves(primary client.ObjectKey) bool {
	return slices.ContainsFunc(s.pending, func(w *Write) bool { return w.by == primary })
}

// Join appends newer steps, and drops the older ones that tell no primary more than a later one does. It
// never changes its arguments, which wake-ups that wait for a write still read.
func Join(older, newer []Step) (kept []Step) {
	// authors has those who may have written every step so far, and the least that is known to be theirs. A
	// foreign step wakes all others, whatever came before it.
	authors := map[client.ObjectKey]Authorship{}
	for _, step := range slices.Backward(slices.Concat(older, newer)) {
		tells := kept == nil
		for i := 0; tells && i < len(step.writes); i++ {
			authors[step.writes[i].by] = Proven + 1
		}
		for primary, least := range authors {
			switch a, _, inFlight := step.Author(primary); {
			case inFlight != nil:
				tells = true
			case a == Foreign:
				tells = true
				delete(authors, primary)
			case a < least:
				tells, authors[primary] = true, a
			}
		}
		if tells {
			kept = append(kept, step)
		}
	}
	slices.Reverse(kept)
	return kept
}
