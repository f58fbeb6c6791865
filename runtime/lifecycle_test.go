package runtime_test

import (
	"errors"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

var withStatus = wiring.Controller[*App]{
	Status:                wiring.AutoStatus(func(a *App) *AppStatus { return &a.Status }),
	SetObservedGeneration: func(a *App, generation int64) { a.Status.ObservedGeneration = generation },
}

func (m *modelManager) app() *App { return m.all("App").sorted()[0].(*App) }

func TestStatusSurvives(t *testing.T) {
	for name, c := range map[string]struct {
		then     func(*kindred.Run, *App) error
		observed int64
	}{
		"a timeout": {func(run *kindred.Run, _ *App) error { <-run.Done(); return run.Err() }, 0},
		"an error":  {func(*kindred.Run, *App) error { return errors.New("no") }, 0},
		"reading the primary again": {func(run *kindred.Run, app *App) error {
			return run.Client().Get(run, client.ObjectKeyFromObject(app), app)
		}, 1},
		"taking back what a copy saved": {func(run *kindred.Run, app *App) error {
			other := clone(app)
			patch := client.MergeFromWithOptions(clone(app), client.MergeFromWithOptimisticLock{})
			app.Status.Config, other.Status.Config = "working", "working"
			err := run.Client().Status().Patch(run, other, patch)
			app.Status.Config = ""
			return err
		}, 1},
		"an update of the spec": {func(run *kindred.Run, app *App) error {
			app.Spec.Team = "red"
			return run.Client().Update(run, app)
		}, 2},
		"a locked patch of the spec through another object": {func(run *kindred.Run, app *App) error {
			bare := &App{}
			bare.Namespace, bare.Name = app.Namespace, app.Name
			patch := `{"metadata":{"resourceVersion":"` + app.ResourceVersion + `"},"spec":{"Team":"red"}}`
			return run.Client().Patch(run, bare, client.RawPatch(types.MergePatchType, []byte(patch)))
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, withStatus, func(run *kindred.Run, app *App) (reconcile.Result, error) {
				app.Status.Mine = "set"
				return reconcile.Result{}, c.then(run, app)
			}, func(t *testing.T, m *modelManager) {
				pass(time.Second)
				if got, want := m.app().Status, (AppStatus{Mine: "set", ObservedGeneration: c.observed}); got != want {
					t.Errorf("status is %+v, want %+v", got, want)
				}
			}, kindred.WithControllerOptions(controller.Options{ReconciliationTimeout: time.Second}))
		})
	}
}

var withFinalizer = func() wiring.Controller[*App] {
	c := withStatus
	c.Finalizer = finalizer
	return c
}()

func TestRefusedStatusDoesNotHoldUpDeletion(t *testing.T) {
	for _, refusal := range []error{
		apierrors.NewInvalid(appKind.GVK.GroupKind(), "x", nil),
		apierrors.NewBadRequest("a webhook's denial with no code"),
		apierrors.NewRequestEntityTooLargeError("for the API server"),
		apierrors.NewInternalError(errors.New("too large for etcd")),
	} {
		bubble(t, withFinalizer, doNothing, func(t *testing.T, m *modelManager) {
			m.refuse(func(obj client.Object) error {
				if obj.(*App).Status.ObservedGeneration > 1 {
					return refusal
				}
				return nil
			})
			m.remove(appKind, "a", "x")
			if pass(time.Second); len(m.all("App")) > 0 {
				t.Errorf("the app is still there after %q", refusal)
			}
		})
	}
}

// It returns no error when its wait ends early, since the next run takes over.
func drainForAnHour(run *kindred.Run, app *App) (reconcile.Result, error) {
	if app.Spec.Edit > 1 || app.DeletionTimestamp != nil {
		wait, stop := run.UntilEnqueued()
		defer stop()
		select {
		case <-wait.Done():
		case <-time.After(time.Hour):
		}
	}
	return reconcile.Result{}, nil
}

func TestRunThatAStopOrTimeoutCutsShortIsNotFinished(t *testing.T) {
	timeout := kindred.WithControllerOptions(controller.Options{ReconciliationTimeout: time.Minute})
	for what, begin := range map[string]func(*modelManager){
		"Reconcile": func(m *modelManager) { m.editApp("x") },
		"Finalize":  func(m *modelManager) { m.remove(appKind, "a", "x") },
	} {
		for stopped, wantRuns := range map[bool]int{true: 1, false: 2} {
			bubble(t, withFinalizer, drainForAnHour, func(t *testing.T, m *modelManager) {
				begin(m)
				if pass(time.Second); stopped {
					m.cancel()
				}
				pass(150 * time.Second)
				if len(m.all("App")) == 0 || m.app().Status.ObservedGeneration != 1 {
					t.Errorf("%s counted as finished (stopped: %t)", what, stopped)
				}
				if runs := len(m.take()); runs != wantRuns {
					t.Errorf("%d calls of %s, want %d (stopped: %t)", runs, what, wantRuns, stopped)
				}
			}, timeout)
		}
	}
}

func TestHandlesFollowTheStoredPrimary(t *testing.T) {
	config := refTo("Config", configMapWatch{})
	config.Refs = func(a *App) []wiring.Ref { return []wiring.Ref{{Name: a.Spec.Config}} }
	c := wiring.Controller[*App]{Kind: appKind, Relations: []wiring.Relation[*App]{config}}
	defaultInMemory := func(run *kindred.Run, app *App) (reconcile.Result, error) {
		app.Spec.Config = "not-watched"
		if got, err := wiring.OneOf[*configMap](run, "Config", configMapKind).Get(); got != nil || err != nil {
			t.Errorf("got %v, %v for a reference that is unset as stored", got, err)
		}
		return reconcile.Result{}, nil
	}
	bubble(t, c, defaultInMemory, func(*testing.T, *modelManager) {})

	app := &App{}
	app.Namespace = "a"
	must(defaultInMemory(wiring.NewRun(t.Context(), fake.NewClientBuilder().Build(), c, app), app))
}

func TestPanicEndsWaitsAndIsRetried(t *testing.T) {
	var left <-chan struct{}
	bubble(t, plain, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Spec.Edit == 2 && left == nil {
			wait, _ := run.UntilEnqueued()
			left = wait.Done()
			panic("oops")
		}
		return reconcile.Result{}, nil
	}, func(t *testing.T, m *modelManager) {
		m.editApp("x")
		pass(time.Second)
		<-left
		if runs := m.take(); len(runs) != 2 || runs[0].Err == nil || runs[1].Err != nil {
			t.Errorf("got %+v, want a failed run and its retry", runs)
		}
	})
}

func TestStatusSavedOnlyThroughACopyStays(t *testing.T) {
	bubble(t, withStatus, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		other := clone(app)
		other.Status.Mine = "set"
		return reconcile.Result{}, run.Client().Status().Patch(run, other, client.MergeFrom(app))
	}, func(t *testing.T, m *modelManager) {
		if got, want := m.app().Status, (AppStatus{Mine: "set", ObservedGeneration: 1}); got != want {
			t.Errorf("status is %+v, want %+v", got, want)
		}
	})
}
