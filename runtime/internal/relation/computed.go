package relation

import (
	"maps"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
	"github.com/kindred-gen/kindred/runtime/internal/view"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// computed is references whose names come from the Keys hook, so the primary's callback only notes
// that it is due. The queue's workers call it before they map anything, which keeps the index as
// fresh as any other.
type computed struct {
	references
	// turn holds a token while a worker calls the hook.
	turn chan struct{}
	// mu guards the rest. failed holds the primaries that wait out a backoff.
	started       bool
	stale, failed index.Table[client.ObjectKey, staleKeys]
	indexed       index.Table[client.ObjectKey, []client.ObjectKey]
}

type staleKeys struct {
	// primary is nil once it is deleted.
	primary client.Object
	// steps are the events that have led to it.
	steps []view.Step
	// skipped holds the earlier states that were never indexed, though a run may have seen them. A nil
	// stands for a deletion, or for those past the cap.
	skipped []client.Object
}

func (c *computed) names(primary client.Object) ([]client.ObjectKey, error) {
	var refs []Ref
	for _, key := range c.Keys(object.Copy(primary, c.controller.Primary.Kind.GVK)) {
		refs = append(refs, Ref{Name: key.Name, Namespace: key.Namespace, Kind: c.Kind.GVK.Kind, Group: c.Kind.GVK.Group})
	}
	return c.targets(primary.GetNamespace(), refs)
}

func (c *computed) track(ev *watch.Event, step view.Step) bool {
	key, after := ev.Key, ev.After
	c.mu.Lock()
	defer c.mu.Unlock()
	// Its own write runs it again too, since changes to a new target have found nobody so far.
	step.At, step.Unprovable = watch.Tick(), true
	steps := []view.Step{step}
	var skipped []client.Object
	if earlier, waits := c.stale.Lookup(key); waits && c.started {
		steps = view.Join(earlier.steps, steps)
		if skipped = slices.Concat(earlier.skipped, []client.Object{earlier.primary}); len(skipped) > maxStates {
			skipped = []client.Object{nil}
		}
	}
	c.stale.Set(key, staleKeys{after, steps, skipped})
	if c.started {
		c.mapping.add(task{kind: computeKeys}, &delta{})
	} else if after == nil {
		c.stale.Remove(key)
	}
	return false
}

func (c *computed) retrack(all func() []client.Object) {
	for _, primary := range all() {
		c.track(&watch.Event{Key: client.ObjectKeyFromObject(primary), After: primary}, view.Step{})
	}
}

func (c *computed) rows() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.byTarget.Len() + c.stale.Len() + c.failed.Len() + c.indexed.Len()
}

func (c *computed) start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.started = true
	c.mapping.add(task{kind: computeKeys}, &delta{})
}

// catchUp brings the index up to date, and reports whether the hook has succeeded for all.
func (c *computed) catchUp(retryFailed bool) bool {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()

	due := map[client.ObjectKey]staleKeys{}
	c.mu.Lock()
	if retryFailed {
		maps.Insert(due, c.failed.All())
	}
	maps.Insert(due, c.stale.All())
	c.stale = index.Table[client.ObjectKey, staleKeys]{}
	c.mu.Unlock()

	for key, stale := range due {
		c.compute(key, stale)
	}

	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.failed.Len() == 0
}

func (c *computed) compute(key client.ObjectKey, stale staleKeys) {
	var to []client.ObjectKey
	strayed := false
	ok := stale.primary == nil || c.guard.call("Keys", key, func() error {
		to, _ = c.names(stale.primary)
		strayed = slices.ContainsFunc(stale.skipped, func(state client.Object) bool {
			if state == nil {
				return true
			}
			keys, _ := c.names(state)
			return !slices.Equal(keys, to)
		})
		return nil
	})

	c.mu.Lock()
	from, indexed := c.indexed.Lookup(key)
	_, hadFailed := c.failed.Lookup(key)
	if ok {
		c.failed.Remove(key)
		c.retarget(key, from, to)
		if c.indexed.Set(key, to); stale.primary == nil {
			c.indexed.Remove(key)
		}
	} else {
		stale.skipped = nil
		c.failed.Set(key, stale)
	}
	c.mu.Unlock()

	switch {
	case !ok && !hadFailed:
		c.mapping.add(task{kind: retryKeys}, &delta{})
	case !ok || stale.primary == nil:
	case hadFailed:
		// Changes that were mapped in the meantime passed this primary by.
		stale.steps = []view.Step{{At: watch.Tick()}}
		fallthrough
	case strayed || indexed && !slices.Equal(from, to):
		// The primary's own event may not have counted. Where it did, its run serves this too.
		why := &cause.Cause{Relation: cause.Primary, GVK: c.controller.Primary.Kind.GVK, Key: key, Type: cause.Updated, ResourceVersion: stale.primary.GetResourceVersion()}
		c.controller.Scheduler.Wake(&schedule.Wakeup{Cause: why, Steps: stale.steps, Silent: true}, key)
	}
}
