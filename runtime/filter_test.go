package runtime_test

import (
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

// applyRevisions runs a test against a controller that takes 5 s to apply the revision in the
// ConfigMap One, and whose Filter vetoes the revision that the status has. A is applied.
func applyRevisions(t *testing.T, test func(t *testing.T, m *modelManager, publish func(revision string))) {
	t.Helper()
	c := withStatus
	c.Relations = []wiring.Relation[*App]{refTo("One", configMapWatch{Filter: func(app *App, change kindred.Change[*configMap]) bool {
		return change.New.Data["revision"] != app.Status.Mine
	}})}
	bubble(t, c, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		source, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
		if err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		if <-time.After(5 * time.Second); run.IsEnqueued() {
			t.Error("a vetoed change notified the run")
		}
		app.Status.Mine = source.Data["revision"]
		return reconcile.Result{}, nil
	}, func(t *testing.T, m *modelManager) {
		publish := func(revision string) {
			put(m.server, configMapKind, "a", "One", func(c *configMap) { c.Data = map[string]string{"revision": revision, "noise": c.ResourceVersion} })
		}
		publish("A")
		pass(time.Minute)
		m.take()
		test(t, m, publish)
	})
}

func TestVetoByAStatusThatARunIsChangingLosesNothing(t *testing.T) {
	for name, between := range map[string]func(*modelManager){
		"during the run":                      func(*modelManager) { pass(time.Second) },
		"before the cache has the new status": func(m *modelManager) { m.cutWatch("App"); pass(10 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			applyRevisions(t, func(t *testing.T, m *modelManager, publish func(string)) {
				publish("B")
				between(m)
				publish("A")
				pass(time.Second)
				m.relist("App")
				if pass(time.Minute); m.app().Status.Mine != "A" {
					t.Errorf("%s is applied, but the source has A", m.app().Status.Mine)
				}
			})
		})
	}
}

func TestVetoStandsWhereNoRunChangesThePrimary(t *testing.T) {
	applyRevisions(t, func(t *testing.T, m *modelManager, publish func(string)) {
		publish("A")
		pass(time.Second)
		put(m.server, appKind, "a", "x", func(a *App) { a.Labels = map[string]string{"wakes": "it"} })
		pass(time.Second)
		publish("A")
		pass(time.Minute)
		wantRunsAt(t, m, 6*time.Second)
	})
}

// The Filter wakes a waiting app when its dependency turns ready. Merged, down and up again is no change.
func TestVetoesAreReviewedOneByOne(t *testing.T) {
	ready := func(c *configMap) bool { return c != nil && c.Data["ready"] == "yes" }
	c := withStatus
	c.Relations = []wiring.Relation[*App]{refTo("One", configMapWatch{Filter: func(app *App, change kindred.Change[*configMap]) bool {
		return app.Status.Mine == "Waiting" && !ready(change.Old) && ready(change.New)
	}})}
	for name, flaps := range map[string]int{"one veto": 0, "two vetoes": 1, "past the cap": 10} {
		t.Run(name, func(t *testing.T) {
			bubble(t, c, func(run *kindred.Run, app *App) (reconcile.Result, error) {
				<-time.After(2 * time.Second)
				dependency, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
				<-time.After(2 * time.Second)
				if app.Status.Mine = "Waiting"; err == nil && ready(dependency) {
					app.Status.Mine = "Running"
				}
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}, func(t *testing.T, m *modelManager) {
				set := func(value string) {
					put(m.server, configMapKind, "a", "One", func(c *configMap) { c.Data = map[string]string{"ready": value, "noise": c.ResourceVersion} })
				}
				set("yes")
				pass(time.Minute)
				if flaps == 0 {
					set("no")
					pass(time.Second)
				}
				m.editApp("x")
				pass(time.Second)
				set("no")
				pass(2 * time.Second)
				set("yes")
				for range flaps - 1 {
					pass(ms)
					set("yes")
				}
				if pass(time.Hour); m.app().Status.Mine != "Running" {
					t.Errorf("the app is %s, though its dependency has been ready for an hour", m.app().Status.Mine)
				}
			})
		})
	}
}

