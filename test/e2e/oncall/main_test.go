package oncall

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/internal/controlplane"
	"github.com/kindred-gen/kindred/internal/reach"
	"github.com/kindred-gen/kindred/runtime/inspect"
	v1 "github.com/kindred-gen/kindred/test/e2e/children/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/harness"
	"github.com/kindred-gen/kindred/test/e2e/oncall/generated/desk"
)

var (
	plane  *controlplane.Plane
	scheme = runtime.NewScheme()
	admin  client.Client
	must   = harness.Must
)

type suite struct{ *testing.M }

func (s suite) Run() (code int) {
	var err error
	admin, err = client.New(plane.Config, client.Options{Scheme: scheme})
	utilruntime.Must(err)
	admin = client.WithFieldOwner(admin, "creator")
	return s.M.Run()
}

func TestMain(m *testing.M) {
	harness.SilenceGlobalLoggers()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	v1.AddToScheme(scheme)
	os.Exit(controlplane.Run(suite{m}, &plane, controlplane.Options{CRDs: []string{"../children/config/crd"}}))
}

type logic func(*desk.Context) (reconcile.Result, error)

// rig runs the desk controller for the Parent "p", with inspection on.
type rig struct {
	*harness.Rig
	parent  *v1.Parent
	address string
	logic   atomic.Pointer[logic]
	bell    chan desk.Waker
}

// listener lets the system choose the metrics server's port.
func listener(t *testing.T) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, l.Close())
	return l.Addr().String()
}

func newRig(t *testing.T, do logic, tweaks ...harness.Tweak) *rig {
	r := &rig{address: listener(t), bell: make(chan desk.Waker, 1)}
	r.Rig = harness.NewRig(t, admin, plane.Config, harness.Namespace(t, admin),
		append(tweaks, func(_ *rest.Config, o *manager.Options) { o.Metrics.BindAddress = r.address })...)
	r.logic.Store(&do)
	r.parent = &v1.Parent{ObjectMeta: r.Named("p")}
	r.Create(r.parent)
	return r
}

// launch returns once the metrics server listens.
func (r *rig) launch(opts ...desk.Option) {
	r.T.Helper()
	must(r.T, desk.Setup(r.Manager, r, opts...))
	must(r.T, inspect.Register(r.Manager))
	r.Manager.StartFor(r.T)
	harness.Eventually(r.T, func() error {
		connection, err := net.Dial("tcp", r.address)
		if err == nil {
			err = connection.Close()
		}
		return err
	})
}

func (r *rig) start(opts ...desk.Option) *rig {
	r.T.Helper()
	r.launch(opts...)
	r.Settle()
	return r
}

// edit changes the Parent, and with it what its runs do.
func (r *rig) edit(do logic) {
	r.T.Helper()
	r.logic.Store(&do)
	r.Patch(r.parent, fmt.Sprintf(`{"spec":{"revision":%d}}`, r.parent.Spec.Revision+1))
}

func (r *rig) Reconcile(ctx *desk.Context, _ *v1.Parent) (reconcile.Result, error) {
	if do := *r.logic.Load(); do != nil {
		return do(ctx)
	}
	return reconcile.Result{}, nil
}

func (*rig) FilterSelected(_ *v1.Parent, c desk.Change[*corev1.ConfigMap]) bool {
	return c.New == nil || c.New.Data["veto"] == ""
}

func (*rig) MapMapped(_ context.Context, quota *corev1.ResourceQuota) ([]client.ObjectKey, error) {
	return []client.ObjectKey{{Name: quota.Name}}, nil
}

func (r *rig) RunBell(_ context.Context, wake desk.Waker) error {
	r.bell <- wake
	return nil
}

func ask[T any](r *rig, question string, query ...string) (T, error) {
	values := url.Values{}
	for i := 0; i < len(query); i += 2 {
		values.Set(query[i], query[i+1])
	}
	return reach.Ask[T](r.T.Context(), reach.Options{URL: "http://" + r.address}, question, values)
}

// why settles first.
func (r *rig) why() answer.Why {
	r.T.Helper()
	r.Settle()
	why, err := ask[answer.Why](r, "why", "controller", "desk", "object", r.Namespace+"/p")
	must(r.T, err)
	return why
}

// wantText compares texts in which "ns" stands for the rig's namespace.
func (r *rig) wantText(what string, got any, wanted string) {
	r.T.Helper()
	harness.Want(r.T, what, strings.ReplaceAll(fmt.Sprint(got), r.Namespace, "ns"), wanted)
}

func (r *rig) labelled(name string) *corev1.ConfigMap {
	c := &corev1.ConfigMap{ObjectMeta: r.Named(name)}
	c.Labels = map[string]string{"parent": "p"}
	return c
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("want an error with %q, got: %v", part, err)
		}
	}
}
