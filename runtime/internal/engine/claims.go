package engine

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
)

// claims is what a controller with predicates remembers of the primaries in its cache.
type claims struct {
	mu        sync.Mutex
	byPrimary index.Table[client.ObjectKey, claim]
}

type claim struct {
	// accepted is the state in which the primary was last judged, if it is ours.
	accepted client.Object
	// ranOn is the latest version that a run may have gone by.
	ranOn string
}

func (c *claims) get(key client.ObjectKey) claim {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byPrimary.Get(key)
}

func (c *claims) change(key client.ObjectKey, edit func(*claim)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	row := c.byPrimary.Get(key)
	if edit(&row); row == (claim{}) {
		c.byPrimary.Remove(key)
	} else {
		c.byPrimary.Set(key, row)
	}
}

func (c *claims) len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byPrimary.Len()
}
