package runtime_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

// Flags override these: -rapid.seed=0 draws a fresh seed, and -rapid.checks digs deeper.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "150", "rapid.nofailfile": "true", "rapid.shrinktime": "1s"} {
		must(0, flag.Set(name, value))
	}
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	// Upstream's own two log, and pace that by a clock which would span the bubbles.
	utilruntime.PanicHandlers, utilruntime.ErrorHandlers = nil, utilruntime.ErrorHandlers[2:]
	os.Exit(m.Run())
}

var (
	allRelations = []string{"Config", "StatusConfig", "Computed", "Secret", "All", "Children", "Team", "Naming", "Mapped", "Outside", "Hops", "Listed"}
	allKinds     = []string{"App", "ConfigMap", "Secret"}

	namespaces = rapid.SampledFrom([]string{"a", "a", "a", "b"})
	appNames   = rapid.SampledFrom([]string{"x", "y", "z"})
	names      = rapid.SampledFrom([]string{"m", "n", "of-x"})
	teams      = rapid.SampledFrom([]string{"red", "green", "blue"})
	spans      = rapid.SampledFrom([]time.Duration{0, 0, time.Millisecond, 20 * time.Millisecond, 300 * time.Millisecond, 2 * time.Second})
)

func (o *operator) declares(relation string) bool { return slices.Contains(o.Relations, relation) }

func drawHabits(t *rapid.T) habits {
	h := habits{
		// Few relations at a time, or one's wake-ups would cover for another's loss.
		Relations:       rapid.SliceOfNDistinct(rapid.SampledFrom(allRelations), 1, 3, rapid.ID).Draw(t, "relations"),
		Workers:         rapid.SampledFrom([]int{1, 2, 8}).Draw(t, "workers"),
		RelationWorkers: rapid.IntRange(1, 3).Draw(t, "relation workers"),
		Rewrites:        rapid.SampledFrom([]int{1, 1, 12}).Draw(t, "rewrites"),
		Debounce:        rapid.Ptr(spans, true).Draw(t, "debounce"),
		Writes:          rapid.SampledFrom([]string{"patch", "update", "none"}).Draw(t, "writes"),
		Failures:        rapid.SampledFrom([]float64{0, 0, 0.3}).Draw(t, "failures"),
		RunTime:         spans.Draw(t, "run time"),
		HookTime:        spans.Draw(t, "hook time"),
	}
	for i, choice := range []*bool{&h.Adopted, &h.OnGeneration, &h.Waits, &h.OnValue, &h.Finalizes, &h.CrossNamespace, &h.AnyOwner, &h.Optional, &h.Dismisses, &h.Generates, &h.Quiet} {
		*choice = rapid.Bool().Draw(t, "choice "+strconv.Itoa(i))
	}
	if h.Writes != "none" && !slices.Contains(h.Relations, "Children") && rapid.Bool().Draw(t, "children") {
		h.Relations = append(h.Relations, "Children")
	}
	return h
}

func setEntry(entries map[string]string, key, value string) map[string]string {
	if entries == nil {
		entries = map[string]string{}
	}
	entries[key] = value
	return entries
}

func ownedBy(name string, uid types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "test.example.com/v2", Kind: "App", Name: name, UID: uid, Controller: new(true)}}
}

// action is one thing that the world does.
type action struct {
	Name, Namespace, OtherNamespace, App, Object, Team, Value, Kind string
	Stay, Pause                                                     time.Duration
}

var actions = rapid.Custom(func(t *rapid.T) action {
	choices := append(slices.Sorted(maps.Keys((&operator{}).deeds(action{}))), "edit map", "edit map", "edit map", "relate map", "retarget", "edit app")
	return action{
		rapid.SampledFrom(choices).Draw(t, "action"), namespaces.Draw(t, "namespace"), namespaces.Draw(t, "other namespace"),
		appNames.Draw(t, "app"), names.Draw(t, "name"), teams.Draw(t, "team"), rapid.SampledFrom([]string{"1", "2", "3"}).Draw(t, "value"),
		rapid.SampledFrom(allKinds).Draw(t, "kind"), spans.Draw(t, "stay"), spans.Draw(t, "pause"),
	}
})

func (o *operator) act(all []action) {
	for _, a := range all {
		o.deeds(a)[a.Name]()
		pass(a.Pause)
	}
}

