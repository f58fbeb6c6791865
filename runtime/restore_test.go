package runtime_test

import (
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

func TestASharedAnswerEndsWithARestore(t *testing.T) {
	related := refTo("One", configMapWatch{})
	related.MetadataOnly = true
	var read atomic.Pointer[configMap]
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{related}}, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		one, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
		if read.Store(one); err != nil || one.Data["reads"] == "" {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		// That keeps the answer in use.
		return reconcile.Result{RequeueAfter: 500 * ms}, nil
	}}.play(t, func(s *stage) {
		s.editMap("One")
		pass(time.Minute)
		s.cutWatch("ConfigMap")
		put(s.server, configMapKind, "a", "One", func(c *configMap) { c.Data["reads"] = "often" })
		s.editApp("x")
		pass(time.Second)
		s.wantCount("entries before the restore", len(read.Load().Data), 2)
		s.restore(2)
		pass(time.Hour)
		s.wantCount("entries after it", len(read.Load().Data), 1)
	})
}

func TestAnObjectThatARunFoundMissingAndARestoreBringsBackIsNoticed(t *testing.T) {
	selected := wiring.Relation[*App]{
		Name: "One", Shape: wiring.Selects, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind}},
		Selectors: func(*App) []wiring.Selector { return []wiring.Selector{{}} },
	}
	for name, related := range map[string]wiring.Relation[*App]{"by a get": refTo("One", configMapWatch{}), "by a list": selected} {
		related.MetadataOnly = true
		var found atomic.Int64
		staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{related}}, prepare: onGeneration, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
			all, err := wiring.ManyOf[*configMap](run, "One", configMapKind).List()
			found.Store(int64(len(all)))
			return reconcile.Result{}, err
		}}.play(t, func(s *stage) {
			s.editMap("One")
			pass(time.Minute)
			s.cutWatch("ConfigMap")
			catchUp := s.lag(callsTo(appKind))
			s.editApp("x")
			s.remove(configMapKind, "a", "One")
			catchUp()
			pass(time.Minute)
			s.wantCount("found before the restore "+name, int(found.Load()), 0)
			s.restore(1)
			s.relist("ConfigMap")
			pass(time.Hour)
			s.wantCount("found after it "+name, int(found.Load()), 1)
		})
	}
}

func TestAWriteThatAStoreFromBeforeARestoreHidesWakesItsWriter(t *testing.T) {
	t.Run("read at once", func(t *testing.T) { readHiddenWrite(t, 0) })
	t.Run("read after the sweep", func(t *testing.T) { readHiddenWrite(t, time.Second) })
}

func readHiddenWrite(t *testing.T, wait time.Duration) {
	var listed atomic.Int64
	staging{prepare: onGeneration, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		owned, err := ownedMapsOf(run)
		listed.Store(int64(len(owned)))
		return reconcile.Result{}, err
	}}.play(t, func(s *stage) {
		for range 10 {
			s.editMap("undone")
		}
		pass(time.Second)
		release := s.holdRelists()
		s.restore(10)
		pass(5 * time.Second)
		s.during(func(run *kindred.Run, app *App) {
			s.ok(run.Client().Create(run, mapOwnedBy(app, "child")))
			<-time.After(wait)
			owned, err := ownedMapsOf(run)
			s.ok(err)
			listed.Store(int64(len(owned)))
			release()
		})
		pass(time.Hour)
		s.wantCount("children that the last run has listed", int(listed.Load()), 1)
	})
}

func TestAnOwnWriteThatARunFoundMissingAndARestoreBringsBackIsNoticed(t *testing.T) {
	related := refTo("One", configMapWatch{})
	related.MetadataOnly = true
	var found atomic.Int64
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{related}}, prepare: onGeneration, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		all, err := wiring.ManyOf[*configMap](run, "One", configMapKind).List()
		found.Store(int64(len(all)))
		return reconcile.Result{}, err
	}}.play(t, func(s *stage) {
		s.editMap("One")
		pass(time.Minute)
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, _ *App) {
			one := must(wiring.OneOf[*configMap](run, "One", configMapKind).Get())
			one.Data["own"] = "write"
			s.ok(run.Client().Update(run, one))
			s.remove(configMapKind, "a", "One")
			s.wantCount("found before the restore", len(must(wiring.ManyOf[*configMap](run, "One", configMapKind).List())), 0)
			found.Store(0)
		})
		s.restore(1)
		s.relist("ConfigMap")
		pass(time.Hour)
		s.wantCount("found after it", int(found.Load()), 1)
	})
}

