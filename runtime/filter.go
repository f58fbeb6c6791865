package runtime

import (
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// screen returns the primaries that Filter lets a change wake.
//
// Filter may judge by the primary, such as by the revision in its status, and a run's own writes
// change that without waking it. So a vetoed change still gets a run, silently, where a run that
// has not seen it writes the primary.
func (l *link) screen(primaries []client.ObjectKey, key client.ObjectKey, d *delta) []client.ObjectKey {
	e, silent := l.engine, l.wakeup(key, d)
	silent.silent, silent.insistent, silent.strangers, silent.suppressed = true, false, false, nil
	vetoed := *silent
	vetoed.vetoed = true
	return slices.DeleteFunc(primaries, func(primary client.ObjectKey) bool {
		judged := e.primary.get(primary)
		if judged == nil || l.allows(judged, key, d) {
			return false
		}
		// First the run in progress, which answers for its writes when it ends. Then those that have ended.
		e.scheduler.wake(&vetoed, primary)
		if !e.primary.isLatest(primary, judged) {
			e.scheduler.wake(silent, primary)
		}
		return true
	})
}

// allows asks the Filter hook. One that panics has not said no.
func (l *link) allows(primary client.Object, key client.ObjectKey, d *delta) bool {
	pass := true
	l.guard.call("Filter", key, func() error {
		pass = l.filter(copyOf(primary, l.engine.primary.gvk), l.change(key, d))
		return nil
	})
	return pass
}

// isLatest reports whether the store still holds obj, and waits for no write of it.
func (s *store) isLatest(key client.ObjectKey, obj client.Object) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.getLocked(key) == obj && len(s.ledger.rows[key]) == 0
}
