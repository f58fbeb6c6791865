// Command reloader rolls Deployments when a Secret or ConfigMap that their Pods use changes.
package main

import (
	"flag"
	"os"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/kindred-gen/kindred/examples/reloader/internal/generated/reloader"
	kindred "github.com/kindred-gen/kindred/runtime"
)

// optIn is the label that a Deployment needs to be looked after.
var optIn = labels.Set{"reloader.example.com/enabled": "true"}

func managerOptions() ctrl.Options {
	return ctrl.Options{
		Metrics: metricsserver.Options{BindAddress: "0"},
		Cache: cache.Options{
			// Without it, kubectl's last-applied annotation brings each Secret's body into the cache.
			DefaultTransform: kindred.TrimMetadata,
			ByObject:         map[client.Object]cache.ByObject{&appsv1.Deployment{}: {Label: optIn.AsSelector()}},
		},
	}
}

func main() {
	flag.Parse()
	ctrl.SetLogger(zap.New())
	if err := run(); err != nil {
		ctrl.Log.Error(err, "Reloader failed")
		os.Exit(1)
	}
}

func run() error {
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), managerOptions())
	if err != nil {
		return err
	}
	if err := reloader.Setup(mgr, Reloader{}); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}
