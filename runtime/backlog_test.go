package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

// slowMap maps a ConfigMap to the app in its label, and takes a second for each.
func slowMap(calls *int) wiring.Controller[*App] {
	return wiring.Controller[*App]{Relations: []wiring.Relation[*App]{refTo("One", configMapWatch{}), {
		Name: "Mapped", Shape: wiring.Watches,
		Kinds: []wiring.Secondary[*App]{configMapWatch{
			Kind: configMapKind,
			Map: func(_ context.Context, c *configMap) ([]client.ObjectKey, error) {
				*calls++
				<-time.After(time.Second)
				return keyIn(c, c.Labels["app"]), nil
			},
			Filter: func(*App, kindred.Change[*configMap]) bool { return false },
		}},
	}}}
}

func (m *modelManager) label(name, app string) {
	put(m.server, configMapKind, "a", name, func(c *configMap) { c.Labels = map[string]string{"app": app} })
	synctest.Wait()
}

func (m *modelManager) woken() []string {
	names := map[string]bool{}
	for _, run := range m.take() {
		names[run.Key.String()] = true
	}
	return slices.Sorted(maps.Keys(names))
}

func TestCoalescingForgetsNobody(t *testing.T) {
	many := slices.Concat([]string{"p", "q"}, slices.Repeat([]string{"u", "v"}, 500))
	for name, c := range map[string]struct {
		labels, want []string
		maxCalls     int
	}{
		"each state is mapped":       {[]string{"p", "q", "r"}, []string{"a/p", "a/q", "a/r"}, 5},
		"there and back is a change": {[]string{"p", "q", "p"}, []string{"a/p", "a/q"}, 5},
		"past the cap all in scope":  {many, []string{"a/p", "a/q", "a/r", "a/x"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			calls := 0
			bubble(t, slowMap(&calls), doNothing, func(t *testing.T, m *modelManager) {
				for _, app := range []string{"p", "q", "r"} {
					m.editApp(app)
				}
				put(m.server, appKind, "other-tenant", "p", func(*App) {})
				m.label("keeps-the-worker-busy", "")
				m.take()
				for _, app := range c.labels {
					m.label("moving", app)
				}
				m.remove(configMapKind, "a", "moving")
				pass(time.Hour)
				if got := m.woken(); !slices.Equal(got, c.want) || calls > c.maxCalls {
					t.Errorf("woke %v with %d calls of Map, want %v with at most %d", got, calls, c.want, c.maxCalls)
				}
			})
		})
	}
}

func TestObjectsThatPassTheCapTogetherWakeOthersOnce(t *testing.T) {
	calls := 0
	bubble(t, slowMap(&calls), doNothing, func(t *testing.T, m *modelManager) {
		m.label("keeps-the-worker-busy", "")
		m.take()
		for i := range 100 {
			m.label("moving-"+strconv.Itoa(i%5), strconv.Itoa(i))
		}
		if pass(time.Hour); len(m.take()) != 1 {
			t.Error("x, to which none of them is mapped, has not run just once")
		}
	})
}

func TestAMapThatKeepsFailingCostsEachUpdateABoundedNumberOfCalls(t *testing.T) {
	var calls atomic.Int64
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{{Name: "Mapped", Shape: wiring.Watches, Kinds: []wiring.Secondary[*App]{configMapWatch{
		Kind: configMapKind,
		Map: func(context.Context, *configMap) ([]client.ObjectKey, error) {
			calls.Add(1)
			return nil, errors.New("malformed")
		},
	}}}}}}.play(t, func(s *stage) {
		for range 200 {
			calls.Store(0)
			s.editMap("heartbeat")
			pass(ms)
			s.wantAtMost("calls", int(calls.Load()), 20)
		}
	})
}

