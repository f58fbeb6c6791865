package relations

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	ctrlevent "sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	choosers "github.com/kindred-gen/kindred/test/e2e/relations/generated/chooser"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/hooked"
	hubs "github.com/kindred-gen/kindred/test/e2e/relations/generated/hub"
	referrers "github.com/kindred-gen/kindred/test/e2e/relations/generated/referrer"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/twin"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/watcher"
	zones "github.com/kindred-gen/kindred/test/e2e/relations/generated/zone"
)

// poke causes a run of the primary.
func (w *world) poke(primary client.Object) {
	w.t.Helper()
	w.annotate(primary, "poked", strconv.FormatInt(time.Now().UnixNano(), 10))
	w.woke("Primary", idOf(client.ObjectKeyFromObject(primary)))
}

func TestOff(t *testing.T) {
	t.Run("a reference is read live and not watched", func(t *testing.T) {
		w := newWorld(t)
		p := referrer("p", refSpec{Config: "a"})
		w.create(p)
		w.start(w.setupTwin(twin.ConfigureConfig(twin.Off())))
		w.sees("p", "twin.Config.Get", notFound)
		w.create(configMap("a"))
		w.wokeNobody()
		w.poke(p)
		w.sees("p", "twin.Config.Get", "a=1")
		if requests := w.transport.Requests(harness.On("configmaps", "list", "watch")); len(requests) > 0 {
			t.Errorf("ConfigMaps were watched: %v", requests)
		}
	})

	t.Run("one kind of a list", func(t *testing.T) {
		w := newWorld(t)
		q := referrer("q", refSpec{Source: &v1.Reference{Kind: "Part", Name: "a"}})
		w.create(referrer("p", refSpec{Source: &v1.Reference{Name: "a"}}), q)
		w.start(w.setupReferrer(referrers.ConfigureSourcePart(referrers.Off())))
		w.create(configMap("a"), part("a"))
		w.woke("Source", "p")
		w.poke(q)
		w.sees("q", "Source.Part.Get", "a=1")
	})

	t.Run("owns, backref and selects list live", func(t *testing.T) {
		w := newWorld(t)
		p, q := hub("p"), chooser("q", selectSpec{Selector: matching("tier=web")})
		w.create(p, q)
		w.start(w.setupHub(hubs.ConfigureChildren(hubs.Off()), hubs.ConfigureMembers(hubs.Off())),
			w.setupChooser(choosers.ConfigureSelector(choosers.Off())))
		w.create(controlledBy(p, part("child")), partWith("member", v1.PartSpec{Hub: "p"}), partWith("away/member", v1.PartSpec{Hub: "p"}),
			labelled(part("web"), "tier=web"), labelled(part("away/web"), "tier=web"))
		w.wokeNobody()
		w.poke(p)
		w.lists("p", "Children", "child=1")
		w.lists("p", "Members", "member=1")
		w.poke(q)
		w.lists("q", "Selector", "web=1")
	})

	t.Run("an external relation's hook is not run", func(t *testing.T) {
		w := newWorld(t)
		p := newWatcherProbe(w)
		w.create(hub("p"))
		w.start(watcher.Setup(w.mgr, p, watcher.ConfigureFeed(watcher.Off())))
		w.poke(hub("p"))
		if len(p.wakers) > 0 {
			t.Error("RunFeed was called")
		}
	})
}

var isLoud = predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.GetLabels()["loud"] != "" })

func TestPredicates(t *testing.T) {
	w := newWorld(t)
	w.start(w.setupTwin(twin.WithPredicates(isLoud), twin.ConfigureConfig(twin.Predicates(isLoud))))
	p := labelled(referrer("p", refSpec{Config: "a"}), "loud=yes")
	w.create(p, referrer("quiet", refSpec{}))
	w.woke("Primary", "p")

	w.create(configMap("a"))
	w.wokeNobody()
	w.poke(p)
	w.sees("p", "twin.Config.Get", "a=1")
	w.label(configMap("a"), "loud", "yes")
	w.woke("Config", "p")
}

