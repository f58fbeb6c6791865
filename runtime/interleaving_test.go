package runtime_test

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

func TestAnObjectThatOutlastsItsDeletionIsReadWhereItsEventsBeatTheResponse(t *testing.T) {
	for name, c := range map[string]struct {
		deletion  func(*kindred.Run) error
		meanwhile func(*stage)
	}{
		"it gains a finalizer": {func(run *kindred.Run) error {
			return run.Client().Delete(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "m"}})
		}, func(s *stage) {
			put(s.server, configMapKind, "a", "m", func(c *configMap) { c.Finalizers = []string{"other"} })
			s.remove(configMapKind, "a", "m")
		}},
		"it leaves the selector": {func(run *kindred.Run) error {
			return run.Client().DeleteAllOf(run, &configMap{}, client.InNamespace("a"), client.MatchingLabels{"app": "doomed"})
		}, func(s *stage) { put(s.server, configMapKind, "a", "m", func(c *configMap) { c.Labels = nil }) }},
	} {
		t.Run(name, func(t *testing.T) {
			staging{}.play(t, func(s *stage) {
				s.label("m", "doomed")
				s.answer(func(request call) error {
					if request.Method != http.MethodDelete {
						return nil
					}
					c.meanwhile(s)
					<-time.After(time.Second)
					return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusSuccess, Code: http.StatusOK}}
				})
				s.during(func(run *kindred.Run, _ *App) {
					s.ok(c.deletion(run))
					s.wantListed(run, run.Client(), []string{"m"})
					s.ok(run.Client().Get(run, inA("m"), &configMap{}))
				})
			})
		})
	}
}

func TestAPrimaryThatTheStoreShowsAsAnothersGetsNoCall(t *testing.T) {
	staging{prepare: func(*stage) []kindred.Option {
		return []kindred.Option{kindred.WithPredicates(predicate.NewPredicateFuncs(func(obj client.Object) bool {
			if obj.GetName() == "holding-up-the-handler" {
				<-time.After(time.Minute)
			}
			return obj.(*App).Spec.Team == ""
		}))}
	}, usual: func(_ *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Spec.Team != "" {
			t.Error("it has been reconciled")
		}
		<-time.After(time.Second)
		return reconcile.Result{}, nil
	}}.play(t, func(s *stage) {
		pass(time.Minute)
		for _, name := range []string{"holding-up-the-worker", "x", "holding-up-the-handler"} {
			s.editApp(name)
			pass(ms)
		}
		put(s.server, appKind, "a", "x", func(app *App) { app.Spec.Team = "theirs" })
		pass(time.Hour)
	})
}

func TestAPrimaryWhoseEventHasPassedRunsThoughThePredicatesWouldNowRejectIt(t *testing.T) {
	var asked atomic.Bool
	staging{prepare: func(*stage) []kindred.Option {
		return []kindred.Option{kindred.WithPredicates(predicate.NewPredicateFuncs(func(obj client.Object) bool {
			return obj.GetName() == "x" || !asked.Swap(true)
		}))}
	}}.play(t, func(s *stage) {
		s.editApp("accepted-once")
		pass(time.Minute)
		s.wantCount("runs", len(s.take()), 1)
	})
}

func TestAPrimaryThatWasAnothersOnlyWhileTheWatchWasCutGetsItsFirstRun(t *testing.T) {
	staging{controller: wiring.Controller[*App]{Finalizer: "example.com/f"}, prepare: func(*stage) []kindred.Option {
		return []kindred.Option{kindred.WithPredicates(predicate.GenerationChangedPredicate{},
			predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.GetLabels()["shard"] == "" }))}
	}}.play(t, func(s *stage) {
		move := func(shard string) {
			put(s.server, appKind, "a", "new", func(app *App) { app.Labels = map[string]string{"shard": shard} })
		}
		s.answer(func(request call) error {
			if request.Method == http.MethodPatch {
				s.answer(nil)
				s.cutWatch("App")
				move("theirs")
			}
			return nil
		})
		s.editApp("new")
		pass(time.Minute)
		s.wantCount("runs while it is another's", len(s.take()), 0)
		move("")
		s.relist("App")
		pass(time.Minute)
		s.wantCount("runs once it is back", len(s.take()), 1)
	})
}

