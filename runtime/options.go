package runtime

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Option configures a controller at run time. It overrides the markers.
type Option func(*options)

type options struct {
	controller controller.Options
	predicates []predicate.Predicate
	sources    []source.Source
	expose     *controller.Controller
	causes     []Cause
	relations  []relationOptions
}

// relationOptions applies to every kind of the relation when kind is zero.
type relationOptions struct {
	relation string
	kind     schema.GroupVersionKind
	options  []RelationOption
}

// WithControllerOptions sets controller-runtime's options. Reconciler and NewQueue must be unset.
func WithControllerOptions(opts controller.Options) Option {
	return func(o *options) { o.controller = opts }
}

// WithPredicates lets only the primary's events that pass every predicate wake it.
func WithPredicates(predicates ...predicate.Predicate) Option {
	return func(o *options) { o.predicates = append(o.predicates, predicates...) }
}

// WithSources adds raw sources. What they enqueue notifies a running reconcile.
func WithSources(sources ...source.Source) Option {
	return func(o *options) { o.sources = append(o.sources, sources...) }
}

// WithController stores the controller in *into, so that sources can be added later with Watch.
func WithController(into *controller.Controller) Option {
	return func(o *options) { o.expose = into }
}

// WithCauses sets what Causes returns on a context made for a unit test.
func WithCauses(causes ...Cause) Option {
	return func(o *options) { o.causes = append(o.causes, causes...) }
}

// Configure applies options to every kind of a relation.
func Configure(relation string, opts ...RelationOption) Option {
	return ConfigureKind(relation, Kind{}, opts...)
}

// ConfigureKind applies options to one kind of a relation.
func ConfigureKind(relation string, kind Kind, opts ...RelationOption) Option {
	return func(o *options) { o.relations = append(o.relations, relationOptions{relation, kind.GVK, opts}) }
}

// RelationOption configures a relation at run time.
type RelationOption func(*settings)

// settings is what markers set and options override.
type settings struct {
	off            bool
	predicates     []predicate.Predicate
	namespace      string
	crossNamespace bool
	workers        int
	pace           pacing
	cache          cache.Cache
}

// Off turns the watch off. The relation wakes nobody, and its handle reads from the API server.
func Off() RelationOption { return func(s *settings) { s.off = true } }

// Predicates lets only events that pass every predicate wake a primary. They run in the informer's
// callback on the cache's own objects, so they must be quick and change nothing.
func Predicates(predicates ...predicate.Predicate) RelationOption {
	return func(s *settings) { s.predicates = append(s.predicates, predicates...) }
}

// Namespace acts as the marker's literal namespace. On owns and watches, which have none, it
// relates only the objects in that namespace.
func Namespace(namespace string) RelationOption {
	return func(s *settings) { s.namespace = namespace }
}

// CrossNamespace says whether a namespaced primary is related to objects in other namespaces.
func CrossNamespace(allow bool) RelationOption {
	return func(s *settings) { s.crossNamespace = allow }
}

// Workers sets the number of workers on the relation's queue.
func Workers(count int) RelationOption { return func(s *settings) { s.workers = count } }

// Debounce waits for this much quiet before waking a primary, and at most ten times as long.
// Zero wakes it at once for every change.
func Debounce(quiet time.Duration) RelationOption {
	return func(s *settings) { s.pace = pacing{quiet: quiet} }
}

// Window wakes a primary at once for the first change, and once more for all that follow within
// the window. The default is a window of 250 ms.
func Window(window time.Duration) RelationOption {
	return func(s *settings) { s.pace = pacing{window: window} }
}

// Cache watches through another cache of the same cluster, such as one with a filter. Add that
// cache to the manager too.
func Cache(other cache.Cache) RelationOption { return func(s *settings) { s.cache = other } }