func TestRunsThatFindTheStoreWrongAfterARestoreGoQuiet(t *testing.T) {
	selected := wiring.Relation[*App]{
		Name: "Selected", Shape: wiring.Selects, MetadataOnly: true, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind}},
		Selectors: func(app *App) []wiring.Selector {
			return []wiring.Selector{{Labels: map[string]string{"app": app.Name}}}
		},
	}
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{selected}}, prepare: onGeneration, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		_, err := wiring.ManyOf[*configMap](run, "Selected", configMapKind).List()
		return reconcile.Result{}, err
	}}.play(t, func(s *stage) {
		s.editApp("y")
		s.editMap("x")
		s.editMap("y")
		s.label("x", "x")
		s.label("y", "y")
		pass(time.Second)
		s.answer(func(request call) error {
			if callsTo(configMapKind, "watch", "list")(request) && request.metadata {
				return apierrors.NewServiceUnavailable("the informer is not to relist")
			}
			return nil
		})
		s.restore(2)
		pass(time.Minute)
		s.editApp("x")
		pass(time.Second)
		// The relist brings y's run, so that comes after the suspicion and x's before.
		s.cutWatch("App")
		s.editApp("y")
		s.relist("App")
		pass(time.Minute)
		s.forget()
		pass(time.Minute)
		s.wantCount("runs", len(s.take()), 0)
	})
}

// onGeneration keeps an app's own relist from bringing it back.
func onGeneration(*stage) []kindred.Option {
	return []kindred.Option{kindred.WithPredicates(predicate.GenerationChangedPredicate{})}
}

func TestAnObjectThatAnotherPrimaryDeletedAndARestoreBringsBackIsNoticed(t *testing.T) {
	related := refTo("One", configMapWatch{})
	related.MetadataOnly = true
	var found atomic.Int64
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{related}}, prepare: onGeneration, usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		all, err := wiring.ManyOf[*configMap](run, "One", configMapKind).List()
		if app.Name == "y" {
			found.Store(int64(len(all)))
		}
		return reconcile.Result{}, err
	}}.play(t, func(s *stage) {
		s.editMap("One")
		pass(time.Minute)
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, _ *App) {
			s.editApp("y")
			s.ok(run.Client().Delete(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "One"}}))
		})
		pass(time.Minute)
		s.wantCount("found before the restore", int(found.Load()), 0)
		s.restore(1)
		s.relist("ConfigMap")
		pass(time.Hour)
		s.wantCount("found after it", int(found.Load()), 1)
	})
}

func TestARelistThatGoesBackToAnOwnWriteWakesItsWriter(t *testing.T) {
	var read atomic.Pointer[configMap]
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{refTo("One", configMapWatch{})}}, prepare: onGeneration, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		one, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
		read.Store(one)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}}.play(t, func(s *stage) {
		for range 10 {
			s.editMap("One")
		}
		pass(time.Second)
		release := s.holdRelists()
		s.restore(9)
		pass(5 * time.Second)
		s.during(func(run *kindred.Run, _ *App) {
			one := clone(s.all("ConfigMap")[inA("One")].(*configMap))
			one.Data["own"] = "write"
			s.ok(run.Client().Update(run, one))
		})
		s.editApp("x")
		pass(time.Second)
		release()
		pass(time.Hour)
		s.wantCount("entries that the last run has read", len(read.Load().Data), 2)
	})
}

func TestAnOwnObjectThatAListLackedAndARestoreBringsBackIsNoticed(t *testing.T) {
	selected := wiring.Relation[*App]{
		Name: "All", Shape: wiring.Selects, MetadataOnly: true, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind}},
		Selectors: func(*App) []wiring.Selector { return []wiring.Selector{{}} },
	}
	var found atomic.Int64
	list := func(run *kindred.Run) error {
		all, err := wiring.ManyOf[*configMap](run, "All", configMapKind).List()
		found.Store(int64(len(all)))
		return err
	}
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{selected}}, prepare: onGeneration, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		return reconcile.Result{}, list(run)
	}}.play(t, func(s *stage) {
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, app *App) {
			s.ok(run.Client().Create(run, mapOwnedBy(app, "m")))
			s.remove(configMapKind, "a", "m")
			s.ok(list(run))
		})
		s.forget()
		pass(time.Minute)
		s.wantCount("runs before the restore", len(s.take()), 0)
		s.wantCount("found before it", int(found.Load()), 0)
		s.restore(1)
		s.relist("ConfigMap")
		pass(time.Hour)
		s.wantCount("found after it", int(found.Load()), 1)
	})
}