func TestWritesBehindASlowMapThatConcernNobodyGoQuiet(t *testing.T) {
	for name, on := range map[string]func(_, _ *configMap) bool{"counted": nil, "excluded": func(_, _ *configMap) bool { return false }} {
		staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{{Name: "Mapped", Shape: wiring.Watches, Kinds: []wiring.Secondary[*App]{configMapWatch{
			Kind: configMapKind, On: on,
			Map: func(context.Context, *configMap) ([]client.ObjectKey, error) {
				<-time.After(time.Second)
				return nil, nil
			},
		}}}}}, usual: func(run *kindred.Run, app *App) (_ reconcile.Result, err error) {
			for i := 0; i < 20 && app.Name != "x"; i++ {
				patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"data":{"step":"%d"}}`, i))
				err = errors.Join(err, run.Client().Patch(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "noisy"}}, patch))
			}
			return reconcile.Result{}, err
		}}.play(t, func(s *stage) {
			s.editMap("noisy")
			pass(time.Minute)
			s.addApps(2)
			pass(10 * time.Minute)
			s.wantCount("runs, with the updates "+name, len(s.take()), 2)
		})
	}
}

func TestWritesThatMapFailsOnGoQuiet(t *testing.T) {
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{{Name: "Mapped", Shape: wiring.Watches, Kinds: []wiring.Secondary[*App]{configMapWatch{
		Kind: configMapKind,
		Map:  func(context.Context, *configMap) ([]client.ObjectKey, error) { return nil, errors.New("malformed") },
	}}}}}, usual: func(run *kindred.Run, app *App) (reconcile.Result, error) {
		<-time.After(ms)
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"data":{"by":%q}}`, app.Name))
		return reconcile.Result{}, client.IgnoreNotFound(run.Client().Patch(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "noisy"}}, patch))
	}}.play(t, func(s *stage) {
		s.editMap("noisy")
		s.addApps(12)
		pass(10 * time.Second)
		s.forget()
		pass(10 * time.Second)
		s.wantCount("runs", len(s.take()), 0)
	})
}

func TestSlowHookDelaysOnlyItsRelation(t *testing.T) {
	bubble(t, slowMap(new(0)), doNothing, func(t *testing.T, m *modelManager) {
		m.label("slow", "x")
		m.burst(1, time.Hour, "One")
		wantRunsAt(t, m, 0)
	})
}

func TestFailingHandleBacksOffAndWakesOnce(t *testing.T) {
	var tries []time.Time
	failing := configMapWatch{Handle: func(context.Context, kindred.Change[*configMap]) error {
		if tries = append(tries, time.Now()); len(tries) < 4 {
			return errors.New("not yet")
		}
		return nil
	}}
	bubble(t, wiring.Controller[*App]{Relations: []wiring.Relation[*App]{refTo("One", failing)}}, doNothing, func(t *testing.T, m *modelManager) {
		m.burst(2, time.Hour, "unrelated", "One")
		wantRunsAt(t, m, time.Hour)
		if len(tries) != 4 || tries[3].Sub(tries[0]) != 35*ms {
			t.Errorf("Handle was called at %v, want four calls over 35ms", tries)
		}
	})
}

func TestChildThatComesAndGoesWhileTheWatchIsCutIsNoticed(t *testing.T) {
	bubble(t, plain, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Spec.Edit == 1 {
			return reconcile.Result{}, nil
		}
		child := &configMap{}
		child.Namespace, child.Name = "a", "One"
		return reconcile.Result{}, run.Client().Create(run, child)
	}, func(t *testing.T, m *modelManager) {
		m.cutWatch("ConfigMap")
		m.editApp("x")
		pass(time.Hour)
		wantRunsAt(t, m, 0)
		if reads := m.liveReads(); reads > 0 {
			t.Errorf("%d requests while the watch was cut", reads)
		}
		m.remove(configMapKind, "a", "One")
		m.relist("ConfigMap")
		if pass(300 * ms); len(m.take()) != 1 || m.liveReads() != 1 {
			t.Errorf("want a run right after the relist, for one GET; there were %d", m.liveReads())
		}
	})
}

func TestRetryOfAHookCountsAsWorkOnlyWhenItIsNear(t *testing.T) {
	failing := refTo("One", configMapWatch{Handle: func(context.Context, kindred.Change[*configMap]) error { return errors.New("no") }})
	bubble(t, wiring.Controller[*App]{Relations: []wiring.Relation[*App]{failing}}, doNothing, func(t *testing.T, m *modelManager) {
		m.editMap("One")
		// The retries around here are at about 20 s and 41 s.
		if pass(25 * time.Second); !m.idle() {
			t.Error("not idle 16 s before a retry")
		}
		if pass(15500 * ms); m.idle() {
			t.Error("idle half a second before a retry")
		}
	})
}

