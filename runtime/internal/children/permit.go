package children

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/content"
	"github.com/kindred-gen/kindred/runtime/internal/marks"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/outcome"
)

// permit refuses to touch a stranger's object, to make one for a primary that is going, or to write one that the cache would not show.
func (c *child) permit(live client.Object) error {
	if live != nil {
		if err := c.claim(live); err != nil {
			return err
		}
	}
	if live == nil || !c.isOurs(live) {
		// No garbage collector would make up for a cache that is behind.
		if going, err := c.primaryIsGoing(c.needsMark(c.key.Namespace) && !c.PrimaryConfirmed); err != nil {
			return err
		} else if going {
			return outcome.New(outcome.Waiting, "Deleting", fmt.Errorf("%s is not made, because its owner is being deleted", c.describe(c.key)))
		}
	}
	if c.Source.Watched && !c.Source.Admits(c.labelled(live)) {
		return reconcile.TerminalError(fmt.Errorf("%s would never be seen: its labels do not match the cache's filter %q", c.describe(c.key), c.Source.Filter(c.key.Namespace)))
	}
	return nil
}

// labelled returns an object with the namespace and the labels that a write would leave.
func (c *child) labelled(live client.Object) client.Object {
	if live != nil && content.Within(c.meta.Labels, live.GetLabels()) {
		return live
	}
	written := &metav1.PartialObjectMetadata{ObjectMeta: c.meta}
	if live != nil {
		written.Labels = labels.Merge(live.GetLabels(), c.meta.Labels)
	}
	return written
}

func (c *child) claim(live client.Object) error {
	if c.isOurs(live) {
		return nil
	}
	holder := ""
	if owner := metav1.GetControllerOfNoCopy(live); owner != nil {
		holder = owner.Kind + " " + owner.Name
	} else if owner, marked := marks.OwnerOf(live, c.Kind.GVK.GroupKind()); marked && (owner.Kind != c.owner().Kind || owner.Key != c.owner().Key) {
		holder = owner.Kind.Kind + " " + object.KeyString(owner.Key)
	}
	if holder == "" && c.Adopt {
		return nil
	}
	// Should it have gone just now, the error's retry finds that.
	c.WakeFor(c.key)
	if holder == "" {
		return fmt.Errorf("%s exists and is not ours: delete it, or add adopt=true to the marker", c.describe(c.key))
	}
	return fmt.Errorf("%s exists and belongs to %s", c.describe(c.key), holder)
}

// primaryIsGoing also looks at the cache, which may have heard of it during the run, or with ask at the server.
func (c *child) primaryIsGoing(ask bool) (bool, error) {
	source := c.Controller.Primary
	if c.Primary.GetDeletionTimestamp() != nil || !source.Watched {
		return c.Primary.GetDeletionTimestamp() != nil, nil
	}
	latest := source.Get(c.Actor.Key)
	if ask {
		latest = object.NewMetadata(source.Kind.GVK)
		if err := source.GetLive(c.Context, c.Actor, latest); err != nil {
			return true, client.IgnoreNotFound(err)
		}
	} else if latest == nil && source.Created(c.Actor.Key) {
		return false, nil
	}
	return latest == nil || latest.GetDeletionTimestamp() != nil || latest.GetUID() != c.Primary.GetUID(), nil
}
