package runtime_test

import (
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

func dataPatch(key string, value int) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"data":{%q:"%d"}}`, key, value))
}

func withControllerOptions(options controller.Options) func(*stage) []kindred.Option {
	return func(*stage) []kindred.Option { return []kindred.Option{kindred.WithControllerOptions(options)} }
}

func TestListingANewChildNeitherWaitsNorAsks(t *testing.T) {
	staging{usual: keepsOneChild}.play(t, func(s *stage) {
		catchUp := s.lag(callsTo(configMapKind))
		s.addApps(200)
		pass(0)
		s.wantCount("runs before any time has passed", len(s.take()), 200)
		pass(time.Second)
		catchUp()
		pass(time.Hour)
		s.wantCount("later runs", len(s.take()), 0)
		s.wantCount("requests", s.requests(), 200)
	})
}

func TestCutOfAnyLengthLosesNoChildAndDoublesNone(t *testing.T) {
	for name, option := range map[string]cluster.Option{"all namespaces": nil, "two namespaces": inNamespaces("a", "b")} {
		for _, length := range []time.Duration{20 * time.Second, 8 * time.Minute, 3 * time.Hour} {
			t.Run(name+"/"+length.String(), func(t *testing.T) {
				staging{usual: keepsOneChild, cluster: option}.play(t, func(s *stage) {
					s.cutWatch("ConfigMap")
					for range 2 {
						s.editApp("x")
						pass(length)
					}
					s.wantCount("requests during the cut", s.requests(), 1)

					s.remove(configMapKind, "a", s.all("ConfigMap").sorted()[0].GetName())
					s.relist("ConfigMap")
					pass(time.Second)
					s.wantCount("children a second after the relist", len(s.all("ConfigMap")), 1)
					s.wantCount("live reads", s.liveReads(), 1)
				})
			})
		}
	}
}

func TestAnotherNamespacesEventsEndNoOverlay(t *testing.T) {
	staging{cluster: inNamespaces("a", "b")}.play(t, func(s *stage) {
		s.lag(func(c call) bool { return c.kind.GVK == configMapKind.GVK && c.key.Namespace == "a" })
		s.during(func(run *kindred.Run, app *App) {
			s.ok(run.Client().Create(run, mapOwnedBy(app, "new")))
			put(s.server, configMapKind, "b", "later", func(*configMap) {})
			<-time.After(10 * time.Minute)
			owned, err := ownedMapsOf(run)
			s.ok(err)
			s.wantCount("children", len(owned), 1)
		})
		s.wantCount("live reads", s.liveReads(), 0)
	})
}

func TestLongChainsOfOwnWritesSettleUnderLag(t *testing.T) {
	const writes = 300
	for name, c := range map[string]struct {
		write func(*kindred.Run, *App, *configMap, int) error
		runs  int
	}{
		"updates of a child": {func(run *kindred.Run, _ *App, child *configMap, i int) error {
			child.Data = map[string]string{"v": strconv.Itoa(i)}
			return run.Client().Update(run, child)
		}, 1},
		"updates of the status": {func(run *kindred.Run, app *App, _ *configMap, i int) error {
			app.Status.Mine = strconv.Itoa(i)
			return run.Client().Status().Update(run, app)
		}, 1},
		"patches with no precondition": {func(run *kindred.Run, _ *App, child *configMap, i int) error {
			return run.Client().Patch(run, child, dataPatch("v", i))
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			staging{}.play(t, func(s *stage) {
				var catchUp func()
				s.during(func(run *kindred.Run, app *App) {
					catchUp = s.lag(func(call) bool { return true })
					child := mapOwnedBy(app, "child")
					s.ok(run.Client().Create(run, child))
					for i := range writes {
						s.ok(c.write(run, app, child, i))
					}
				})
				pass(time.Second)
				catchUp()
				pass(time.Hour)
				s.wantCount("runs", len(s.take()), c.runs)
				s.wantCount("requests", s.requests(), 1+writes)
			})
		})
	}
}

func TestOwnPatchOfTheStatusSkipsNoBackoff(t *testing.T) {
	for name, w := range map[string]weather{"at once": {}, "under lag": {watchLag: 2 * ms}} {
		t.Run(name, func(t *testing.T) {
			staging{weather: w, usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
				if app.Spec.Edit == 1 {
					return reconcile.Result{}, nil
				}
				before := clone(app)
				app.Status.Mine += "+"
				return reconcile.Result{}, errors.Join(run.Client().Status().Patch(run, app, client.MergeFrom(before)), errors.New("not yet"))
			}}.play(t, func(s *stage) {
				pass(time.Second)
				s.forget()
				s.editApp("x")
				pass(time.Minute)
				runs := s.take()
				s.wantCount("runs in a minute", len(runs), 14)
				for i := 1; i < len(runs); i++ {
					if gap := runs[i].ended - runs[i-1].ended; gap != 5*ms<<(i-1) {
						s.t.Errorf("retry %d came after %v", i, gap)
					}
				}
			})
		})
	}
}

func TestEndlessOwnPatchesSlowDownAndLeaveBackoffAlone(t *testing.T) {
	var failing atomic.Bool
	staging{usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if failing.Load() {
			return reconcile.Result{}, errors.New("not yet")
		} else if app.Spec.Edit == 1 {
			return reconcile.Result{}, nil
		}
		before := clone(app)
		app.Status.Mine += "+"
		return reconcile.Result{}, run.Client().Status().Patch(run, app, client.MergeFrom(before))
	}}.play(t, func(s *stage) {
		s.editApp("x")
		pass(time.Minute)
		s.take()
		pass(time.Minute)
		s.wantCount("runs in the second minute", len(s.take()), 60)

		failing.Store(true)
		pass(2 * time.Second)
		var ends []time.Duration
		for _, run := range s.take() {
			ends = append(ends, run.ended)
		}
		if len(ends) < 2 || ends[1]-ends[0] != 5*ms {
			s.t.Errorf("failed runs ended at %v, want the first retry after 5ms", ends)
		}
	})
}

// Without the priority queue, upstream's rate limiter lets ten keys pass a second.
func TestRunsAfterOwnDeletionsAreNotRationed(t *testing.T) {
	const apps = 300
	staging{prepare: withControllerOptions(controller.Options{UsePriorityQueue: new(false)}), usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if run.Causes()[0].Relation != kindred.RelationPrimary || app.Name == "x" {
			return reconcile.Result{}, nil
		}
		child := mapOwnedBy(app, app.Name)
		return reconcile.Result{}, errors.Join(run.Client().Create(run, child), run.Client().Delete(run, child))
	}}.play(t, func(s *stage) {
		s.addApps(apps)
		pass(10 * ms)
		s.wantCount("runs", len(s.take()), 2*apps)
	})
}

func TestLateEventEndsNoWaitOfARunThatHasReadIt(t *testing.T) {
	for name, c := range map[string]struct {
		change      func(*stage)
		interrupted bool
	}{
		"a change":    {change: func(s *stage) { s.editMap("One") }},
		"two changes": {change: func(s *stage) { s.editMap("One"); s.editMap("One") }},
		"a deletion":  {change: func(s *stage) { s.remove(configMapKind, "a", "One") }},
		"but a change after the read does": {func(s *stage) {
			time.AfterFunc(time.Second, func() { s.editMap("One") })
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			live := refTo("One", configMapWatch{})
			live.MetadataOnly, live.Kinds = true, []wiring.Secondary[*App]{secretWatch{Kind: configMapKind}}
			staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{live}}}.play(t, func(s *stage) {
				s.burst(1, time.Minute, "One")
				catchUp := s.lag(callsTo(configMapKind))
				c.change(s)
				time.AfterFunc(2*time.Second, catchUp)
				s.during(func(run *kindred.Run, _ *App) {
					_, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
					s.ok(client.IgnoreNotFound(err))
					if <-time.After(time.Minute); run.IsEnqueued() != c.interrupted {
						s.t.Errorf("notified: %v", run.IsEnqueued())
					}
				})
			})
		})
	}
}

func TestDeletedChildIsNeverListedBesideItsReplacement(t *testing.T) {
	// Each event comes some time after the one before, and the lists are checked in between.
	staging{weather: weather{seed: 3, watchLag: time.Second}}.play(t, func(s *stage) {
		s.during(func(run *kindred.Run, app *App) {
			c := run.Client()
			for i := range 60 {
				name := []string{"same", "same", strconv.Itoa(i)}[i%3]
				s.ok(c.Create(run, mapOwnedBy(app, name)))
				<-time.After(20 * ms)
				s.wantChildren(run, name)
				s.ok(c.Delete(run, mapOwnedBy(app, name)))
				<-time.After(20 * ms)
				s.wantChildren(run)
			}
		})
		s.wantCount("lists", s.requests("list"), 0)
	})
}

func TestOwnWriteThatBringsAChildBackIntoTheCacheIsReadBack(t *testing.T) {
	mine := labels.Set{"cached": "yes"}
	staging{cluster: func(o *cluster.Options) {
		o.Cache.ByObject = byLabel(&configMap{}, mine)
	}}.play(t, func(s *stage) {
		s.during(func(run *kindred.Run, app *App) {
			child := mapOwnedBy(app, "child")
			child.Labels = mine
			s.ok(run.Client().Create(run, child))
			<-time.After(time.Second)

			catchUp := s.lag(callsTo(configMapKind))
			put(s.server, configMapKind, "a", "child", func(c *configMap) { c.Labels = nil })
			s.cutWatch("ConfigMap")
			s.ok(run.Client().Patch(run, child, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"cached":"yes"}}}`))))
			catchUp()
			s.wantChildren(run, "child")
		})
	})
}

func TestConflictCostsAGetOnlyIfAReadComesBeforeTheWatch(t *testing.T) {
	for name, reads := range map[string]int{"no read": 0, "a read": 1} {
		t.Run(name, func(t *testing.T) {
			staging{}.play(t, func(s *stage) {
				catchUp := s.lag(callsTo(configMapKind))
				s.during(func(run *kindred.Run, app *App) {
					child := mapOwnedBy(app, "child")
					s.ok(run.Client().Create(run, child))
					s.editMap("child")
					if err := run.Client().Update(run, child); !apierrors.IsConflict(err) {
						s.t.Errorf("the update returns %v", err)
					}
					if reads > 0 {
						s.ok(errors.Join(run.Client().Get(run, inA("child"), child), run.Client().Update(run, child)))
					}
				})
				pass(time.Minute)
				catchUp()
				pass(time.Minute)
				s.wantCount("live reads", s.liveReads(), reads)
			})
		})
	}
}
