package loops

import (
	"hash/maphash"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var seed = maphash.MakeSeed()

func objectID(kind schema.GroupVersionKind, key client.ObjectKey) uint64 {
	return maphash.Comparable(seed, [...]string{kind.Group, kind.Kind, key.Namespace, key.Name})
}

// deleted stands for the version of a deletion, which its response does not have.
const deleted = "deleted"

func versionID(version string) uint64 { return maphash.String(seed, version) }

// write is the latest to one object. A chain is a series of runs of which each was woken by a write of the one before.
type write struct {
	object, primary uint64
	// versions has the last two, since a run may be woken by the first while the second is made.
	versions [2]uint64
	// chain and run are arbitrary numbers.
	chain, run uint64
	// hops is the chain's length up to here, and rounds counts those of its runs that have written the object.
	// contests counts the writes in a row that have answered another writer's.
	hops, rounds, contests int32
}

// laps is how often the object has come round. A chain that fans out and in again has many rounds, and few hops.
func (w *write) laps() int32 { return max(min(w.rounds, w.hops), w.contests) }

func (w *write) made(version string) bool {
	id := versionID(version)
	return w.versions[0] == id || w.versions[1] == id
}

// recent is shared by all controllers of the process. Objects that collide only put a detection off.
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

func remember(w write, version string) write {
	recent.Lock()
	defer recent.Unlock()
	last := slot(w.object)
	if w.rounds, w.versions[0] = 1, versionID(version); last.object == w.object {
		w.versions[1] = last.versions[0]
		if last.run == w.run {
			w.rounds, w.contests = last.rounds, last.contests
		} else if last.chain == w.chain {
			w.rounds = last.rounds + 1
		}
	}
	*last = w
	return w
}