func TestNamespaceOption(t *testing.T) {
	t.Run("ref and selects", func(t *testing.T) {
		w := newWorld(t)
		w.create(referrer("p", refSpec{Config: "a"}), referrer("q", refSpec{Global: "b"}), chooser("r", selectSpec{Selector: matching("tier=web")}))
		w.start(w.setupReferrer(referrers.ConfigureConfig(referrers.Namespace("away")), referrers.ConfigureGlobal(referrers.Namespace("away"))),
			w.setupChooser(choosers.ConfigureSelector(choosers.Namespace("away"))))
		w.create(configMap("a"), configMap("system/b"), labelled(part("a"), "tier=web"))
		w.wokeNobody()
		w.create(configMap("away/a"), configMap("away/b"), labelled(part("away/a"), "tier=web"))
		w.wokeEach("p by Config", "q by Global", "r by Selector")
		w.sees("p", "Config.Get", "away/a=1")
		w.sees("q", "Global.Get", "away/b=1")
		w.lists("r", "Selector", "away/a=1")
	})

	t.Run("watches", func(t *testing.T) {
		w := newWorld(t)
		w.create(hub("p"), hub("away/p"))
		w.start(watcher.Setup(w.mgr, newWatcherProbe(w), watcher.ConfigureEverywhere(watcher.Namespace("system")), watcher.ConfigureNeighbours(watcher.Namespace("system"))))
		w.create(account("a"), secret("a"))
		w.wokeNobody()
		w.create(account("system/a"))
		w.woke("Everywhere", "p", "away/p")
		w.create(secret("system/a"))
		w.woke("Neighbours", "p", "away/p")
		w.lists("p", "Everywhere", "system/a")
		w.lists("p", "Neighbours", "system/a=1")
	})

	t.Run("owns and backref", func(t *testing.T) {
		w := newWorld(t)
		p, q := hub("p"), hub("away/q")
		w.create(p, q)
		w.start(w.setupHub(hubs.ConfigureChildren(hubs.Namespace("away")), hubs.ConfigureMembers(hubs.Namespace("away"))))
		w.create(controlledBy(p, part("child")), controlledBy(q, part("away/child")))
		w.woke("Children", "away/q")
		w.create(partWith("a", v1.PartSpec{Hub: "p"}), partWith("b", v1.PartSpec{Hub: "q"}))
		w.woke("Members", "away/q")
		w.lists("away/q", "Children", "away/child=1")
		w.lists("away/q", "Members", "b=1")
		w.poke(p)
		w.lists("p", "Children")
	})
}

func TestCrossNamespaceOption(t *testing.T) {
	w := newWorld(t)
	w.create(referrer("opened", refSpec{Fenced: &corev1.SecretReference{Namespace: "away", Name: "a"}}), referrer("closed", remote("away/a")))
	w.start(w.setupReferrer(referrers.ConfigureFenced(referrers.CrossNamespace(true)), referrers.ConfigureRemote(referrers.CrossNamespace(false))))
	w.create(secret("away/a"))
	w.woke("Fenced", "opened")
	w.sees("opened", "Fenced.Get", "away/a=1")
	w.refused("closed", "Remote.Get", "", "crossNamespace")
}

// meeting lets its callers go on only when all of them are there at once.
type meeting struct {
	missing  atomic.Int32
	complete chan struct{}
}

func newMeeting(size int32) *meeting {
	m := &meeting{complete: make(chan struct{})}
	m.missing.Store(size)
	return m
}

func (m *meeting) attend(ctx context.Context) {
	if m.missing.Add(-1) == 0 {
		close(m.complete)
	}
	select {
	case <-m.complete:
	case <-ctx.Done():
	}
}

func TestWorkersOption(t *testing.T) {
	w := newWorld(t)
	p, handlers := newHookedProbe(w), newMeeting(3)
	p.inHandle = handlers.attend
	w.create(referrer("p", refSpec{Config: "a"}), referrer("q", refSpec{Config: "b"}), referrer("r", refSpec{Config: "c"}))
	w.start(hooked.Setup(w.mgr, p, hooked.ConfigureConfig(hooked.Workers(3))))
	w.create(configMap("a"), configMap("b"), configMap("c"))
	harness.Receive(t, "three Handle calls at once", handlers.complete)
	w.woke("Config", "p", "q", "r")
}

func TestControllerOptions(t *testing.T) {
	w := newWorld(t)
	runs := newMeeting(3)
	attendee := probe[*twin.Context, *v1.Referrer]{w, func(ctx *twin.Context, _ reading) { runs.attend(ctx) }}
	own := reconcile.Func(func(context.Context, reconcile.Request) (reconcile.Result, error) { return reconcile.Result{}, nil })
	if err := twin.Setup(w.mgr, attendee, twin.WithControllerOptions(controller.Options{Reconciler: own})); !mentions(err, "Reconciler") {
		t.Errorf("with a Reconciler among the options, Setup returned %v", err)
	}
	if err := twin.Setup(w.mgr, attendee, twin.ConfigureConfig(twin.Workers(-1))); !mentions(err, "Config", "negative") {
		t.Errorf("with negative workers, Setup returned %v", err)
	}

	w.start(twin.Setup(w.mgr, attendee, twin.WithControllerOptions(controller.Options{MaxConcurrentReconciles: 3})))
	w.create(referrer("p", refSpec{}), referrer("q", refSpec{}), referrer("r", refSpec{}))
	harness.Receive(t, "three runs at once", runs.complete)
}

