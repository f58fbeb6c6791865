package runtime

import (
	"sync"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// store is what a controller knows of one kind: the objects that its callback has been given, and
// the writes that have yet to come back. It lags the informer's own store, but unlike that one it
// changes in step with the indexes and the ledger.
type store struct {
	namespaced atomic.Bool
	// mirrored is unset where nothing would read the objects: for a kind that is not watched, or
	// only named by metadata-only references.
	mirrored bool
	// listed is the view that handles need of an object to search the store for it, or zero.
	listed view

	// mu guards the rest, and each link's index of secondaries.
	mu sync.RWMutex
	// objects points into the informer's cache. They are never changed.
	objects table[client.ObjectKey, *slot]
	// labels is nil unless a relation lists by label or by namespace.
	labels *labelIndex
	ledger table[client.ObjectKey, []receipt]
	// awaited has the ledger's keys by namespace, less those that a cache has been found to show. It
	// has an index for each cache that reads have used. The zero view stands for the store itself.
	awaited map[view]*postings[string, client.ObjectKey]
	// sightings has a row for each object, with a sighting for each primary.
	sightings table[client.ObjectKey, map[client.ObjectKey]sighting]
	recent    recentVersions
	// arrived, if somebody waits, is closed when a write leaves the ledger.
	arrived chan struct{}
}

// slot gives an object one identity in the indexes, whatever its version.
type slot struct{ obj client.Object }

func (s *store) normalize(key client.ObjectKey) client.ObjectKey {
	if !s.namespaced.Load() {
		key.Namespace = ""
	}
	return key
}

// get returns nil for an object that is not there.
func (s *store) get(key client.ObjectKey) client.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.getLocked(key)
}

func (s *store) getLocked(key client.ObjectKey) client.Object {
	if found := s.objects.rows[key]; found != nil {
		return found.obj
	}
	return nil
}

// put replaces the key's object, or removes it when obj is nil. The caller holds mu.
func (s *store) put(key client.ObjectKey, obj client.Object) *slot {
	place := s.objects.rows[key]
	if place == nil {
		place = &slot{}
		s.objects.set(key, place)
	}
	if s.labels != nil {
		s.labels.update(place, place.obj, obj)
	}
	if place.obj = obj; obj == nil {
		s.objects.remove(key)
	}
	return place
}

// each visits the objects in a namespace, or in all for "". The caller holds mu.
func (s *store) each(namespace string, visit func(*slot)) {
	if namespace != "" && s.labels != nil {
		for _, place := range s.labels.byNamespace.get(namespace) {
			visit(place)
		}
		return
	}
	for key, place := range s.objects.rows {
		if namespace == "" || key.Namespace == namespace {
			visit(place)
		}
	}
}

func (s *store) keys(namespace string) []client.ObjectKey {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var keys []client.ObjectKey
	s.each(namespace, func(place *slot) { keys = append(keys, client.ObjectKeyFromObject(place.obj)) })
	return keys
}
