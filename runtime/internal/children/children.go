// Package children applies, prunes and awaits the objects of an owns relation.
package children

import (
	"errors"
	"fmt"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/marks"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/outcome"
	"github.com/kindred-gen/kindred/runtime/internal/readiness"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
)

// Set is the children of one kind of one relation, in one run.
type Set struct {
	relation.Reader
	Controller *Controller
	Client     client.Client
	// PrimaryConfirmed is set where this run has had the primary from the API server.
	PrimaryConfirmed bool
	// Ensured is the run's. It has the children that Sync spares although an earlier run may have applied them.
	Ensured *sync.Map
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
		return outcome.Join(problems)
	}
	owned, err := s.Owned()
	if err != nil {
		return err
	}
	for _, obj := range owned {
		key := client.ObjectKeyFromObject(obj)
		if _, ensured := s.Ensured.Load(ref{s.Source, key}); !wanted[key] && !ensured && s.hasApplied(obj) {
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

// isMarked is isOurs for a child that has all of the mark, which no copy can.
func (s Set) isMarked(obj client.Object) bool {
	_, sealed := marks.OwnerOf(obj, s.Kind.GVK.GroupKind())
	return sealed && s.needsMark(obj.GetNamespace()) && s.isOurs(obj)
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