// The pauses here outlast the test. A change to the primary is never delayed, so its run shows
// that earlier changes have had every chance of one, and its causes that they were held back.
func TestPacingOptions(t *testing.T) {
	for name, c := range map[string]struct {
		option twin.RelationOption
		// prompt is how many changes get a run at once.
		prompt int
	}{
		"Debounce":    {twin.Debounce(time.Hour), 0},
		"Window":      {twin.Window(time.Hour), 1},
		"Debounce(0)": {twin.Debounce(0), 3},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			p := referrer("p", refSpec{Config: "a"})
			w.create(p, configMap("a"))
			w.start(w.setupTwin(twin.ConfigureConfig(c.option)))

			mapped := func() float64 {
				return harness.Metric(t, "workqueue_work_duration_seconds", map[string]string{"name": "twin/Config/ConfigMap"})
			}
			for i := range 3 {
				before := mapped()
				w.set(configMap("a"), strconv.Itoa(i+2))
				if i < c.prompt {
					w.woke("Config", "p")
				}
				harness.Until(t, "the change is mapped", func() bool { return mapped() > before })
			}
			w.annotate(p, "poked", "yes")
			runs := w.settle()
			want := []string{"Config", "Primary"}
			if c.prompt == 3 {
				want = want[1:]
			}
			if len(runs) != 1 || !slices.Equal(runs.Relations(), want) {
				t.Errorf("want one run, for %v, got\n%s", want, runs)
			}
			w.sees("p", "twin.Config.Get", "a=4")
		})
	}
}

func TestCacheOption(t *testing.T) {
	w := newWorldWith(t, restrictedTo("home"))
	other, err := cache.New(plane.Config, cache.Options{
		Scheme: scheme, NewInformer: w.mgr.NewInformer, DefaultLabelSelector: labels.SelectorFromSet(pairs("shared=yes")),
	})
	harness.Must(t, err)
	w.create(referrer("p", remote("system/a")))
	w.start(w.mgr.Add(other), w.setupTwin(twin.ConfigureRemote(twin.Cache(other))))

	w.create(secret("system/a"))
	w.wokeNobody()
	w.label(secret("system/a"), "shared", "yes")
	w.woke("Remote", "p")
	w.sees("p", "twin.Remote.Get", "system/a=1")
	w.label(secret("system/a"), "shared", "no")
	w.woke("Remote", "p")
	w.sees("p", "twin.Remote.Get", notFound)
	if requests := w.transport.Requests(harness.On("secrets")); len(requests) > 0 {
		t.Errorf("the manager's own cache or client asked for Secrets: %v", requests)
	}
}

func TestRawSources(t *testing.T) {
	w := newWorld(t)
	early, late := make(chan ctrlevent.GenericEvent, 1), make(chan ctrlevent.GenericEvent, 1)
	var exposed controller.Controller
	w.create(referrer("p", refSpec{}), referrer("q", refSpec{}))
	w.start(w.setupTwin(twin.WithSources(source.Channel(early, &handler.EnqueueRequestForObject{})), twin.WithController(&exposed)))

	early <- ctrlevent.GenericEvent{Object: referrer("p", refSpec{})}
	w.awaitRun("p")
	w.woke(twin.RelationRawSource, "p")

	harness.Must(t, exposed.Watch(source.Channel(late, &handler.EnqueueRequestForObject{})))
	late <- ctrlevent.GenericEvent{Object: referrer("q", refSpec{})}
	w.awaitRun("q")
	w.woke(twin.RelationRawSource, "q")
}

func TestRawSourceKeysAreNormalisedByScope(t *testing.T) {
	w := newWorld(t)
	events := make(chan ctrlevent.GenericEvent, 1)
	w.create(zone("/p"))
	w.start(w.setupZone(zones.ConfigureConfig(zones.Namespace("system")), zones.WithSources(source.Channel(events, &handler.EnqueueRequestForObject{}))))
	events <- ctrlevent.GenericEvent{Object: configMap("away/p")}
	w.awaitRun("/p")
	w.woke(zones.RelationRawSource, "/p")
}
