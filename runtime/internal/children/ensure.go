package children

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/marks"
)

// Ensure creates the object if it is absent. It returns the live one, which is shared and must not be changed.
func (s Set) Ensure(obj client.Object) (client.Object, error) {
	// Without a digest, Sync leaves the child alone.
	c, err := s.place(obj)
	if err != nil {
		return nil, err
	}
	s.Ensured.Store(ref{s.Source, c.key}, true)
	return c.attempt(func(live client.Object, _ bool) (client.Object, error) {
		switch {
		case live == nil:
			return c.create(false)
		case !c.isOurs(live), c.Source.Watched && !c.Source.Admits(live), c.needsMark(c.key.Namespace) && !c.isMarked(live):
			return c.tie(live)
		}
		return live, nil
	})
}

// create makes the child, or with renamed its like under a name that is free.
func (c *child) create(renamed bool, opts ...client.CreateOption) (client.Object, error) {
	obj := c.Kind.New()
	body, err := c.body("", "")
	if err == nil {
		err = utiljson.Unmarshal(body, obj)
	}
	if err != nil {
		return nil, fmt.Errorf("encoding %s: %w", c.describe(c.key), err)
	}
	if renamed {
		obj.SetGenerateName(c.key.Name)
		obj.SetName("")
	}
	return obj, c.Client.Create(c.Context, obj, append(opts, client.FieldOwner(marks.FieldManager))...)
}

// tie gives an object what makes it ours, shows it to the cache and keeps it from being pruned, and leaves its content alone.
func (c *child) tie(live client.Object) (client.Object, error) {
	owners := slices.Clone(live.GetOwnerReferences())
	for _, owner := range c.meta.OwnerReferences {
		if owner.UID == c.Primary.GetUID() {
			owners = append(slices.DeleteFunc(owners, func(other metav1.OwnerReference) bool { return other.UID == owner.UID }), owner)
		}
	}
	annotations := map[string]*string{marks.Child: new(c.meta.Annotations[marks.Child]), marks.Applied: nil}
	if owner := c.meta.Annotations[marks.Owner]; owner != "" {
		annotations[marks.Owner] = &owner
	}
	type metadata struct {
		metav1.ObjectMeta
		Annotations map[string]*string `json:"annotations"`
	}
	patch, err := utiljson.Marshal(map[string]metadata{"metadata": {
		metav1.ObjectMeta{ResourceVersion: live.GetResourceVersion(), OwnerReferences: owners, Labels: c.meta.Labels}, annotations,
	}})
	if err != nil {
		return nil, err
	}
	written := c.empty()
	return written, c.Client.Patch(c.Context, written, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(marks.FieldManager))
}
