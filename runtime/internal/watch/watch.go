// Package watch follows an informer for a controller. It reads the informer's own store, and shares
// its indexes with every other controller on that informer.
package watch

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
)

var clock atomic.Uint64

// Tick orders events, requests and dequeues within the process. An event takes its tick once reads
// show it, so a run that takes a later one sees it.
func Tick() uint64 { return clock.Add(1) }

// Handler hears what a watch sees. The store may be ahead of it.
type Handler interface {
	OnEvent(*Event)
	// OnRestart says that events may have been missed: the kind has been installed or removed, or its
	// informer replaced. Reads show the new state.
	OnRestart()
}

// Config is fixed before the watch runs.
type Config struct {
	Kind object.Kind
	// Type is that of the informer's objects.
	Type  object.Type
	Cache cache.Cache
	// Client has the scheme and the mapper. Live reads from the API server.
	Client client.Client
	Live   client.Reader
	Log    logr.Logger
	// Optional kinds may be missing from the API server.
	Optional bool
	// Borrowed is set where the informer is there for a read, in Namespace or in all for "". The watch then
	// starts no other, and ends with it.
	Borrowed  bool
	Namespace string
	// Relations names those that need the watch, for messages.
	Relations []string
	Handler   Handler
}

// Watch is one controller's handler on one informer. One that never runs still knows its kind's
// scope, and what its cache is confined to.
type Watch struct {
	Config
	// informers is the cache, or its part for the one namespace of a borrowed informer.
	informers cache.Informers
	// filters and byField have the cache's selectors for each of its namespaces, with "" for all. They are nil for
	// a cache that does not tell.
	filters    map[string]labels.Selector
	byField    map[string]fields.Selector
	namespaced atomic.Bool
	// current is nil until the first sync.
	current atomic.Pointer[attachment]
	ready   chan struct{}
	// check asks the watch to look whether its informer still works.
	check   chan struct{}
	trouble atomic.Pointer[error]
	// delivering is held for reading while the handler has an event.
	delivering sync.RWMutex
}

// New takes a kind that the server does not serve yet for namespaced.
func New(config Config) *Watch {
	w := &Watch{Config: config, informers: config.Cache, ready: make(chan struct{}), check: make(chan struct{}, 1)}
	namespaced := w.Kind.Scope == object.Namespaced
	if w.Kind.Scope == object.UnknownScope {
		is, err := w.Client.IsObjectNamespaced(w.Kind.New())
		namespaced = is || err != nil
	}
	w.namespaced.Store(namespaced)
	caches := cachesOf(w.Cache, w.Kind.GVK, namespaced)
	if part := caches[w.Namespace]; namespaced && w.Namespace != "" && part != nil {
		w.informers, caches = part, map[string]cache.Cache{w.Namespace: part}
	} else {
		w.Namespace = ""
	}
	w.filters, w.byField = filtersOf(caches)
	return w
}

// Namespaced gives the kind's scope.
func (w *Watch) Namespaced() bool { return w.namespaced.Load() }

// Normalize drops the namespace from a cluster-scoped object's key.
func (w *Watch) Normalize(key client.ObjectKey) client.ObjectKey {
	if !w.Namespaced() {
		key.Namespace = ""
	}
	return key
}

// Ready is closed once the store is complete, or an optional kind is known to be missing.
func (w *Watch) Ready() <-chan struct{} { return w.ready }

// Trouble says why the watch is not ready.
func (w *Watch) Trouble() error {
	if err := w.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// Installed reports whether the watch has synced, and the API server serves its kind.
func (w *Watch) Installed() bool { return len(w.shards()) > 0 }

// Await returns at once, unless the informer has been removed from the cache. Its store is frozen then,
// so this waits for the next, as a read of the cache would.
func (w *Watch) Await(ctx context.Context) error {
	for a := w.current.Load(); a != nil && a.informer != nil && a.informer.IsStopped(); a = w.current.Load() {
		w.askForCheck()
		select {
		case <-a.replaced:
		case <-ctx.Done():
			return fmt.Errorf("waiting for a new informer of %s: %w", w.Kind.GroupResource(), ctx.Err())
		}
	}
	return nil
}

func (w *Watch) shards() map[string]*shard {
	if a := w.current.Load(); a != nil {
		return a.shards
	}
	return nil
}

func (w *Watch) shard(namespace string) *shard { return inNamespace(w.shards(), namespace) }

func inNamespace[T comparable](all map[string]T, namespace string) T {
	if own := all[namespace]; namespace == "" || own != *new(T) {
		return own
	}
	return all[""]
}

// Get returns the store's own object, or nil.
func (w *Watch) Get(key client.ObjectKey) client.Object {
	if s := w.shard(key.Namespace); s != nil {
		return s.get(object.KeyString(key))
	}
	return nil
}

// Progress returns the version that the store has reached, by events, relists and bookmarks.
func (w *Watch) Progress(namespace string) string {
	if s := w.shard(namespace); s != nil {
		return s.progress(namespace)
	}
	return ""
}

// AllProgress is [Watch.Progress] for each namespace, with "" for all others.
func (w *Watch) AllProgress() map[string]string { return progressOf(w.shards()) }

// Lookup returns the store's own object, or nil, and a version up to which the store is sure to lack no event for it.
func (w *Watch) Lookup(key client.ObjectKey) (obj client.Object, progress string) {
	s := w.shard(key.Namespace)
	if s == nil {
		return nil, ""
	}
	// A relist's events come in no order, so a store that is fed with them may be half way through one.
	if s.fed == nil {
		progress = s.progress(key.Namespace)
	}
	return s.get(object.KeyString(key)), progress
}

// Search returns the store's own objects that match. One that has just come to match may be left
// out until the handler has had its event.
func (w *Watch) Search(q index.Query) (found []client.Object) {
	if q.Namespace != "" {
		if s := w.shard(q.Namespace); s != nil {
			return s.search(q, nil)
		}
		return nil
	}
	for _, s := range w.shards() {
		found = s.search(q, found)
	}
	return found
}

// Index makes searches find the store's object now, even if the handler has yet to get its event.
func (w *Watch) Index(key client.ObjectKey) {
	if s, obj := w.shard(key.Namespace), w.Get(key); s != nil && obj != nil {
		s.index(&Event{Key: key, After: obj})
	}
}

// All returns the store's own objects in a namespace, or in all for "".
func (w *Watch) All(namespace string) []client.Object {
	return w.Search(index.Query{Selection: index.Selection{Namespace: namespace, Selector: labels.Everything()}})
}

// FieldIndex returns the func of a user's field index, or nil.
func (w *Watch) FieldIndex(field string) func(client.Object) []string {
	for _, s := range w.shards() {
		if extract := s.store.GetIndexers()["field:"+field]; extract != nil {
			return func(obj client.Object) []string {
				values, _ := extract(obj) // It fails only for what is no object.
				return values
			}
		}
	}
	return nil
}

// Pause holds events back while do runs, so that what it reads from the store comes before them.
func (w *Watch) Pause(do func()) {
	w.delivering.Lock()
	defer w.delivering.Unlock()
	do()
}

// NewObject returns an empty object of the informer's type.
func (w *Watch) NewObject() client.Object {
	if w.Type.Form == object.Metadata {
		return object.NewMetadata(w.Type.GVK)
	}
	return w.Kind.New()
}

// Len counts the rows in the shared indexes.
func (w *Watch) Len() (rows int) {
	for _, s := range w.shards() {
		s.mu.Lock()
		rows += s.indexes.Len() + s.answers.Len()
		s.mu.Unlock()
	}
	return rows
}