func TestALiveListByARawSelectorSaysNothingOfOtherObjects(t *testing.T) {
	staging{cluster: func(o *cluster.Options) {
		o.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&configMap{}}}
	}}.play(t, func(s *stage) {
		s.label("unselected", "other")
		s.during(func(run *kindred.Run, _ *App) {
			s.wantListed(run, run.Client(), nil, &client.ListOptions{Raw: &metav1.ListOptions{LabelSelector: "app=x"}})
		})
		s.forget()
		s.editMap("unselected")
		pass(time.Minute)
		s.wantCount("runs", len(s.take()), 0)
	})
}

func TestAChildThatARelistSkipsWhileTheServerIsAskedAboutItIsNoticed(t *testing.T) {
	staging{prepare: onGeneration}.play(t, func(s *stage) {
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, app *App) { s.ok(run.Client().Create(run, mapOwnedBy(app, "child"))) })
		s.afterAnswering(callsTo(configMapKind, "get"), func() {
			s.remove(configMapKind, "a", "child")
			s.relist("ConfigMap")
			pass(time.Second)
		})
		s.forget()
		s.relist("App")
		pass(time.Hour)
		s.wantCount("runs", len(s.take()), 1)
	})
}

func TestWritesOfWhatAFilterHidesGoQuiet(t *testing.T) {
	byField := func(o *cluster.Options) {
		o.Cache.ByObject = map[client.Object]cache.ByObject{&configMap{}: {Field: fields.OneTermNotEqualSelector("metadata.name", "hidden")}}
	}
	t.Run("by field", func(t *testing.T) { writeWhatIsHidden(t, byField, 0) })
	t.Run("in a cache that does not tell of it", func(t *testing.T) {
		writeWhatIsHidden(t, func(o *cluster.Options) {
			byField(o)
			o.NewCache = func(config *rest.Config, options cache.Options) (cache.Cache, error) {
				inner, err := cache.New(config, options)
				return struct{ cache.Cache }{inner}, err
			}
		}, 2)
	})
}