func (o *operator) deeds(a action) map[string]func() {
	namespace, app, name, team, value := a.Namespace, a.App, a.Object, a.Team, a.Value
	editApp := func(change func(*App)) { put(o.server, appKind, namespace, app, change) }
	editMap := func(change func(*configMap)) { put(o.server, configMapKind, namespace, name, change) }
	relate := func(app, team string) {
		var uid types.UID
		if owner := o.all("App")[client.ObjectKey{Namespace: namespace, Name: app}]; owner != nil {
			uid = owner.GetUID()
		}
		editMap(func(c *configMap) {
			c.Labels, c.OwnerReferences = map[string]string{"team": team, "app": app, "mapped": app}, ownedBy(app, uid)
			c.OwnerReferences[0].Controller = new(value != "3")
		})
	}
	setValue := func(obj client.Object) { obj.SetAnnotations(setEntry(obj.GetAnnotations(), "value", value)) }
	return map[string]func(){
		"edit app":     func() { editApp(func(a *App) { a.Spec.Edit++ }) },
		"retarget":     func() { editApp(func(a *App) { a.Spec.Config, a.Spec.Secret, a.Spec.Team = name, name, team }) },
		"reach across": func() { editApp(func(app *App) { app.Spec.ConfigNamespace = a.OtherNamespace }) },
		"annotate app": func() { editApp(func(a *App) { a.Annotations = setEntry(a.Annotations, "config", name) }) },
		"other status": func() {
			editApp(func(a *App) { a.Status.Foreign, a.Labels = value, map[string]string{"foreign": value} })
		},
		"delete app":    func() { o.remove(appKind, namespace, app) },
		"edit map":      func() { editMap(func(c *configMap) { setValue(c) }) },
		"touch map":     func() { editMap(func(c *configMap) { c.Data = setEntry(c.Data, "noise", value) }) },
		"relate map":    func() { relate(app, team) },
		"delete map":    func() { o.remove(configMapKind, namespace, name) },
		"edit secret":   func() { put(o.server, secretKind, namespace, name, func(s *corev1.Secret) { setValue(s) }) },
		"delete secret": func() { o.remove(secretKind, namespace, name) },
		"cut watch":     func() { o.cutWatch(a.Kind) },
		"relist":        func() { o.expireWatches(a.Kind) },
		"rejoin unseen": func() {
			editApp(func(a *App) { a.Spec.Team = team })
			relate(app, team)
			o.cutWatch("ConfigMap")
			pass(5 * time.Second)
			relate(app, team)
		},
		"child comes and goes in a long cut": func() {
			o.cutWatch("ConfigMap")
			o.remove(appKind, namespace, app)
			pass(10 * time.Second)
			editApp(func(a *App) { a.Spec.Edit++ })
			pass(8 * time.Minute)
			editApp(func(a *App) { a.Spec.Edit++ })
			pass(10 * time.Second)
			for key, obj := range o.all("ConfigMap") {
				if value != "1" && len(obj.GetOwnerReferences()) > 0 {
					o.remove(configMapKind, key.Namespace, key.Name)
				}
			}
		},
		"restore": func() {
			if value == "1" {
				o.restore(len(team))
			}
		},
		"churn map": func() {
			for i := range 12 {
				relate("other-"+strconv.Itoa(i), "other-"+strconv.Itoa(i))
				if i == 9 {
					relate(app, team)
					pass(a.Stay)
				}
			}
		},
		"outside": func() {
			o.external.Add(1)
			if waker := o.waker.Load(); waker != nil {
				(*waker).WakeAll()
			}
		},
	}
}

// expected works out from the server's state, and none of the runtime's code, what an app relates to.
func (o *operator) expected(app *App) sight {
	want := sight{"generation": fmt.Sprint(app.UID, app.Generation)}
	if o.declares("Outside") {
		want["Outside"] = fmt.Sprint(o.external.Load())
	}
	for _, kind := range []string{"ConfigMap", "Secret"} {
		for _, obj := range o.all(kind) {
			o.expect(want, app, obj)
		}
	}
	return want
}

