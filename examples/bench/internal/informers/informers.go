// Package informers gives the benchmark a hold on a manager's informers.
package informers

import (
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

// Set has the informers of one manager.
type Set struct {
	mu  sync.Mutex
	all []*informer
}

type informer struct {
	toolscache.SharedIndexInformer
	set      *Set
	goType   string
	handlers []toolscache.ResourceEventHandler
}

// New is for cache.Options.
func (s *Set) New(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := &informer{SharedIndexInformer: toolscache.NewSharedIndexInformer(source, example, resync, indexers), set: s, goType: fmt.Sprintf("%T", example)}
	s.all = append(s.all, i)
	return i
}

func (i *informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(handler, toolscache.HandlerOptions{})
}

func (i *informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, opts toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	i.set.mu.Lock()
	i.handlers = append(i.handlers, handler)
	i.set.mu.Unlock()
	return i.SharedIndexInformer.AddEventHandlerWithOptions(handler, opts)
}

// Resync tells every handler of every object, as the end of a SyncPeriod does. No event may be on its way.
func (s *Set) Resync() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, i := range s.all {
		for _, obj := range i.GetStore().List() {
			for _, handler := range i.handlers {
				handler.OnUpdate(obj, obj)
			}
		}
	}
}

// Held returns the number of cached objects of each Go type, such as "*v1.Pod".
func (s *Set) Held() map[string]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := map[string]int{}
	for _, i := range s.all {
		held[i.goType] += len(i.GetStore().ListKeys())
	}
	return held
}
