package kindredtest

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
)

// versions maps objects to their resource versions.
type versions map[toolscache.ObjectName]string

func (v versions) set(obj metav1.Object) {
	v[toolscache.MetaObjectToName(obj)] = obj.GetResourceVersion()
}

// informer records how far each of its handlers has got.
type informer struct {
	toolscache.SharedIndexInformer
	kind string
	// source carries the cache's namespace and selectors, so it lists what the informer should hold.
	source   toolscache.ListerWatcherWithContext
	activity *atomic.Uint64
	// gate is set under [Faults], and stands between source and the informer.
	gate *gate

	mu sync.Mutex
	// lastDeletion is the version of the latest deletion that the watch has delivered.
	lastDeletion string
	handlers     map[toolscache.ResourceEventHandlerRegistration]*handler
}

func newInformer(source toolscache.ListerWatcher, example runtime.Object, activity *atomic.Uint64) *informer {
	kind := example.GetObjectKind().GroupVersionKind().Kind
	if kind == "" {
		kind = fmt.Sprintf("%T", example)
	}
	return &informer{
		kind:     kind,
		source:   toolscache.ToListerWatcherWithContext(source),
		activity: activity,
		handlers: map[toolscache.ResourceEventHandlerRegistration]*handler{},
	}
}

// tapped returns the source with a tap on its watches that keeps lastDeletion.
func (i *informer) tapped() toolscache.ListerWatcher {
	source := i.source
	if i.gate != nil {
		source = i.gate
	}
	return &toolscache.ListWatch{
		ListWithContextFunc: source.ListWithContext,
		WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
			return relay(ctx, source, opts, func(event watch.Event, _ <-chan struct{}) (watch.Event, bool) {
				if obj, ok := event.Object.(metav1.Object); ok && event.Type == watch.Deleted {
					i.mu.Lock()
					i.lastDeletion = obj.GetResourceVersion()
					i.mu.Unlock()
				}
				return event, true
			})
		},
	}
}

// relay starts a watch, and sends what pass makes of each event, until that wants no more. watch.Filter would leak
// its goroutine when stopped with an event in hand.
func relay(ctx context.Context, source toolscache.WatcherWithContext, opts metav1.ListOptions,
	pass func(event watch.Event, stop <-chan struct{}) (_ watch.Event, more bool),
) (watch.Interface, error) {
	incoming, err := source.WatchWithContext(ctx, opts)
	if err != nil {
		return nil, err
	}
	events := make(chan watch.Event)
	outgoing := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer incoming.Stop()
		for stop, more := outgoing.StopChan(), true; more; {
			var event watch.Event
			select {
			case <-stop:
				return
			case event, more = <-incoming.ResultChan():
			}
			if !more {
				return
			}
			event, more = pass(event, stop)
			select {
			case events <- event:
			case <-stop:
				return
			}
		}
	}()
	return outgoing, nil
}

func (i *informer) SetWatchErrorHandlerWithContext(handle toolscache.WatchErrorHandlerWithContext) error {
	return i.SharedIndexInformer.SetWatchErrorHandlerWithContext(relistAtOnce(handle))
}

// hasHandled reports whether every handler has finished with the event, which is the latest.
func (i *informer) hasHandled(event mark) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, h := range i.handlers {
		if event.deleted && h.lastDeletion != event.version || !event.deleted && h.handled[event.name] != event.version {
			return false
		}
	}
	return true
}

func (i *informer) AddEventHandler(inner toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(inner, toolscache.HandlerOptions{})
}

func (i *informer) AddEventHandlerWithResyncPeriod(inner toolscache.ResourceEventHandler, period time.Duration) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(inner, toolscache.HandlerOptions{ResyncPeriod: &period})
}

func (i *informer) AddEventHandlerWithOptions(inner toolscache.ResourceEventHandler, opts toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	h := &handler{inner: inner, informer: i, handled: versions{}}
	registration, err := i.SharedIndexInformer.AddEventHandlerWithOptions(h, opts)
	if err != nil {
		return nil, err
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	// It may never hear of deletions that came before it.
	h.lastDeletion = i.lastDeletion
	i.handlers[registration] = h
	i.activity.Add(1)
	return registration, nil
}

func (i *informer) RemoveEventHandler(registration toolscache.ResourceEventHandlerRegistration) error {
	i.mu.Lock()
	delete(i.handlers, registration)
	i.mu.Unlock()
	return i.SharedIndexInformer.RemoveEventHandler(registration)
}

// handler records the events that inner has finished with. informer.mu guards the records.
type handler struct {
	inner        toolscache.ResourceEventHandler
	informer     *informer
	handled      versions
	lastDeletion string
}

func (h *handler) OnAdd(obj any, isInInitialList bool) {
	h.inner.OnAdd(obj, isInInitialList)
	h.record(func() { h.handled.set(obj.(metav1.Object)) })
}

func (h *handler) OnUpdate(before, after any) {
	h.inner.OnUpdate(before, after)
	h.record(func() { h.handled.set(after.(metav1.Object)) })
}

func (h *handler) OnDelete(obj any) {
	h.inner.OnDelete(obj)
	h.record(func() {
		if name, err := toolscache.DeletionHandlingObjectToName(obj); err == nil {
			delete(h.handled, name)
		}
		// A tombstone comes from a relist, not from the watch.
		if deleted, ok := obj.(metav1.Object); ok {
			h.lastDeletion = deleted.GetResourceVersion()
		}
	})
}

func (h *handler) record(change func()) {
	h.informer.mu.Lock()
	defer h.informer.mu.Unlock()
	change()
	h.informer.activity.Add(1)
}
