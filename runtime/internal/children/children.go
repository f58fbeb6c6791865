// Package children applies, prunes and awaits the objects of an owns relation.
package children

import (
	"errors"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/marks"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/outcome"
	"github.com/kindred-gen/kindred/runtime/internal/readiness"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// Controller is what a controller's runs share about their children.
type Controller struct {
	Name    string
	Primary *view.Source
	// Manager is the field manager under which this program's plain writes are recorded.
	Manager string

	// mu guards settled.
	mu sync.Mutex
	// settled has, by primary, the children that are as good as an apply can make them, although the cache
	// cannot show that: admission has changed a field that we set, or only metadata is cached.
	settled index.Table[client.ObjectKey, map[ref]settlement]
}

type ref struct {
	kind string
	key  client.ObjectKey
}

type settlement struct {
	uid     types.UID
	desired uint64
	// departure is the sum of what differed after the apply.
	departure uint64
	// version and generation are those at which the whole object was last found to be right.
	version    string
	generation int64
}

// Forget is for a primary that has gone.
func (c *Controller) Forget(primary client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.settled.Remove(primary)
}

// Len counts the primaries that something is remembered of.
func (c *Controller) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settled.Len()
}

// Set is the children of one kind of one relation, in one run.
type Set struct {
	relation.Reader
	Controller *Controller
	Client     client.Client
}

func (s Set) settlement(key client.ObjectKey) settlement {
	c := s.Controller
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.settled.Get(s.Actor.Key)[ref{s.Kind.GVK.Kind, key}]
}

// settle takes the zero value to forget.
func (s Set) settle(key client.ObjectKey, as settlement) {
	c, child := s.Controller, ref{s.Kind.GVK.Kind, key}
	c.mu.Lock()
	defer c.mu.Unlock()
	all := c.settled.Get(s.Actor.Key)
	switch {
	case as != settlement{} && all == nil:
		c.settled.Set(s.Actor.Key, map[ref]settlement{child: as})
	case as != settlement{}:
		all[child] = as
	default:
		if delete(all, child); len(all) == 0 {
			c.settled.Remove(s.Actor.Key)
		}
	}
}

func (s Set) describe(key client.ObjectKey) string {
	return s.Kind.GVK.Kind + " " + object.KeyString(key)
}

// Sync applies the objects, and then deletes the others that the relation has applied for this primary.
func (s Set) Sync(objects []client.Object) error {
	wanted := make(map[client.ObjectKey]bool, len(objects))
	children := make([]*child, len(objects))
	for i, obj := range objects {
		c, err := s.prepare(obj)
		if err != nil {
			return err
		}
		if wanted[c.key] {
			return fmt.Errorf("relation %s: Sync was given %s twice", s.Name, s.describe(c.key))
		}
		wanted[c.key], children[i] = true, c
	}
	var problems []error
	for _, c := range children {
		if _, err := c.converge(false); err != nil {
			problems = append(problems, err)
		}
	}
	if problems != nil {
		return errors.Join(problems...)
	}
	owned, err := s.Owned()
	if err != nil {
		return err
	}
	for _, obj := range owned {
		if key := client.ObjectKeyFromObject(obj); !wanted[key] && s.hasApplied(obj) {
			problems = append(problems, s.delete(obj, s.hasApplied))
		}
	}
	return errors.Join(problems...)
}

func (s Set) mark(key client.ObjectKey) marks.ChildMark {
	return marks.ChildMark{Controller: s.Controller.Name, Relation: s.Name, Seal: marks.Seal(s.Primary.GetUID(), s.Kind.GVK.GroupKind(), key)}
}

func (s Set) hasApplied(obj client.Object) bool {
	return obj.GetAnnotations()[marks.Applied] != "" && marks.ChildOf(obj) == s.mark(client.ObjectKeyFromObject(obj)) && s.isOurs(obj)
}

// isOurs goes by the controller reference, or where there can be none by the mark that stands for it.
func (s Set) isOurs(obj client.Object) bool {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return owner.UID == s.Primary.GetUID() && owner.Name == s.Primary.GetName()
	}
	if !s.needsMark(obj.GetNamespace()) {
		return false
	}
	if owner, marked := marks.OwnerOf(obj, s.Kind.GVK.GroupKind()); marked {
		return owner == s.owner()
	}
	// A copy would have the annotations, with a seal that does not fit. Here somebody has removed them.
	uid, labelled := obj.GetLabels()[marks.OwnerUID]
	seal := marks.ChildOf(obj).Seal
	return labelled && uid == string(s.Primary.GetUID()) && (seal == "" || seal == s.mark(client.ObjectKeyFromObject(obj)).Seal)
}

// needsMark reports whether a child in the namespace cannot have an ownerReference.
func (s Set) needsMark(namespace string) bool {
	return s.Primary.GetNamespace() != "" && namespace != s.Primary.GetNamespace()
}

func (s Set) owner() marks.OwnerMark {
	return marks.OwnerMark{Kind: s.Controller.Primary.Kind.GVK.GroupKind(), Key: client.ObjectKeyFromObject(s.Primary), UID: s.Primary.GetUID()}
}

// Ready returns nil when every child is ready, and otherwise an outcome that names one that has failed, or else the first that is not.
func (s Set) Ready() error {
	s.AwaitReadiness()
	children, err := s.List()
	if err != nil {
		return err
	}
	var waiting error
	for _, obj := range children {
		switch state, why := readiness.Of(obj, s.Kind.GVK); {
		case state == readiness.Failed:
			return outcome.New(outcome.Stalled, s.Name+"Failed", fmt.Errorf("%s has failed: %s", s.describe(client.ObjectKeyFromObject(obj)), why))
		case state == readiness.Pending && waiting == nil:
			waiting = outcome.New(outcome.Waiting, s.Name+"NotReady", fmt.Errorf("%s is not ready: %s", s.describe(client.ObjectKeyFromObject(obj)), why))
		}
	}
	return waiting
}