func TestObjectThatARunFoundToExistAndThatGoesUnseenIsNoticed(t *testing.T) {
	bubble(t, plain, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Spec.Edit == 1 {
			return reconcile.Result{}, nil
		}
		wanted := &configMap{}
		wanted.Namespace, wanted.Name = "a", "One"
		return reconcile.Result{}, client.IgnoreAlreadyExists(run.Client().Create(run, wanted))
	}, func(t *testing.T, m *modelManager) {
		m.cutWatch("ConfigMap")
		m.editMap("One")
		m.editApp("x")
		if pass(time.Second); len(m.take()) != 1 {
			t.Fatal("want one run while the object exists")
		}
		m.remove(configMapKind, "a", "One")
		m.relist("ConfigMap")
		if pass(time.Minute); len(m.all("ConfigMap")) == 0 {
			t.Error("it was never created again")
		}
	})
}

func TestAlreadyExistsFromAWebhookStartsNoLoop(t *testing.T) {
	bubble(t, plain, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		wanted := &configMap{}
		wanted.Namespace, wanted.Name = "a", strconv.Itoa(app.Spec.Edit)
		return reconcile.Result{}, reconcile.TerminalError(run.Client().Create(run, wanted))
	}, func(t *testing.T, m *modelManager) {
		m.refuse(func(client.Object) error {
			return apierrors.NewAlreadyExists(schema.GroupResource{Resource: "hosts"}, "example.com")
		})
		m.editApp("x")
		pass(time.Minute)
		if runs := m.take(); len(runs) != 1 || !apierrors.IsAlreadyExists(runs[0].Err) {
			t.Errorf("got %d runs, want one that is refused", len(runs))
		}
	})
}

// The relist shows no change that counts, though the last run saw the object outside the relation.
func TestObjectThatLeavesAndReturnsWhileTheWatchIsCutIsNoticed(t *testing.T) {
	never := wiring.Watch[*App, *partial]{Kind: configMapKind, On: func(_, _ *partial) bool { return false }}
	for name, own := range map[string]bool{"by the run's own write": true, "by another's, which the run reads": false} {
		t.Run(name, func(t *testing.T) {
			children := wiring.Relation[*App]{Name: "Children", Shape: wiring.Owns, MetadataOnly: true, Kinds: []wiring.Secondary[*App]{never}}
			var left int
			bubble(t, wiring.Controller[*App]{Relations: []wiring.Relation[*App]{children}}, func(run *kindred.Run, _ *App) (reconcile.Result, error) {
				all, err := wiring.ManyOf[*configMap](run, "Children", configMapKind).List()
				if left = len(all); own && run.Causes()[0].Type == kindred.Updated {
					all[0].OwnerReferences, left = nil, 0
					err = run.Client().Update(run, all[0])
				}
				return reconcile.Result{}, err
			}, func(t *testing.T, m *modelManager) {
				setOwners := func(owners []metav1.OwnerReference) {
					put(m.server, configMapKind, "a", "child", func(c *configMap) { c.OwnerReferences = owners })
				}
				setOwners(ownedBy("x", m.app().UID))
				pass(time.Second)
				if m.cutWatch("ConfigMap"); !own {
					setOwners(nil)
				}
				m.editApp("x")
				if pass(time.Second); left != 0 {
					t.Fatal("the run did not see the child leave")
				}
				setOwners(ownedBy("x", m.app().UID))
				m.relist("ConfigMap")
				if pass(time.Second); left != 1 {
					t.Error("no run saw the child return")
				}
			})
		})
	}
}

func TestStandbyKeepsNothingOfWhatIsGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, calls := newManager(weather{}), 0
		defer m.stop()
		c := slowMap(&calls)
		c.Name, c.Kind = "app", appKind
		runs := 0
		must(0, wiring.Adopt(m, c, reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) {
			runs++
			return reconcile.Result{}, nil
		})))
		m.standBy()
		for i := range 100 {
			name := strconv.Itoa(i)
			m.editApp(name)
			m.label(name, name)
			m.remove(appKind, "a", name)
			m.remove(configMapKind, "a", name)
		}
		m.editApp("stays")
		synctest.Wait()
		m.lead()
		if pass(time.Hour); runs != 1 || calls != 0 {
			t.Errorf("%d runs and %d calls of Map after the election, want 1 and 0", runs, calls)
		}
	})
}
