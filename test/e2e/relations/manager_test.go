package relations

import (
	"context"
	"errors"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	choosers "github.com/kindred-gen/kindred/test/e2e/relations/generated/chooser"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/lean"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/twin"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/watcher"
)

func (w *world) setupTwin(opts ...twin.Option) error {
	return twin.Setup(w.mgr, probe[*twin.Context, *v1.Referrer]{w, func(ctx *twin.Context, r reading) {
		one(r, "twin.Config", ctx.Config)
		one(r, "twin.Remote", ctx.Remote)
	}}, opts...)
}

func TestTwoControllersShareARelation(t *testing.T) {
	w := newWorld(t)
	w.create(referrer("p", refSpec{Config: "a"}), referrer("q", refSpec{Config: "b"}))
	w.start(w.setupReferrer(), w.setupTwin())

	w.create(configMap("a"))
	var ran []string
	for _, run := range w.settle() {
		ran = append(ran, run.Controller+" "+idOf(run.Key))
	}
	if slices.Sort(ran); !slices.Equal(ran, []string{"referrer p", "twin p"}) {
		t.Errorf("ran %q, want p once in each controller", ran)
	}
	w.sees("p", "Config.Get", "a=1")
	w.sees("p", "twin.Config.Get", "a=1")
}

func restrictedTo(namespaces ...string) cache.Options {
	caching := cache.Options{DefaultNamespaces: map[string]cache.Config{}}
	for _, namespace := range namespaces {
		caching.DefaultNamespaces[namespace] = cache.Config{}
	}
	return caching
}

func remote(id string) refSpec {
	key := keyOf(id)
	return refSpec{Remote: &corev1.SecretReference{Namespace: key.Namespace, Name: key.Name}}
}

// failingTwin returns its handle's error, as real reconcilers do.
type failingTwin struct{}

func (failingTwin) Reconcile(ctx *twin.Context, _ *v1.Referrer) (reconcile.Result, error) {
	_, err := ctx.Remote.Get()
	return reconcile.Result{}, err
}

