package runtime

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kindred-gen/kindred/runtime/internal/engine"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
)

// Option configures a controller at run time. It overrides the markers.
type Option func(*engine.Options)

// WithControllerOptions sets controller-runtime's options. Reconciler and NewQueue must be unset.
func WithControllerOptions(opts controller.Options) Option {
	return func(o *engine.Options) { o.Controller = opts }
}

// WithPredicates lets only the primary's events that pass every predicate wake it. Under Setup, a
// primary that they reject whatever the event is not this controller's, and never runs.
func WithPredicates(predicates ...predicate.Predicate) Option {
	return func(o *engine.Options) { o.Predicates = append(o.Predicates, predicates...) }
}

// WithSources adds raw sources. What they enqueue notifies a running reconcile.
func WithSources(sources ...source.Source) Option {
	return func(o *engine.Options) { o.Sources = append(o.Sources, sources...) }
}

// WithController stores the controller in *into, so that sources can be added later with Watch.
func WithController(into *controller.Controller) Option {
	return func(o *engine.Options) { o.Expose = into }
}

// WithQuietWrites keeps an adopted reconciler's own writes from bringing it back, as under Setup.
func WithQuietWrites() Option {
	return func(o *engine.Options) { o.QuietWrites = true }
}

// WithCauses sets what Causes returns on a context made for a unit test.
func WithCauses(causes ...Cause) Option {
	return func(o *engine.Options) { o.Causes = append(o.Causes, causes...) }
}

// RelationOption configures a relation at run time.
type RelationOption func(*relation.Settings)

// Off turns the watch off. The relation wakes nobody, and its handle reads from the API server.
func Off() RelationOption { return func(s *relation.Settings) { s.Off = true } }

// Predicates lets only events that pass every predicate wake a primary. They run in the informer's
// callback on the cache's own objects, so they must be quick and change nothing.
func Predicates(predicates ...predicate.Predicate) RelationOption {
	return func(s *relation.Settings) { s.Predicates = append(s.Predicates, predicates...) }
}

// Namespace acts as the marker's literal namespace. On owns and watches, which have none, it
// relates only the objects in that namespace.
func Namespace(namespace string) RelationOption {
	return func(s *relation.Settings) { s.Namespace = namespace }
}

// CrossNamespace says whether a namespaced primary is related to objects in other namespaces.
func CrossNamespace(allow bool) RelationOption {
	return func(s *relation.Settings) { s.CrossNamespace = allow }
}

// Workers sets the number of workers on the relation's queue.
func Workers(count int) RelationOption { return func(s *relation.Settings) { s.Workers = count } }

// Debounce waits for this much quiet before waking a primary, and at most ten times as long.
// Zero wakes it at once for every change.
func Debounce(quiet time.Duration) RelationOption {
	return func(s *relation.Settings) { s.Pace = schedule.Pace{Quiet: quiet} }
}

// Window wakes a primary at once for the first change, and once more for all that follow within
// the window. The default is a window of 250 ms.
func Window(window time.Duration) RelationOption {
	return func(s *relation.Settings) { s.Pace = schedule.Pace{Window: window} }
}

// Cache watches through another cache of the same cluster, such as one with a filter. Add that
// cache to the manager too.
func Cache(other cache.Cache) RelationOption { return func(s *relation.Settings) { s.Cache = other } }
