package engine

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
)

// Getting implements [view.Primary].
func (r *Run) Getting(kind schema.GroupKind, key client.ObjectKey) {
	for _, reads := range r.engine.watched {
		// The primary's own events wake it, as on= and the predicates say.
		if tracks(reads, kind) && (key != r.Key || kind != r.engine.declared.Kind.GVK.GroupKind()) {
			reads.TrackGet(&r.Actor, key)
		}
	}
}

// Listing implements [view.Primary].
func (r *Run) Listing(kind schema.GroupKind, options *client.ListOptions) {
	for _, reads := range r.engine.watched {
		if tracks(reads, kind) {
			reads.TrackList(&r.Actor, options)
		}
	}
}

func tracks(r *relation.Relation, kind schema.GroupKind) bool {
	return r.Shape == relation.Reads && r.Kind.GVK.GroupKind() == kind
}

// Tracked returns what reads one kind of a reads relation, which needs no primary.
func (r *Run) Tracked(topic cause.Topic) relation.Reader {
	return relation.Reader{Relation: r.engine.relations[topic], Context: r, Actor: &r.Actor}
}

// Installed reports whether the API server serves every kind that the topic selects.
func (r *Run) Installed(topic cause.Topic) bool {
	for of, related := range r.engine.relations {
		if !topic.Matches(&cause.Cause{Relation: of.Relation, GVK: of.GVK}) {
			continue
		}
		if s := related.Source; s.Watched {
			if !s.Installed() {
				return false
			}
		} else if _, err := r.client.RESTMapper().RESTMapping(of.GVK.GroupKind(), of.GVK.Version); err != nil && r.engine.Primary.Watched {
			return false
		}
	}
	return true
}

// endRun settles what the run has read. Its primary may have gone meanwhile.
func (e *engine) endRun(run *schedule.Run, finished bool) {
	run.Release()
	if !e.Primary.Watched {
		return
	}
	if e.Primary.Get(run.Key) == nil {
		e.forget(run.Key)
		return
	}
	e.children.EndRun(run.Key)
	for _, r := range e.relations {
		r.EndRun(run.Key, finished)
	}
}

// forget drops all that is remembered of a primary which has gone, or is no longer the controller's.
func (e *engine) forget(key client.ObjectKey) {
	e.lifecycle.Forget(key)
	e.children.Forget(key)
	for _, r := range e.relations {
		r.Forget(key)
	}
}
