package runtime_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Flags override these: -rapid.seed=0 draws a fresh seed, and -rapid.checks digs deeper.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true", "rapid.shrinktime": "10s"} {
		must(0, flag.Set(name, value))
	}
	log.SetLogger(logr.Discard())
	utilruntime.PanicHandlers = nil
	os.Exit(m.Run())
}

var (
	allRelations = []string{"Config", "StatusConfig", "Computed", "Secret", "All", "Children", "Team", "Naming", "Mapped", "Outside"}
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
		Relations:   rapid.SliceOfNDistinct(rapid.SampledFrom(allRelations), 1, 3, rapid.ID).Draw(t, "relations"),
		Workers:     rapid.SampledFrom([]int{1, 2, 8}).Draw(t, "workers"),
		LaneWorkers: rapid.IntRange(1, 3).Draw(t, "lane workers"),
		Debounce:    rapid.Ptr(spans, true).Draw(t, "debounce"),
		Writes:      rapid.SampledFrom([]string{"patch", "update", "none"}).Draw(t, "writes"),
		Failures:    rapid.SampledFrom([]float64{0, 0, 0.3}).Draw(t, "failures"),
		RunTime:     spans.Draw(t, "run time"),
		HookTime:    spans.Draw(t, "hook time"),
	}
	for i, choice := range []*bool{&h.Adopted, &h.OnGeneration, &h.Waits, &h.OnValue, &h.Finalizes, &h.CrossNamespace, &h.AnyOwner, &h.Optional, &h.Dismisses} {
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

// act draws and does one thing that the world might do.
func (o *operator) act(t *rapid.T) {
	namespace, app, name, team := namespaces.Draw(t, "namespace"), appNames.Draw(t, "app"), names.Draw(t, "name"), teams.Draw(t, "team")
	value, kind := rapid.SampledFrom([]string{"1", "2", "3"}).Draw(t, "value"), rapid.SampledFrom(allKinds).Draw(t, "kind")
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
	actions := map[string]func(){
		"edit app":     func() { editApp(func(a *App) { a.Spec.Edit++ }) },
		"retarget":     func() { editApp(func(a *App) { a.Spec.Config, a.Spec.Secret, a.Spec.Team = name, name, team }) },
		"reach across": func() { editApp(func(a *App) { a.Spec.ConfigNamespace = namespaces.Draw(t, "other namespace") }) },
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
		"cut watch":     func() { o.cutWatch(kind) },
		"relist":        func() { o.relist(kind) },
		"rejoin unseen": func() {
			editApp(func(a *App) { a.Spec.Team = team })
			relate(app, team)
			o.cutWatch("ConfigMap")
			pass(5 * time.Second)
			relate(app, team)
		},
		"churn map": func() {
			for i := range 12 {
				relate("other-"+strconv.Itoa(i), "other-"+strconv.Itoa(i))
				if i == 9 {
					relate(app, team)
					pass(spans.Draw(t, "stay"))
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
	choices := append(slices.Sorted(maps.Keys(actions)), "edit map", "edit map", "edit map", "relate map", "retarget", "edit app")
	actions[rapid.SampledFrom(choices).Draw(t, "action")]()
	pass(spans.Draw(t, "pause"))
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

// settle repairs the watches, which causes no run by itself, and waits until all is quiet.
func (o *operator) settle(t *rapid.T) {
	o.calm.Store(true)
	defer o.calm.Store(false)
	for _, kind := range allKinds {
		o.relist(kind)
	}
	for range 20 {
		if pass(80 * time.Second); len(o.take()) == 0 && o.idle() && o.caughtUp() {
			return
		}
	}
	t.Fatal("the controller never went quiet")
}

func (o *operator) caughtUp() bool {
	return !slices.ContainsFunc(allKinds, func(kind string) bool { i := o.informerFor(kind); return i != nil && len(i.feed) > 0 })
}

func (o *operator) check(t *rapid.T) {
	o.notes.Lock()
	defer o.notes.Unlock()
	for _, fault := range o.faults {
		t.Error(fault)
	}
	if secrets := o.informerFor("Secret"); secrets != nil && !secrets.metadata {
		t.Error("a metadata-only relation started a full informer")
	}
	for key, obj := range o.all("App") {
		app := obj.(*App)
		if want := o.expected(app); !maps.Equal(o.sights[key], want) {
			t.Errorf("the last run of %s saw %v, but the state is %v", key, o.sights[key], want)
		}
		if o.promised[key] == app.UID {
			t.Errorf("%s was notified, and no run followed", key)
		}
		if want := (AppStatus{app.Generation, app.Spec.Secret, strconv.Itoa(app.Spec.Edit), app.Labels["foreign"]}); !o.Adopted && app.Status != want {
			t.Errorf("%s has status %+v, want %+v", key, app.Status, want)
		}
	}
	for _, uid := range o.released() {
		if !o.finalized[uid] {
			t.Errorf("%s lost its finalizer without a finished Finalize", uid)
		}
	}
	if o.declares("Mapped") {
		want := map[client.ObjectKey]string{}
		for key, obj := range o.all("ConfigMap") {
			want[key] = valueOf(obj)
		}
		if !maps.Equal(o.handled, want) {
			t.Errorf("Handle last saw %v, but the state is %v", o.handled, want)
		}
	}
}

func TestNoChangeIsEverLost(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			o := &operator{habits: drawHabits(t), modelManager: newManager(weather{
				seed:          rapid.Uint64().Draw(t, "seed"),
				latency:       spans.Draw(t, "latency") / 4,
				watchLag:      spans.Draw(t, "watch lag") / 2,
				lostResponses: rapid.SampledFrom([]float64{0, 0, 0.1}).Draw(t, "lost responses"),
			})}
			defer o.stop()
			must(0, o.register())
			some := func(least, most int) {
				for range rapid.IntRange(least, most).Draw(t, "actions") {
					o.act(t)
				}
			}
			put(o.server, appKind, "a", "x", func(a *App) { a.Spec = AppSpec{Config: "m", Secret: "m", Team: "red"} })
			some(0, 8)
			o.standBy()
			some(0, 4)
			if len(o.handled) > 0 || o.waker.Load() != nil {
				t.Fatal("a hook ran on a standby")
			}
			o.lead()
			// Later changes heal a loss, so look often.
			for range 8 {
				o.intrusions.Store(1)
				some(1, 6)
				o.settle(t)
				o.check(t)
			}

			o.intrusions.Store(0)
			for key := range o.all("App") {
				o.remove(appKind, key.Namespace, key.Name)
			}
			o.settle(t)
			for key := range o.all("ConfigMap") {
				o.remove(configMapKind, key.Namespace, key.Name)
			}
			for key := range o.all("Secret") {
				o.remove(secretKind, key.Namespace, key.Name)
			}
			o.settle(t)
			o.check(t)
			if pass(7 * time.Minute); o.footprint != nil && o.footprint() != 0 {
				t.Errorf("%d rows are left after everything was deleted", o.footprint())
			}
		})
	})
}
