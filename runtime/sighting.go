package runtime

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// auditInterval paces the audit of sightings. Each is checked at about 10 s, 1 min and 6 min of age.
const (
	auditInterval     = 10 * time.Second
	auditBackoff      = 6
	auditsPerSighting = 3
)

// sighting is a version of an object that a run wrote or read from the server, and that the watch
// has not shown. Usually it soon does, and later events then tell the run's primary what changed
// since. But a broken watch resumes with a relist, which has no event at all for an object that came
// and went in the gap, and none that counts for one that changed and changed back.
type sighting struct {
	by      client.ObjectKey
	version string
	// beyond means that the run saw some state later than version, and not which.
	beyond bool
	// at is the tick of the run's dequeue. The primary's next run makes the sighting moot.
	at     uint64
	since  time.Time
	audits int
}

// saw notes objects that came from the server, not from a cache.
func (r *Run) saw(watches []*watch, objects ...client.Object) {
	for _, w := range watches {
		for _, obj := range objects {
			w.sight(r, client.ObjectKeyFromObject(obj), sighting{version: obj.GetResourceVersion()})
		}
	}
}

// sawList also notes the objects that the server left out, though they match as the store has them.
func (r *Run) sawList(w *watch, within []*selection, matches func(client.Object) bool, listed []client.Object) {
	omitted := map[client.ObjectKey]string{}
	w.mu.RLock()
	for _, s := range within {
		w.candidates(s, func(place *slot) {
			if matches(place.obj) {
				omitted[client.ObjectKeyFromObject(place.obj)] = place.obj.GetResourceVersion()
			}
		})
	}
	w.mu.RUnlock()
	for _, obj := range listed {
		delete(omitted, client.ObjectKeyFromObject(obj))
	}
	for key, version := range omitted {
		w.sight(r, key, sighting{version: version, beyond: true})
	}
	r.saw([]*watch{w}, listed...)
}

func (w *watch) sight(run *Run, key client.ObjectKey, s sighting) {
	if w.cache == nil || s.version == "" {
		return
	}
	s.by, s.at, s.since = run.key, run.dequeuedAt, time.Now()
	w.mu.Lock()
	// A sighting is noted before the cache is asked, so that no event slips in between.
	w.sightings.set(key, append(slices.DeleteFunc(w.sightings.rows[key], func(old sighting) bool { return old.by == s.by }), s))
	var missed []sighting
	if place := w.objects.rows[key]; place != nil {
		missed = append(w.resolve(key, place.previous), w.resolve(key, place.obj.GetResourceVersion())...)
	}
	w.mu.Unlock()

	if cached := w.newObject(); !w.mirrored && w.state.Load() == synced && w.cache.Get(run, key, cached) == nil {
		w.mu.Lock()
		missed = w.resolve(key, cached.GetResourceVersion())
		w.mu.Unlock()
	}
	w.wakeSighters(missed)
}

// resolve drops the sightings that the watch has reached with this version, and returns those that
// it has skipped. The caller holds mu.
func (s *store) resolve(key client.ObjectKey, version string) (missed []sighting) {
	s.keepSightings(key, func(seen *sighting) bool {
		if version == seen.version || version == "" || !atLeast(version, seen.version) {
			return version != seen.version || seen.beyond
		}
		missed = append(missed, *seen)
		return false
	})
	return missed
}

func (s *store) keepSightings(key client.ObjectKey, keep func(*sighting) bool) {
	all := s.sightings.rows[key]
	kept := all[:0]
	for i := range all {
		if keep(&all[i]) {
			kept = append(kept, all[i])
		}
	}
	if len(kept) > 0 {
		s.sightings.set(key, kept)
	} else if len(all) > 0 {
		s.sightings.remove(key)
	}
}

func (w *watch) wakeSighters(missed []sighting) {
	for _, seen := range missed {
		cause := &Cause{Relation: RelationPrimary, GVK: w.engine.primary.gvk, Key: seen.by, Type: Resync}
		w.engine.scheduler.wake(&wakeup{cause: cause, steps: []step{{at: seen.at}}, silent: true}, seen.by)
	}
}

// audit asks the server about sightings that the watch is still silent on. Where the object has moved
// on, the primary runs again. One that stays as it is lies outside a filtered cache.
func (w *watch) audit(ctx context.Context) {
	began, due := time.Now(), map[client.ObjectKey]bool{}
	isDue := func(seen *sighting) bool {
		age := auditInterval
		for range seen.audits {
			age *= auditBackoff
		}
		return began.Sub(seen.since) >= age
	}
	w.mu.RLock()
	for key, all := range w.sightings.rows {
		for i := range all {
			due[key] = due[key] || isDue(&all[i])
		}
	}
	w.mu.RUnlock()

	for key, ask := range due {
		current := newMetadata(w.gvk)
		if !ask || client.IgnoreNotFound(w.engine.live.Get(ctx, key, current)) != nil {
			continue
		}
		var missed []sighting
		w.mu.Lock()
		w.keepSightings(key, func(seen *sighting) bool {
			if !isDue(seen) {
				return true
			}
			if seen.version != current.ResourceVersion {
				missed = append(missed, *seen)
				return false
			}
			seen.audits++
			return seen.audits < auditsPerSighting
		})
		w.mu.Unlock()
		w.wakeSighters(missed)
	}
}
