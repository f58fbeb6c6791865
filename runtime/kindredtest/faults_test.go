package kindredtest_test

import (
	"context"
	"crypto/rand"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/kindredtest"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

// operator is a reconciler of ConfigMaps that also has its manager.
type operator func(mgr manager.Manager, run *kindred.Run, obj *corev1.ConfigMap) error

// bench is an operator in a namespace of its own.
type bench struct {
	kindredtest.Faults
	t   *testing.T
	app metav1.ObjectMeta
}

func newBench(t *testing.T, op operator) *bench {
	t.Parallel()
	b := &bench{t: t, app: metav1.ObjectMeta{Namespace: newNamespace(t), Name: "app", Annotations: map[string]string{"secret": "token"}}}
	b.Faults = kindredtest.Faults{Config: config, Options: confinedTo(b.app.Namespace), Setup: func(mgr manager.Manager) error {
		return setup(mgr, func(run *kindred.Run, obj *corev1.ConfigMap) (reconcile.Result, error) {
			return reconcile.Result{}, op(mgr, run, obj)
		})
	}}
	return b
}

func (b *bench) primary() *corev1.ConfigMap { return &corev1.ConfigMap{ObjectMeta: *b.app.DeepCopy()} }

func (b *bench) create(ctx context.Context, c client.Client) error { return c.Create(ctx, b.primary()) }

// test also checks that nothing is left.
func (b *bench) test(steps ...kindredtest.Step) *recorder {
	b.t.Helper()
	count := func() int {
		var configs corev1.ConfigMapList
		var secrets corev1.SecretList
		must(b.t, errors.Join(admin.List(b.t.Context(), &configs, client.InNamespace(b.app.Namespace)), admin.List(b.t.Context(), &secrets, client.InNamespace(b.app.Namespace))))
		return len(configs.Items) + len(secrets.Items)
	}
	test, before := &recorder{T: b.t}, count()
	b.Test(test, steps...)
	if after := count(); after != before {
		b.t.Errorf("the namespace had %d objects, and has %d", before, after)
	}
	return test
}

func (b *bench) wantPass(summary string, steps ...kindredtest.Step) {
	b.t.Helper()
	if test := b.test(steps...); len(test.failures) > 0 || !regexp.MustCompile(summary).MatchString(test.logs[0]) {
		b.t.Errorf("want a pass with %q, got %q and the log %q", summary, test.failures, test.logs)
	}
}

func ensure(run *kindred.Run, obj client.Object) error {
	return client.IgnoreAlreadyExists(run.Client().Create(run, obj))
}

func makesBOnlyWithA(_ manager.Manager, run *kindred.Run, obj *corev1.ConfigMap) error {
	if err := run.Client().Create(run, secretOf(obj, "a")); err != nil {
		return client.IgnoreAlreadyExists(err)
	}
	return run.Client().Create(run, secretOf(obj, "b"))
}

func makesBoth(_ manager.Manager, run *kindred.Run, obj *corev1.ConfigMap) error {
	return errors.Join(ensure(run, secretOf(obj, "a")), ensure(run, secretOf(obj, "b")))
}

func TestFaultsCatchAHalfDoneRunAndReplayIt(t *testing.T) {
	b := newBench(t, makesBOnlyWithA)
	b.Seed = 7
	failure := b.test(b.create).wantFailure()
	want := "seed 7, fault in step 1: restart after create Secret a\nafter step 1, the state is not what it is without faults:\n" +
		"  Secret " + b.app.Namespace + "/b: missing\n" + `to replay it, set Seed: 7, Only: "step 1: restart after create Secret a"`
	if failure != want {
		t.Fatalf("got:\n%s\nwant:\n%s", failure, want)
	}
	b.Only = "step 1: restart after create Secret a"
	b.test(b.create).wantFailure(want)
	b.Only = "step 1: lost response to create Secret a"
	b.test(b.create).wantFailure(b.Only, "/b: missing")
	b.Only = "step 1: failure of create Secret a"
	b.wantPass("withstood 1 of", b.create)
}

func TestFaultsAreEnumeratedInTheSeedsOrder(t *testing.T) {
	b := newBench(t, makesBoth)
	b.Only = "none such"
	list := func(seed uint64) []string {
		b.Seed = seed
		return strings.Split(b.test(b.create).wantFailure(`has no fault "none such"`), "\n")[1:]
	}
	first, again, other := list(1), list(1), list(2)
	if !slices.Equal(first, again) || slices.Equal(first, other) {
		t.Errorf("want one order for each seed, got:\n%q\n%q\n%q", first, again, other)
	}
	wantParts(t, strings.Join(first[:2], "\n"), "restart after create Secret a", "restart after create Secret b")
	wantParts(t, strings.Join(first, "\n"), "downtime", "failure of create Secret b", "lost response to create Secret b",
		"lagging watch of Secret", "watch of Secret cut at event 2", "watch of ConfigMap cut at event 1", ", with ")

	b.Only, b.Budget = "", 3
	b.wantPass("withstood 3 of 14 faults; 11 were not tried$", b.create)
	b.Budget = 0
	b.wantPass("withstood 14 of 14 faults$", b.create)
}

// The operator makes up names, times and a password, keeps a finalizer, and leaves a step to a timer.
func TestFaultsPassARightOperator(t *testing.T) {
	b := newBench(t, nil)
	b.app.Namespace += "-made"
	b.Options = confinedTo(b.app.Namespace)
	b.Options.Client.Cache = &client.CacheOptions{}
	declared := withSecret()
	declared.Finalizer = "example.com/cleanup"
	b.Setup = func(mgr manager.Manager) error {
		return wiring.Setup(mgr, declared, func(run *kindred.Run, obj *corev1.ConfigMap) (reconcile.Result, error) {
			var list corev1.SecretList
			if err := run.Client().List(run, &list, client.InNamespace(obj.Namespace)); err != nil {
				return reconcile.Result{}, err
			} else if len(list.Items) == 0 {
				password := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: obj.Namespace, GenerateName: "password-"}, StringData: map[string]string{"it": rand.Text()}}
				return reconcile.Result{RequeueAfter: time.Hour}, run.Client().Create(run, password)
			} else if obj.Data != nil {
				return reconcile.Result{}, nil
			}
			obj.Data = map[string]string{"secret": list.Items[0].Name, "since": strconv.FormatInt(time.Now().Unix(), 10)}
			return reconcile.Result{}, run.Client().Update(run, obj)
		}, func(run *kindred.Run, obj *corev1.ConfigMap) (reconcile.Result, error) {
			return reconcile.Result{}, run.Client().DeleteAllOf(run, &corev1.Secret{}, client.InNamespace(obj.Namespace))
		})
	}
	b.Budget = 12
	b.wantPass(`withstood 1\d of \d\d faults`,
		func(ctx context.Context, c client.Client) error {
			return errors.Join(c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: b.app.Namespace}}), b.create(ctx, c))
		},
		func(ctx context.Context, c client.Client) error { return c.Delete(ctx, b.primary()) },
	)
}

