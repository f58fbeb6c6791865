package children

import (
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// Controller is what a controller's runs share about their children.
type Controller struct {
	Name    string
	Primary *view.Source
	// Manager is the field manager under which this program's plain writes are recorded.
	Manager string

	// mu guards the rest.
	mu sync.Mutex
	// settled has, by primary, the children that are as good as an apply can make them, although the cache
	// cannot show that: admission has changed a field that we set, or only metadata is cached.
	settled index.Table[client.ObjectKey, map[ref]settlement]
	// deleting has the primaries whose deletion the watch has shown.
	deleting index.Table[client.ObjectKey, deletion]
}

type deletion struct {
	uid types.UID
	// orphans is set where it spares the children.
	orphans bool
}

type ref struct {
	source *view.Source
	key    client.ObjectKey
}

type settlement struct {
	uid     types.UID
	desired uint64
	// departure is the sum of what differed after the apply.
	departure uint64
	// version and generation are those at which the whole object was last found to be right, and at the tick of that.
	version    string
	generation int64
	at         uint64
}

// Follow is given every state of a primary that the watch shows, since the garbage collector removes the only sign of
// an orphaning deletion without waiting for other finalizers.
func (c *Controller) Follow(primary client.Object) {
	key := client.ObjectKeyFromObject(primary)
	c.mu.Lock()
	defer c.mu.Unlock()
	if primary.GetDeletionTimestamp() == nil {
		c.deleting.Remove(key)
		return
	}
	c.deleting.Set(key, deletion{primary.GetUID(), c.deleting.Get(key) == deletion{primary.GetUID(), true} || orphans(primary)})
}

func orphans(primary client.Object) bool {
	return slices.Contains(primary.GetFinalizers(), metav1.FinalizerOrphanDependents)
}

// spares reports whether the primary's deletion spares its children. A state that is ahead of the watch cannot tell that it does not.
func (c *Controller) spares(primary client.Object) (spares, known bool) {
	if orphans(primary) || !c.Primary.Watched {
		return orphans(primary), true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	shown := c.deleting.Get(client.ObjectKeyFromObject(primary))
	return shown.orphans, shown.uid == primary.GetUID()
}

// EndRun forgets the primary's children that have gone.
func (c *Controller) EndRun(primary client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := c.settled.Get(primary)
	maps.DeleteFunc(all, func(child ref, _ settlement) bool {
		return child.source.Watched && child.source.Version(child.key) == ""
	})
	if len(all) == 0 {
		c.settled.Remove(primary)
	}
}

// Forget is for a primary that has gone.
func (c *Controller) Forget(primary client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settled.Remove(primary)
	c.deleting.Remove(primary)
}

// Len counts the rows that are remembered.
func (c *Controller) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	rows := c.deleting.Len()
	for _, all := range c.settled.All() {
		rows += len(all)
	}
	return rows
}

func (s Set) settlement(key client.ObjectKey) settlement {
	c := s.Controller
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settled.Get(s.Actor.Key)[ref{s.Source, key}]
}

// settle takes the zero value to forget.
func (s Set) settle(key client.ObjectKey, as settlement) {
	c, child := s.Controller, ref{s.Source, key}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch all := c.settled.Get(s.Actor.Key); {
	case as == settlement{}:
		delete(all, child)
	case all == nil:
		c.settled.Set(s.Actor.Key, map[ref]settlement{child: as})
	default:
		all[child] = as
	}
}