// expect adds an object to a sight, under each relation that ties it to the app.
func (o *operator) expect(want sight, app *App, obj client.Object) {
	name, owners, labels := obj.GetName(), obj.GetOwnerReferences(), obj.GetLabels()
	team, inTeam := labels["team"]
	related := map[string]bool{"Secret": name == app.Spec.Secret, "All": true}
	if kindOf(obj) == "ConfigMap" {
		related = map[string]bool{
			"Config":       name == app.Spec.Config && obj.GetNamespace() == cmp.Or(app.Spec.ConfigNamespace, app.Namespace),
			"StatusConfig": name == app.Status.Config,
			"Computed":     name == app.Annotations["config"],
			"Children":     len(owners) > 0 && owners[0].UID == app.UID && (o.AnyOwner || *owners[0].Controller),
			"Team":         inTeam && team == app.Spec.Team,
			"Listed":       inTeam && team == app.Spec.Team,
			"Hops":         o.declares("Hops") && slices.Contains(o.hops(app), name),
			"Naming":       labels["app"] == app.Name,
			"Mapped":       labels["mapped"] == app.Name,
		}
	}
	for _, relation := range o.Relations {
		if related[relation] && (obj.GetNamespace() == app.Namespace || relation == "Config" && o.CrossNamespace) {
			want[relation+" "+name] = valueOf(obj)
		}
	}
}

// hops returns the names that the app's hops ask for, as the server has things.
func (o *operator) hops(app *App) []string {
	all := o.all("ConfigMap")
	_, asked, _ := follow(app, func(key client.ObjectKey) (*configMap, error) {
		c, _ := all[key].(*configMap)
		return c, nil
	})
	return asked
}

// settle repairs the watches, and reports whether everything then goes quiet: no run, and no request.
func (o *operator) settle() bool {
	o.calm.Store(true)
	defer o.calm.Store(false)
	for _, kind := range allKinds {
		var cut bool
		if o.locked(func() { cut = o.cut[kind] }); cut {
			o.expireWatches(kind)
		}
	}
	for range 30 {
		before := o.runs.Load() + int64(o.requests())
		if pass(80 * time.Second); o.runs.Load()+int64(o.requests()) == before && (o.byHand || o.idle() && !o.backsOff()) && o.caughtUp() {
			return true
		}
	}
	return false
}

func (o *operator) backsOff() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(o.all("App"))), func(key client.ObjectKey) bool { return o.observed.State(key).Next != observe.NoRun })
}

// caughtUp also waits for the versions to pass those from before a restore, which no informer can tell from lag.
func (o *operator) caughtUp() (done bool) {
	o.locked(func() {
		done = o.version > o.peak
		for st := range o.streams {
			done = done && len(st.events) == 0
		}
	})
	return done
}

func (o *operator) check(t *rapid.T) {
	var sights map[client.ObjectKey]sight
	var promised map[client.ObjectKey]types.UID
	var finalized map[types.UID]bool
	var handled map[client.ObjectKey]string
	o.note(func() {
		sights, promised, finalized, handled = maps.Clone(o.sights), maps.Clone(o.promised), maps.Clone(o.finalized), maps.Clone(o.handled)
	})
	if o.watching("Secret", false) {
		o.fault("a metadata-only relation started a full informer")
	}
	restored := o.restores.Load() > 0
	generated := map[types.UID]bool{}
	for _, child := range o.all("ConfigMap") {
		if child.GetGenerateName() == "" {
			continue
		}
		owner := child.GetOwnerReferences()[0]
		if generated[owner.UID] && !restored {
			o.fault("%s has made its child twice", owner.Name)
		}
		generated[owner.UID] = true
	}
	for key, obj := range o.all("App") {
		app := obj.(*App)
		if want := o.expected(app); !maps.Equal(sights[key], want) {
			o.fault("the last run of %s saw %v, but the state is %v", key, sights[key], want)
		}
		if promised[key] == app.UID {
			o.fault("%s was notified, and no run followed", key)
		}
		if want := (AppStatus{app.Generation, app.Spec.Secret, strconv.Itoa(app.Spec.Edit), app.Labels["foreign"]}); !o.Adopted && app.Status != want && (!restored || !o.OnGeneration) {
			o.fault("%s has status %+v, want %+v", key, app.Status, want)
		}
	}
	for _, uid := range o.released() {
		if !finalized[uid] {
			o.fault("%s lost its finalizer without a finished Finalize", uid)
		}
	}
	if o.declares("Mapped") {
		want := map[client.ObjectKey]string{}
		for key, obj := range o.all("ConfigMap") {
			want[key] = valueOf(obj)
		}
		if !maps.Equal(handled, want) {
			o.fault("Handle last saw %v, but the state is %v", handled, want)
		}
	}
	o.failOnFault(t)
}

