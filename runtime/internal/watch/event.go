package watch

import (
	"cmp"
	"maps"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// Event is one informer callback. Before is nil for a creation and After for a deletion.
type Event struct {
	Key           client.ObjectKey
	Before, After client.Object
	// Initial objects are those of the list that a handler starts with.
	Initial bool
	// Relisted is set where the event is sure to come from a relist. A deletion's last state is then unknown.
	Relisted bool
	// WaitingSince is the tick since which the handler has been busy with earlier events, or zero.
	WaitingSince uint64
}

// Last is the latest known state.
func (ev *Event) Last() client.Object {
	if ev.After == nil {
		return ev.Before
	}
	return ev.After
}

// Update reports whether the object is there on both sides.
func (ev *Event) Update() bool { return ev.Before != nil && ev.After != nil }

// Resync reports whether the object is unchanged.
func (ev *Event) Resync() bool {
	return ev.Update() && ev.Before.GetResourceVersion() == ev.After.GetResourceVersion()
}

// Deletes is true for a deletion and for its start.
func (ev *Event) Deletes() bool {
	return ev.After == nil || ev.Before != nil && ev.Before.GetDeletionTimestamp() == nil && ev.After.GetDeletionTimestamp() != nil
}

// StepsBack reports whether an update leads to an older version, as after a restore of etcd.
func (ev *Event) StepsBack() bool {
	return ev.Update() && object.Newer(ev.Before.GetResourceVersion(), ev.After.GetResourceVersion())
}

// Counts applies on=. Creation, deletion and the start of deletion always count. So does a step back, after
// which one generation may stand for two specs.
func (ev *Event) Counts(on func(before, after client.Object) bool) bool {
	return on == nil || !ev.Update() || ev.Deletes() || ev.StepsBack() || on(ev.Before, ev.After)
}

// ChangesIntent is false for an update of no more than the status or the finalizers.
func (ev *Event) ChangesIntent() bool {
	return !ev.Update() || ev.Before.GetGeneration() != ev.After.GetGeneration() || ev.Deletes() ||
		!maps.Equal(ev.Before.GetLabels(), ev.After.GetLabels()) || !maps.Equal(ev.Before.GetAnnotations(), ev.After.GetAnnotations())
}

// listener takes the callbacks of one shard's informer.
type listener struct {
	watch *Watch
	shard *shard
	// detached is set, during a pause, once the watch has moved on.
	detached *bool
	// behindSince is set while the store is ahead of the events so far. The informer's calls come one at a time.
	behindSince uint64
}

func (l *listener) OnAdd(obj any, initial bool) {
	l.deliver(&Event{After: obj.(client.Object), Initial: initial})
}

func (l *listener) OnUpdate(oldObj, newObj any) {
	ev := &Event{Before: oldObj.(client.Object), After: newObj.(client.Object)}
	if ev.Before.GetUID() == ev.After.GetUID() {
		// A periodic resync hands over the very same object twice.
		ev.Relisted = ev.Resync() && ev.Before != ev.After
		l.deliver(ev)
		return
	}
	// A relist shows a deletion and a creation under one name as an update.
	l.deliver(&Event{Before: ev.Before, Relisted: true})
	l.deliver(&Event{After: ev.After, Relisted: true})
}

func (l *listener) OnDelete(obj any) {
	tombstone, relisted := obj.(toolscache.DeletedFinalStateUnknown)
	if relisted {
		obj = tombstone.Obj
	}
	// An empty tombstone is for an object that the informer never held.
	if last, ok := obj.(client.Object); ok {
		l.deliver(&Event{Before: last, Relisted: relisted})
	}
}

func (l *listener) deliver(ev *Event) {
	ev.Key, ev.WaitingSince = client.ObjectKeyFromObject(ev.Last()), l.behindSince
	since := cmp.Or(l.behindSince, Tick())
	defer func() {
		// The objects of a list are older than its version.
		if l.behindSince = 0; !ev.Initial && !ev.Relisted && !ev.Resync() && object.Newer(l.shard.progress(ev.Key.Namespace), ev.Last().GetResourceVersion()) {
			l.behindSince = since
		}
	}()
	if l.shard.fed != nil {
		l.shard.feed(ev)
	}
	l.shard.index(ev)

	l.watch.delivering.RLock()
	defer l.watch.delivering.RUnlock()
	if !*l.detached {
		l.watch.Handler.OnEvent(ev)
	}
}
