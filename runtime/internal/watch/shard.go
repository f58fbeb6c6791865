package watch

import (
	"sync"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// shard is one informer's store, with what all controllers share about it. A cache of several
// namespaces has an informer for each.
//
// The indexes have no handler of their own, which could fall behind a controller's. Every
// controller's handler updates them before it acts on an event.
type shard struct {
	store toolscache.Indexer
	// users counts the watches. The registry's lock guards it.
	users int

	// mu guards the rest.
	mu      sync.Mutex
	indexes index.Objects
	answers index.Table[Question, *answer]
	// fed is set where the store is ours to fill. It has the latest version of an event in each namespace,
	// which may have an informer of its own, and under "" in any.
	fed map[string]string
}

var registry = struct {
	sync.Mutex
	shards map[toolscache.Indexer]*shard
}{shards: map[toolscache.Indexer]*shard{}}

// acquire returns the informer's shard. One that shows no store, or no progress in it, has to feed another.
func acquire(informer cache.Informer) *shard {
	s := &shard{store: toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})}
	// client-go has a feature gate that turns every store's progress off.
	s.store.Bookmark("1")
	if open, ok := informer.(interface{ GetIndexer() toolscache.Indexer }); ok && open.GetIndexer() != nil && s.progress("") != "" {
		s.store = open.GetIndexer()
	} else {
		s.fed = map[string]string{}
	}
	registry.Lock()
	defer registry.Unlock()
	if registry.shards[s.store] == nil {
		registry.shards[s.store], s.indexes.All = s, s.all
	}
	s = registry.shards[s.store]
	s.users++
	return s
}

func (s *shard) release() {
	registry.Lock()
	defer registry.Unlock()
	if s.users--; s.users == 0 {
		delete(registry.shards, s.store)
		s.dropAnswers()
	}
}

func (s *shard) feed(ev *Event) {
	// A store fails only on what is no object.
	if ev.After == nil {
		_ = s.store.Delete(ev.Before)
	} else {
		_ = s.store.Update(ev.After)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, namespace := range []string{"", ev.Key.Namespace} {
		if version := ev.Last().GetResourceVersion(); object.Newer(version, s.fed[namespace]) {
			s.fed[namespace] = version
		}
	}
}

func (s *shard) progress(namespace string) string {
	if s.fed == nil {
		return s.store.LastStoreSyncResourceVersion()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.fed[namespace]
}

func progressOf(shards map[string]*shard) map[string]string {
	versions := map[string]string{}
	for namespace, s := range shards {
		versions[namespace] = s.progress(namespace)
	}
	return versions
}

func (s *shard) get(key string) client.Object {
	item, _, _ := s.store.GetByKey(key) // It never fails.
	obj, _ := item.(client.Object)
	return obj
}

// all goes by the store's keys, so that an index shares their bytes.
func (s *shard) all(yield func(string, client.Object) bool) {
	for _, key := range s.store.ListKeys() {
		if obj := s.get(key); obj != nil && !yield(key, obj) {
			return
		}
	}
}

func (s *shard) index(ev *Event) {
	if ev.Before == ev.After {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.indexes.Empty() {
		return
	}
	s.indexes.Update(ev.Before, ev.After, func() (string, client.Object) {
		key := object.KeyString(ev.Key)
		return key, s.get(key)
	})
}

func (s *shard) search(q index.Query, found []client.Object) []client.Object {
	s.mu.Lock()
	keys, indexed := s.indexes.Candidates(q)
	s.mu.Unlock()
	for _, key := range keys {
		if obj := s.get(key); obj != nil && q.Matches(obj) {
			found = append(found, obj)
		}
	}
	if indexed {
		return found
	}
	items, err := s.store.ByIndex(toolscache.NamespaceIndex, q.Namespace)
	if q.Namespace == "" || err != nil {
		items = s.store.List()
	}
	for _, item := range items {
		if obj := item.(client.Object); q.Matches(obj) {
			found = append(found, obj)
		}
	}
	return found
}