func (o *operator) failOnFault(t *rapid.T) {
	o.note(func() {
		if o.faults != nil {
			t.Fatal(strings.Join(o.faults, "\n"))
		}
	})
}

// story is one case of the property test.
type story struct {
	Habits        habits
	Weather       weather
	Before, Aside []action
	// Later changes heal a loss, so there are many short rounds.
	Rounds [][]action
}

func drawStory(t *rapid.T) story {
	rare := rapid.SampledFrom([]float64{0, 0, 0.1})
	return story{
		Habits: drawHabits(t),
		Weather: weather{
			seed: rapid.Uint64().Draw(t, "seed"), latency: spans.Draw(t, "latency") / 4, watchLag: spans.Draw(t, "watch lag") / 2,
			lostResponses: rare.Draw(t, "lost responses"), failures: rare.Draw(t, "failed requests"),
		},
		Before: rapid.SliceOfN(actions, 0, 8).Draw(t, "before the start"), Aside: rapid.SliceOfN(actions, 0, 4).Draw(t, "on standby"),
		Rounds: rapid.SliceOfN(rapid.SliceOfN(actions, 1, 6), 6, 6).Draw(t, "rounds"),
	}
}

// play tells the story to an operator, and calls settled whenever that has gone quiet. The caller stops it.
func (s story) play(t *rapid.T, o *operator, settled func()) {
	must(0, o.register())
	put(o.server, appKind, "a", "x", func(a *App) { a.Spec = AppSpec{Config: "m", Secret: "m", Team: "red"} })
	o.act(s.Before)
	o.standBy()
	o.act(s.Aside)
	if !o.byHand && (len(o.handled) > 0 || o.waker.Load() != nil) {
		t.Fatal("a hook ran on a standby")
	}
	o.lead()
	for _, round := range s.Rounds {
		o.intrusions.Store(1)
		o.act(round)
		if !o.settle() && !o.byHand {
			t.Fatal("the controller never went quiet")
		}
		settled()
	}
	o.intrusions.Store(0)
}

// A run of kindred's reads what plain controller-runtime would only see later, and so may have more to write. Each
// write may fail, and under Adopt brings a run back, so the leeway grows with them.
const (
	timesPlain = 2
	leeway     = 60
)

func TestNoChangeIsEverLost(test *testing.T) {
	var told sync.Once
	rapid.Check(test, func(t *rapid.T) {
		s := drawStory(t)
		rapid.SyncTest(t, func(t *rapid.T) {
			peer := &operator{habits: s.Habits, modelManager: newManager(s.Weather), byHand: true}
			s.play(t, peer, func() {})
			peer.stop()

			o := &operator{habits: s.Habits, modelManager: newManager(s.Weather)}
			defer o.stop()
			defer o.locked(func() {
				// The order of goroutines is not seeded, so a failure may not come again.
				if t.Failed() {
					told.Do(func() {
						test.Logf("%q with %+v in %+v, after:\n%s", o.faults, s.Habits, s.Weather, strings.Join(o.story[max(0, len(o.story)-60):], "\n"))
					})
				}
			})
			s.play(t, o, func() { o.check(t) })
			if runs, plain := int(o.runs.Load()), int(peer.runs.Load()); runs > timesPlain*plain+leeway+o.Rewrites*leeway/6 {
				o.fault("%d runs, where plain controller-runtime makes %d", runs, plain)
			}
			if requests, plain := o.requests(), peer.requests(); requests > timesPlain*plain+leeway*o.Rewrites {
				o.fault("%d requests, where plain controller-runtime makes %d", requests, plain)
			}
			if lists := o.requests("list configmaps", "list apps"); lists > 0 && !o.Optional {
				o.fault("%d lists of kinds that are cached", lists)
			}
			o.failOnFault(t)
			o.checkCosts(t)

			for _, kind := range modelKinds {
				for key := range o.all(kind.GVK.Kind) {
					o.remove(kind, key.Namespace, key.Name)
				}
				o.settle()
			}
			if o.check(t); o.observed.Rows() != 0 {
				o.fault("%d rows are left after everything was deleted", o.observed.Rows())
			}
			o.failOnFault(t)
		})
	})
}

