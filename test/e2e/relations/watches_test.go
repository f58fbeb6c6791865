package relations

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/test/e2e/harness"
	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/relations/generated/watcher"
)

type watcherProbe struct {
	probe[*watcher.Context, *v1.Hub]
	// mapFailures and feedFailures count down.
	mapFailures, feedFailures atomic.Int32
	wakers                    chan watcher.Waker
}

func newWatcherProbe(w *world) *watcherProbe {
	return &watcherProbe{wakers: make(chan watcher.Waker, 1), probe: probe[*watcher.Context, *v1.Hub]{w, func(ctx *watcher.Context, r reading) {
		many(r, "Zones", ctx.Zones)
		many(r, "Everywhere", ctx.Everywhere)
		many(r, "Neighbours", ctx.Neighbours)
	}}}
}

// MapMapped reads a Part's spec.hub as ids between spaces.
func (p *watcherProbe) MapMapped(_ context.Context, obj *v1.Part) (keys []client.ObjectKey, err error) {
	if p.mapFailures.Add(-1) >= 0 {
		return nil, errors.New("cannot map yet")
	}
	for id := range strings.FieldsSeq(obj.Spec.Hub) {
		keys = append(keys, keyOf(id))
	}
	return keys, nil
}

func (p *watcherProbe) RunFeed(ctx context.Context, wake watcher.Waker) error {
	if p.feedFailures.Add(-1) >= 0 {
		return errors.New("the feed is down")
	}
	p.wakers <- wake
	<-ctx.Done()
	return ctx.Err()
}

func TestWatches(t *testing.T) {
	w := newWorld(t)
	p := newWatcherProbe(w)
	w.create(hub("p"), hub("q"), hub("away/p"))
	w.start(watcher.Setup(w.mgr, p))

	w.in("all, of a cluster-scoped kind", func() {
		w.create(zone("/b"), zone("/a"))
		w.woke("Zones", "p", "q", "away/p")
		w.lists("away/p", "Zones", "/a=1", "/b=1")
		w.remove(zone("/a"))
		w.woke("Zones", "p", "q", "away/p")
		w.lists("p", "Zones", "/b=1")
	})

	w.in("all, across namespaces", func() {
		w.create(account("system/a"))
		w.woke("Everywhere", "p", "q", "away/p")
		w.lists("p", "Everywhere", "system/a")
	})

	w.in("all, with crossNamespace=false", func() {
		w.create(secret("away/a"), secret("system/a"))
		w.woke("Neighbours", "away/p")
		w.create(secret("a"))
		w.woke("Neighbours", "p", "q")
		w.lists("p", "Neighbours", "a=1")
		w.lists("away/p", "Neighbours", "away/a=1")
	})

	w.in("Map gets the state before and after", func() {
		w.create(partWith("a", v1.PartSpec{Hub: "p"}))
		w.woke("Mapped", "p")
		w.replace(partWith("a", v1.PartSpec{Hub: "away/p missing"}))
		w.woke("Mapped", "p", "away/p")
		w.remove(part("a"))
		w.woke("Mapped", "away/p")
	})

	w.in("a failing Map is retried", func() {
		p.mapFailures.Store(3)
		w.create(partWith("a", v1.PartSpec{Hub: "q"}))
		w.woke("Mapped", "q")
		if lines := w.log.Errors("cannot map yet", "Mapped"); len(lines) != 3 {
			w.t.Errorf("logged %q, want three failures", lines)
		}
	})
}

func TestExternal(t *testing.T) {
	w := newWorld(t)
	p := newWatcherProbe(w)
	p.feedFailures.Store(2)
	w.create(hub("p"), hub("q"), hub("away/p"))
	w.start(watcher.Setup(w.mgr, p))
	waker := harness.Receive(t, "the Run hook's third start", p.wakers)

	waker.Wake(keyOf("p"))
	w.woke("Feed", "p")
	waker.Wake(keyOf("missing"))
	w.wokeNobody()
	waker.WakeAll()
	w.woke("Feed", "p", "q", "away/p")
}
