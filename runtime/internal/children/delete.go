package children

import (
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/marks"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/outcome"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// delete removes that very object. The cache may not show that it has passed to somebody else, so the first
// request also demands the version. After a conflict it is judged again as the server has it.
func (s Set) delete(obj client.Object, deserves func(client.Object) bool) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	key, uid := client.ObjectKeyFromObject(obj), obj.GetUID()
	send := func(obj client.Object, version *string) error {
		// A Job would otherwise leave its Pods behind.
		return s.Client.Delete(s.Context, object.Copy(obj, s.Kind.GVK), client.Preconditions{UID: &uid, ResourceVersion: version},
			client.PropagationPolicy(metav1.DeletePropagationBackground), view.Final{})
	}
	err := send(obj, new(obj.GetResourceVersion()))
	if apierrors.IsConflict(err) {
		if obj, err = s.Source.FetchFresh(s.Context, s.Actor, key, s.isOurs); obj != nil && obj.GetUID() == uid && deserves(obj) {
			err = send(obj, nil)
		}
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("relation %s: deleting %s: %w", s.Name, s.describe(key), redact(err, obj))
	}
	s.settle(key, settlement{})
	return nil
}

// Release deletes the children that the garbage collector would not, unless the deletion orphans them. Once the primary
// has gone nothing would, so the server is asked too: the cache may lag behind an earlier leader's writes.
func (s Set) Release() error {
	if !s.Marks() || s.Source.Missing() {
		return nil
	}
	switch spares, known := s.Controller.spares(s.Primary); {
	case !known:
		return outcome.New(outcome.Waiting, "Deleting", errors.New("the watch has yet to show whether the deletion orphans the children"))
	case spares:
		return nil
	}
	cached, err := s.Owned()
	if err != nil {
		return err
	}
	listed, err := s.Source.FetchMetadata(s.Context, index.Selection{Selector: labels.SelectorFromSet(labels.Set{marks.OwnerUID: string(s.Primary.GetUID())})})
	if err != nil {
		return fmt.Errorf("relation %s: %w", s.Name, err)
	}
	var problems []error
	listed = object.Sorted(listed)
	cached = slices.DeleteFunc(cached, func(obj client.Object) bool { return object.Find(listed, client.ObjectKeyFromObject(obj)) != nil })
	for _, obj := range append(listed, cached...) {
		if s.isMarked(obj) {
			problems = append(problems, s.delete(obj, s.isMarked))
		}
	}
	return errors.Join(problems...)
}
