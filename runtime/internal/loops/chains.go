package loops

import (
	"cmp"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var seed = maphash.MakeSeed()

func objectID(kind schema.GroupVersionKind, key client.ObjectKey) uint64 {
	return maphash.Comparable(seed, [...]string{kind.Group, kind.Kind, key.Namespace, key.Name})
}

func primaryID(controller string, key client.ObjectKey) uint32 {
	return uint32(maphash.Comparable(seed, [...]string{controller, key.Namespace, key.Name})) | 1
}

// deleted stands for the version of a deletion, which its response does not have.
const deleted = "deleted"

// chain has a few of the primaries whose runs have led to a write, each woken by a write of the one before. The writer
// is first.
type chain [8]member

// member is a primary of one controller, and how often the chain has come back to it.
type member struct {
	primary uint32
	laps    int32
}

func (c *chain) find(primary uint32) int {
	return slices.IndexFunc(c[:], func(m member) bool { return m.primary == primary })
}

// absorb adds the other's members. Where they do not fit, half the room goes to the latest. The other half goes by a fixed
// order, so that some member of a ring of any size stays all the way round.
func (c *chain) absorb(other *chain) {
	all := append(make([]member, 0, 2*len(c)), c[:]...)
	all = slices.DeleteFunc(all, func(m member) bool { return m.primary == 0 })
	for _, m := range other {
		if i := c.find(m.primary); m.primary != 0 && i >= 0 {
			all[i].laps = max(all[i].laps, m.laps)
		} else if m.primary != 0 {
			all = append(all, m)
		}
	}
	if len(all) > len(c) {
		slices.SortFunc(all[len(c)/2:], func(a, b member) int { return cmp.Or(cmp.Compare(b.laps, a.laps), cmp.Compare(b.primary, a.primary)) })
	}
	copy(c[:], all)
}

// write is the latest to one object.
type write struct {
	object uint64
	// versions has the last few, newest first, since a run may be woken by one while the next is made.
	versions [3]string
	at       time.Time
	chain    chain
	// times counts the object's writes, and contests those in a row that have answered another writer's.
	times, contests int32
	// unanswered is set while the next write is under way.
	unanswered bool
}

func (w *write) made(version string) bool {
	return version != "" && slices.Contains(w.versions[:], version)
}

// recent is shared by all controllers of the process. Objects that share a slot hide each other's loops while both are written.
var recent struct {
	sync.Mutex
	writes [4096]write
}

func slot(object uint64) *write { return &recent.writes[object%uint64(len(recent.writes))] }

// lastWrite returns the zero value where none is known.
func lastWrite(object uint64) write {
	recent.Lock()
	defer recent.Unlock()
	if w := slot(object); w.object == object {
		return *w
	}
	return write{}
}

func setUnanswered(object uint64, unanswered bool) {
	recent.Lock()
	defer recent.Unlock()
	if w := slot(object); w.object == object {
		w.unanswered = unanswered
	}
}

func remember(w write, version string) {
	recent.Lock()
	defer recent.Unlock()
	last := slot(w.object)
	if w.times, w.versions[0] = 1, version; last.object == w.object {
		w.times += min(last.times, suspicious)
		copy(w.versions[1:], last.versions[:])
	}
	*last = w
}
