package runtime_test

import (
	"errors"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

// failEvery answers every nth of the matching requests with 500, up to a limit.
func failEvery(n, limit int64, match func(call) bool) func(call) error {
	var count atomic.Int64
	return func(c call) error {
		if match(c) {
			if i := count.Add(1); i%n == 0 && i/n <= limit {
				return errors.New("the server has failed")
			}
		}
		return nil
	}
}

func TestOneFailedCreateCostsOneGetAndOneRetry(t *testing.T) {
	staging{usual: keepsOneChild}.play(t, func(s *stage) {
		s.lag(callsTo(configMapKind))
		s.answer(failEvery(10, 1, callsTo(configMapKind, "create")))
		s.addApps(200)
		pass(time.Hour)
		s.wantCount("runs", len(s.take()), 201)
		s.wantCount("children", len(s.all("ConfigMap")), 200)
		s.wantCount("live reads", s.liveReads(), 1)
	})
}

func TestOutageIsNotHammered(t *testing.T) {
	for name, c := range map[string]struct {
		lost, requests int
	}{"with unseen writes": {0, 0}, "with lost responses": {100, 7}} {
		t.Run(name, func(t *testing.T) {
			staging{}.play(t, func(s *stage) {
				s.cutWatch("ConfigMap")
				s.toLose.Store(int64(c.lost))
				s.during(func(run *kindred.Run, app *App) {
					for range 100 {
						_ = run.Client().Create(run, mapOwnedBy(app, "")) // Lost or not, it is stored.
					}
					s.down.Store(true)
				})
				pass(time.Minute)
				s.wantCount("requests in the first minute", s.liveReads(), c.requests)

				s.down.Store(false)
				s.forget()
				pass(time.Hour)
				s.wantCount("requests afterwards", s.liveReads(), c.lost)
			})
		})
	}
}

func TestFewFailuresDoNotSlowTheRecoveryFromARelist(t *testing.T) {
	const apps = 100
	staging{usual: keepsOneChild}.play(t, func(s *stage) {
		s.cutWatch("ConfigMap")
		s.addApps(apps)
		pass(time.Minute)
		for key := range s.all("ConfigMap") {
			s.remove(configMapKind, key.Namespace, key.Name)
		}
		s.answer(failEvery(10, apps, callsTo(configMapKind, "get")))
		s.relist("ConfigMap")
		pass(5 * time.Second)
		s.wantCount("children", len(s.all("ConfigMap")), apps)
	})
}

func TestWritesThatNoWatchCanShowLeaveNothing(t *testing.T) {
	for name, c := range map[string]struct {
		key    client.ObjectKey
		stored bool
	}{
		"outside the cache's namespaces": {client.ObjectKey{Namespace: "elsewhere", Name: "m"}, true},
		"with no namespace":              {client.ObjectKey{Name: "m"}, false},
		"with an impossible name":        {client.ObjectKey{Namespace: "a", Name: "m/n"}, false},
	} {
		for _, kind := range []wiring.Kind{configMapKind, secretKind} {
			t.Run(name+"/"+kind.Resource, func(t *testing.T) {
				staging{cluster: inNamespaces("a")}.play(t, func(s *stage) {
					rows := s.observed.Rows()
					if c.stored {
						put(s.server, kind, c.key.Namespace, c.key.Name, func(client.Object) {})
					}
					s.during(func(run *kindred.Run, _ *App) {
						s.ok(run.Client().List(run, &corev1.SecretList{}))
						obj := kind.New()
						obj.SetNamespace(c.key.Namespace)
						obj.SetName(c.key.Name)
						obj.SetLabels(map[string]string{"new": "yes"})
						if err := run.Client().Update(run, obj); (err == nil) != c.stored {
							s.t.Errorf("the update returns %v", err)
						}
						s.ok(errors.Join(run.Client().List(run, &corev1.ConfigMapList{}), run.Client().List(run, &corev1.SecretList{})))
					})
					if pass(time.Hour); !s.idle() {
						s.t.Error("the controller is not idle")
					}
					s.wantCount("rows", s.observed.Rows(), rows)
					s.wantCount("live reads", s.liveReads(), 0)
				})
			})
		}
	}
}

// busyElsewhere moves the versions on, so that they take long to pass these again after a restore.
func (s *stage) busyElsewhere() { s.locked(func() { s.version += 1e6 * versionStep }) }

func TestRestoreIsRepairedInAFewRuns(t *testing.T) {
	const apps = 5
	staging{controller: withStatus, usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Spec.Edit == 1 {
			return reconcile.Result{}, nil
		}
		app.Status.Mine = strconv.Itoa(app.Spec.Edit)
		return keepsOneChild(run, app)
	}}.play(t, func(s *stage) {
		s.addApps(apps)
		pass(time.Second)
		catchUp := s.lag(callsTo(appKind))
		s.addApps(apps)
		s.busyElsewhere()
		s.cutWatch("App")
		s.cutWatch("ConfigMap")
		catchUp()
		s.wantCount("children", len(s.all("ConfigMap")), apps)

		// Each run has stored a child and a status, which no watch has shown.
		s.restore(2 * apps)
		s.locked(func() { clear(s.cut) })
		s.forget()
		pass(time.Hour)
		s.wantCount("children after the restore", len(s.all("ConfigMap")), apps)
		for _, obj := range s.all("App") {
			if app := obj.(*App); app.Name != "x" && app.Status.Mine != "2" {
				s.t.Errorf("%s has status %+v", app.Name, app.Status)
			}
		}
		s.wantAtMost("runs", len(s.take()), 3*(apps+1))
		s.wantAtMost("requests", s.requests(), 6*apps)
	})
}

