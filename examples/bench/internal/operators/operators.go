// Package operators implements each of the benchmark's controllers on every side.
package operators

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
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
	kindred "github.com/kindred-gen/kindred/runtime"
)

// Side is a way to write a controller.
type Side string

const (
	// Book is the style of the kubebuilder book.
	Book Side = "book"
	// Tuned adds what controller-runtime offers.
	Tuned Side = "tuned"
	// Custom is Tuned plus machinery written for the one workload.
	Custom Side = "custom"
	// Flux is Tuned inside the wrapper from fluxcd/pkg/runtime.
	Flux Side = "flux"
	// Bare has the informers and the queue, and no relations.
	Bare Side = "bare"
	// Limit is Tuned less all that a controller could save. It is fit only for the one workload.
	Limit Side = "limit"
	// Kindred is generated.
	Kindred Side = "kindred"
)

// Workers is every side's MaxConcurrentReconciles.
const Workers = 4

// Scheme knows every kind that the benchmark has a Go type for.
var Scheme = runtime.NewScheme()

func init() {
	utilruntime.Must(corev1.AddToScheme(Scheme))
	utilruntime.Must(benchv1.AddToScheme(Scheme))
}

// Setup adds one side's controller to a manager.
type Setup func(manager.Manager, Side, *Probe) error

// Operator is a controller in a manager of its own.
type Operator struct {
	Setup     Setup
	Side      Side
	Probe     *Probe
	Namespace string
	// NewInformer, if set, replaces the API server as the source of objects.
	NewInformer func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer
}

// Run serves until ctx ends. The managers of two sides differ only in the cache's transform.
func (o Operator) Run(ctx context.Context, cfg *rest.Config) error {
	cfg = rest.CopyConfig(cfg)
	cfg.QPS = -1
	mgr, err := manager.New(cfg, manager.Options{
		Scheme:  Scheme,
		Logger:  logr.Discard(),
		Metrics: server.Options{BindAddress: "0"},
		Cache: cache.Options{
			// DefaultNamespaces would add a REST mapping to each of the peers' reads.
			DefaultFieldSelector: fields.OneTermEqualSelector("metadata.namespace", o.Namespace),
			DefaultTransform:     o.Side.transform(),
			NewInformer:          o.NewInformer,
		},
		Controller: config.Controller{MaxConcurrentReconciles: Workers, SkipNameValidation: new(true), CacheSyncTimeout: time.Hour},
	})
	if err != nil {
		return err
	}
	if err := o.Setup(mgr, o.Side, o.Probe); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func (s Side) transform() toolscache.TransformFunc {
	strip := cache.TransformStripManagedFields()
	switch s {
	case Book:
		return nil
	case Custom:
		return func(obj any) (any, error) {
			if obj, ok := obj.(client.Object); ok && obj.GetAnnotations()[corev1.LastAppliedConfigAnnotation] != "" {
				obj.SetAnnotations(nil)
			}
			return strip(obj)
		}
	case Kindred:
		return func(obj any) (any, error) {
			obj, err := strip(obj)
			if err != nil {
				return nil, err
			}
			return kindred.TrimMetadata(obj)
		}
	default:
		return strip
	}
}
