// Command database runs a replicated database for each Cluster.
package main

//go:generate go tool kindred generate

import (
	"flag"
	"os"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	dbv1 "github.com/kindred-gen/kindred/examples/database/api/v1"
	"github.com/kindred-gen/kindred/examples/database/controller"
	kindred "github.com/kindred-gen/kindred/runtime"
)

func init() { utilruntime.Must(dbv1.AddToScheme(scheme.Scheme)) }

func main() {
	flag.Parse()
	ctrl.SetLogger(zap.New())
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics: metricsserver.Options{BindAddress: "0"},
		Cache:   cache.Options{DefaultTransform: kindred.TrimMetadata},
	})
	if err == nil {
		err = controller.Setup(mgr)
	}
	if err == nil {
		err = mgr.Start(ctrl.SetupSignalHandler())
	}
	if err != nil {
		ctrl.Log.Error(err, "Operator failed")
		os.Exit(1)
	}
}
