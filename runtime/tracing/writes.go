package tracing

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

const (
	// maxWrites is how many of the latest can be linked to.
	maxWrites = 1 << 14
	// maxWaiters bounds the spans that wait for a response. One write may wake any number of runs.
	maxWaiters = 1 << 10
)

var seed = maphash.MakeSeed()

// stateID is one version of an object. With no version it stands for a deletion that no watch has shown yet, since the
// response has none.
type stateID struct{ object, version uint64 }

func stateOf(kind schema.GroupVersionKind, key client.ObjectKey, version string) stateID {
	id := stateID{object: maphash.Comparable(seed, [...]string{kind.Group, kind.Kind, key.Namespace, key.Name})}
	if version != "" {
		id.version = maphash.String(seed, version)
	}
	return id
}

// writes knows which run has made which state of an object.
type writes struct {
	mu sync.Mutex
	// made has the answered ones, and order is a ring of its keys.
	made  map[stateID]writer
	order [maxWrites]stateID
	next  int
	// unanswered has the others, by object.
	unanswered map[uint64][]*write
	waiters    int
}

type writer struct {
	span trace.SpanContext
	verb observe.Verb
	// place is its own in the ring.
	place int
}

// write is unanswered.
type write struct {
	by     *run
	object uint64
	verb   observe.Verb
	began  time.Time
	// deletion is the event that is its own, should it prove to delete the object.
	deletion stateID
	waiters  []waiter
}

// waiter is a run whose cause may be the write.
type waiter struct {
	*run
	why cause.Cause
}

func newWrites() *writes {
	return &writes{made: map[stateID]writer{}, unanswered: map[uint64][]*write{}}
}

func (all *writes) remember(id stateID, span trace.SpanContext, verb observe.Verb) {
	if oldest := all.order[all.next]; all.made[oldest].place == all.next {
		delete(all.made, oldest)
	}
	all.made[id], all.order[all.next] = writer{span, verb, all.next}, id
	all.next = (all.next + 1) % maxWrites
}

func (all *writes) send(by *run, sent observe.Write) {
	w := &write{by: by, object: stateOf(sent.GVK, sent.Key, "").object, verb: sent.Verb, began: sent.Began}
	all.mu.Lock()
	defer all.mu.Unlock()
	if by.over {
		return
	}
	all.unanswered[w.object], by.unanswered[w] = append(all.unanswered[w.object], w), true
}

// link links the run to the writers of its causes, now or when their responses come.
func (all *writes) link(r *run, causes []cause.Cause) {
	for _, why := range causes {
		if why.Type != cause.Created && why.Type != cause.Updated && why.Type != cause.Deleted || why.ResourceVersion == "" {
			continue
		}
		id := stateOf(why.GVK, why.Key, why.ResourceVersion)
		all.mu.Lock()
		known, found := all.made[id]
		for _, w := range all.unanswered[id.object] {
			if !found && all.waiters < maxWaiters {
				all.waiters, w.waiters = all.waiters+1, append(w.waiters, waiter{r, why})
				r.await(1)
			}
		}
		all.mu.Unlock()
		r.linkTo(known.span, &why)
	}
}

// sawDeletion gives a deletion its version: that of the first event in which the object goes, or begins to.
func (all *writes) sawDeletion(why *cause.Cause) {
	id := stateOf(why.GVK, why.Key, why.ResourceVersion)
	// Removing the last finalizer ends a deletion, and never begins one.
	explains := func(verb observe.Verb) bool { return verb == observe.Delete || why.Type == cause.Deleted }
	all.mu.Lock()
	defer all.mu.Unlock()
	if _, known := all.made[id]; known {
		return
	}
	unseen := stateID{object: id.object}
	if w, found := all.made[unseen]; found && explains(w.verb) {
		delete(all.made, unseen)
		all.remember(id, w.span, w.verb)
		return
	}
	for _, w := range all.unanswered[id.object] {
		if w.deletion.version == 0 && explains(w.verb) {
			w.deletion = id
		}
	}
}

func (all *writes) answer(by *run, answered observe.Write) {
	id, span := stateOf(answered.GVK, answered.Key, answered.Version), by.span.SpanContext()
	all.mu.Lock()
	i := slices.IndexFunc(all.unanswered[id.object], func(w *write) bool { return w.by == by && w.began.Equal(answered.Began) })
	if i < 0 {
		all.mu.Unlock()
		return
	}
	w := all.unanswered[id.object][i]
	if answered.Deletes {
		id.version = w.deletion.version
	}
	// A write that changes nothing is answered with the version of an earlier one.
	if _, known := all.made[id]; answered.Deletes || answered.Version != "" && !known {
		all.remember(id, span, w.verb)
	}
	all.remove(w)
	all.mu.Unlock()
	w.release(id)
}

// abandon gives up those of the run's writes that have had no answer by its end.
func (all *writes) abandon(by *run) {
	all.mu.Lock()
	left := slices.Collect(maps.Keys(by.unanswered))
	for _, w := range left {
		all.remove(w)
	}
	by.over = true
	all.mu.Unlock()
	for _, w := range left {
		w.release(stateID{})
	}
}

func (all *writes) remove(w *write) {
	all.waiters -= len(w.waiters)
	delete(w.by.unanswered, w)
	if all.unanswered[w.object] = slices.DeleteFunc(all.unanswered[w.object], func(other *write) bool { return other == w }); len(all.unanswered[w.object]) == 0 {
		delete(all.unanswered, w.object)
	}
}

// release tells the waiters which state the write has made. It ends spans, which may block, so no lock is held.
func (w *write) release(made stateID) {
	for _, r := range w.waiters {
		if stateOf(r.why.GVK, r.why.Key, r.why.ResourceVersion) == made {
			r.linkTo(w.by.span.SpanContext(), &r.why)
		}
		r.await(-1)
	}
}
