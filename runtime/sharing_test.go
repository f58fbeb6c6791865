package runtime_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

func TestOneRequestServesAllWhoAskTogether(t *testing.T) {
	const apps = 100
	for name, c := range map[string]struct {
		relation wiring.Relation[*App]
		verb     string
	}{
		"a reference": {wiring.Relation[*App]{Shape: wiring.Refers, Refs: func(*App) []wiring.Ref { return []wiring.Ref{{Name: "shared"}} }}, "get"},
		"a selector":  {wiring.Relation[*App]{Shape: wiring.Selects, Selectors: func(*App) []wiring.Selector { return []wiring.Selector{{}} }}, "list"},
	} {
		t.Run(name, func(t *testing.T) {
			secrets, declared := c.relation, withStatus
			secrets.Name, secrets.MetadataOnly, secrets.Kinds = "Secrets", true, []wiring.Secondary[*App]{secretWatch{Kind: secretKind}}
			declared.Relations, declared.Workers = []wiring.Relation[*App]{secrets}, 8
			staging{weather: weather{latency: 10 * ms}, controller: declared, usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
				found, err := wiring.ManyOf[*corev1.Secret](run, "Secrets", secretKind).List()
				if app.Status.Mine = "none"; len(found) == 1 {
					app.Status.Mine, found[0].Type = string(found[0].Type), "the run's own copy"
				}
				return reconcile.Result{}, err
			}}.play(t, func(s *stage) {
				s.addApps(apps)
				for _, value := range []string{"first", "second", "none"} {
					pass(time.Minute)
					rows := s.observed.Rows()
					if s.forget(); value == "none" {
						s.remove(secretKind, "a", "shared")
					} else {
						put(s.server, secretKind, "a", "shared", func(secret *corev1.Secret) { secret.Type = corev1.SecretType(value) })
					}
					pass(5 * time.Second)
					s.wantCount("requests for the "+value, s.requests(c.verb+" secrets"), 1)
					s.wantCount("rows once the answer has gone", s.observed.Rows(), rows)
					if slices.ContainsFunc(s.all("App").sorted(), func(app client.Object) bool { return app.(*App).Status.Mine != value }) {
						s.t.Errorf("an app has not seen %q", value)
					}
				}
			})
		})
	}
}

func TestReadersOfOneObscureWriteShareItsGet(t *testing.T) {
	staging{weather: weather{latency: 100 * ms}, controller: wiring.Controller[*App]{Workers: 20}, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		_, err := ownedMapsOf(run)
		return reconcile.Result{}, err
	}}.play(t, func(s *stage) {
		s.burst(1, time.Minute, "m")
		s.lag(callsTo(configMapKind))
		s.during(func(run *kindred.Run, _ *App) {
			target := &partial{}
			target.SetGroupVersionKind(configMapKind.GVK)
			target.Namespace, target.Name = "a", "m"
			s.ok(run.Client().Patch(run, target, client.RawPatch(types.MergePatchType, []byte(`{"data":{"k":"v"}}`))))
		})
		s.addApps(20)
		pass(time.Minute)
		s.wantCount("live reads", s.liveReads(), 1)
	})
}

func TestControllersShareOneIndexOfAKind(t *testing.T) {
	const maps = 50
	team := wiring.Relation[*App]{
		Name: "Team", Shape: wiring.Selects, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind}},
		Selectors: func(*App) []wiring.Selector { return []wiring.Selector{{Labels: map[string]string{"app": "7"}}} },
	}
	declared := wiring.Controller[*App]{Name: "idle", Kind: appKind, Relations: []wiring.Relation[*App]{team}}
	var idleRows func() int
	staging{controller: declared, prepare: func(s *stage) []kindred.Option {
		must(0, wiring.Setup(s.modelManager, declared, doNothing, nil))
		idleRows = s.observed.Rows
		return nil
	}}.play(t, func(s *stage) {
		before := idleRows()
		for i := range maps {
			s.label(strconv.Itoa(i), strconv.Itoa(i))
		}
		pass(time.Minute)
		s.wantCount("rows for objects that nobody has searched", idleRows()-before, 0)

		s.during(func(run *kindred.Run, _ *App) {
			found, err := wiring.ManyOf[*configMap](run, "Team", configMapKind).List()
			s.ok(err)
			s.wantCount("selected", len(found), 1)
		})
		s.wantCount("rows that the other controller's search has given this one", idleRows()-before, maps)
		s.wantCount("watches", s.sent(callsTo(configMapKind, "watch")), 1)
	})
}

