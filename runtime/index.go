package runtime

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// indexSecondary follows a secondary from one state to the next. The caller holds the watch's lock.
func (l *link) indexSecondary(place *slot, before, after client.Object) {
	if l.shape != Owns && l.shape != Backref {
		return
	}
	if from, to := l.named(before), l.named(after); !slices.Equal(from, to) {
		l.byPrimary.move(place, from, to)
	}
}

// indexPrimary follows a primary from one state to the next, and reports whether it now names or
// selects other objects. References are extracted again rather than kept, to save memory.
func (l *link) indexPrimary(key client.ObjectKey, before, after client.Object) (retargeted bool) {
	if l.shape != Refers && l.shape != Selects {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.indexPrimaryLocked(key, before, after)
}

func (l *link) indexPrimaryLocked(key client.ObjectKey, before, after client.Object) (retargeted bool) {
	switch {
	case l.keysHook != nil:
		l.markStale(key, after)
		return false
	case l.shape == Selects:
		from, to := extractFrom(before, l.selectors), extractFrom(after, l.selectors)
		if len(from) == len(to) && equality.Semantic.DeepEqual(from, to) {
			return false
		}
		// What is invalid selects nothing here. The primary's handle reports it.
		selections, _ := l.compile(key.Namespace, to)
		return l.selecting.set(key, selections)
	}
	oldRefs, newRefs := extractFrom(before, l.refs), extractFrom(after, l.refs)
	if slices.Equal(oldRefs, newRefs) {
		return false
	}
	from, _ := l.targets(key.Namespace, oldRefs)
	to, _ := l.targets(key.Namespace, newRefs)
	dropped, added := withoutCommon(from, to)
	l.byTarget.move(key, dropped, added)
	return len(dropped)+len(added) > 0
}

// withoutCommon returns what only a has and what only b has. Both are sorted.
func withoutCommon(a, b []client.ObjectKey) (onlyA, onlyB []client.ObjectKey) {
	for len(a) > 0 && len(b) > 0 {
		switch order := compareKeys(a[0], b[0]); {
		case order < 0:
			onlyA, a = append(onlyA, a[0]), a[1:]
		case order > 0:
			onlyB, b = append(onlyB, b[0]), b[1:]
		default:
			a, b = a[1:], b[1:]
		}
	}
	return append(onlyA, a...), append(onlyB, b...)
}

func extractFrom[T any](obj client.Object, extract func(client.Object) []T) []T {
	if obj == nil {
		return nil
	}
	return extract(obj)
}

// reindexPrimaries starts over, after the kind's scope has turned out other than assumed.
func (l *link) reindexPrimaries() {
	if l.shape != Refers && l.shape != Selects {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.byTarget, l.selecting = postings[client.ObjectKey, client.ObjectKey]{}, selectorIndex{}
	primaries := l.engine.primary
	primaries.mu.RLock()
	defer primaries.mu.RUnlock()
	for key, place := range primaries.objects.rows {
		l.indexPrimaryLocked(key, nil, place.obj)
	}
}