func TestVetoesDuringRunsThatWriteThePrimaryStartNoLoop(t *testing.T) {
	c := withStatus
	c.Relations = []wiring.Relation[*App]{refTo("One", configMapWatch{Filter: func(*App, kindred.Change[*configMap]) bool { return false }})}
	bubble(t, c, func(_ *kindred.Run, app *App) (reconcile.Result, error) {
		app.Status.Mine = (<-time.After(3 * time.Second)).String()
		return reconcile.Result{}, nil
	}, func(t *testing.T, m *modelManager) {
		m.burst(30, 2*time.Second, "One")
		wantRunsAt(t, m, 3*time.Second)
		if !m.idle() {
			t.Error("vetoes are still under review")
		}
	})
}

// A change to the new target between the write and its event finds nobody in the index.
func TestPredicateDoesNotDropTheRunAfterAnOwnRetarget(t *testing.T) {
	chosen := refTo("Chosen", configMapWatch{})
	chosen.Refs = func(a *App) []wiring.Ref { return []wiring.Ref{{Name: a.Status.Config}} }
	c := withStatus
	c.Relations = []wiring.Relation[*App]{chosen}
	bubble(t, c, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		one := &configMap{}
		err := run.Client().Get(run, client.ObjectKey{Namespace: "a", Name: "One"}, one)
		app.Status.Config, app.Status.Mine = one.Name, one.ResourceVersion
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}, func(t *testing.T, m *modelManager) {
		m.editMap("One")
		pass(time.Second)
		m.editApp("x")
		m.cutWatch("App")
		pass(time.Second)
		m.editMap("One")
		pass(time.Second)
		m.relist("App")
		pass(time.Second)
		if got, want := m.app().Status.Mine, m.all("ConfigMap").sorted()[0].GetResourceVersion(); got != want {
			t.Errorf("the last run saw version %s of %s", got, want)
		}

		m.take()
		put(m.server, appKind, "a", "x", func(a *App) { a.Status.Config = "another writer's" })
		pass(time.Second)
		wantRunsAt(t, m)
	}, kindred.WithPredicates(predicate.GenerationChangedPredicate{}))
}

// With no first run ahead, what changed on standby or before the start would reach nobody.
func TestPrimaryWhoseFirstRunAPredicateDropsStillHearsOfItsSecondaries(t *testing.T) {
	secret := wiring.Relation[*App]{
		Name: "Secret", Shape: wiring.Refers, MetadataOnly: true, Kinds: []wiring.Secondary[*App]{secretWatch{Kind: secretKind}},
		Refs: func(a *App) []wiring.Ref { return []wiring.Ref{{Name: a.Name}} },
	}
	synctest.Test(t, func(t *testing.T) {
		m := newManager(weather{})
		defer m.stop()
		must(0, wiring.Setup(m, wiring.Controller[*App]{Name: "app", Kind: appKind, Relations: []wiring.Relation[*App]{secret}}, doNothing, nil,
			kindred.WithPredicates(predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return e.Object.GetName() == "passes" }})))
		for _, name := range []string{"passes", "dropped", "dropped-and-alone"} {
			m.editApp(name)
		}
		m.standBy()
		for _, name := range []string{"passes", "dropped"} {
			put(m.server, secretKind, "a", name, func(*corev1.Secret) {})
		}
		pass(time.Second)
		m.lead()
		pass(time.Minute)
		runs := map[string]int{}
		for _, run := range m.take() {
			runs[run.Key.Name]++
		}
		if len(runs) != 2 || runs["passes"] != 1 || runs["dropped"] != 1 {
			t.Errorf("got runs %v, want one each for passes and dropped", runs)
		}
	})
}