func TestTombstoneFromBeforeARestoreHidesNoNewObject(t *testing.T) {
	var found bool
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{refTo("One", configMapWatch{})}}, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		_, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
		found = err == nil
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}}.play(t, func(s *stage) {
		s.editMap("bystander")
		s.during(func(run *kindred.Run, app *App) {
			s.cutWatch("ConfigMap")
			s.busyElsewhere()
			s.ok(run.Client().Create(run, mapOwnedBy(app, "One")))
		})
		s.restore(1)
		s.relist("ConfigMap")
		pass(time.Minute)
		s.editMap("One")
		if pass(time.Second); !found {
			s.t.Error("no run has seen the new object")
		}
	})
}

// The relist shows the child as the run has created it, which would wake nobody.
func TestChildThatARestoreBringsBackIsNoticed(t *testing.T) {
	var listed int
	staging{prepare: onGeneration, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		owned, err := ownedMapsOf(run)
		listed = len(owned)
		return reconcile.Result{}, err
	}}.play(t, func(s *stage) {
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, app *App) {
			child := mapOwnedBy(app, "child")
			s.ok(run.Client().Create(run, child))
			s.remove(configMapKind, "a", "child")
			s.toLose.Store(1)
			_ = run.Client().Update(run, child) // Its lost response has the child looked up.
		})
		pass(time.Minute)
		s.restore(1)
		s.relist("ConfigMap")
		pass(time.Minute)
		s.wantCount("children that the last run saw", listed, 1)
	})
}

func TestRunThatReadsWhileARestoreIsBeingCheckedRunsAgain(t *testing.T) {
	for name, undone := range map[string]func(*kindred.Run, *configMap) error{
		"an update":  func(run *kindred.Run, m *configMap) error { return run.Client().Patch(run, m, dataPatch("v", 1)) },
		"a deletion": func(run *kindred.Run, m *configMap) error { return run.Client().Delete(run, m) },
	} {
		t.Run(name, func(t *testing.T) {
			var seen string
			staging{controller: twoRefs, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
				m, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
				if seen = "none"; err == nil {
					seen = m.Data["v"]
				}
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}}.play(t, func(s *stage) {
				s.burst(1, time.Second, "One")
				s.during(func(run *kindred.Run, _ *App) {
					s.cutWatch("ConfigMap")
					s.busyElsewhere()
					s.ok(undone(run, must(wiring.OneOf[*configMap](run, "One", configMapKind).Get())))
				})
				s.answer(func(c call) error {
					if c.verb() == "get" {
						<-time.After(time.Minute / 2)
						s.editApp("x")
						<-time.After(time.Second)
					}
					return nil
				})
				s.restore(1)
				s.relist("ConfigMap")
				if pass(5 * time.Minute); seen != "+" {
					s.t.Errorf("the last run saw %q", seen)
				}
			})
		})
	}
}

// The store is still at a version from before the restore when the child is sent, and so seems to have shown it.
func TestChildThatIsSentBeforeARestoresRelistIsNotLost(t *testing.T) {
	staging{}.play(t, func(s *stage) {
		for i := range 5 {
			s.editMap(strconv.Itoa(i))
		}
		pass(time.Second)
		s.answer(func(c call) error {
			if callsTo(configMapKind, "create")(c) {
				s.answer(nil)
				time.Sleep(10 * time.Second)
				s.cutWatch("ConfigMap")
			}
			return nil
		})
		s.during(func(run *kindred.Run, app *App) {
			s.restore(6)
			s.ok(run.Client().Create(run, mapOwnedBy(app, "late")))
		})
		pass(time.Second)
		s.remove(configMapKind, "a", "late")
		pass(time.Minute)
		s.forget()
		s.relist("ConfigMap")
		pass(time.Minute)
		if len(s.take()) == 0 {
			s.t.Error("no run has seen that the child has gone")
		}
	})
}

func TestFailedWritesCostOtherPrimariesReadsNothing(t *testing.T) {
	staging{usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		_ = run.Client().Update(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "shared"}})
		return reconcile.Result{}, nil
	}}.play(t, func(s *stage) {
		s.editMap("shared")
		pass(time.Second)
		s.answer(func(c call) error {
			if c.kind.GVK == configMapKind.GVK {
				return apierrors.NewServiceUnavailable("an outage")
			}
			return nil
		})
		s.addApps(2)
		pass(time.Minute)
		s.during(func(run *kindred.Run, _ *App) {
			before := s.sent(callsTo(configMapKind))
			s.ok(run.Client().Get(run, inA("shared"), &configMap{}))
			s.wantListed(run, run.Client(), []string{"shared"})
			s.wantCount("requests", s.sent(callsTo(configMapKind)), before)
		})
	})
}

