package relations

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kindred "github.com/kindred-gen/kindred/runtime"
	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/hooked"
)

// hookedProbe notes each call of a hook. Its filters veto for primaries labelled deaf.
type hookedProbe struct {
	probe[*hooked.Context, *v1.Referrer]
	// inHandle, if set, is called by HandleConfig.
	inHandle func(context.Context)

	mu    sync.Mutex
	calls []string
}

func newHookedProbe(w *world) *hookedProbe {
	return &hookedProbe{probe: probe[*hooked.Context, *v1.Referrer]{w, func(ctx *hooked.Context, r reading) {
		one(r, "Config", ctx.Config)
		one(r, "Fenced", ctx.Fenced)
	}}}
}

func note[T interface {
	client.Object
	comparable
}](p *hookedProbe, hook string, change *kindred.Change[T]) {
	state := func(obj T) string {
		if none := *new(T); obj == none {
			return "nil"
		}
		return obj.GetObjectKind().GroupVersionKind().Kind + ":" + describe(obj)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls, fmt.Sprintf("%s: %s %s %s, %s to %s", hook, change.Type, change.GVK.Kind, idOf(change.Key), state(change.Old), state(change.New)))
}

func hears(obj *v1.Referrer) bool { return obj.Labels["deaf"] == "" }

func (p *hookedProbe) FilterConfig(obj *v1.Referrer, change hooked.Change[*corev1.ConfigMap]) bool {
	note(p, "filter "+obj.Name, &change)
	return hears(obj)
}

func (p *hookedProbe) HandleConfig(ctx context.Context, change hooked.Change[*corev1.ConfigMap]) error {
	note(p, "handle", &change)
	if p.inHandle != nil {
		p.inHandle(ctx)
	}
	return nil
}

func (p *hookedProbe) FilterFenced(obj *v1.Referrer, change hooked.Change[*metav1.PartialObjectMetadata]) bool {
	note(p, "filter "+obj.Name, &change)
	return hears(obj)
}

func (p *hookedProbe) HandleFenced(_ context.Context, change hooked.Change[*metav1.PartialObjectMetadata]) error {
	note(p, "handle", &change)
	return nil
}

func (p *hookedProbe) FilterSourceConfigMap(*v1.Referrer, hooked.Change[*corev1.ConfigMap]) bool {
	return false
}

func (p *hookedProbe) FilterSourcePart(*v1.Referrer, hooked.Change[*v1.Part]) bool { return true }

func (p *hookedProbe) takeCalls() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	calls := p.calls
	p.calls = nil
	return slices.Sorted(slices.Values(calls))
}

func (p *hookedProbe) called(want ...string) {
	p.world.t.Helper()
	if got := p.takeCalls(); !slices.Equal(got, want) {
		p.world.t.Fatalf("hooks were called with\n%q, want\n%q", got, want)
	}
}

func TestFilterAndHandle(t *testing.T) {
	w := newWorld(t)
	p := newHookedProbe(w)
	w.start(hooked.Setup(w.mgr, p))

	w.in("Filter vetoes per primary, and Handle is called once", func() {
		w.create(referrer("p", refSpec{Config: "a"}), labelled(referrer("q", refSpec{Config: "a"}), "deaf=yes"))
		w.settle()
		each := func(change string) {
			w.t.Helper()
			w.woke("Config", "p")
			p.called("filter p: "+change, "filter q: "+change, "handle: "+change)
		}
		w.create(configMap("a"), configMap("unrelated"))
		each("Created ConfigMap a, nil to ConfigMap:a=1")
		w.set(configMap("a"), "2")
		each("Updated ConfigMap a, ConfigMap:a=1 to ConfigMap:a=2")

		// Filter decides who is woken, never what a handle returns.
		w.annotate(referrer("q", refSpec{}), "poked", "yes")
		w.woke("Primary", "q")
		w.sees("q", "Config.Get", "a=2")

		w.remove(configMap("a"))
		each("Deleted ConfigMap a, ConfigMap:a=2 to nil")
	})

	w.in("metadataOnly hooks get metadata with its true kind", func() {
		w.create(referrer("p", refSpec{Fenced: &corev1.SecretReference{Name: "a"}}))
		w.settle()
		p.takeCalls()
		w.create(secret("a"))
		w.woke("Fenced", "p")
		p.called("filter p: Created Secret a, nil to Secret:a", "handle: Created Secret a, nil to Secret:a")
		w.sees("p", "Fenced.Get", "a=1")
	})

	w.in("no hook sees what crossNamespace=false keeps out", func() {
		w.create(referrer("p", refSpec{Fenced: &corev1.SecretReference{Namespace: "away", Name: "a"}}))
		w.settle()
		p.takeCalls()
		w.create(secret("away/a"))
		w.wokeNobody()
		p.called()
	})

	w.in("each kind has its own Filter", func() {
		w.create(referrer("p", refSpec{Source: &v1.Reference{Name: "a"}}), referrer("q", refSpec{Source: &v1.Reference{Kind: "Part", Name: "a"}}))
		w.settle()
		w.create(configMap("a"), part("a"))
		w.woke("Source", "q")
	})
}