func TestFaultsCatchADroppedError(t *testing.T) {
	b := newBench(t, func(_ manager.Manager, run *kindred.Run, obj *corev1.ConfigMap) error {
		_ = ensure(run, secretOf(obj, "a"))
		return nil
	})
	b.test(b.create).wantFailure("failure of create Secret a", "/a: missing")
}

func TestFaultsCatchAStaleRead(t *testing.T) {
	b := newBench(t, nil)
	// Its own patch runs it again, and the manager's client does not show its own writes.
	b.Setup = func(mgr manager.Manager) error {
		if _, err := mgr.GetCache().GetInformer(context.Background(), &corev1.Secret{}); err != nil {
			return err
		}
		return wiring.Setup(mgr, primaryOnly("stale"), func(run *kindred.Run, obj *corev1.ConfigMap) (reconcile.Result, error) {
			var list corev1.SecretList
			if err := mgr.GetClient().List(run, &list); err != nil || len(list.Items) > 0 {
				return reconcile.Result{}, err
			}
			err := mgr.GetClient().Create(run, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: obj.Namespace, GenerateName: "job-"}})
			// Without faults, this is time enough for the cache.
			return reconcile.Result{RequeueAfter: time.Hour}, errors.Join(err, briefly(func() bool { return mgr.GetClient().List(run, &list) == nil && len(list.Items) > 0 }),
				mgr.GetClient().Patch(run, obj, client.RawPatch(types.MergePatchType, []byte(`{"data":{"started":"yes"}}`))))
		}, nil)
	}
	b.Only = "step 1: lagging watch of Secret"
	b.test(b.create).wantFailure("/job-*: got 2 of them, want 1")
}

// briefly waits for the condition, and gives up without complaint.
func briefly(done func() bool) error {
	err := wait.PollUntilContextTimeout(context.Background(), time.Millisecond, time.Second, true, func(context.Context) (bool, error) { return done(), nil })
	if wait.Interrupted(err) {
		return nil
	}
	return err
}

