package runtime

import (
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These items in a mapping lane stand for calls of the Keys hook. No object has an empty name.
var (
	keysStale  = client.ObjectKey{Namespace: "stale"}
	keysFailed = client.ObjectKey{Namespace: "failed"}
)

// computed is the state behind computed=true. Keys is a hook, so the primary's callback only notes
// that it is due. The lane's workers call it before they map anything, which keeps the index as
// fresh as any other.
type computed struct {
	// turn holds a token while a worker calls the hook.
	turn chan struct{}
	// The link's lock guards the rest. failed holds the primaries that wait out a backoff.
	started       bool
	stale, failed table[client.ObjectKey, staleKeys]
	targets       table[client.ObjectKey, []client.ObjectKey]
}

type staleKeys struct {
	// primary is nil once it is deleted.
	primary client.Object
	at      uint64
	// skipped is set where a run may have seen a state whose keys were never indexed.
	skipped bool
}

// markStale is called with the link's lock held.
func (l *link) markStale(key client.ObjectKey, primary client.Object) {
	c := &l.computed
	_, skipped := c.stale.rows[key]
	c.stale.set(key, staleKeys{primary, l.engine.scheduler.tick(), skipped && c.started})
	if c.started {
		l.mapping.add(keysStale, &delta{})
	} else if primary == nil {
		c.stale.remove(key)
	}
}

func (l *link) startComputing() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.computed.started = true
	l.mapping.add(keysStale, &delta{})
}

// computeKeys brings the index up to date, and reports whether the hook has succeeded for all.
func (l *link) computeKeys(retryFailed bool) bool {
	c := &l.computed
	c.turn <- struct{}{}
	defer func() { <-c.turn }()

	due := map[client.ObjectKey]staleKeys{}
	l.mu.Lock()
	if retryFailed {
		maps.Copy(due, c.failed.rows)
	}
	maps.Copy(due, c.stale.rows)
	c.stale = table[client.ObjectKey, staleKeys]{}
	l.mu.Unlock()

	for key, stale := range due {
		l.computeKeysOf(key, stale)
	}

	l.mu.RLock()
	defer l.mu.RUnlock()
	return len(c.failed.rows) == 0
}

func (l *link) computeKeysOf(key client.ObjectKey, stale staleKeys) {
	c, s := &l.computed, &l.engine.scheduler
	var to []client.ObjectKey
	ok := stale.primary == nil || l.guard.call("Keys", key, func() error {
		to, _ = l.targets(key.Namespace, l.refsOf(stale.primary))
		return nil
	})

	l.mu.Lock()
	from, indexed := c.targets.rows[key]
	_, hadFailed := c.failed.rows[key]
	if ok {
		c.failed.remove(key)
		l.byTarget.move(key, from, to)
		if c.targets.set(key, to); stale.primary == nil {
			c.targets.remove(key)
		}
	} else {
		c.failed.set(key, stale)
	}
	l.mu.Unlock()

	switch {
	case !ok && !hadFailed:
		l.mapping.add(keysFailed, &delta{})
	case !ok || stale.primary == nil:
	case hadFailed:
		// Changes that were mapped in the meantime passed this primary by.
		stale.at = s.tick()
		fallthrough
	case stale.skipped || indexed && !slices.Equal(from, to):
		// The primary's own event may not have counted. Where it did, its run serves this too.
		cause := &Cause{Relation: RelationPrimary, GVK: l.engine.primary.gvk, Key: key, Type: Updated, ResourceVersion: stale.primary.GetResourceVersion()}
		s.wake(&wakeup{cause: cause, steps: []step{{at: stale.at}}, silent: true}, key)
	}
}
