package relation

import (
	"crypto/sha256"
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/content"
	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/marks"
	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// sums has the hash of an object's content for as long as the cache has that version, so that a digest of what is
// cached as metadata costs no request until it changes.
type sums struct {
	mu       sync.Mutex
	byObject index.Table[client.ObjectKey, versionSum]
}

type versionSum struct {
	version string
	sum     [sha256.Size]byte
}

func (s *sums) get(key client.ObjectKey) versionSum {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byObject.Get(key)
}

func (s *sums) drop(key client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byObject.Remove(key)
}

func (s *sums) rows() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byObject.Len()
}

func (r *Relation) sumOf(whole client.Object) ([sha256.Size]byte, error) {
	text, err := content.Append(nil, whole)
	key, known := client.ObjectKeyFromObject(whole), versionSum{whole.GetResourceVersion(), sha256.Sum256(text)}
	r.sums.mu.Lock()
	defer r.sums.mu.Unlock()
	// The event that ends this version is still to come, and drops it.
	if err == nil && object.Version(r.Source.Get(key)) == known.version {
		r.sums.byObject.Set(key, known)
	}
	return known.sum, err
}

// Digest hashes the content of the related objects. With required, one that is named but missing is an error.
func (r Reader) Digest(required bool) (string, error) {
	keys, err := r.Keys()
	if err != nil {
		return "", err
	}
	sums := make(map[client.ObjectKey][sha256.Size]byte, len(keys))
	var unknown []client.ObjectKey
	for _, key := range keys {
		if known := r.sums.get(key); known.version != "" {
			if obj, _ := r.Source.Read(r.Context, r.Actor, key); object.Version(obj) == known.version { // An error comes again below.
				r.Actor.Got(r.Kind.GVK.GroupKind(), key, obj)
				sums[key] = known.sum
				continue
			}
		}
		unknown = append(unknown, key)
	}
	objects, err := r.getAll(unknown)
	if err != nil {
		return "", r.wrap(err)
	}
	for _, key := range unknown {
		obj := object.Find(objects, key)
		if r.Actor.Got(r.Kind.GVK.GroupKind(), key, obj); obj != nil {
			sums[key], err = r.sumOf(obj)
		} else if required {
			err = r.missing(key)
		}
		if err != nil {
			return "", err
		}
	}
	var text []byte
	for _, key := range object.SortedKeys(slices.Collect(maps.Keys(sums))) {
		sum := sums[key]
		text = append(text, sum[:]...)
	}
	return marks.Digest(r.Primary.GetUID(), text), nil
}
