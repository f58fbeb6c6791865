package runtime

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ledgerLifetime ends the memory of a write that never came back, such as one outside a filtered
// cache. Should it come after all, it counts as another writer's and causes a run.
const ledgerLifetime = 5 * time.Minute

// write is one request through a run's client. It enters the ledger before it is sent, because its
// event can arrive before its response.
type write struct {
	// by is the run's primary. It is zero once the run is over, and where the response proves nothing.
	by client.ObjectKey
	// conditional is set where the server refuses the write unless the object is at version
	// precondition. For a create that is "".
	conditional  bool
	precondition string
	generateName string
	// outcome is nil while the request is in flight.
	outcome atomic.Pointer[outcome]
	// parked holds wake-ups whose verdict waits for the outcome. The scheduler's lock guards it.
	parked []*wakeup
}

// outcome is what the response says. With no field set but at, the write changed nothing.
type outcome struct {
	at      time.Time
	version string
	// deleted is set where the object, which had this uid if that is known, is being deleted, and
	// gone where it is sure to be gone.
	deleted, gone bool
	uid           types.UID
	// unknown is set where the write may have changed the object in a way that no response shows.
	unknown bool
}

// receipt is a write in one store's ledger. One under a key with no name is a create whose generated
// name is not known.
type receipt struct {
	*write
	// written is the object in the response, or else in the request, where a handle may need it.
	written client.Object
	// filed is set once the write has its outcome and its place here, which is before it returns.
	filed bool
	// disowned writes count as anybody else's.
	disowned bool
	// asked is set once the server has been asked about the object, and vanished where it was gone.
	asked, vanished bool
}

func (r receipt) creates() bool { return r.conditional && r.precondition == "" }

// step is one informer event, with the writes that may have caused it.
type step struct {
	at       uint64
	from, to string
	// unprovable steps need a run whoever wrote them.
	unprovable bool
	// deletes is set for a deletion and for its start.
	deletes  bool
	receipts []receipt
}

// authorship reports whether the primary's own writes account for the whole step, and whether one
// of them returned the version that it leads to or asked for its deletion. A matching response alone proves nothing: a no-op
// patch is answered with another writer's version, and a relist merges events.
func (s *step) authorship(primary client.ObjectKey) (own, returned bool, inFlight *write) {
	version := s.from
	for _, r := range s.receipts {
		if r.by != primary || r.disowned {
			continue
		}
		out := r.outcome.Load()
		if out == nil {
			return false, false, r.write
		}
		if out.version == "" {
			returned = returned || out.deleted && s.deletes
			continue
		}
		returned = returned || out.version == s.to
		if r.conditional && (r.precondition == version || r.precondition == s.from) {
			version = out.version
			own = own || version == s.to
		}
	}
	return own && !s.unprovable, returned, nil
}

// reachedBy reports whether a cache whose latest news of the object is obj has caught up with the
// write. gone means that obj is the state in which the object was deleted.
func (o *outcome) reachedBy(obj client.Object, gone bool) bool {
	switch {
	case o.unknown || !atLeast(obj.GetResourceVersion(), o.version):
		return false
	case o.deleted:
		return (gone || !o.gone && obj.GetDeletionTimestamp() != nil) && (o.uid == "" || o.uid == obj.GetUID())
	}
	return true
}

// atLeast orders two versions of one resource. Those of a server that does not use integers, as
// an aggregated one may not, are only ever equal.
func atLeast(version, floor string) bool {
	if floor == "" || version == floor {
		return true
	}
	order, err := resourceversion.CompareResourceVersion(version, floor)
	return err == nil && order > 0
}

// keep replaces a key's receipts with those that pass. Steps share the slices, so they are never
// changed in place. The caller holds mu.
func (s *store) keep(key client.ObjectKey, pass func(receipt) bool, added ...receipt) {
	var kept []receipt
	for _, r := range s.ledger.rows[key] {
		if pass(r) {
			kept = append(kept, r)
		}
	}
	if len(kept) < len(s.ledger.rows[key]) && s.arrived != nil {
		close(s.arrived)
		s.arrived = nil
	}
	if kept = append(kept, added...); len(kept) == 0 {
		s.ledger.remove(key)
		for _, keys := range s.awaited {
			keys.remove(key.Namespace, key)
		}
	} else {
		s.ledger.set(key, kept)
	}
}