// checkCosts holds single changes to what the rules promise, under the story's lag and with no failures.
func (o *operator) checkCosts(t *rapid.T) {
	step := func(change func()) (runs []record, requests func(prefix string) int) {
		var before int
		o.calm.Store(true)
		o.take()
		o.locked(func() { before = len(o.log) })
		change()
		o.settle()
		o.check(t)
		return o.take(), func(prefix string) (count int) {
			o.locked(func() {
				count = len(slices.DeleteFunc(slices.Clone(o.log[before:]), func(request string) bool { return !strings.HasPrefix(request, prefix) }))
			})
			return count
		}
	}
	const namespace = "alone"
	edit := func(name string) {
		put(o.server, appKind, namespace, name, func(a *App) { a.Spec.Edit, a.Spec.Secret = a.Spec.Edit+1, "shared" })
	}
	step(func() { edit("x") })

	quiet := !o.Adopted || o.Quiet
	if runs, _ := step(func() { edit("x") }); quiet && o.Writes != "patch" && len(runs) != 1 {
		o.fault("an edit made %d runs, though they saw all their own writes", len(runs))
	}

	// A rival gets in ahead of every write of the primary, with a status field and a finalizer of its own.
	var beats atomic.Int64
	_, requests := step(func() {
		o.locked(func() {
			o.meddle = func(kind string, key client.ObjectKey) {
				if beat := strconv.FormatInt(beats.Add(1), 10); kind == "App" && beats.Load() < 100 {
					put(o.server, appKind, key.Namespace, key.Name, func(a *App) {
						a.Status.Foreign, a.Labels, a.Finalizers = beat, map[string]string{"foreign": beat}, append(a.Finalizers, "rival.example.com/"+beat)
						a.Annotations = setEntry(a.Annotations, "finalizers", a.Annotations["finalizers"]+"+")
					})
				}
			}
		})
		put(o.server, appKind, namespace, "contended", func(a *App) { a.Finalizers = []string{"rival.example.com/first"} })
	})
	o.locked(func() { o.meddle = nil })
	// Three each for the finalizer, the status, and the observedGeneration that an interrupted run leaves to the next.
	if sent := requests("patch apps") + requests("get apps"); sent > 3*3 {
		o.fault("%d requests for a finalizer and a status beside a busy writer: %q", sent, o.log[len(o.log)-requests(""):])
	}
	put(o.server, appKind, namespace, "contended", func(a *App) {
		rivals := slices.DeleteFunc(a.Finalizers, func(name string) bool { return name == finalizer })
		if want := 1 + len(a.Annotations["finalizers"]); len(rivals) != want {
			o.fault("%d of the rival's %d finalizers are left", len(rivals), want)
		}
		a.Finalizers = nil
	})

	if o.declares("Hops") || o.declares("Listed") {
		aim := func(target string) {
			step(func() {
				put(o.server, appKind, namespace, "x", func(a *App) { a.Spec.Config, a.Spec.Team = target, target })
			})
		}
		touch := func() {
			put(o.server, configMapKind, namespace, "dropped", func(c *configMap) {
				c.Labels, c.Annotations = map[string]string{"team": "dropped"}, map[string]string{"value": "at " + c.ResourceVersion}
			})
		}
		aim("dropped")
		step(touch)
		aim("elsewhere")
		if runs, _ := step(touch); len(runs) > 0 {
			o.fault("what is no longer read has made %d runs", len(runs))
		}
	}

	if o.declares("Secret") && !o.declares("All") {
		rotate := func() {
			put(o.server, secretKind, namespace, "shared", func(s *corev1.Secret) { s.Annotations = map[string]string{"value": s.ResourceVersion} })
		}
		step(func() { rotate(); edit("y"); edit("z") })
		runs, requests := step(rotate)
		if together := runs[len(runs)-1].ended-runs[0].ended+runs[0].Took < time.Second; together && requests("get secrets") != 1 {
			o.fault("%d requests for one version of a Secret", requests("get secrets"))
		}
	}
}
