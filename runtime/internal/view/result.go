package view

import (
	"errors"
	"maps"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

// result is what a response says. Its zero value is a write that has changed nothing.
type result struct {
	sentAt uint64
	// response may be nil. It is still the caller's. With blurred, it is not fit to be read.
	response client.Object
	blurred  bool
	as       object.Type
	uid      types.UID
	version  string
	created  bool
	// deletes is set where the object, last known at version, is being deleted, and gone where it is sure
	// to be gone or very likely. confirmed tells those apart.
	deletes, gone, confirmed bool
	// unknown is set where the object may have changed in a way that no response shows.
	unknown bool
	// refusal is the server's no.
	refusal error
}

// slowToGo has the kinds whose objects may outlast their deletion with no finalizer to show for it beforehand.
// Those in orphanByDefault do so unless the deletion names a policy.
var (
	slowToGo        = []schema.GroupKind{{Kind: "Pod"}, {Kind: "Namespace"}, {Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}}
	orphanByDefault = []schema.GroupKind{{Kind: "ReplicationController"}, {Group: "batch", Kind: "Job"}}
)

// lingers reports whether a deletion may leave an object that has no finalizer in place for a while.
func (req *Request) lingers(kind schema.GroupKind) bool {
	return slices.Contains(slowToGo, kind) || req.policy != metav1.DeletePropagationBackground && (req.policy != "" || slices.Contains(orphanByDefault, kind))
}

func resultOf(req Request, t object.Type, target state, err error) result {
	obj := req.obj
	status, answered := errors.AsType[*apierrors.StatusError](err)
	switch refused := answered && status.Status().Code/100 == 4 && status.Status().Code != http.StatusRequestTimeout; {
	case refused && req.selected:
		// That of a collection says nothing of any one object.
		return result{}
	case req.Effect == Deletes && apierrors.IsNotFound(err) && target.uid != "":
		return result{uid: target.uid, version: target.version, gone: true, confirmed: true}
	case refused:
		return result{refusal: err, version: req.Precondition}
	case err != nil, req.Effect == Obscures, req.Effect == Deletes && target.uid == "":
		return result{unknown: true}
	case req.Effect == Deletes:
		gone := target.obj != nil && len(target.obj.GetFinalizers()) == 0 && !req.lingers(t.GVK.GroupKind())
		return result{uid: target.uid, version: target.version, deletes: true, gone: gone}
	}
	r := result{response: obj, blurred: req.blurred, as: t, uid: obj.GetUID(), version: obj.GetResourceVersion(), created: req.Effect == Creates}
	if obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0) == 0 &&
		t.GVK.GroupKind() != (schema.GroupKind{Kind: "Namespace"}) {
		// Removing the last finalizer deletes the object, and is answered with its old version.
		r.response, r.deletes, r.gone, r.confirmed = nil, true, true, true
	}
	return r
}

// finish takes a write's result. by is nil where the run is over.
func (s *Source) finish(key client.ObjectKey, f *flight, w *Write, by *Actor, writer client.ObjectKey, r result) {
	var waiting []func()
	s.land(key, f, func(e *entry) (missed []client.ObjectKey) {
		s.lastWrite.Store(watch.Tick()) // Under the lock, so that it never goes back.
		if apierrors.IsConflict(r.refusal) || apierrors.IsNotFound(r.refusal) {
			s.lastConflict.Store(s.lastWrite.Load())
		}
		if r.created || w != nil && w.conditional && r.version != w.from {
			// The write has made this version. A store that had passed it before is from before a restore.
			f.progress = ""
		}
		r = s.discount(key, r)
		s.take(e, f, key, writer, r)
		if r.response != nil && r.version != "" {
			// A write on top of a version that the watch has yet to show answers for that one too.
			if missed = s.recordFound(e, f, by, r.response); w != nil && e.ahead[readAhead{by: writer, version: r.version}] > 0 && w.from != r.version {
				delete(e.ahead, readAhead{by: writer, version: w.from})
			}
		} else if r.gone && e.state != nil && e.state.gone {
			// So does its deletion.
			maps.DeleteFunc(e.ahead, func(read readAhead, _ uint64) bool {
				return by != nil && read.by == writer && read.version == r.version
			})
			e.tell(by, readAhead{version: r.version, absent: true}, f.at)
		}
		if w != nil {
			if r.refusal != nil {
				r = result{}
			}
			e.writes, waiting = w.finish(r, e.writes)
		}
		return missed
	})
	for _, resume := range waiting {
		resume()
	}
}

// discount brings a deletion up to the latest version that is known by now, and withdraws the guess that the object
// has gone where that rests on an earlier one. [entry.observe] does the same for the events that are still to come.
func (s *Source) discount(key client.ObjectKey, r result) result {
	if !r.deletes && !r.gone {
		return r
	}
	if known := s.knownLocked(key); known.uid == r.uid && object.Newer(known.version, r.version) {
		r.version, r.gone = known.version, r.confirmed
	}
	return r
}

// take lays a write's result over the store.
func (s *Source) take(e *entry, f *flight, key, by client.ObjectKey, r result) {
	switch old := e.state; {
	case r.unknown:
		e.doubt = e.doubt.raise(by)
	case r.refusal != nil && old.belied(r):
		// An event will tell what has happened, so only a read that comes before it has to ask.
		disputed := *old
		if disputed.disputed = true; !old.vague() || old.deleted {
			disputed.of = withKey(old.of, by)
		}
		e.state = &disputed
	case r.refusal == nil && r.version != "":
		st := state{uid: r.uid, version: r.version, deleted: r.deletes || r.gone, gone: r.gone, confirmed: r.confirmed, created: r.created}
		// Of a kind that is not related, the other writers are not known.
		if st.deleted && s.Listener != nil {
			st.of = e.writers(by)
		}
		if r.response != nil {
			st.hidden = s.Visibility(r.response) == watch.Hidden
		}
		if r.response != nil && !r.blurred {
			st.obj = s.Type.Convert(r.response, r.as, s.Client.Scheme())
		}
		if e.doubt != nil && e.doubt.at < f.at && (st.obj != nil || st.confirmed) {
			e.doubt = nil
		}
		s.put(e, f, key, st)
	}
}

// writers returns the primary, and those whose writes or disputes the entry stands for.
func (e *entry) writers(primary client.ObjectKey) (all []client.ObjectKey) {
	if e.state != nil {
		all = e.state.of
	}
	for _, w := range e.writes {
		all = withKey(all, w.by)
	}
	return withKey(all, primary)
}

// belied reports whether a refusal shows that the state is out of date.
func (st *state) belied(r result) bool {
	switch {
	case st == nil:
		return false
	case st.gone:
		return apierrors.IsAlreadyExists(r.refusal) || apierrors.IsConflict(r.refusal) && r.version == ""
	}
	return apierrors.IsNotFound(r.refusal) || apierrors.IsConflict(r.refusal) && r.version == st.version
}
