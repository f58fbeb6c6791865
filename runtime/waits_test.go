package runtime_test

import (
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

// waitFor makes the app's second generation wait a minute, or until a notification.
func waitFor(triggers func(*kindred.Run) []kindred.Trigger) reconciler {
	waited := false
	return func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Spec.Edit != 2 || waited {
			return reconcile.Result{}, nil
		}
		waited = true
		<-time.After(time.Second)
		wait, stop := run.UntilEnqueued(triggers(run)...)
		defer stop()
		select {
		case <-wait.Done():
			return reconcile.Result{}, wait.Err()
		case <-time.After(time.Minute):
			return reconcile.Result{}, nil
		}
	}
}

func TestWhatEndsAWait(t *testing.T) {
	const full = time.Minute + time.Second
	anything := func(*kindred.Run) []kindred.Trigger { return nil }
	onlyTwo := func(run *kindred.Run) []kindred.Trigger { return []kindred.Trigger{wiring.SignalOf(run, "Two")} }
	onlyPrimary := func(run *kindred.Run) []kindred.Trigger { return []kindred.Trigger{run.Primary} }
	app := func(change func(*App)) func(*modelManager) {
		return func(m *modelManager) { put(m.server, appKind, "a", "x", change) }
	}
	one := func(m *modelManager) { m.editMap("One") }
	for name, c := range map[string]struct {
		triggers func(*kindred.Run) []kindred.Trigger
		after    time.Duration
		change   func(*modelManager)
		ends     time.Duration
	}{
		"a secondary":               {anything, 5 * time.Second, one, 5 * time.Second},
		"a change before the call":  {anything, 100 * ms, one, time.Second},
		"not another relation":      {onlyTwo, 5 * time.Second, one, full},
		"its relation after others": {onlyTwo, 5 * time.Second, func(m *modelManager) { m.burst(2, ms, "One", "Two") }, 5001 * ms},
		"a spec edit":               {onlyPrimary, 5 * time.Second, app(func(a *App) { a.Spec.Edit++ }), 5 * time.Second},
		"a label":                   {onlyPrimary, 5 * time.Second, app(func(a *App) { a.Labels = map[string]string{"k": "v"} }), 5 * time.Second},
		"not a status write":        {anything, 5 * time.Second, app(func(a *App) { a.Status.Foreign = "v" }), full},
		"not a resync":              {anything, 5 * time.Second, func(m *modelManager) { m.expireWatches("App") }, full},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, plain, waitFor(c.triggers), func(t *testing.T, m *modelManager) {
				m.editApp("x")
				pass(c.after)
				c.change(m)
				pass(time.Hour)
				runs := m.take()
				if len(runs) != 2 || runs[0].ended != c.ends || runs[1].ended != c.ends {
					t.Fatalf("got %+v, want the wait and the next run to end at %v", runs, c.ends)
				}
				if runs[0].Err != nil || runs[0].Superseded != (c.ends != full) {
					t.Errorf("the waiting run has error %v and superseded=%v", runs[0].Err, runs[0].Superseded)
				}
			})
		})
	}
}

func TestCallbackBeforeDequeueDoesNotNotify(t *testing.T) {
	slowFilter := configMapWatch{Filter: func(*App, kindred.Change[*configMap]) bool { <-time.After(5 * time.Second); return true }}
	c := wiring.Controller[*App]{Relations: []wiring.Relation[*App]{refTo("One", slowFilter)}}
	bubble(t, c, waitFor(func(*kindred.Run) []kindred.Trigger { return nil }), func(t *testing.T, m *modelManager) {
		m.burst(1, time.Second, "One")
		m.editApp("x")
		pass(time.Hour)
		wantRunsAt(t, m, 62*time.Second, 62*time.Second)
	})
}

func TestOwnWritesAreQuiet(t *testing.T) {
	for name, c := range map[string]struct {
		patch func(before *configMap) client.Patch
		runs  int
	}{
		"provable": {func(before *configMap) client.Patch {
			return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
		}, 1},
		"in doubt": {func(before *configMap) client.Patch { return client.MergeFrom(before) }, 2},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, plain, func(run *kindred.Run, app *App) (reconcile.Result, error) {
				before, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
				if err != nil || app.Spec.Edit == 1 {
					return reconcile.Result{}, client.IgnoreNotFound(err)
				}
				after := clone(before)
				after.Data["mine"] = "yes"
				err = run.Client().Patch(run, after, c.patch(before))
				if <-time.After(time.Second); run.IsEnqueued() {
					t.Error("a run was notified of its own write")
				}
				return reconcile.Result{}, err
			}, func(t *testing.T, m *modelManager) {
				m.burst(1, time.Second, "One")
				m.take()
				m.editApp("x")
				if pass(time.Hour); len(m.records) != c.runs {
					t.Errorf("got %+v, want %d runs", m.records, c.runs)
				}
			})
		})
	}
}

func TestPrimaryThatItsOwnRunCreatesAnewIsReconciled(t *testing.T) {
	bubble(t, withStatus, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Spec.Edit != 2 {
			return reconcile.Result{}, nil
		}
		<-time.After(2 * time.Second)
		successor := &App{}
		successor.Namespace, successor.Name = app.Namespace, app.Name
		return reconcile.Result{}, run.Client().Create(run, successor)
	}, func(t *testing.T, m *modelManager) {
		m.editApp("x")
		pass(time.Second)
		m.remove(appKind, "a", "x")
		m.cutWatch("App")
		pass(5 * time.Second)
		m.relist("App")
		if pass(time.Second); m.app().Status.ObservedGeneration != 1 {
			t.Errorf("the successor has status %+v", m.app().Status)
		}
	})
}

func TestOwnDeleteRunsAgainButEndsNoWait(t *testing.T) {
	bubble(t, plain, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		doomed, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
		if err != nil || app.Spec.Edit == 1 {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		must(0, run.Client().Delete(run, doomed))
		select {
		case <-run.Enqueued():
		case <-time.After(time.Minute):
		}
		return reconcile.Result{}, nil
	}, func(t *testing.T, m *modelManager) {
		m.burst(1, time.Second, "One")
		m.take()
		m.editApp("x")
		pass(time.Hour)
		wantRunsAt(t, m, time.Minute, time.Minute+5*ms)
	})
}