// mappedBy maps a ConfigMap to the app in its label.
func mappedBy(w configMapWatch, before func(*configMap)) wiring.Controller[*App] {
	w.Kind, w.Map = configMapKind, func(_ context.Context, c *configMap) ([]client.ObjectKey, error) {
		before(c)
		return keyIn(c, c.Labels["app"]), nil
	}
	return wiring.Controller[*App]{Relations: []wiring.Relation[*App]{{Name: "Mapped", Shape: wiring.Watches, Kinds: []wiring.Secondary[*App]{w}}}}
}

func TestExcludedUpdatesBehindASlowMapWakeNobody(t *testing.T) {
	var calls atomic.Int64
	slow := mappedBy(configMapWatch{On: valueChanged[*configMap]}, func(*configMap) {
		calls.Add(1)
		<-time.After(time.Second)
	})
	staging{controller: slow}.play(t, func(s *stage) {
		s.addApps(50)
		s.label("noisy", "x")
		pass(time.Minute)
		s.forget()
		calls.Store(0)
		s.burst(100, ms, "noisy")
		pass(time.Hour)
		s.wantCount("runs", len(s.take()), 0)
		s.wantAtMost("calls of Map", int(calls.Load()), 10)
	})
}

func TestChangesOvertakeStartUpItemsInEveryQueue(t *testing.T) {
	const existing = 100
	for _, prioritize := range []bool{true, false} {
		for _, queue := range []string{"runs", "Map", "Handle"} {
			t.Run(queue+"/UsePriorityQueue="+strconv.FormatBool(prioritize), func(t *testing.T) {
				var served []string
				serve := func(in, name string) {
					if in == queue {
						served = append(served, name)
						<-time.After(time.Second)
					}
				}
				declared := mappedBy(configMapWatch{Handle: func(_ context.Context, c kindred.Change[*configMap]) error {
					serve("Handle", c.Key.Name)
					return nil
				}}, func(c *configMap) { serve("Map", c.Name) })
				staging{controller: declared, prepare: func(s *stage) []kindred.Option {
					for i := range existing {
						s.editApp(strconv.Itoa(i))
						s.editMap(strconv.Itoa(i))
					}
					return withControllerOptions(controller.Options{UsePriorityQueue: &prioritize})(s)
				}, usual: func(_ *kindred.Run, app *App) (reconcile.Result, error) {
					serve("runs", app.Name)
					return reconcile.Result{}, nil
				}}.play(t, func(s *stage) {
					pass(500 * ms)
					s.editApp("new")
					s.editMap("new")
					pass(time.Hour)
					want := 1
					if !prioritize {
						want = len(served) - 1
					}
					s.wantCount("the change's place", slices.Index(served, "new"), want)
					s.wantAtMost("objects left out", existing+1-len(served), 0)
				})
			})
		}
	}
}

func TestOwnExcludedUpdatesBehindASlowMapStartNoLoop(t *testing.T) {
	slow := mappedBy(configMapWatch{On: valueChanged[*configMap]}, func(*configMap) { <-time.After(time.Second) })
	staging{controller: slow, usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		m := &configMap{}
		err := run.Client().Get(run, inA("noisy"), m)
		for i := 0; i < 20 && err == nil && app.Spec.Edit > 1; i++ {
			<-time.After(ms)
			m.Data = map[string]string{"after": m.ResourceVersion}
			err = run.Client().Update(run, m)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}}.play(t, func(s *stage) {
		s.label("noisy", "x")
		pass(time.Minute)
		s.forget()
		s.editApp("x")
		pass(time.Minute)
		s.wantCount("runs", len(s.take()), 1)
	})
}

func TestObjectThatMovesBetweenARunsListsWakesItWhateverOnSays(t *testing.T) {
	listed := wiring.Relation[*App]{Name: "Listed", Shape: wiring.Reads, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind, On: valueChanged[*configMap]}}}
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{listed}}, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		maps := wiring.TrackedOf[*configMap](run, "Listed", configMapKind)
		_, red := maps.List(client.MatchingLabels{"app": "red"})
		_, blue := maps.List(client.MatchingLabels{"app": "blue"})
		return reconcile.Result{}, errors.Join(red, blue)
	}}.play(t, func(s *stage) {
		for _, app := range []string{"red", "blue"} {
			s.label("moving", app)
			pass(time.Second)
			s.wantCount("runs for "+app, len(s.take()), 1)
		}
		put(s.server, configMapKind, "a", "moving", func(c *configMap) { c.Labels["other"] = "label" })
		pass(time.Second)
		s.wantCount("runs for a label that no list asks about", len(s.take()), 0)
	})
}

