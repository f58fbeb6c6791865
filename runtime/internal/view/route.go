package view

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// A route is how a read is served. For a related kind that must be the informer whose event caused
// the run, or the server: another informer could lag behind it, or hold in full what is meant to be metadata.
type route int

const (
	// asAsked is the manager's client and nothing else.
	asAsked route = iota
	// clientCached is the manager's client, which reads the source's informer, with the overlay.
	clientCached
	// clientLive is the manager's client, which reads from the API server.
	clientLive
	// direct is the source's store, with the overlay.
	direct
	// live is the API server.
	live
)

// route picks a source for a read. answers says whether one can stand in for the informer that the manager's
// client would read: another cache's filter is its relation's, and must hide nothing from other reads.
func (v *View) route(ctx context.Context, t object.Type, namespace string, answers func(*Source) bool) (*Source, route, error) {
	sources := v.related[t.GVK.GroupKind()]
	if v.Cache == nil {
		return nil, asAsked, nil
	}
	if len(sources) == 0 {
		return v.routeUnrelated(ctx, t, namespace)
	}
	serves := func(s *Source) bool {
		return s.Watched && (s.Type == t && s.Cache == v.Cache || (s.Type == t || t.Form == object.Metadata) && answers(s))
	}
	fit := func(s *Source) (rank int) {
		for _, better := range []bool{s.Covers(namespace) == nil, serves(s), s.Watched, s.Cache == v.Cache, s.Type == t} {
			if rank *= 2; better {
				rank++
			}
		}
		return rank
	}
	best := slices.MaxFunc(sources, func(a, b *Source) int { return fit(a) - fit(b) })
	switch uncovered := best.Covers(namespace) != nil; {
	case uncovered && best.Cache == v.Cache:
		// It refuses such a namespace before it starts any informer, or is set to read it live.
		return best, asAsked, nil
	case uncovered:
		return v.routeUnrelated(ctx, t, namespace)
	case best.Missing() || !serves(best):
		return best, live, nil
	case best.Type != t || best.Cache != v.Cache:
		return best, direct, nil
	}
	if err := best.Await(ctx); err != nil {
		return nil, 0, err
	}
	if best.served.Load() == 0 {
		cached, err := best.readByClient(ctx, cmp.Or(namespace, best.Namespaces()[0]))
		if err != nil {
			return nil, 0, err
		}
		how := clientLive
		if cached {
			how = clientCached
		}
		best.served.Store(int32(how))
	}
	return best, route(best.served.Load()), nil
}

// keepsUp reports whether the source has the object, at a version that no other watch of its kind has passed.
func (s *Source) keepsUp(key client.ObjectKey) bool {
	version := s.Version(key)
	return version != "" && !slices.ContainsFunc(s.view.related[s.Type.GVK.GroupKind()], func(other *Source) bool {
		known := other.Version(key)
		return other.Installed() && known != version && object.AtLeast(cmp.Or(known, other.Progress(key.Namespace)), version) &&
			(known != "" || other.Cache == s.view.Cache)
	})
}

// trails reports whether another watch of the kind is known to be ahead of this one for the object. Its event may have
// caused the run, and this one's need not cause another.
func (s *Source) trails(key client.ObjectKey) bool {
	if s.alone() {
		return false
	}
	s.mu.Lock()
	known := s.knownLocked(key)
	s.mu.Unlock()
	return slices.ContainsFunc(s.view.related[s.Type.GVK.GroupKind()], func(other *Source) bool {
		if other == s || !other.Installed() {
			return false
		}
		progress := other.Progress(key.Namespace)
		if theirs := other.Get(key); theirs != nil {
			return s.Admits(theirs) && object.Newer(theirs.GetResourceVersion(), cmp.Or(known.version, s.Progress(key.Namespace)))
		}
		exact := other.Spans(index.Selection{Namespace: key.Namespace, Selector: other.Filter(key.Namespace)})
		return known.obj != nil && exact && other.Admits(known.obj) && object.AtLeast(progress, known.version)
	})
}

// standsIn reports whether a source on another cache has all that the selection matches. It does not beside one on the
// manager's, whose event may have caused the run and be ahead of it.
func (s *Source) standsIn(selection index.Selection) bool {
	return s.Spans(selection) && !slices.ContainsFunc(s.view.related[s.Type.GVK.GroupKind()], func(other *Source) bool {
		return other.Watched && other.Cache == s.view.Cache
	})
}
