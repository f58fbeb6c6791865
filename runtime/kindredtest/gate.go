package kindredtest

import (
	"context"
	"errors"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// gate is an informer's source that can hold its events back, and cut its watch.
type gate struct {
	source toolscache.ListerWatcherWithContext
	// example is an object of the informer's type.
	example runtime.Object

	// mu guards the rest.
	mu sync.Mutex
	// events counts all that have come.
	events int
	shut   bool
	// verdict is set while the event next waits. It takes true to let that pass, and false to end the watch.
	verdict    chan bool
	next, last mark
	cut        bool
}

// mark is what an event leaves in the records of a handler.
type mark struct {
	name    toolscache.ObjectName
	version string
	deleted bool
}

var errCut = errors.New("kindredtest has cut the watch")

func (g *gate) ListWithContext(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
	// A first list may be out of date, and would then show the objects of an earlier trial.
	if opts.ResourceVersion == "0" {
		opts.ResourceVersion = ""
	}
	return g.source.ListWithContext(ctx, opts)
}

func (g *gate) WatchWithContext(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	g.mu.Lock()
	cut := g.cut
	g.cut = false
	g.mu.Unlock()
	if cut {
		return nil, errCut
	}
	version := opts.ResourceVersion
	return relay(ctx, g.source, opts, func(event watch.Event, stop <-chan struct{}) (_ watch.Event, more bool) {
		obj, ok := event.Object.(metav1.Object)
		if !ok {
			return event, true
		}
		if event.Type == watch.Bookmark || g.admit(mark{toolscache.MetaObjectToName(obj), obj.GetResourceVersion(), event.Type == watch.Deleted}, stop) {
			version = obj.GetResourceVersion()
			return event, true
		}
		// After a watch that ends soon and with no event, a reflector backs off.
		bookmark := g.example.DeepCopyObject()
		bookmark.(metav1.Object).SetResourceVersion(version)
		return watch.Event{Type: watch.Bookmark, Object: bookmark}, false
	})
}

// admit waits while the gate is shut, and reports false where the watch is to end.
func (g *gate) admit(event mark, stop <-chan struct{}) bool {
	verdict := make(chan bool, 1)
	g.mu.Lock()
	if g.events++; g.shut {
		g.verdict, g.next = verdict, event
	} else {
		verdict <- true
	}
	g.mu.Unlock()
	select {
	case <-stop:
		return false
	case pass := <-verdict:
		return pass
	}
}

func (g *gate) hold() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut = true
}

// passOne reports whether an event was waiting.
func (g *gate) passOne() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.verdict != nil {
		g.last = g.next
	}
	return g.decide(true)
}

// open lets every event pass. With cut, those that it holds are lost and the informer lists again. It
// reports whether there were any.
func (g *gate) open(cut bool) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.shut, g.cut = false, g.cut || cut && g.verdict != nil
	return g.decide(!cut)
}

func (g *gate) decide(pass bool) bool {
	if g.verdict == nil {
		return false
	}
	g.verdict <- pass
	g.verdict = nil
	return true
}

// state returns the count of events, the latest that has passed one by one, and whether another waits.
func (g *gate) state() (events int, last mark, waits bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.events, g.last, g.verdict != nil
}

// relistAtOnce returns a reflector's error handler that spares it the second or so between a cut and its relist.
func relistAtOnce(next toolscache.WatchErrorHandlerWithContext) toolscache.WatchErrorHandlerWithContext {
	return func(ctx context.Context, r *toolscache.Reflector, err error) {
		for errors.Is(err, errCut) {
			err = r.ListAndWatchWithContext(ctx)
		}
		if err != nil {
			next(ctx, r, err)
		}
	}
}
