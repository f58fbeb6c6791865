// Command manager runs the Store operator.
package main

import (
	"flag"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	shopv1 "github.com/kindred-gen/kindred/examples/shop/api/v1"
	"github.com/kindred-gen/kindred/examples/shop/internal/controller"
	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/inspect"
	// +kubebuilder:scaffold:imports
)

var (
	scheme   = runtime.NewScheme()
	setupLog = ctrl.Log.WithName("setup")
)

func init() {
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))

	utilruntime.Must(shopv1.AddToScheme(scheme))
	// +kubebuilder:scaffold:scheme
}

// kindred why asks with a token of the operator's own account.
// +kubebuilder:rbac:urls=/debug/kindred/*,verbs=get

func main() {
	metricsAddr := flag.String("metrics-bind-address", "0", "The address the metrics endpoint binds to, or 0 for none.")
	opts := zap.Options{Development: true}
	opts.BindFlags(flag.CommandLine)
	flag.Parse()

	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&opts)))

	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Scheme:  scheme,
		Metrics: metricsserver.Options{BindAddress: *metricsAddr},
		// Without it, kubectl's last-applied annotation brings each Secret's body into the cache.
		Cache: cache.Options{DefaultTransform: kindred.TrimMetadata},
	})
	if err != nil {
		setupLog.Error(err, "Failed to start manager")
		os.Exit(1)
	}

	if err := (&controller.StoreReconciler{Probe: controller.ProbeHTTP}).SetupWithManager(mgr); err != nil {
		setupLog.Error(err, "Failed to create controller", "controller", "store")
		os.Exit(1)
	}
	// +kubebuilder:scaffold:builder

	if err := inspect.Register(mgr); err != nil {
		setupLog.Error(err, "Failed to set up inspection")
		os.Exit(1)
	}

	setupLog.Info("Starting manager")
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		setupLog.Error(err, "Failed to run manager")
		os.Exit(1)
	}
}