func TestAnObjectThatARestoreBringsBackIsNoticedWhateverHasReplacedItsTombstone(t *testing.T) {
	var found atomic.Bool
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{refTo("One", configMapWatch{})}}, prepare: onGeneration, usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		one, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
		if app.Name == "y" {
			found.Store(one != nil)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}}.play(t, func(s *stage) {
		s.editMap("One")
		pass(time.Minute)
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, _ *App) {
			s.editApp("y")
			s.ok(run.Client().Delete(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "One"}}))
		})
		pass(time.Minute)
		if found.Load() {
			t.Fatal("y has found what x deleted")
		}
		s.during(func(run *kindred.Run, _ *App) {
			s.ok(run.Client().Create(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "One"}}))
		})
		s.restore(3)
		s.relist("ConfigMap")
		if pass(time.Hour); !found.Load() {
			t.Error("y has not run since the object came back")
		}
	})
}

// client-go has such a relist reach only the handlers whose last resync was due.
func TestARelistThatNoHandlerHearsOfIsNoticed(t *testing.T) {
	var found atomic.Bool
	staging{cluster: deaf, controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{refTo("One", configMapWatch{})}}, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		one, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
		found.Store(one != nil)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}}.play(t, func(s *stage) {
		s.editMap("One")
		pass(time.Minute)
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, _ *App) {
			s.ok(run.Client().Delete(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "One"}}))
			found.Store(false)
		})
		s.restore(1)
		s.relist("ConfigMap")
		if pass(time.Hour); !found.Load() {
			t.Error("x has not run since the object came back")
		}
	})
}

// deaf keeps from handlers the updates that change nothing.
func deaf(o *cluster.Options) {
	inner := o.Cache.NewInformer
	o.Cache.NewInformer = func(lw toolscache.ListerWatcher, obj apiruntime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		return deafToResyncs{inner(lw, obj, resync, indexers)}
	}
}

type deafToResyncs struct{ toolscache.SharedIndexInformer }

func (d deafToResyncs) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return d.SharedIndexInformer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: handler.OnAdd, DeleteFunc: handler.OnDelete,
		UpdateFunc: func(before, after any) {
			if before.(client.Object).GetResourceVersion() != after.(client.Object).GetResourceVersion() {
				handler.OnUpdate(before, after)
			}
		},
	})
}

// holdRelists keeps the informers of ConfigMaps from starting over until release is called.
func (s *stage) holdRelists() (release func()) {
	mayRelist := make(chan struct{})
	s.answer(func(request call) error {
		if callsTo(configMapKind, "watch")(request) {
			<-mayRelist
		}
		return nil
	})
	return func() { close(mayRelist) }
}

func TestWhatComesAndGoesBetweenARestoreAndItsRelistIsNoticed(t *testing.T) {
	related := refTo("One", configMapWatch{})
	related.MetadataOnly = true
	for name, learn := range map[string]func(*stage, *kindred.Run){
		"by a write": func(s *stage, run *kindred.Run) {
			s.ok(run.Client().Create(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "One"}}))
		},
		"by a read": func(s *stage, run *kindred.Run) {
			s.editMap("One")
			must(wiring.OneOf[*configMap](run, "One", configMapKind).Get())
		},
	} {
		// A second watch of the kind, which shows none of it.
		narrow := ownedMaps
		narrow.Narrow = true
		staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{related, narrow}}, prepare: onGeneration}.play(t, func(s *stage) {
			for range 10 {
				s.editMap("undone")
			}
			pass(time.Second)
			release := s.holdRelists()
			s.restore(10)
			pass(5 * time.Second)
			s.during(func(run *kindred.Run, _ *App) { learn(s, run) })
			s.forget()
			pass(20 * time.Second)
			s.wantAtMost("requests while the store stands still "+name, s.requests("get configmaps"), 2)
			s.remove(configMapKind, "a", "One")
			release()
			pass(time.Hour)
			s.wantCount("runs "+name, len(s.take()), 1)
		})
	}
}

func TestAnObjectThatARestoreBringsBackAtALaterVersionIsRead(t *testing.T) {
	var found atomic.Bool
	staging{cluster: deaf, controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{refTo("One", configMapWatch{})}}, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		one, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
		found.Store(one != nil)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}}.play(t, func(s *stage) {
		s.editMap("One")
		pass(time.Minute)
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, _ *App) {
			s.editMap("One")
			s.remove(configMapKind, "a", "One")
			s.ok(client.IgnoreNotFound(run.Client().Delete(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "One"}})))
			found.Store(false)
		})
		s.restore(1)
		s.relist("ConfigMap")
		if pass(time.Hour); !found.Load() {
			t.Error("x has not found the object since it came back")
		}
	})
}