func TestFilterWaitsForNoPrimaryWhoseWriteHasFailed(t *testing.T) {
	var told atomic.Bool
	related := refTo("One", configMapWatch{Filter: func(*App, kindred.Change[*configMap]) bool { return true }})
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{related}}, usual: func(_ *kindred.Run, app *App) (reconcile.Result, error) {
		told.Store(told.Load() || app.Name == "y")
		return reconcile.Result{}, nil
	}, prepare: func(*stage) []kindred.Option {
		return []kindred.Option{kindred.WithControllerOptions(controller.Options{MaxConcurrentReconciles: 2})}
	}}.play(t, func(s *stage) {
		s.editApp("y")
		pass(time.Minute)
		s.answer(func(c call) error {
			if callsTo(appKind, "get")(c) {
				<-c.Context().Done()
			}
			return apierrors.NewServiceUnavailable("an outage")
		})
		s.during(func(run *kindred.Run, app *App) { _ = run.Client().Update(run, app) })
		told.Store(false)
		s.editMap("One")
		if pass(time.Second); !told.Load() {
			t.Error("y has not run")
		}
	})
}

func TestAWriteThatARelistHasPassedMakesNoLiveListRunAgain(t *testing.T) {
	selected := wiring.Relation[*App]{
		Name: "All", Shape: wiring.Selects, MetadataOnly: true, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind}},
		Selectors: func(*App) []wiring.Selector { return []wiring.Selector{{}} },
	}
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{selected}}, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		_, err := wiring.ManyOf[*configMap](run, "All", configMapKind).List()
		return reconcile.Result{}, err
	}}.play(t, func(s *stage) {
		s.editMap("m")
		pass(time.Minute)
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, _ *App) {
			s.ok(run.Client().Update(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "m"}}))
			// The sweep's questions about this one fail, so it sleeps for long.
			s.answer(func(c call) error {
				if c.key.Name == "failing" || c.key.Name == "m" {
					return apierrors.NewServiceUnavailable("an outage")
				}
				return nil
			})
			_ = run.Client().Update(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "failing"}})
		})
		pass(65 * time.Second)
		s.remove(configMapKind, "a", "m")
		s.forget()
		s.relist("ConfigMap")
		pass(5 * time.Minute)
		s.wantAtMost("runs", len(s.take()), 2)
	})
}

func TestAConflictOrALingeringDeletionCostsOtherPrimariesReadsNothing(t *testing.T) {
	var listed atomic.Int64
	staging{usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		var all corev1.ConfigMapList
		err := run.Client().List(run, &all)
		listed.Store(int64(len(all.Items)))
		return reconcile.Result{}, err
	}}.play(t, func(s *stage) {
		put(s.server, configMapKind, "a", "lingering", func(c *configMap) { c.Finalizers = []string{"theirs"} })
		pass(time.Second)
		s.lag(callsTo(configMapKind))
		s.during(func(run *kindred.Run, app *App) {
			c, child := run.Client(), mapOwnedBy(app, "child")
			s.ok(errors.Join(c.Create(run, child), c.Delete(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "lingering"}})))
			if s.editMap("child"); !apierrors.IsConflict(c.Update(run, child)) {
				t.Error("there is no conflict")
			}
		})
		s.forget()
		s.editApp("y")
		pass(time.Second)
		s.wantCount("objects that y has listed", int(listed.Load()), 2)
		s.wantCount("requests", s.requests("get configmaps"), 0)
	})
}

func TestAReadOfManyObjectsStopsAskingAServerThatFails(t *testing.T) {
	staging{}.play(t, func(s *stage) {
		for i := range 100 {
			s.editMap(strconv.Itoa(i))
		}
		pass(time.Second)
		s.answer(failEvery(1, 1000, callsTo(configMapKind, "delete", "get")))
		s.during(func(run *kindred.Run, _ *App) {
			if run.Client().DeleteAllOf(run, &configMap{}, client.InNamespace("a")) == nil || run.Client().List(run, &corev1.ConfigMapList{}) == nil {
				t.Error("no failure is reported")
			}
			s.wantAtMost("requests", s.sent(callsTo(configMapKind, "get")), 8)
		})
	})
}

func TestAWriteThatChangesComputedKeysSkipsNoBackoff(t *testing.T) {
	computed := wiring.Relation[*App]{
		Name: "Computed", Shape: wiring.Refers, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind}},
		Keys: func(app *App) []client.ObjectKey { return []client.ObjectKey{{Name: app.Annotations["attempt"]}} },
	}
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{computed}}, usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Spec.Edit == 1 {
			return reconcile.Result{}, nil
		}
		<-time.After(ms)
		app.Annotations = map[string]string{"attempt": "after-" + app.ResourceVersion}
		return reconcile.Result{}, errors.Join(errors.New("planned"), run.Client().Update(run, app))
	}}.play(t, func(s *stage) {
		s.editApp("x")
		pass(2 * time.Second)
		s.wantAtMost("runs", len(s.take()), 10)
	})
}