func writeWhatIsHidden(t *testing.T, hiding cluster.Option, gets int) {
	staging{cluster: hiding, usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Spec.Edit < 2 {
			return reconcile.Result{}, nil
		}
		var problems []error
		for i := range 2 {
			patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"data":{"at":"%s %s %d"}}`, app.Name, time.Now(), i))
			problems = append(problems, run.Client().Patch(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "hidden"}}, patch))
		}
		return reconcile.Result{}, errors.Join(problems...)
	}}.play(t, func(s *stage) {
		s.editMap("hidden")
		for _, name := range []string{"x", "y", "y"} {
			s.editApp(name)
		}
		pass(time.Second)
		s.forget()
		pass(time.Hour)
		s.wantCount("runs", len(s.take()), 0)
		s.wantAtMost("requests", s.requests(), gets)
		s.wantCount("rows that are left", s.observed.Rows(), 2)
	})
}

func TestAReadShowsAnOwnWriteThoughAnotherFailsWhileTheServerIsAsked(t *testing.T) {
	staging{}.play(t, func(s *stage) {
		s.lag(callsTo(configMapKind))
		s.during(func(run *kindred.Run, app *App) {
			child := mapOwnedBy(app, "child")
			s.ok(run.Client().Create(run, child))
			s.answer(func(request call) error {
				if request.Method == http.MethodPut {
					return apierrors.NewInternalError(errors.New("planned"))
				}
				return nil
			})
			fail := func() { _ = run.Client().Update(run, clone(child)) }
			fail()
			s.afterAnswering(callsTo(configMapKind, "get"), fail)
			s.ok(run.Client().Get(run, inA("child"), &configMap{}))
		})
	})
}

func TestADeletionWhoseEventBeatsItsResponseLeavesNothingToMakeUpFor(t *testing.T) {
	staging{}.play(t, func(s *stage) {
		s.editMap("unowned")
		pass(time.Minute)
		s.afterAnswering(callsTo(configMapKind, "delete"), func() { <-time.After(ms) })
		s.during(func(run *kindred.Run, _ *App) {
			replaced := metav1.ObjectMeta{Namespace: "a", Name: "unowned"}
			s.ok(errors.Join(run.Client().Delete(run, &configMap{ObjectMeta: replaced}), run.Client().Create(run, &configMap{ObjectMeta: replaced})))
		})
		pass(time.Minute)
		s.wantCount("runs", len(s.take()), 1)
	})
}

func TestADeletionShowsThoughAnEarlierWritesResponseHasComeMeanwhile(t *testing.T) {
	staging{}.play(t, func(s *stage) {
		s.editMap("m")
		pass(time.Minute)
		s.lag(callsTo(configMapKind))
		s.during(func(run *kindred.Run, _ *App) {
			named := func() *configMap { return &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "m"}} }
			s.answer(func(request call) error {
				if request.Method == http.MethodDelete {
					s.ok(run.Client().Patch(run, named(), client.RawPatch(types.MergePatchType, []byte(`{"data":{"other":"worker"}}`))))
				}
				return nil
			})
			s.ok(run.Client().Delete(run, named()))
			s.wantListed(run, run.Client(), nil)
		})
	})
}

func TestARefusedDeletionOfACollectionHidesNothing(t *testing.T) {
	for _, refusal := range []error{apierrors.NewNotFound(configMapKind.GroupResource(), ""), apierrors.NewForbidden(configMapKind.GroupResource(), "", errors.New("no"))} {
		staging{}.play(t, func(s *stage) {
			s.editMap("m")
			pass(time.Minute)
			s.answer(func(request call) error {
				if request.Method == http.MethodDelete {
					return refusal
				}
				return nil
			})
			s.during(func(run *kindred.Run, _ *App) {
				if run.Client().DeleteAllOf(run, &configMap{}) == nil {
					t.Error("the refusal is not reported")
				}
				s.wantListed(run, run.Client(), []string{"m"})
			})
		})
	}
}

func TestDeletingWhatIsBeingDeletedHidesNoEarlierWrite(t *testing.T) {
	staging{}.play(t, func(s *stage) {
		put(s.server, configMapKind, "a", "m", func(c *configMap) { c.Finalizers = []string{"ours", "theirs"} })
		s.remove(configMapKind, "a", "m")
		pass(time.Minute)
		s.lag(callsTo(configMapKind))
		s.during(func(run *kindred.Run, _ *App) {
			c, m := run.Client(), &configMap{}
			s.ok(c.Get(run, inA("m"), m))
			m.Finalizers = []string{"theirs"}
			s.ok(errors.Join(c.Update(run, m), c.Delete(run, m), c.Get(run, inA("m"), m)))
			s.wantCount("finalizers", len(m.Finalizers), 1)
		})
	})
}

func TestAnotherPrimarysDeletionTakesNoWritersReadsBack(t *testing.T) {
	lingering := func() *configMap { return &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "m"}} }
	staging{usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Name == "x" {
			return reconcile.Result{}, nil
		}
		return reconcile.Result{}, run.Client().Delete(run, lingering())
	}}.play(t, func(s *stage) {
		put(s.server, configMapKind, "a", "m", func(c *configMap) { c.Finalizers = []string{"theirs"} })
		pass(time.Second)
		s.lag(callsTo(configMapKind))
		s.during(func(run *kindred.Run, _ *App) { s.ok(run.Client().Delete(run, lingering())) })
		s.editApp("y")
		pass(ms)
		s.during(func(run *kindred.Run, _ *App) {
			read := lingering()
			if s.ok(run.Client().Get(run, inA("m"), read)); read.DeletionTimestamp == nil {
				t.Error("x does not see its own deletion")
			}
		})
	})
}

func TestAnotherPrimarysDeletionHidesNoWriteOfAKindThatIsNotRelated(t *testing.T) {
	lingering := func() *corev1.Secret {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "s", Finalizers: []string{"theirs"}}}
	}
	staging{usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Name == "x" {
			return reconcile.Result{}, nil
		}
		return reconcile.Result{}, run.Client().Delete(run, lingering())
	}}.play(t, func(s *stage) {
		s.during(func(run *kindred.Run, _ *App) {
			s.ok(client.IgnoreNotFound(run.Client().Get(run, inA("s"), lingering())))
			s.lag(callsTo(secretKind))
			s.ok(run.Client().Create(run, lingering()))
		})
		s.editApp("y")
		pass(ms)
		s.during(func(run *kindred.Run, _ *App) { s.ok(run.Client().Get(run, inA("s"), lingering())) })
	})
}