func TestFaultsCatchWhatARelistHides(t *testing.T) {
	b := newBench(t, nil)
	// It cleans up when it sees a Secret being deleted, and takes a tombstone for something else.
	b.Setup = func(mgr manager.Manager) error {
		informer, err := mgr.GetCache().GetInformer(context.Background(), &corev1.Secret{})
		if err != nil {
			return err
		}
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{DeleteFunc: func(obj any) {
			if _, ok := obj.(*corev1.Secret); ok {
				must(t, mgr.GetClient().Delete(context.Background(), b.primary()))
			}
		}})
		return err
	}
	steps := []kindredtest.Step{
		func(ctx context.Context, c client.Client) error {
			return errors.Join(b.create(ctx, c), c.Create(ctx, secretOf(b.primary(), "token")))
		},
		func(ctx context.Context, c client.Client) error { return c.Delete(ctx, secretOf(b.primary(), "token")) },
	}
	for _, b.Only = range []string{"step 2: watch of Secret cut at event 1", "step 2: downtime"} {
		b.test(steps...).wantFailure("after step 2", "ConfigMap "+b.app.Namespace+"/app: should not exist")
	}
	b.Only = "step 2: lagging watch of Secret"
	b.wantPass("withstood 1 of", steps...)
}

func TestFaultsCatchTwoPasswordsAndPrintNeither(t *testing.T) {
	b := newBench(t, func(mgr manager.Manager, run *kindred.Run, obj *corev1.ConfigMap) error {
		server, user, license := secretOf(obj, "server"), secretOf(obj, "user"), secretOf(obj, "license")
		server.StringData = map[string]string{"password": "hush-" + rand.Text()}
		user.StringData = server.StringData
		err := run.Client().Create(run, server)
		if apierrors.IsAlreadyExists(err) && obj.Data == nil {
			err = mgr.GetAPIReader().Get(run, client.ObjectKeyFromObject(license), license)
			obj.Data = map[string]string{"url": "db://" + string(license.Data["key"]) + "@host", "attempts": "2"}
			user.StringData["hush"] = "hush-hush"
			err = errors.Join(err, run.Client().Update(run, obj))
		}
		return errors.Join(client.IgnoreAlreadyExists(err), ensure(run, user))
	})
	license := secretOf(b.primary(), "license")
	license.StringData = map[string]string{"key": "hush-licensed"}
	must(t, admin.Create(t.Context(), license))
	b.Only, b.Ignore = "step 1: restart after create Secret server", []string{".data.attempts"}
	failure := b.test(b.create).wantFailure(
		"/user .data.password: should equal Secret "+b.app.Namespace+"/server .data.password",
		"/user .data.hush: got <secret>, want nothing", `/app .data.url: got "db://<secret>@host", want nothing`)
	// The second is how base64 begins them.
	if strings.Contains(failure, "hush-") || strings.Contains(failure, "aHVzaC") || strings.Contains(failure, "attempts") {
		t.Errorf("too much is shown:\n%s", failure)
	}
}

// A fault decides whether the child is made at all, but a cluster's garbage collector would not let it stay.
func TestFaultsLeaveOutWhatHasLostItsOwner(t *testing.T) {
	b := newBench(t, func(_ manager.Manager, run *kindred.Run, obj *corev1.ConfigMap) error {
		child := secretOf(obj, "child")
		child.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(obj, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
		if err := run.Client().Delete(run, obj); err != nil {
			return client.IgnoreNotFound(err)
		}
		return ensure(run, child)
	})
	b.Only = "step 1: restart after delete ConfigMap app"
	b.wantPass("withstood 1 of", b.create)
}

func TestFaultsLeaveOthersObjectsAlone(t *testing.T) {
	b := newBench(t, makesBoth)
	stranger := secretOf(b.primary(), "stranger")
	must(t, admin.Create(t.Context(), stranger))
	for _, step := range []kindredtest.Step{
		func(ctx context.Context, c client.Client) error { return c.Delete(ctx, stranger.DeepCopy()) },
		func(ctx context.Context, c client.Client) error {
			return c.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(stranger.Namespace))
		},
	} {
		b.test(b.create, step).wantFailure("without faults: step 2: a request to delete Secret " + stranger.Namespace + "/stranger was not sent")
	}
}

func TestFaultsSayWhyTheyCannotTest(t *testing.T) {
	b := newBench(t, func(manager.Manager, *kindred.Run, *corev1.ConfigMap) error { return nil })
	b.test().wantFailure("at least one step")
	b.test(b.create).wantFailure("the operator writes nothing")
	b.test(b.create, b.create).wantFailure("trial 1 without faults: step 2: ", "already exists")
	b.RoleFiles = []string{saved(t, clusterRole)}
	b.test(b.create).wantFailure("the role lacks a permission", `resource "secrets"`)
	b.RoleFiles, b.Setup = nil, func(manager.Manager) error { return errors.New("out of tea") }
	b.test(b.create).wantFailure("setting up the operator: out of tea")
	b.Budget = -1
	b.test(b.create).wantFailure("a Budget of -1")
}
