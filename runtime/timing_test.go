package runtime_test

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

const ms = time.Millisecond

type reconciler = func(*kindred.Run, *App) (reconcile.Result, error)

func doNothing(*kindred.Run, *App) (reconcile.Result, error) { return reconcile.Result{}, nil }

func refTo(name string, watch configMapWatch) wiring.Relation[*App] {
	watch.Kind = configMapKind
	return wiring.Relation[*App]{
		Name: name, Shape: wiring.Refers, Kinds: []wiring.Secondary[*App]{watch},
		Refs: func(*App) []wiring.Ref { return []wiring.Ref{{Name: name}} },
	}
}

// bubble runs a test against a started controller with the app x, after its first run.
// Without relations it gets two references, to the ConfigMaps One and Two.
func bubble(t *testing.T, c wiring.Controller[*App], r reconciler, test func(*testing.T, *modelManager), opts ...kindred.Option) {
	t.Helper()
	bubbleIn(t, weather{}, c, r, test, opts...)
}

func bubbleIn(t *testing.T, w weather, c wiring.Controller[*App], r reconciler, test func(*testing.T, *modelManager), opts ...kindred.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		m := newManager(w)
		defer m.stop()
		if c.Name, c.Kind = "app", appKind; c.Relations == nil {
			c.Relations = []wiring.Relation[*App]{refTo("One", configMapWatch{}), refTo("Two", configMapWatch{})}
		}
		must(0, wiring.Setup(m, c, r, r, opts...))
		m.editApp("x")
		m.lead()
		m.take()
		test(t, m)
	})
}

func (m *modelManager) editApp(name string) {
	put(m.server, appKind, "a", name, func(a *App) { a.Spec.Edit++ })
}

func (m *modelManager) editMap(name string) {
	put(m.server, configMapKind, "a", name, func(c *configMap) { c.Data = setEntry(c.Data, "v", c.ResourceVersion+"+") })
}

func (m *modelManager) burst(count int, gap time.Duration, names ...string) {
	for i := range count {
		m.editMap(names[i%len(names)])
		pass(gap)
	}
}

func wantRunsAt(t *testing.T, m *modelManager, want ...time.Duration) {
	t.Helper()
	var got []time.Duration
	for _, run := range m.take() {
		got = append(got, run.ended)
	}
	if !slices.Equal(got, want) {
		t.Errorf("runs ended at %v, want %v", got, want)
	}
}

var plain wiring.Controller[*App]

func TestBurstsCollapse(t *testing.T) {
	for name, c := range map[string]struct {
		option kindred.RelationOption
		count  int
		gap    time.Duration
		want   []time.Duration
	}{
		"isolated events go at once":   {kindred.Workers(1), 3, time.Second, []time.Duration{0, time.Second, 2 * time.Second}},
		"a burst is two runs":          {kindred.Workers(1), 20, 10 * ms, []time.Duration{0, 250 * ms}},
		"a stream is one per window":   {kindred.Workers(1), 20, 30 * ms, []time.Duration{0, 250 * ms, 500 * ms, 750 * ms}},
		"another window":               {kindred.Window(time.Second), 20, 30 * ms, []time.Duration{0, time.Second}},
		"debounce waits for quiet":     {kindred.Debounce(2 * time.Second), 3, time.Second, []time.Duration{4 * time.Second}},
		"debounce gives up at tenfold": {kindred.Debounce(time.Second), 15, 900 * ms, []time.Duration{10 * time.Second, 13600 * ms}},
		"zero turns both off":          {kindred.Debounce(0), 3, ms, []time.Duration{0, ms, 2 * ms}},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, plain, doNothing, func(t *testing.T, m *modelManager) {
				m.burst(c.count, c.gap, "One", "Two")
				pass(time.Minute)
				wantRunsAt(t, m, c.want...)
			}, wiring.Configure("One", c.option), wiring.Configure("Two", c.option))
		})
	}
}

