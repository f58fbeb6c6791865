package runtime

import (
	"context"
	"hash/maphash"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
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
			w.sight(r, obj, false)
		}
	}
}

// sawExisting notes an object that the server has refused to create again. The refusal has no version,
// so that is asked for where a watch lacks the object.
func (r *Run) sawExisting(watches []*watch, key client.ObjectKey) error {
	for _, w := range watches {
		if w.cache == nil || key.Name == "" || w.versionOf(r, w.normalize(key)) != "" {
			continue
		}
		obj, err := r.engine.liveMetadata(r, w.gvk, key)
		if err != nil {
			return err
		}
		w.sight(r, obj, false)
	}
	return nil
}

// versionOf returns the version that the watch has of an object, or "". Without a mirror it asks the
// informer, since what that holds the handler is sure to get.
func (w *watch) versionOf(ctx context.Context, key client.ObjectKey) string {
	if w.mirrored {
		if held := w.get(key); held != nil {
			return held.GetResourceVersion()
		}
	} else if cached := w.newObject(); w.state.Load() == synced && w.cache.Get(ctx, key, cached) == nil {
		return cached.GetResourceVersion()
	}
	return ""
}

// sawList also notes the objects that the server left out, though they match as the store has them.
func (r *Run) sawList(w *watch, within []*selection, matches func(client.Object) bool, listed []client.Object) {
	omitted := map[client.ObjectKey]client.Object{}
	w.mu.RLock()
	for _, s := range within {
		w.candidates(s, func(place *slot) {
			if matches(place.obj) {
				omitted[client.ObjectKeyFromObject(place.obj)] = place.obj
			}
		})
	}
	w.mu.RUnlock()
	for _, obj := range listed {
		delete(omitted, client.ObjectKeyFromObject(obj))
	}
	for _, obj := range omitted {
		w.sight(r, obj, true)
	}
	r.saw([]*watch{w}, listed...)
}

func (w *watch) sight(run *Run, obj client.Object, beyond bool) {
	key := w.normalize(client.ObjectKeyFromObject(obj))
	seen := sighting{by: run.key, version: obj.GetResourceVersion(), beyond: beyond, at: run.dequeuedAt}
	if w.cache == nil || seen.version == "" {
		return
	}
	held := w.get(key)
	if held != nil && held.GetResourceVersion() == seen.version && !beyond {
		return
	}
	// Having seen an object leave counts too: a relist shows no change for one that has come back.
	if !w.mayRelate(run.key, key, obj) && (held == nil || !w.mayRelate(run.key, key, held)) {
		return
	}
	seen.since = time.Now()
	var cachedVersion string
	if !w.mirrored {
		cachedVersion = w.versionOf(run, key) // A change since then is among the recent.
	}

	w.mu.Lock()
	if cached := w.getLocked(key); cached != nil {
		cachedVersion = cached.GetResourceVersion()
	}
	shown := !seen.beyond && (cachedVersion == seen.version || w.recent.has(seen.version))
	skipped := !shown && seen.skippedBy(cachedVersion)
	if !shown && !skipped {
		if w.sightings.rows[key] == nil {
			w.sightings.set(key, map[client.ObjectKey]sighting{})
		}
		w.sightings.rows[key][seen.by] = seen
	}
	w.mu.Unlock()
	if skipped {
		w.engine.rerun(seen.by, seen.at)
	}
}

// mayRelate reports false for an object that a run has looked at and that would never wake it.
func (w *watch) mayRelate(primary, key client.ObjectKey, obj client.Object) bool {
	return w == w.engine.primary && key == primary || slices.ContainsFunc(w.links, func(l *link) bool {
		switch {
		case l.mapHook != nil, l.keysHook != nil, l.shape == WatchesAll, l.shape == Backref && !w.holdsTypeOf(obj):
			return true
		case l.shape == Refers:
			l.mu.RLock()
			defer l.mu.RUnlock()
			return l.byTarget.has(key, primary)
		case l.shape == Selects:
			l.mu.RLock()
			defer l.mu.RUnlock()
			return l.selecting.selects(primary, obj)
		}
		return slices.Contains(l.named(obj), primary)
	})
}

func (s sighting) skippedBy(version string) bool {
	return version != "" && version != s.version && atLeast(version, s.version)
}

// recentVersions holds the hashes of the versions in a watch's latest events. They show that an
// object which moved on while a response was on its way did pass through the version in it.
type recentVersions struct {
	ring  []uint64
	added int
}

const maxRecentVersions = 4096

var versionSeed = maphash.MakeSeed()

func (r *recentVersions) add(versions ...string) {
	for _, version := range versions {
		if len(r.ring) < maxRecentVersions {
			r.ring = append(r.ring, 0)
		}
		r.ring[r.added%maxRecentVersions] = maphash.String(versionSeed, version)
		r.added++
	}
}

func (r *recentVersions) has(version string) bool {
	return slices.Contains(r.ring, maphash.String(versionSeed, version))
}

// resolve drops the sightings that the watch has reached with this version, and returns those that
// it has skipped. The caller holds mu.
func (s *store) resolve(key client.ObjectKey, version string) []sighting {
	return s.sift(key, func(seen *sighting) (keep, missed bool) {
		return version != seen.version || seen.beyond, seen.skippedBy(version)
	})
}

// sift keeps the key's sightings that judge keeps and that were not missed. The caller holds mu.
func (s *store) sift(key client.ObjectKey, judge func(*sighting) (keep, missed bool)) (allMissed []sighting) {
	all := s.sightings.rows[key]
	for primary, seen := range all {
		keep, missed := judge(&seen)
		if missed {
			allMissed = append(allMissed, seen)
		}
		if all[primary] = seen; missed || !keep {
			delete(all, primary)
		}
	}
	if all != nil && len(all) == 0 {
		s.sightings.remove(key)
	}
	return allMissed
}

func (w *watch) wakeSighters(missed []sighting) {
	for _, seen := range missed {
		w.engine.rerun(seen.by, seen.at)
	}
}

func (s sighting) due(now time.Time) bool {
	age := auditInterval
	for range s.audits {
		age *= auditBackoff
	}
	return now.Sub(s.since) >= age
}

// audit asks the server about sightings that the watch is still silent on. Where the object has moved
// on, the primary runs again. One that stays as it is lies outside a filtered cache. What does not
// fit into one interval waits for the next.
func (w *watch) audit(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, auditInterval)
	defer cancel()
	began, due := time.Now(), map[client.ObjectKey]bool{}
	w.mu.RLock()
	for key, all := range w.sightings.rows {
		for _, seen := range all {
			if seen.due(began) {
				due[key] = true
			}
		}
	}
	w.mu.RUnlock()

	for key := range due {
		current, err := w.engine.liveMetadata(ctx, w.gvk, key)
		if ctx.Err() != nil {
			return
		}
		// A refusal must not keep a sighting for good, but an outage is what they are for.
		refused := apierrors.IsForbidden(err) || meta.IsNoMatchError(err)
		if client.IgnoreNotFound(err) != nil && !refused {
			continue
		}
		w.mu.Lock()
		missed := w.sift(key, func(seen *sighting) (keep, missed bool) {
			if !seen.due(began) {
				return true, false
			}
			seen.audits++
			return seen.audits < auditsPerSighting, !refused && seen.version != current.GetResourceVersion()
		})
		w.mu.Unlock()
		w.wakeSighters(missed)
	}
}
