package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// unrelatedKind is a kind that runs read or write, and that no marker declares. It gets a source once a
// read has shown that the manager's client serves it from an informer. Until then, looking for that
// informer would start it.
type unrelatedKind struct {
	// sources is never changed in place.
	sources []*Source
	// live has the types that the manager's client reads from the API server.
	live []object.Type
	// recent has the latest writes, without their objects, for a source that comes later. A kind that
	// is only ever written, such as Event, has no watch to end them.
	recent []recentWrite
}

const maxRecentWrites = 256

type recentWrite struct {
	key    client.ObjectKey
	result result
	by     client.ObjectKey
}

// firstReadPatience is how long the first read of a kind waits for its informer before it asks why.
const firstReadPatience = 2 * time.Second

// unrelatedKind is called with mu held.
func (v *View) unrelatedKind(kind schema.GroupKind) *unrelatedKind {
	if v.unrelated == nil {
		v.unrelated = map[schema.GroupKind]*unrelatedKind{}
	}
	if v.unrelated[kind] == nil {
		v.unrelated[kind] = &unrelatedKind{}
	}
	return v.unrelated[kind]
}

func (u *unrelatedKind) source(t object.Type, namespace string) *Source {
	if i := slices.IndexFunc(u.sources, func(s *Source) bool { return s.Type == t && (s.Namespace == "" || s.Namespace == namespace) }); i >= 0 {
		return u.sources[i]
	}
	return nil
}

func (v *View) unrelatedSource(t object.Type, namespace string) *Source {
	v.mu.Lock()
	defer v.mu.Unlock()
	if s := v.unrelatedKind(t.GVK.GroupKind()).source(t, namespace); s != nil && s.Installed() {
		return s
	}
	return nil
}

func (v *View) forgetUnrelated(s *Source) {
	v.mu.Lock()
	defer v.mu.Unlock()
	u := v.unrelatedKind(s.Type.GVK.GroupKind())
	u.sources = slices.DeleteFunc(slices.Clone(u.sources), func(other *Source) bool { return other == s })
}

func (v *View) routeUnrelated(ctx context.Context, t object.Type, namespace string) (*Source, route, error) {
	v.mu.Lock()
	u := v.unrelatedKind(t.GVK.GroupKind())
	s, isLive := u.source(t, namespace), slices.Contains(u.live, t)
	v.mu.Unlock()
	if s == nil && !isLive {
		var err error
		if s, err = v.firstRead(ctx, u, t, namespace); err != nil {
			return nil, 0, err
		}
	}
	if s == nil {
		return nil, asAsked, nil
	}
	select {
	case <-s.Ready():
	case <-ctx.Done():
		return nil, 0, ctx.Err()
	}
	if err := s.Await(ctx); err != nil || s.Covers(namespace) != nil || s.Missing() {
		return nil, asAsked, err
	}
	return s, clientCached, nil
}

// firstRead returns nil where the read is to go to the manager's client as it is.
func (v *View) firstRead(ctx context.Context, u *unrelatedKind, t object.Type, namespace string) (*Source, error) {
	mapping, err := v.Client.RESTMapper().RESTMapping(t.GVK.GroupKind(), t.GVK.Version)
	if err != nil {
		return nil, nil // The read is about to fail in the same way.
	}
	example, err := t.New(v.Client.Scheme())
	if err != nil {
		return nil, err
	}
	kind := object.Kind{GVK: t.GVK, Resource: mapping.Resource.Resource, New: func() client.Object { return example.DeepCopyObject().(client.Object) }}
	s := v.newSource(watch.Config{Kind: kind, Type: t, Cache: v.Cache, Borrowed: true, Namespace: namespace, Relations: []string{"(none)"}}, true)
	if s.Covers(namespace) != nil {
		return nil, nil
	}
	cached, err := s.awaitInformer(ctx, cmp.Or(namespace, s.Namespaces()[0]))
	if err != nil {
		return nil, err
	}

	v.mu.Lock()
	defer v.mu.Unlock()
	if other := u.source(t, namespace); other != nil {
		return other, nil
	}
	if v.stopped {
		return nil, nil
	}
	if !cached {
		u.live = append(u.live, t)
		return nil, nil
	}
	u.sources = append(slices.Clip(u.sources), s)
	for _, w := range u.recent {
		s.record(w.key, w.by, w.result)
	}
	v.run(s)
	return s, nil
}

// awaitInformer does not wait for an informer that the role can never fill.
func (s *Source) awaitInformer(ctx context.Context, namespace string) (cached bool, err error) {
	for patience := firstReadPatience; ; patience *= 2 {
		attempt, cancel := context.WithTimeout(ctx, patience)
		cached, err = s.readByClient(attempt, namespace)
		cancel()
		if !apierrors.IsTimeout(err) || ctx.Err() != nil {
			return cached, err
		}
		if problem := s.Diagnose(ctx, false); errors.Is(problem, watch.ErrForbidden) {
			return false, fmt.Errorf("reading %s through the cache needs get, list and watch on %s, but %w: add +kindred:reads:kind=%s beside +kindred:controller",
				s.Type.GVK.Kind, s.Kind.GroupResource(), problem, markerKind(s.Type.GVK))
		}
	}
}

func markerKind(gvk schema.GroupVersionKind) string {
	return gvk.GroupVersion().String() + "/" + gvk.Kind
}

// readByClient reports whether the manager's client serves the source's type from an informer, which it then
// has started. No object has an empty name: a cache does not find it, and any other client refuses to ask.
func (s *Source) readByClient(ctx context.Context, namespace string) (bool, error) {
	err := s.Client.Get(ctx, client.ObjectKey{Namespace: cmp.Or(s.view.binding.of(ctx, s.Client, s.Type), namespace)}, s.NewObject())
	switch _, notCached := errors.AsType[*cache.ErrResourceNotCached](err); {
	case apierrors.IsNotFound(err):
		return true, nil
	case apierrors.IsTimeout(err), meta.IsNoMatchError(err), notCached, uncovered(err), ctx.Err() != nil:
		return false, cmp.Or(err, ctx.Err())
	}
	return false, nil
}

// recordUnrelated notes a write that has returned, for the informers that no relation watches.
func (v *View) recordUnrelated(kind schema.GroupKind, key, by client.ObjectKey, r result) {
	v.mu.Lock()
	defer v.mu.Unlock()
	u := v.unrelatedKind(kind)
	for _, s := range u.sources {
		s.record(key, by, r)
	}
	if r.response = nil; len(u.recent) == maxRecentWrites {
		u.recent = u.recent[1:]
	}
	u.recent = append(u.recent, recentWrite{key, r, by})
}

// record is for a write that had no flight here. Where the watch is ahead of it, the sweep drops it.
func (s *Source) record(key, by client.ObjectKey, r result) {
	if key = s.Normalize(key); !s.Holds(key) {
		return
	}
	f := s.depart(key, nil)
	s.land(key, f, func(e *entry) []client.ObjectKey {
		if f.at = r.sentAt; r.deletes && r.uid == "" {
			r = result{unknown: true}
		}
		s.take(e, f, key, by, s.discount(key, r))
		return nil
	})
}