func TestManagerRestrictedToNamespaces(t *testing.T) {
	t.Run("relations work within and between them", func(t *testing.T) {
		w := newWorldWith(t, restrictedTo("home", "away"))
		w.create(referrer("p", remote("away/a")), referrer("away/p", refSpec{Zone: "a"}), referrer("system/p", remote("away/a")),
			chooser("everywhere", selectSpec{Everywhere: matching("tier=web")}))
		w.start(w.setupReferrer(), w.setupChooser())

		w.create(secret("away/a"))
		w.woke("Remote", "p")
		w.sees("p", "Remote.Get", "away/a=1")
		w.create(zone("/a"))
		w.woke("Zone", "away/p")
		w.sees("away/p", "Zone.Get", "/a=1")
		w.create(labelled(part("a"), "tier=web"), labelled(part("away/a"), "tier=web"), labelled(part("system/a"), "tier=web"))
		w.woke("Everywhere", "everywhere")
		w.lists("everywhere", "Everywhere", "away/a=1", "a=1")
	})

	t.Run("a reference outside them fails once", func(t *testing.T) {
		w := newWorldWith(t, restrictedTo("home", "away"))
		w.create(secret("system/a"))
		w.start(twin.Setup(w.mgr, failingTwin{}))
		w.create(referrer("p", remote("system/a")))
		runs := w.settle()
		if err := runs.Err(); len(runs) != 1 || !mentions(err, "Remote", "secrets", `"system"`) || !errors.Is(err, reconcile.TerminalError(nil)) {
			t.Errorf("want one run with a terminal error that names the namespace, got\n%s", runs)
		}
	})

	t.Run("a selector or a metadata-only reference outside them is the handle's error", func(t *testing.T) {
		w := newWorldWith(t, restrictedTo("home", "away"))
		w.create(secret("system/a"), referrer("p", refSpec{Secret: new(local("a"))}), chooser("q", selectSpec{Global: matching("tier=web")}))
		w.start(w.setupLean(lean.ConfigureSecret(lean.Namespace("system"))), w.setupChooser())
		w.refused("p", "Secret.Get", "", "Secret", `"system"`)
		w.refused("q", "Global.List", "", "Global", `"system"`)
	})

	t.Run("a primary's key outside them is reported once", func(t *testing.T) {
		w := newWorldWith(t, restrictedTo("home", "away"))
		p := newWatcherProbe(w)
		w.create(hub("p"), hub("system/p"))
		w.start(watcher.Setup(w.mgr, p))

		w.create(partWith("a", v1.PartSpec{Hub: "p system/p"}))
		w.woke("Mapped", "p")
		harness.Receive(t, "the Run hook", p.wakers).Wake(keyOf("system/q"))
		w.set(part("a"), "2")
		w.woke("Mapped", "p")
		if all, named := w.log.Errors(), w.log.Errors("system"); len(all) != 1 || len(named) != 1 {
			t.Errorf("want one error that names the namespace, got %q", all)
		}
	})

	t.Run("a metadata-only relation lists nothing outside them", func(t *testing.T) {
		w := newWorldWith(t, restrictedTo("home", "away"))
		w.create(labelled(secret("a"), "example.com/hub=p"), labelled(secret("system/b"), "example.com/hub=p"), hub("p"))
		w.create(chooser("q", selectSpec{Lean: matching("tier=web")}))
		for _, id := range []string{"a", "away/a", "system/a"} {
			w.create(labelled(configMap(id), "tier=web"))
		}
		w.start(w.setupHub(), w.setupChooser(choosers.ConfigureLean(choosers.CrossNamespace(true))))
		w.lists("p", "Labelled", "a=1")
		w.lists("q", "Lean", "away/a=1", "a=1")
		outside := w.transport.Requests(func(r harness.Request) bool {
			return r.Namespace != "home" && r.Namespace != "away" && r.Resource != "zones"
		})
		if len(outside) > 0 {
			t.Errorf("made requests outside the namespaces: %v", outside)
		}
	})
}

func (w *world) setupLean(opts ...lean.Option) error {
	return lean.Setup(w.mgr, probe[*lean.Context, *v1.Referrer]{w, func(ctx *lean.Context, r reading) { one(r, "Secret", ctx.Secret) }}, opts...)
}

func TestTrimMetadata(t *testing.T) {
	w := newWorldWith(t, cache.Options{DefaultTransform: kindred.TrimMetadata})
	applied := func(obj client.Object) client.Object {
		return annotated(obj, corev1.LastAppliedConfigAnnotation+"=the whole body", "kept=yes")
	}
	w.create(applied(secret("a")), applied(referrer("p", refSpec{Secret: new(local("a"))})))
	w.start(w.setupLean())
	w.set(secret("a"), "2")
	w.woke("Secret", "p")
	w.sees("p", "Secret.Get", "a=2")

	cached := func(obj client.Object, id string) client.Object {
		t.Helper()
		harness.Must(t, w.mgr.GetCache().Get(context.Background(), keyOf(id), obj))
		return obj
	}
	partial := cached(&metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}, "a")
	if !maps.Equal(partial.GetAnnotations(), pairs("kept=yes", "kindred.dev/trimmed=")) || len(partial.GetManagedFields()) > 0 {
		t.Errorf("the metadata cache holds annotations %v and %d managed fields", partial.GetAnnotations(), len(partial.GetManagedFields()))
	}
	if whole := cached(&v1.Referrer{}, "p"); len(whole.GetAnnotations()) != 2 || len(whole.GetManagedFields()) == 0 {
		t.Errorf("a whole object was trimmed, to annotations %v and %d managed fields", whole.GetAnnotations(), len(whole.GetManagedFields()))
	}
	for _, request := range w.transport.Requests(harness.On("secrets", "list", "watch")) {
		if !request.MetadataOnly {
			t.Errorf("whole Secrets were cached: %v", request)
		}
	}
}
