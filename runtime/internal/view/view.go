// Package view is what a controller reads: the cache, with the controller's unseen writes laid over
// it. It also keeps the record from which an event is recognised as a run's own write.
package view

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// View is one controller's. Its exported fields and its related sources are fixed before it starts.
type View struct {
	// Client and Cache are the manager's, and Live reads from the API server. In a unit test there is
	// no cache, and the other two are the test's client.
	Client client.Client
	Cache  cache.Cache
	Live   client.Reader
	Log    logr.Logger
	// Rerun makes up for something that a run has seen and a watch has skipped.
	Rerun func(primary client.ObjectKey)

	related map[schema.GroupKind][]*Source
	ctx     context.Context
	running *sync.WaitGroup
	// binding is that of the manager's client.
	binding Binding
	// relistedAt is the tick of the latest sign of a relist, or of a server that has gone back in time. It is
	// not kept by kind, since a restore of etcd leaves no sign in a watch that was behind.
	relistedAt atomic.Uint64

	// mu guards the rest.
	mu        sync.Mutex
	stopped   bool
	unrelated map[schema.GroupKind]*unrelatedKind
}

// Relate adds the source of a kind that the controller declares. Without watched it reads from the API server.
func (v *View) Relate(config watch.Config, watched bool) *Source {
	s, kind := v.newSource(config, watched), config.Kind.GVK.GroupKind()
	if v.related == nil {
		v.related = map[schema.GroupKind][]*Source{}
	}
	v.related[kind] = append(v.related[kind], s)
	return s
}

func (v *View) newSource(config watch.Config, watched bool) *Source {
	config.Client, config.Live, config.Log = v.Client, v.Live, v.Log
	s := &Source{Watch: watch.New(config), view: v, Watched: watched, occupied: make(chan struct{}, 1)}
	s.Handler, s.kindType, s.indexes.All = s, config.Kind.Type(), s.states
	return s
}

// Start runs the watches until ctx ends.
func (v *View) Start(ctx context.Context, running *sync.WaitGroup) {
	v.ctx, v.running = ctx, running
	running.Go(func() {
		<-ctx.Done()
		v.mu.Lock()
		defer v.mu.Unlock()
		v.stopped = true
	})
	for _, sources := range v.related {
		for _, s := range sources {
			v.run(s)
		}
	}
}

func (v *View) run(s *Source) {
	if !s.Watched {
		return
	}
	ctx, cancel := context.WithCancel(v.ctx)
	v.running.Go(func() { s.sweep(ctx) })
	v.running.Go(func() {
		defer cancel()
		s.Run(ctx)
		v.forgetUnrelated(s)
	})
}

// suspect has the sweep ask about every entry that is there now.
func (v *View) suspect() { v.relistedAt.Store(watch.Tick()) }

// RelistedSince reports whether there has been a sign of a relist, and so perhaps of a restore, since the tick.
func (s *Source) RelistedSince(tick uint64) bool { return tick < s.view.relistedAt.Load() }

// suspectSince is for something from that tick that has turned out wrong. Where a suspicion has led to the
// finding, a new one would only lead to the next.
func (v *View) suspectSince(tick uint64) {
	if tick > v.relistedAt.Load() {
		v.suspect()
	}
}

// sources returns the watched sources of a kind, and whether the controller declares it.
func (v *View) sources(kind schema.GroupKind) (watched []*Source, related bool) {
	all, related := v.related[kind]
	if !related {
		v.mu.Lock()
		defer v.mu.Unlock()
		if u := v.unrelated[kind]; u != nil {
			return u.sources, false
		}
	}
	if slices.ContainsFunc(all, unwatched) {
		all = slices.DeleteFunc(slices.Clone(all), unwatched)
	}
	return all, related
}

func unwatched(s *Source) bool { return !s.Watched }

// Sources returns all that there are now.
func (v *View) Sources() (all []*Source) {
	for _, sources := range v.related {
		all = append(all, sources...)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, u := range v.unrelated {
		all = append(all, u.sources...)
	}
	return all
}

// Listener hears a source's events.
type Listener interface {
	OnEvent(*watch.Event, Step)
	OnRestart()
}

// Source is one informer's objects with an overlay, or the API server for a kind that is not watched.
type Source struct {
	*watch.Watch
	Watched bool
	// Listener may be nil.
	Listener Listener

	view *View
	// kindType is that of whole objects.
	kindType object.Type
	// served is how the manager's client reads the source's type, once that is known.
	served atomic.Int32
	// lastWrite is the tick at which the latest write returned, and lastConflict the latest that found its object changed or gone.
	lastWrite, lastConflict atomic.Uint64
	// size counts the entries that reads have to mind, so that they can pass the lock when there is none.
	size atomic.Int32
	// occupied wakes the sweep.
	occupied chan struct{}

	// mu guards the rest, and every entry.
	mu      sync.Mutex
	entries index.Table[client.ObjectKey, *entry]
	// indexes finds the entries' objects. vague has the keys that a search must first ask the server
	// about: under a primary for its searches, and under the zero key for all.
	indexes index.Objects
	vague   index.Postings[client.ObjectKey, client.ObjectKey]
	// lists holds the lists in flight.
	lists []*flight
}

// Len counts the rows that the source holds.
func (s *Source) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries.Len() + s.indexes.Len() + s.vague.Len() + s.Watch.Len()
}
