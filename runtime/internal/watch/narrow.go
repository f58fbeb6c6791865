package watch

import (
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// Narrow returns a cache that treats the kind as the cluster's does, but holds only what the selector matches
// too. The caller starts it. It is nil where the cluster's cache is of another make, and has to serve as it is.
func Narrow(c cluster.Cluster, kind object.Kind, selector labels.Selector) (cache.Cache, error) {
	wanted, _ := selector.Requirements()
	options := cache.Options{HTTPClient: c.GetHTTPClient(), Scheme: c.GetScheme(), Mapper: c.GetRESTMapper(), DefaultNamespaces: map[string]cache.Config{}}
	namespaced, err := c.GetClient().IsObjectNamespaced(kind.New())
	for namespace, inner := range cachesOf(c.GetCache(), kind.GVK, namespaced || err != nil) {
		value := reflect.ValueOf(inner)
		filter, ok := field[labels.Selector](value, "selector", "Label")
		if !ok {
			return nil, nil
		} else if filter == nil {
			filter = labels.Everything()
		}
		config := cache.Config{LabelSelector: filter.Add(wanted...)}
		config.FieldSelector, _ = field[fields.Selector](value, "selector", "Field")
		config.Transform, _ = field[toolscache.TransformFunc](value, "transform")
		resync, _ := field[time.Duration](value, "resync")
		options.DefaultNamespaces[namespace], options.SyncPeriod = config, &resync
		options.NewInformer, _ = field[func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer](value, "newInformer")
		options.DefaultWatchErrorHandler, _ = field[toolscache.WatchErrorHandlerWithContext](value, "watchErrorHandler")
	}
	options.DefaultLabelSelector = selector
	if all, ok := options.DefaultNamespaces[""]; ok && len(options.DefaultNamespaces) == 1 {
		options.DefaultNamespaces, options.DefaultLabelSelector, options.DefaultFieldSelector, options.DefaultTransform = nil, all.LabelSelector, all.FieldSelector, all.Transform
	}
	return cache.New(c.GetConfig(), options)
}
