//go:build browser

package browser

import (
	"net"
	"os"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/runtime/inspect"
	"github.com/kindred-gen/kindred/test/browser/generated/access"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

var (
	plane *controlplane.Plane
	must  = harness.Must
)

func TestMain(m *testing.M) {
	harness.SilenceGlobalLoggers()
	os.Exit(controlplane.Run(m, &plane, controlplane.Options{}))
}

// rig is an operator with inspection on.
type rig struct {
	*harness.Rig
	address string
}

type accessLogic func(*access.Context, *rbacv1.Role) error

func (do accessLogic) Reconcile(ctx *access.Context, role *rbacv1.Role) (reconcile.Result, error) {
	return reconcile.Result{}, do(ctx, role)
}

func newRig(t *testing.T, namespace string, do accessLogic, tweaks ...harness.Tweak) *rig {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	config := rest.CopyConfig(plane.Config)
	config.QPS = -1
	admin, err := client.New(config, client.Options{FieldOwner: "kubectl"})
	must(t, err)
	r := &rig{address: free.Addr().String()}
	r.Rig = harness.NewRig(t, admin, plane.Config, namespace, append(tweaks, func(_ *rest.Config, o *manager.Options) {
		o.Metrics.BindAddress, o.Logger = r.address, logr.Discard()
	})...)
	r.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	must(t, access.Setup(r.Manager, do))
	must(t, inspect.Register(r.Manager))
	return r
}

// start returns once the metrics server listens.
func (r *rig) start() (stop func()) {
	stop = r.Manager.StartFor(r.T)
	harness.Eventually(r.T, func() error {
		connection, err := net.Dial("tcp", r.address)
		if err == nil {
			err = connection.Close()
		}
		return err
	})
	return stop
}

func (r *rig) page() string { return "http://" + r.address + answer.Path }
