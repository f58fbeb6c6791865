// Package feed drives real informers from memory, for the rows in which an API server's own time
// would drown what is measured.
package feed

import (
	"context"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// backlog is how many events of one kind can be sent ahead of the informer.
const backlog = 4096

// Feed stands in for the API server's lists and watches, for one informer of each kind. It takes
// over the objects that it is given, and sets their versions and UIDs.
type Feed struct {
	scheme *runtime.Scheme

	mu      sync.Mutex
	version int
	kinds   map[schema.GroupVersionKind]*stream
}

type stream struct {
	gvk          schema.GroupVersionKind
	metadataOnly bool
	initial      []client.Object
	events       chan watch.Event
}

// New returns a feed whose lists hold the given objects.
func New(scheme *runtime.Scheme, initial []client.Object) *Feed {
	f := &Feed{scheme: scheme, kinds: map[schema.GroupVersionKind]*stream{}}
	for _, obj := range initial {
		s := f.streamOf(obj)
		s.initial = append(s.initial, f.stamp(obj))
	}
	return f
}

// Prepare returns the function that sends an event, so that a clock can start right before it.
func (f *Feed) Prepare(change watch.EventType, obj client.Object) (send func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.streamOf(obj)
	event := watch.Event{Type: change, Object: s.form(f.stamp(obj))}
	return func() { s.events <- event }
}

// NewInformer is for cache.Options.
func (f *Feed) NewInformer(_ toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.streamOf(example)
	_, s.metadataOnly = example.(*metav1.PartialObjectMetadata)
	return toolscache.NewSharedIndexInformer(plainLists{&toolscache.ListWatch{
		ListWithContextFunc: func(context.Context, metav1.ListOptions) (runtime.Object, error) {
			list := &metav1.List{}
			for _, obj := range s.initial {
				list.Items = append(list.Items, runtime.RawExtension{Object: s.form(obj)})
			}
			return list, nil
		},
		WatchFuncWithContext: func(context.Context, metav1.ListOptions) (watch.Interface, error) {
			return watch.NewProxyWatcher(s.events), nil
		},
	}}, example, resync, indexers)
}

// plainLists tells the reflector not to ask for its list through the watch.
type plainLists struct{ *toolscache.ListWatch }

func (plainLists) IsWatchListSemanticsUnSupported() bool { return true }

func (f *Feed) streamOf(obj runtime.Object) *stream {
	gvk, err := apiutil.GVKForObject(obj, f.scheme)
	utilruntime.Must(err)
	if f.kinds[gvk] == nil {
		f.kinds[gvk] = &stream{gvk: gvk, events: make(chan watch.Event, backlog)}
	}
	return f.kinds[gvk]
}

// UID returns the one that the object of this name gets.
func UID(name string) types.UID { return types.UID("uid-" + name) }

func (f *Feed) stamp(obj client.Object) client.Object {
	f.version++
	obj.SetResourceVersion(strconv.Itoa(f.version))
	obj.SetUID(UID(obj.GetName()))
	return obj
}

func (s *stream) form(obj client.Object) runtime.Object {
	if !s.metadataOnly {
		return obj
	}
	partial := meta.AsPartialObjectMetadata(obj)
	partial.SetGroupVersionKind(s.gvk)
	return partial
}