func TestASharedListOfAllNamespacesIsNoOlderThanAnyOfTheirWatches(t *testing.T) {
	secrets := wiring.Relation[*App]{Name: "Secrets", Shape: wiring.Owns, MetadataOnly: true, Kinds: []wiring.Secondary[*App]{secretWatch{Kind: secretKind}}}
	var seen []corev1.SecretType
	staging{
		cluster: inNamespaces("a", cache.AllNamespaces), controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{secrets}},
		usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
			var list corev1.SecretList
			err := run.Client().List(run, &list)
			for _, secret := range list.Items {
				seen = append(seen, secret.Type)
			}
			<-time.After(100 * ms)
			return reconcile.Result{}, err
		},
	}.play(t, func(s *stage) {
		set := func(value corev1.SecretType) {
			put(s.server, secretKind, "a", "shared", func(secret *corev1.Secret) { secret.Type = value })
		}
		set("first")
		// Both are woken while x runs, and so before either lists.
		s.addApps(2)
		pass(150 * ms)
		set("second")
		pass(time.Second)
		if !slices.Equal(seen, []corev1.SecretType{"first", "second"}) {
			s.t.Errorf("the runs saw %v", seen)
		}
	})
}

func TestAConflictEndsASharedAnswer(t *testing.T) {
	related := refTo("One", configMapWatch{})
	related.MetadataOnly = true
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{related}}}.play(t, func(s *stage) {
		s.editMap("One")
		pass(time.Minute)
		s.lag(callsTo(configMapKind))
		s.during(func(run *kindred.Run, _ *App) {
			tries := 0
			s.ok(retry.RetryOnConflict(retry.DefaultRetry, func() error {
				one := &configMap{}
				s.ok(run.Client().Get(run, inA("One"), one))
				if tries++; tries == 1 {
					s.editMap("One")
				}
				one.Data["own"] = "write"
				return run.Client().Update(run, one)
			}))
			s.wantCount("tries", tries, 2)
		})
	})
}

func TestAnExcludedStateThatARunKnewBeforeItsEventIsMapped(t *testing.T) {
	slow := mappedBy(configMapWatch{On: valueChanged[*configMap]}, func(*configMap) { <-time.After(time.Second) })
	staging{controller: slow}.play(t, func(s *stage) {
		s.label("claimed", "nobody")
		pass(time.Minute)
		catchUp := s.lag(callsTo(configMapKind))
		s.label("keeps-the-worker-busy", "nobody")
		for i := range 10 {
			s.label("claimed", strconv.Itoa(i))
		}
		s.during(func(run *kindred.Run, _ *App) {
			claimed := clone(s.all("ConfigMap")[inA("claimed")].(*configMap))
			claimed.Labels["app"] = "x"
			s.ok(run.Client().Update(run, claimed))
		})
		s.label("claimed", "nobody")
		s.forget()
		catchUp()
		pass(time.Minute)
		s.wantCount("runs", len(s.take()), 1)
	})
}

func TestAnObjectThatMovesBetweenAPrimarysSelectorsWakesItWhateverOnSays(t *testing.T) {
	selected := wiring.Relation[*App]{
		Name: "Selected", Shape: wiring.Selects, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind, On: valueChanged[*configMap]}},
		Selectors: func(*App) []wiring.Selector {
			return []wiring.Selector{{Labels: map[string]string{"app": "red"}}, {Labels: map[string]string{"app": "blue"}}}
		},
	}
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{selected}}}.play(t, func(s *stage) {
		for _, app := range []string{"red", "blue"} {
			s.label("moving", app)
			pass(time.Second)
			s.wantCount("runs for "+app, len(s.take()), 1)
		}
	})
}

func TestAnExcludedStateThatARunReadWhileTheHandlerWasBehindWakesIt(t *testing.T) {
	slow := mappedBy(configMapWatch{On: valueChanged[*configMap]}, func(*configMap) { <-time.After(time.Second) })
	staging{controller: slow, prepare: func(*stage) []kindred.Option {
		return []kindred.Option{wiring.Configure("Mapped", kindred.Predicates(predicate.NewPredicateFuncs(func(obj client.Object) bool {
			if obj.GetName() == "holding-up-the-handler" {
				<-time.After(10 * time.Second)
			}
			return true
		})))}
	}}.play(t, func(s *stage) {
		s.label("claimed", "nobody")
		pass(time.Minute)
		s.label("holding-up-the-handler", "nobody")
		for i := range 10 {
			s.label("claimed", strconv.Itoa(i))
		}
		s.label("claimed", "x")
		s.during(func(run *kindred.Run, _ *App) {
			s.wantListed(run, run.Client(), []string{"claimed"}, client.MatchingLabels{"app": "x"})
		})
		s.label("claimed", "nobody")
		s.forget()
		pass(time.Minute)
		s.wantCount("runs", len(s.take()), 1)
	})
}
