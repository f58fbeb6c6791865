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

func TestRequeueAfterNeverDoesNotDeafen(t *testing.T) {
	bubble(t, plain, func(*kindred.Run, *App) (reconcile.Result, error) {
		return reconcile.Result{RequeueAfter: math.MaxInt64}, nil
	}, func(t *testing.T, m *modelManager) {
		pass(time.Second)
		m.burst(3, time.Second, "One")
		wantRunsAt(t, m, time.Second, 2*time.Second, 3*time.Second)
	})
}
