package view

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// A store's progress by a relist or a bookmark comes with no event, so it is polled while there are
// entries. That costs no request. The interval doubles while the API server fails.
const (
	sweepInterval    = 250 * time.Millisecond
	maxSweepInterval = time.Minute
)

// sweep deals with the entries that no event will: those that the watch has passed without showing
// them, and those whose write has an unknown result. Each costs one GET.
func (s *Source) sweep(ctx context.Context) {
	var last map[string]string
	for interval := sweepInterval; ; {
		s.mu.Lock()
		empty := s.entries.Len() == 0
		s.mu.Unlock()
		if empty {
			select {
			case <-s.occupied:
			case <-ctx.Done():
				return
			}
		}
		previous := watch.Tick()
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
		last = s.noticeRegress(last)
		// A round ends at its first failure, and only one that gets nowhere is a sign of an outage.
		interval = min(2*interval, maxSweepInterval)
		if slices.IndexFunc(s.due(previous), func(key client.ObjectKey) bool { return s.verify(ctx, key) != nil }) != 0 {
			interval = sweepInterval
		}
	}
}

// noticeRegress compares the store's progress with an earlier one, and returns it.
func (s *Source) noticeRegress(earlier map[string]string) map[string]string {
	progress := s.AllProgress()
	for namespace, version := range earlier {
		if object.Newer(version, progress[namespace]) {
			s.view.suspect()
		}
	}
	return progress
}

// due returns the keys to ask the server about, and drops what needs no question. What has come since
// the tick is left to its event, or to its writer's retry.
func (s *Source) due(before uint64) (keys []client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var spent []client.ObjectKey
	for key, e := range s.entries.All() {
		switch ask, drop := s.judge(key, e); {
		case len(e.flights) > 0:
		case ask, e.doubt != nil && e.doubt.at < before:
			keys = append(keys, key)
		case drop && e.state.at < before:
			spent = append(spent, key)
		}
	}
	for _, key := range spent {
		s.Index(key)
		s.change(key, func(e *entry) { e.state = nil })
	}
	return keys
}

// judge says whether the server has to be asked about an entry, or else whether its state can go.
func (s *Source) judge(key client.ObjectKey, e *entry) (ask, drop bool) {
	progress := s.Progress(key.Namespace)
	cached := s.Get(key)
	// client-go tells only some handlers of a relist that changes nothing.
	if cached != e.stored && object.Version(cached) == object.Version(e.stored) {
		s.view.suspect()
	}
	e.stored = cached
	for read, at := range e.ahead {
		ask = ask || read.inDoubt(cached, progress != e.vouchedAt && object.AtLeast(progress, read.version), s.RelistedSince(at))
	}
	if e.state == nil {
		return ask, false
	}
	_, applies := e.state.over(cached, progress)
	return ask || applies && s.RelistedSince(e.state.at), !applies
}

// Settled reports whether the sweep has nothing to do.
func (s *Source) Settled() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, e := range s.entries.All() {
		if ask, _ := s.judge(key, e); ask || e.doubt != nil {
			return false
		}
	}
	return true
}

func (s *Source) verify(ctx context.Context, key client.ObjectKey) error {
	ctx, cancel := context.WithTimeout(ctx, maxSweepInterval)
	defer cancel()
	return s.resolve(ctx, key)
}

// resolve asks the server for an object, takes the answer for the entry's state, and runs the primaries that saw another.
func (s *Source) resolve(ctx context.Context, key client.ObjectKey) error {
	f, obj := s.depart(key, nil), s.NewObject()
	err := s.Live.Get(ctx, key, obj)
	// A refusal must not keep an entry for good.
	refused := apierrors.IsForbidden(err) || meta.IsNoMatchError(err) || apierrors.IsMethodNotSupported(err)
	answered := err == nil || apierrors.IsNotFound(err)
	s.land(key, f, func(e *entry) []client.ObjectKey {
		if !answered && !refused {
			return nil
		}
		if e.doubt != nil && e.doubt.at < f.at {
			e.doubt = nil
		}
		var undone []client.ObjectKey
		switch old := e.state; {
		case err == nil:
			if old != nil && old.deleted && old.at < f.at && s.RelistedSince(old.at) && old.uid == obj.GetUID() && obj.GetDeletionTimestamp() == nil {
				undone = old.of
			}
			obj.GetObjectKind().SetGroupVersionKind(s.Type.GVK)
			s.put(e, f, key, state{obj: obj, uid: obj.GetUID(), version: obj.GetResourceVersion(), hidden: s.Visibility(obj) == watch.Hidden})
		case refused || f.known.uid == "":
			if e.state != nil && e.state.at < f.at {
				e.state = nil
			}
		default:
			s.put(e, f, key, state{uid: f.known.uid, version: f.known.version, deleted: true, gone: true, confirmed: true})
		}
		return append(s.misled(e, f, key, obj), undone...)
	})
	if answered || refused {
		return nil
	}
	return err
}