func (s *store) begin(key client.ObjectKey, w *write) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key = s.normalize(key)
	s.ledger.set(key, append(slices.Clip(s.ledger.rows[key]), receipt{write: w}))
}

// finish files a write that has its outcome under the key that the response gave, unless it
// changed nothing or its event has come already.
func (s *store) finish(began, key client.ObjectKey, done receipt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	began, key = s.normalize(began), s.normalize(key)
	s.keep(began, func(r receipt) bool { return r.write != done.write })
	out := done.outcome.Load()
	if out.version == "" && !out.deleted && !out.unknown {
		return
	}

	// Dropping the oldest writes only costs a run. Doubt stays until there is a response, or the same
	// doubt again.
	excess := len(s.ledger.rows[key]) - maxRemembered
	current := func(r receipt) bool {
		excess--
		if r.filed && r.outcome.Load().unknown {
			return out.unknown && (r.by != done.by || r.generateName != done.generateName)
		}
		return !r.filed || excess < 0
	}
	obj := s.getLocked(key)
	stillToCome := len(s.sightings.rows[key]) > 0 || slices.ContainsFunc(s.ledger.rows[key], func(r receipt) bool { return r.filed })
	alreadyGone := s.mirrored && obj == nil && out.deleted && !stillToCome
	if alreadyGone || obj != nil && out.reachedBy(obj, false) {
		s.keep(key, current)
		return
	}
	s.keep(key, current, done)
	for _, keys := range s.awaited {
		keys.add(key.Namespace, key)
	}
}

// observe returns the writes that may have caused an event, and drops those that it completes. The
// caller holds mu.
func (s *store) observe(key client.ObjectKey, obj client.Object, created, gone bool) []receipt {
	receipts := s.ledger.rows[key]
	if len(receipts) > 0 {
		s.keep(key, func(r receipt) bool { return !r.filed || !r.outcome.Load().reachedBy(obj, gone) })
	}
	if unnamed := s.ledger.rows[client.ObjectKey{Namespace: key.Namespace}]; created && len(unnamed) > 0 {
		return slices.Concat(unnamed, receipts)
	}
	return receipts
}

// snapshot returns as much of a written object as handles match against, or nil.
func (s *store) snapshot(obj client.Object, gvk schema.GroupVersionKind) client.Object {
	switch {
	case s.listed.form == 0:
		return nil
	case s.listed.form != metadataForm && s.listed == view{gvk, formOf(obj)}:
		return copyOf(obj, gvk)
	}
	partial := metadataOf(obj, gvk)
	partial.ManagedFields = nil
	partial = partial.DeepCopy()
	trim(partial)
	return partial
}

// complete gives the writes that led up to a snapshot from the server that snapshot, so that other
// primaries' searches can tell whether they are concerned without asking too.
func (s *store) complete(snapshot client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := client.ObjectKeyFromObject(snapshot)
	receipts := slices.Clone(s.ledger.rows[key])
	for i, r := range receipts {
		if r.filed && r.outcome.Load().reachedBy(snapshot, false) {
			receipts[i].written = snapshot
			s.ledger.rows[key] = receipts
		}
	}
}

func (s *store) expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range slices.Collect(maps.Keys(s.ledger.rows)) {
		s.keep(key, func(r receipt) bool { return !r.filed || time.Since(r.outcome.Load().at) < ledgerLifetime })
	}
}

// disown lets the primary's writes that have not come back yet wake it when they do.
func (s *store) disown(primary client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, receipts := range s.ledger.rows {
		if !slices.ContainsFunc(receipts, func(r receipt) bool { return r.by == primary }) {
			continue
		}
		receipts = slices.Clone(receipts)
		for i := range receipts {
			receipts[i].disowned = receipts[i].disowned || receipts[i].by == primary
		}
		s.ledger.rows[key] = receipts
	}
}