func TestARestoreNotifiesARunThatHasReadALaterVersion(t *testing.T) {
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{refTo("One", configMapWatch{})}}}.play(t, func(s *stage) {
		s.editMap("One")
		s.editMap("One")
		pass(time.Minute)
		s.during(func(run *kindred.Run, _ *App) {
			one := wiring.OneOf[*configMap](run, "One", configMapKind)
			must(one.Get())
			s.restore(2)
			select {
			case <-one.Changed():
			case <-time.After(time.Minute):
				t.Error("the run has not been told")
			}
		})
	})
}

func TestAnEditAfterARestoreIsNotTakenForTheOwnWriteThatWasUndone(t *testing.T) {
	var read atomic.Pointer[configMap]
	staging{cluster: deaf, controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{refTo("One", configMapWatch{})}}, prepare: onGeneration, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		one, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
		read.Store(one)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}}.play(t, func(s *stage) {
		s.editMap("One")
		pass(time.Second)
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, _ *App) {
			for range 20 {
				put(s.server, secretKind, "a", "elsewhere", func(c *corev1.Secret) { c.Labels = map[string]string{"at": c.ResourceVersion} })
			}
			one := must(wiring.OneOf[*configMap](run, "One", configMapKind).Get())
			one.Data["own"] = "write"
			s.ok(run.Client().Update(run, one))
		})
		s.restore(21)
		put(s.server, configMapKind, "a", "One", func(c *configMap) { c.Data["their"] = "edit" })
		pass(20 * time.Second)
		if got := read.Load().Data; got["their"] == "" || got["own"] != "" {
			t.Errorf("the last run has read %v", got)
		}
	})
}

func TestAnOwnObjectThatAnotherPrimaryRelabelledAndARestoreBringsBackIsNoticed(t *testing.T) {
	selected := wiring.Relation[*App]{
		Name: "Selected", Shape: wiring.Selects, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind}},
		Selectors: func(app *App) []wiring.Selector {
			return []wiring.Selector{{Labels: map[string]string{"app": app.Name}}}
		},
	}
	var found atomic.Int64
	var relabelled atomic.Bool
	named := metav1.ObjectMeta{Namespace: "a", Name: "m", Labels: map[string]string{"app": "x"}}
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{selected}}, prepare: onGeneration, usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Name == "x" {
			all, err := wiring.ManyOf[*configMap](run, "Selected", configMapKind).List()
			found.Store(int64(len(all)))
			return reconcile.Result{}, err
		} else if relabelled.Swap(true) {
			return reconcile.Result{}, nil
		}
		return reconcile.Result{}, run.Client().Patch(run, &configMap{ObjectMeta: named}, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":null}}`)))
	}}.play(t, func(s *stage) {
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, _ *App) {
			s.ok(run.Client().Create(run, &configMap{ObjectMeta: *named.DeepCopy()}))
		})
		catchUp := s.lag(callsTo(appKind))
		s.editApp("y")
		s.editApp("x")
		catchUp()
		pass(time.Second)
		s.wantCount("found before the restore", int(found.Load()), 0)
		s.restore(2)
		s.relist("ConfigMap")
		pass(time.Hour)
		s.wantCount("found after it", int(found.Load()), 1)
	})
}

func TestAPrimaryThatARestoreAndAnEditLeaveAtItsGenerationRuns(t *testing.T) {
	staging{prepare: onGeneration}.play(t, func(s *stage) {
		for range 5 {
			s.editMap("undone")
		}
		put(s.server, appKind, "a", "x", func(app *App) { app.Spec.Team = "undone" })
		pass(time.Second)
		s.forget()
		s.restore(6)
		put(s.server, appKind, "a", "x", func(app *App) { app.Spec.Team = "new" })
		pass(time.Minute)
		s.wantCount("runs", len(s.take()), 1)
	})
}

func TestALingeringDeletionThatARestoreUndoesWakesItsDeleter(t *testing.T) {
	staging{prepare: onGeneration}.play(t, func(s *stage) {
		put(s.server, configMapKind, "a", "m", func(c *configMap) { c.Finalizers = []string{"theirs"} })
		pass(time.Minute)
		s.cutWatch("ConfigMap")
		s.during(func(run *kindred.Run, _ *App) {
			s.ok(run.Client().Delete(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "m"}}))
		})
		s.forget()
		s.restore(1)
		s.relist("ConfigMap")
		pass(time.Hour)
		s.wantCount("runs", len(s.take()), 1)
	})
}
