package runtime

import "context"

// Footprint returns a func that counts the rows in all the tables of the run's controller.
func Footprint(ctx context.Context) func() int {
	e := ctx.Value(runKey{}).(*Run).engine
	return func() int {
		e.scheduler.mu.Lock()
		rows := len(e.scheduler.entries.rows) + e.scheduler.starving.Len()
		e.scheduler.mu.Unlock()
		for _, w := range e.watches {
			w.mu.RLock()
			rows += len(w.objects.rows) + len(w.ledger.rows) + len(w.sightings.rows)
			for _, keys := range w.awaited {
				rows += keys.size
			}
			if w.labels != nil {
				rows += len(w.labels.byLabel.rows) + len(w.labels.byNamespace.sets.rows)
			}
			for _, l := range w.links {
				rows += len(l.byPrimary.sets.rows)
			}
			w.mu.RUnlock()
		}
		for _, l := range e.links {
			l.mu.RLock()
			rows += len(l.byTarget.sets.rows) + len(l.selecting.byPrimary.rows) + len(l.selecting.byTerm.sets.rows) +
				len(l.computed.stale.rows) + len(l.computed.failed.rows) + len(l.computed.targets.rows)
			l.mu.RUnlock()
		}
		return rows
	}
}
