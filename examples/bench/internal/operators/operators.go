// Package operators implements each of the benchmark's controllers on every side.
package operators

import (
	"context"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/handwritten"
	dbv1 "github.com/kindred-gen/kindred/examples/database/api/v1"
	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/inspect"
)

// Side is a way to write a controller.
type Side string

const (
	// Book is the style of the kubebuilder book.
	Book Side = "book"
	// Tuned adds what controller-runtime offers.
	Tuned Side = "tuned"
	// Copying is Tuned, but a run's reads return copies, as Get and List of a handle do.
	Copying Side = "copying"
	// Custom is Tuned or Update, plus machinery written for the one workload.
	Custom Side = "custom"
	// Flux is Tuned with a package from fluxcd/pkg.
	Flux Side = "flux"
	// Bare has the informers and the queue, and no relations.
	Bare Side = "bare"
	// Apply is the database operator with server-side apply, for the children that differ.
	Apply Side = "apply"
	// PlainApply applies every child in every run.
	PlainApply Side = "plain-apply"
	// Update is the database operator with CreateOrUpdate.
	Update Side = "update"
	// Consistent is Tuned or Update, with a client that reads its own writes.
	Consistent Side = "consistent"
	// Kindred is generated.
	Kindred Side = "kindred"
)

// ShardLabel says which replica an object is for.
const ShardLabel = "bench.example.com/shard"

// Workers is every side's MaxConcurrentReconciles, except in the database operator.
const Workers = 4

// Scheme knows every kind that the benchmark has a Go type for.
var Scheme = runtime.NewScheme()

func init() {
	for _, add := range []func(*runtime.Scheme) error{corev1.AddToScheme, appsv1.AddToScheme, rbacv1.AddToScheme, benchv1.AddToScheme, dbv1.AddToScheme} {
		utilruntime.Must(add(Scheme))
	}
}

// Setup adds one side's controller to a manager.
type Setup func(manager.Manager, Operator) error

// Settings say what an operator is to see and do, beyond its side's way.
type Settings struct {
	// Namespace, if set, is the only one in the cache.
	Namespace string
	// Shard, if set, is the ShardLabel of the Clusters, Apps and ConfigMaps in the cache.
	Shard string
	// RememberSecrets gives any hand-written database operator the Custom side's cache of Secrets.
	RememberSecrets bool
	// Inspect calls inspect.Register.
	Inspect bool
}

// Operator is a controller in a manager of its own.
type Operator struct {
	Setup Setup
	Side  Side
	Probe *Probe
	Settings
	// NewInformer is optional.
	NewInformer func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer
}

// Run serves until ctx ends.
func (o Operator) Run(ctx context.Context, cfg *rest.Config) error {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1
	mgr, err := manager.New(cfg, manager.Options{
		Scheme:     Scheme,
		Logger:     logr.Discard(),
		Metrics:    server.Options{BindAddress: "0"},
		Cache:      o.cache(),
		Client:     client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(o.Side == Consistent)}},
		Controller: config.Controller{MaxConcurrentReconciles: Workers, SkipNameValidation: new(true), CacheSyncTimeout: time.Hour},
	})
	if err == nil && o.Inspect {
		err = inspect.Register(inspected{mgr, o.Probe})
	}
	if err != nil {
		return err
	}
	if err := o.Setup(mgr, o); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// inspected hands the probe what the metrics server would serve.
type inspected struct {
	manager.Manager
	probe *Probe
}

func (m inspected) AddMetricsServerExtraHandler(_ string, handler http.Handler) error {
	m.probe.Inspection = handler
	return nil
}

// Label tells the operator's profiles from those of the other sides.
func (o Operator) Label() string {
	if o.Inspect {
		return "inspected"
	}
	return string(o.Side)
}

func (o Operator) cache() cache.Options {
	options := cache.Options{DefaultTransform: trim, NewInformer: o.NewInformer, ByObject: map[client.Object]cache.ByObject{}}
	switch {
	case o.Shard != "" && o.Side != Kindred:
		options.ByObject = handwritten.Filters()
	case o.Side == Book:
		options.DefaultTransform = nil
	case o.Side == Tuned:
		options.DefaultTransform = stripManagedFields
	}
	if o.Namespace != "" {
		// DefaultNamespaces would add a REST mapping to each of the peers' reads.
		options.DefaultFieldSelector = fields.OneTermEqualSelector("metadata.namespace", o.Namespace)
	}
	if o.Shard != "" {
		for _, kind := range []client.Object{&dbv1.Cluster{}, &benchv1.App{}, &corev1.ConfigMap{}} {
			options.ByObject[kind] = cache.ByObject{Label: labels.SelectorFromSet(labels.Set{ShardLabel: o.Shard})}
		}
	}
	return options
}

var stripManagedFields = cache.TransformStripManagedFields()

// trim also drops the last-applied annotation from metadata, which takes a few lines by hand.
func trim(obj any) (any, error) {
	obj, err := stripManagedFields(obj)
	if err != nil {
		return nil, err
	}
	return kindred.TrimMetadata(obj)
}