func TestShorterDebounceIsNotHeldUpByLonger(t *testing.T) {
	bubble(t, plain, doNothing, func(t *testing.T, m *modelManager) {
		m.burst(2, 100*ms, "One", "Two")
		pass(time.Minute)
		wantRunsAt(t, m, time.Second)
	}, wiring.Configure("One", kindred.Debounce(time.Second)), wiring.Configure("Two", kindred.Debounce(10*time.Second)))
}

func TestPrimaryIsNeverDelayedAndTakesHeldCausesAlong(t *testing.T) {
	bubble(t, plain, doNothing, func(t *testing.T, m *modelManager) {
		m.burst(1, 100*ms, "One")
		m.editApp("x")
		pass(time.Minute)
		if runs := m.take(); len(runs) != 1 || runs[0].ended != 100*ms || len(runs[0].Causes) != 2 {
			t.Errorf("got %+v, want one run at 100ms with both causes", runs)
		}
	}, wiring.Configure("One", kindred.Debounce(time.Second)))
}

func everySecond(*kindred.Run, *App) (reconcile.Result, error) {
	return reconcile.Result{RequeueAfter: time.Second}, nil
}

func TestRequeueAfterStaysOneChain(t *testing.T) {
	bubble(t, plain, everySecond, func(t *testing.T, m *modelManager) {
		m.burst(10, 10*ms, "One", "Two")
		pass(3200 * ms)
		wantRunsAt(t, m, 0, 250*ms, 1250*ms, 2250*ms, 3250*ms)
	})
}

func TestDebounceNeverPostponesRequeueAfter(t *testing.T) {
	bubble(t, plain, everySecond, func(t *testing.T, m *modelManager) {
		m.burst(7, 450*ms, "One")
		wantRunsAt(t, m, time.Second, 2*time.Second, 3*time.Second)
	}, wiring.Configure("One", kindred.Debounce(5*time.Second)))
}

func TestErrorsBackOff(t *testing.T) {
	failures := 0
	bubble(t, plain, func(_ *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Spec.Edit == 2 && failures < 3 {
			failures++
			return reconcile.Result{}, errors.New("not yet")
		}
		return reconcile.Result{}, nil
	}, func(t *testing.T, m *modelManager) {
		m.editApp("x")
		pass(time.Minute)
		wantRunsAt(t, m, 0, 5*ms, 15*ms, 35*ms)
	})
}

func TestStartUpItemsGetRunsUnderSustainedLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newManager(weather{})
		defer m.stop()
		failed := map[string]bool{}
		must(0, wiring.Setup(m, wiring.Controller[*App]{Name: "app", Kind: appKind}, func(_ *kindred.Run, app *App) (reconcile.Result, error) {
			<-time.After(10 * ms)
			// A retry keeps the low priority, and must not starve either.
			if !failed[app.Name] {
				failed[app.Name] = true
				return reconcile.Result{}, errors.New("first try")
			}
			return reconcile.Result{}, nil
		}, nil))
		for i := range 20 {
			m.editApp("old-" + strconv.Itoa(i))
		}
		m.lead()
		for range 500 {
			m.editApp("hot-1")
			m.editApp("hot-2")
			pass(5 * ms)
		}
		done, runs := map[client.ObjectKey]bool{}, m.take()
		for _, run := range runs {
			done[run.Key] = done[run.Key] || run.Err == nil
		}
		for key := range m.all("App") {
			if !done[key] {
				t.Errorf("%s had no successful run among %d", key, len(runs))
			}
		}
		if second := runs[1].Key.Name; second != "hot-1" {
			t.Errorf("the second run was of %s: changes must come before start-up items", second)
		}
	})
}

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

func TestRequeueAfterNeverDoesNotDeafen(t *testing.T) {
	bubble(t, plain, func(*kindred.Run, *App) (reconcile.Result, error) {
		return reconcile.Result{RequeueAfter: math.MaxInt64}, nil
	}, func(t *testing.T, m *modelManager) {
		pass(time.Second)
		m.burst(3, time.Second, "One")
		wantRunsAt(t, m, time.Second, 2*time.Second, 3*time.Second)
	})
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
