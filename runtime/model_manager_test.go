package runtime_test

import (
	"context"
	"maps"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	kindred "github.com/kindred-gen/kindred/runtime"
)

// watchEvent is one change, or with list set a relist.
type watchEvent struct {
	obj  client.Object
	gone bool
	list objects
}

// informer has a store that lags the server, and a handler that lags the store.
type informer struct {
	cache.Informer
	server   *server
	feed     chan watchEvent
	metadata bool
	synced   chan struct{}

	mu    sync.Mutex
	store objects
	// cut drops events until the next relist.
	cut bool
}

func (i *informer) snapshot() objects {
	i.mu.Lock()
	defer i.mu.Unlock()
	return maps.Clone(i.store)
}

func (i *informer) HasSynced() bool                          { panic("kindred waits on the checker") }
func (i *informer) HasSyncedChecker() toolscache.DoneChecker { return i }
func (i *informer) Name() string                             { return "model" }
func (i *informer) Done() <-chan struct{}                    { return i.synced }

func (i *informer) RemoveEventHandler(toolscache.ResourceEventHandlerRegistration) error {
	i.server.mu.Lock()
	defer i.server.mu.Unlock()
	maps.DeleteFunc(i.server.informers, func(_ string, other *informer) bool { return other == i })
	close(i.feed)
	return nil
}

func (i *informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	callbacks := make(chan func(), 1<<11)
	go func() {
		for callback := range callbacks {
			i.server.pause(i.server.watchLag / 4)
			callback()
		}
	}()
	go func() {
		defer close(callbacks)
		initial := true
		for ev := range i.feed {
			i.server.pause(i.server.watchLag)
			i.apply(ev, initial, handler, callbacks)
			if initial {
				callbacks <- func() { close(i.synced) }
			}
			initial = false
		}
	}()
	return i, nil
}

func (i *informer) apply(ev watchEvent, initial bool, handler toolscache.ResourceEventHandler, callbacks chan<- func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	set := func(obj client.Object) {
		key := client.ObjectKeyFromObject(obj)
		old := i.store[key]
		obj = i.view(obj)
		if i.store[key] = obj; old == nil {
			callbacks <- func() { handler.OnAdd(obj, initial) }
		} else {
			callbacks <- func() { handler.OnUpdate(old, obj) }
		}
	}
	switch {
	case ev.list != nil:
		i.cut = false
		for _, old := range i.store.sorted() {
			if key := client.ObjectKeyFromObject(old); ev.list[key] == nil {
				delete(i.store, key)
				callbacks <- func() { handler.OnDelete(toolscache.DeletedFinalStateUnknown{Key: key.String(), Obj: old}) }
			}
		}
		for _, obj := range ev.list.sorted() {
			// A relist reports no unchanged object, which would hide a lost wake-up behind a resync.
			if old := i.store[client.ObjectKeyFromObject(obj)]; old == nil || old.GetResourceVersion() != obj.GetResourceVersion() {
				set(obj)
			}
		}
	case ev.obj == nil:
		i.cut = true
	case i.cut:
	case ev.gone:
		delete(i.store, client.ObjectKeyFromObject(ev.obj))
		callbacks <- func() { handler.OnDelete(i.view(ev.obj)) }
	default:
		set(ev.obj)
	}
}

// view leaves TypeMeta empty, as informers may.
func (i *informer) view(obj client.Object) client.Object {
	if !i.metadata {
		return clone(obj)
	}
	partial := &metav1.PartialObjectMetadata{}
	assign(partial, obj)
	return partial
}

func (s *server) informerFor(kind string) *informer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.informers[kind]
}

func (s *server) cutWatch(kind string) { s.tell(kind, func() watchEvent { return watchEvent{} }) }

func (s *server) relist(kind string) {
	s.tell(kind, func() watchEvent { return watchEvent{list: maps.Clone(s.stored[kind])} })
}

func (s *server) resync(obj client.Object) {
	s.tell(kindOf(obj), func() watchEvent { return watchEvent{obj: s.stored[kindOf(obj)][client.ObjectKeyFromObject(obj)]} })
}

func (s *server) tell(kind string, ev func() watchEvent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.informers[kind]; i != nil {
		i.feed <- ev()
	}
}

type modelCache struct {
	cache.Cache
	server *server
}

func (c modelCache) GetInformer(_ context.Context, obj client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	_, metadata := obj.(*metav1.PartialObjectMetadata)
	i := &informer{server: c.server, metadata: metadata, feed: make(chan watchEvent, 1<<11), synced: make(chan struct{}), store: objects{}}
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	c.server.informers[kindOf(obj)] = i
	i.feed <- watchEvent{list: maps.Clone(c.server.stored[kindOf(obj)])}
	return i, nil
}

func (c modelCache) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	return modelClient{server: c.server, cached: true}.read(kindOf(obj)).get(key, obj)
}

// modelManager runs one controller, in a synctest bubble.
type modelManager struct {
	manager.Manager
	*server
	controller manager.Runnable
	ctx        context.Context
	cancel     context.CancelFunc
	running    sync.WaitGroup
	idle       func() bool
	began      time.Time

	recordsMu sync.Mutex
	records   []record
}

type record struct {
	kindred.RunRecord
	ended time.Duration
}

func newManager(w weather) *modelManager {
	ctx, cancel := context.WithCancel(context.Background())
	return &modelManager{server: newServer(w), ctx: ctx, cancel: cancel, began: time.Now()}
}

func (m *modelManager) GetClient() client.Client    { return modelClient{server: m.server, cached: true} }
func (m *modelManager) GetAPIReader() client.Reader { return modelClient{server: m.server} }
func (m *modelManager) GetCache() cache.Cache       { return modelCache{server: m.server} }
func (m *modelManager) GetLogger() logr.Logger      { return logr.Discard() }

func (m *modelManager) GetControllerOptions() config.Controller {
	return config.Controller{SkipNameValidation: new(true), EnableWarmup: new(true)}
}

func (m *modelManager) Add(controller manager.Runnable) error {
	m.controller = controller
	return nil
}

func (m *modelManager) ObserveController(_ string, idle func() bool) func(kindred.RunRecord) {
	m.idle = idle
	return func(run kindred.RunRecord) {
		m.recordsMu.Lock()
		defer m.recordsMu.Unlock()
		m.records = append(m.records, record{run, time.Since(m.began)})
	}
}

// take returns the runs since the last call, and restarts the clock that they are timed by.
func (m *modelManager) take() []record {
	m.recordsMu.Lock()
	defer m.recordsMu.Unlock()
	records := slices.Clone(m.records)
	m.records, m.began = nil, time.Now()
	return records
}

func (m *modelManager) standBy() {
	must(0, m.controller.(interface{ Warmup(context.Context) error }).Warmup(m.ctx))
}

func (m *modelManager) lead() {
	m.running.Go(func() { must(0, m.controller.Start(m.ctx)) })
	synctest.Wait()
}

// stop lets the model's own goroutines drain. The bubble then fails if any other is left.
func (m *modelManager) stop() {
	m.cancel()
	m.running.Wait()
	pass(time.Hour)
}

// pass moves the bubble's clock on.
func pass(span time.Duration) {
	<-time.After(span)
	synctest.Wait()
}
