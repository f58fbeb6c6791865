// Command demo runs the Store operator on a local control plane, makes a few changes, prints
// which change woke which reconcile, and asks the operator why. Run it from the module's root.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	shopv1 "github.com/kindred-gen/kindred/examples/shop/api/v1"
	"github.com/kindred-gen/kindred/examples/shop/internal/controller"
	"github.com/kindred-gen/kindred/internal/controlplane"
	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/inspect"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
)

func main() {
	// The tour prints every run with its error, so the log would only repeat it.
	quiet := zap.New(zap.WriteTo(io.Discard))
	ctrl.SetLogger(quiet)
	klog.SetLogger(quiet)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Stdout)
	interrupted := ctx.Err() != nil
	stop()
	if interrupted {
		os.Exit(130)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	if err := shopv1.AddToScheme(scheme.Scheme); err != nil {
		return err
	}
	fmt.Fprintln(out, "Starting etcd and kube-apiserver on loopback. There are no nodes, so the demo plays the Pods.")
	plane, err := controlplane.Start(controlplane.Options{CRDs: []string{"config/crd/bases"}})
	if err != nil {
		return err
	}
	defer func() {
		fmt.Fprintln(out, "\nStopping the control plane and removing its files.")
		err = errors.Join(err, plane.Stop())
	}()

	t := &tour{out: out, probeFailed: make(chan struct{}, 1)}
	if t.client, err = client.New(plane.Config, client.Options{}); err != nil {
		return err
	}
	operator, err := plane.ServiceAccount(ctx, "config/rbac/role.yaml")
	if err != nil {
		return err
	}
	address, err := freeAddress()
	if err != nil {
		return err
	}
	t.manager, err = kindredtest.NewManager(operator, ctrl.Options{
		Cache:   cache.Options{DefaultTransform: kindred.TrimMetadata},
		Metrics: metricsserver.Options{BindAddress: address},
	})
	if err != nil {
		return err
	}
	if err := inspect.Register(t.manager); err != nil {
		return err
	}
	if err := (&controller.StoreReconciler{Probe: t.probe}).SetupWithManager(t.manager); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan error)
	go func() { stopped <- t.manager.Start(ctx) }()
	if err = t.run(ctx); err == nil {
		err = askWhy(ctx, out, address)
	}
	cancel()
	return errors.Join(err, <-stopped)
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func askWhy(ctx context.Context, out io.Writer, address string) error {
	why := exec.CommandContext(ctx, "go", "tool", "kindred", "why", "store", corner.String(), "--url", "http://"+address)
	why.Stdout, why.Stderr = out, out
	fmt.Fprintf(out, "\nAsk the operator itself, as you would on call.\n$ %s\n", strings.Join(why.Args, " "))
	return why.Run()
}
