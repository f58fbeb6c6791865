package core

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/app"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/feed"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/missingprimary"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/missingsecondary"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// idle is a reconciler that does nothing.
type idle[C, P any] struct{}

func (idle[C, P]) Reconcile(C, P) (reconcile.Result, error) { return reconcile.Result{}, nil }

// awaitError gives up long before the two minutes after which controller-runtime would speak.
func (r *rig) awaitError(parts ...string) {
	r.t.Helper()
	began := time.Now()
	harness.Until(r.t, "an error names "+strings.Join(parts, " and "), func() bool { return len(r.log.Errors(parts...)) > 0 })
	r.t.Logf("after %v: %s", time.Since(began).Round(10*time.Millisecond), r.log.Errors(parts...)[0])
}

func TestMissingPermissionIsNamed(t *testing.T) {
	t.Parallel()
	r := newAppRig(t, withRole(t, "testdata/role-without-secrets.yaml")).setup()
	must(t, feed.Setup(r.mgr, &feeder{}))
	r.create(r.app)
	r.mgr.StartFor(t)

	r.awaitError("relation Token", "get, list and watch on secrets")
	// The manager's other controller is not held up.
	r.awaitRun(r.app, app.RelationPrimary)
	want(t, "errors about anything else", len(r.log.Errors("Cannot watch")), len(r.log.Errors("Cannot watch", "secrets")))
}

func TestMissingCRDIsNamed(t *testing.T) {
	cases(t, map[string]func(*rig, controller.Options) (relation string, err error){
		"secondary": func(r *rig, options controller.Options) (string, error) {
			return "Widget", missingsecondary.Setup(r.mgr, idle[*missingsecondary.Context, *corev1.ConfigMap]{}, missingsecondary.WithControllerOptions(options))
		},
		"primary": func(r *rig, options controller.Options) (string, error) {
			return "Primary", missingprimary.Setup(r.mgr, idle[*missingprimary.Context, *unstructured.Unstructured]{}, missingprimary.WithControllerOptions(options))
		},
	}, func(t *testing.T, setup func(*rig, controller.Options) (string, error)) {
		r := newRig(t)
		relation, err := setup(r, controller.Options{CacheSyncTimeout: 4 * time.Second})
		must(t, err)
		stopped := make(chan error, 1)
		go func() { stopped <- r.mgr.Start(t.Context()) }()

		parts := []string{"relation " + relation, "widgets.absent.example.com", "install its CRD"}
		r.awaitError(append(parts, "Cannot watch")...)
		err = harness.Receive(t, "the manager to give up", stopped)
		for _, part := range parts {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("the manager's error does not say %q: %v", part, err)
			}
		}
	})
}

// A cache with DefaultNamespaces waits for each handler to sync in a goroutine that nothing can stop.
// controller-runtime leaks it for any controller that stops before then.
var upstreamLeaks = []goleak.Option{
	goleak.IgnoreTopFunction("sigs.k8s.io/controller-runtime/pkg/cache.newMultiNamespaceInformer.func1"),
	goleak.IgnoreTopFunction("sigs.k8s.io/controller-runtime/pkg/cache.newMultiNamespaceInformerHandlerRegistration.func1"),
}

func TestStoppingLeavesNoGoroutine(t *testing.T) {
	for name, run := range map[string]func(t *testing.T, namespace string){
		"busy": func(t *testing.T, namespace string) {
			r := appRigOn(newRigIn(t, namespace))
			var waiting, hanging, failing atomic.Bool
			r.usual = func(ctx *app.Context, obj *v1.App) (reconcile.Result, error) {
				if valueOf(obj) == "wait" {
					wait, stop := ctx.UntilEnqueued(ctx.Primary)
					defer stop()
					waiting.Store(true)
					<-wait.Done()
				}
				return reconcile.Result{RequeueAfter: time.Hour}, nil
			}
			r.setup(app.ConfigureConfig(app.Debounce(time.Hour)))
			must(t, feed.Setup(r.mgr, &feeder{enter: func(ctx context.Context, hook string) error {
				if hook == "MapTopics" {
					failing.Store(true)
					return errBroken
				}
				hanging.Store(true)
				<-ctx.Done()
				return ctx.Err()
			}}))
			r.create(r.app)
			r.start()
			r.create(r.config, withValue(&v1.App{ObjectMeta: r.named("waits")}, "wait"))
			harness.Until(t, "everything is busy", func() bool { return waiting.Load() && hanging.Load() && failing.Load() })
		},
		"leader and standby": func(t *testing.T, namespace string) {
			leader, standby := newReplica(t, namespace), newReplica(t, namespace)
			token := leader.secret("token")
			leader.create(token, leader.feed("feed", token.Name))
			leader.start()
			standby.mgr.StartFor(t)
			standby.awaitWarm(token)
		},
		"waiting for a CRD": func(t *testing.T, namespace string) {
			r := newRigIn(t, namespace)
			must(t, missingsecondary.Setup(r.mgr, idle[*missingsecondary.Context, *corev1.ConfigMap]{}))
			r.mgr.StartFor(t)
			r.awaitError("install its CRD")
		},
	} {
		// This also opens the connection that every client shares.
		namespace := harness.Namespace(t, admin)
		before := goleak.IgnoreCurrent()
		t.Run(name, func(t *testing.T) { run(t, namespace) })
		harness.Eventually(t, func() error { return goleak.Find(append(upstreamLeaks, before)...) })
	}
}
