package engine

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/kindred-gen/kindred/runtime/internal/marks"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

type narrowing struct {
	kind     schema.GroupVersionKind
	selector string
}

// narrowCaches has one for each kind and selector. One that no relation ends up on starts no informer.
type narrowCaches map[narrowing]cache.Cache

func newNarrowCaches(c cluster.Cluster, d Declaration) (narrowCaches, error) {
	caches := narrowCaches{}
	for _, r := range d.Relations {
		for i := 0; r.Narrow && i < len(r.Kinds); i++ {
			kind, text := r.Kinds[i].Kind, r.Selector(d.Name)
			selector, err := labels.Parse(text)
			var narrowed cache.Cache
			if err == nil {
				narrowed, err = watch.Narrow(c, kind, selector)
			}
			if err != nil {
				return nil, fmt.Errorf("relation %s: narrowing to %q: %w", r.Name, text, err)
			} else if narrowed != nil {
				caches[narrowing{kind.GVK, text}] = narrowed
			}
		}
	}
	return caches, nil
}

// checkSeen reports a child, as a write of the run's own has left it, that its narrow relation would never see.
func (r *Run) checkSeen(kind schema.GroupKind, written client.Object) error {
	e := r.engine
	if len(e.narrow) == 0 || written.GetLabels()[marks.Controller] == e.Name || written.GetDeletionTimestamp() != nil {
		return nil
	}
	if owner := metav1.GetControllerOfNoCopy(written); owner == nil || owner.Name != r.Key.Name || owner.Kind != e.declared.Kind.GVK.Kind {
		return nil
	}
	var blind *relation.Relation
	for _, owns := range e.watched {
		if owns.Shape == relation.Owns && owns.Kind.GVK.GroupKind() == kind {
			if blind = owns; !owns.Narrow {
				return nil
			}
		}
	}
	if blind == nil {
		return nil
	}
	return fmt.Errorf("%s %s has been written without the label %s=%s, so relation %s, which is narrow, cannot see it: add the label, or write it through the handle",
		kind.Kind, object.KeyString(client.ObjectKeyFromObject(written)), marks.Controller, e.Name, blind.Name)
}
