package view

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// Actor is the run on whose behalf objects are read and written.
type Actor struct {
	Key client.ObjectKey

	// mu guards the rest.
	mu sync.Mutex
	// freshAfter is the tick of the latest thing that a shared answer from the server must come after.
	freshAfter uint64
	// got has the version that the run has read of each object, or "" for one that it found missing.
	// Many runs read just their primary, so the first one needs no map.
	// listed has the objects of each handle's latest list, in order.
	first        ref
	firstVersion string
	got          map[ref]string
	listed       map[listing][]client.Object
	released     bool
}

type ref struct {
	kind schema.GroupKind
	key  client.ObjectKey
}

type listing struct {
	kind     schema.GroupKind
	relation string
}

// WokenAt records the tick of the latest reason for the run.
func (a *Actor) WokenAt(tick uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.freshAfter = max(a.freshAfter, tick)
}

func (a *Actor) wokenAt() uint64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.freshAfter
}

// Got records that the run has read an object, or with nil that it has found none.
func (a *Actor) Got(kind schema.GroupKind, key client.ObjectKey, obj client.Object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.first == (ref{}) || a.first == (ref{kind, key}) {
		a.first, a.firstVersion = ref{kind, key}, object.Version(obj)
		return
	}
	if a.got == nil {
		a.got = map[ref]string{}
	}
	a.got[ref{kind, key}] = object.Version(obj)
}

// Listed records what a relation's handle has returned. The objects are sorted, and never change.
func (a *Actor) Listed(kind schema.GroupKind, relation string, objects []client.Object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.listed == nil {
		a.listed = map[listing][]client.Object{}
	}
	a.listed[listing{kind, relation}] = objects
}

// HasRead reports whether the run has read this version of a relation's object or a later one, or, for a
// deletion, has found the object missing.
func (a *Actor) HasRead(kind schema.GroupKind, relation string, key client.ObjectKey, version string, deleted bool) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	read, got := a.got[ref{kind, key}]
	if a.first == (ref{kind, key}) {
		read, got = a.firstVersion, true
	}
	objects, listed := a.listed[listing{kind, relation}]
	found := object.Find(objects, key)
	if deleted {
		return (got || listed) && read == "" && found == nil
	}
	return read != "" && object.AtLeast(read, version) || found != nil && object.AtLeast(found.GetResourceVersion(), version)
}

// ForgetReads is for a restore of etcd, after which an older version is news.
func (a *Actor) ForgetReads() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.first, a.firstVersion, a.got, a.listed = ref{}, "", nil, nil
}

// Release makes later writes count as anybody else's.
func (a *Actor) Release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.released = true
}

// Released reports whether the run is over.
func (a *Actor) Released() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.released
}
