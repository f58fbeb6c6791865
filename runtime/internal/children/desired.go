package children

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/content"
	"github.com/kindred-gen/kindred/runtime/internal/marks"
	"github.com/kindred-gen/kindred/runtime/internal/status"
)

// child is one object that a run wants.
type child struct {
	Set
	key client.ObjectKey
	// desired is the caller's, and must not be changed. Its metadata is replaced by meta.
	desired client.Object
	meta    metav1.ObjectMeta
	// sum is a hash of both for this process.
	sum uint64
	// left is how the latest apply has left the object.
	left content.Departure
}

// prepare returns a child that is ready to be applied.
func (s Set) prepare(obj client.Object) (*child, error) {
	c, err := s.place(obj)
	if err != nil {
		return nil, err
	}
	c.meta.Annotations[marks.Applied], err = c.digest()
	return c, err
}

// place fills in the namespace, the owner and the marks other than the digest.
func (s Set) place(obj client.Object) (_ *child, err error) {
	if obj == nil || reflect.ValueOf(obj).IsNil() {
		return nil, fmt.Errorf("relation %s: the %s is nil", s.Name, s.Kind.GVK.Kind)
	}
	if gvk := obj.GetObjectKind().GroupVersionKind(); gvk.Kind != "" && gvk.GroupKind() != s.Kind.GVK.GroupKind() || gvk.Version != "" && gvk.Version != s.Kind.GVK.Version {
		return nil, fmt.Errorf("relation %s is for %s, not %s", s.Name, s.Kind.GVK, gvk)
	}
	if obj.GetName() == "" {
		return nil, fmt.Errorf("relation %s: the %s has no name, by which the next run could find it", s.Name, s.Kind.GVK.Kind)
	}
	c := &child{Set: s, desired: obj}
	if c.key, err = s.Place(client.ObjectKeyFromObject(obj)); err != nil {
		return nil, err
	}
	if secret, ok := obj.(*corev1.Secret); ok {
		c.desired = withoutStringData(secret)
	}
	return c, c.fillMetadata()
}

// buffers are for texts that are only hashed, as in most runs.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

// digest also sets sum.
func (c *child) digest() (string, error) {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	text, err := content.AppendValue((*buffer)[:0], &c.meta)
	header := len(text)
	if err == nil {
		text, err = content.Append(text, c.desired)
	}
	if err != nil {
		return "", fmt.Errorf("relation %s: encoding %s: %w", c.Name, c.describe(c.key), err)
	}
	*buffer, c.sum = text, content.Sum(text)
	if secret, ok := c.desired.(*corev1.Secret); ok {
		// Whoever sees the annotation could try guesses against a digest of the values.
		text, _ = content.Append(text[:header], withoutValues(secret)) // The same has just been encoded.
	}
	return marks.Digest(c.Primary.GetUID(), text), nil
}

// fillMetadata takes only what a client can set, so that an object which was read can be applied.
func (c *child) fillMetadata() error {
	obj, primary := metav1.Object(c.desired), c.Primary
	// Its getters would pass over any Go type but the decoder's, such as map[string]string.
	if u, ok := obj.(*unstructured.Unstructured); ok {
		obj = &metav1.ObjectMeta{}
		if err := status.Convert(u.Object["metadata"], obj); err != nil {
			return fmt.Errorf("relation %s: the metadata of %s: %w", c.Name, c.describe(c.key), err)
		}
	}
	c.meta = metav1.ObjectMeta{
		Name: c.key.Name, Namespace: c.key.Namespace, Labels: obj.GetLabels(), Finalizers: obj.GetFinalizers(),
		Annotations: map[string]string{},
	}
	maps.Copy(c.meta.Annotations, obj.GetAnnotations())
	// They may have come along with the annotations of a primary that is itself a child.
	delete(c.meta.Annotations, marks.Applied)
	delete(c.meta.Annotations, marks.Owner)
	c.meta.Annotations[marks.Child] = c.mark(c.key).String()
	label := func(key, value string) {
		labels := map[string]string{}
		maps.Copy(labels, c.meta.Labels)
		labels[key], c.meta.Labels = value, labels
	}
	if c.Narrow {
		label(marks.Controller, c.Controller.Name)
	}

	for _, owner := range obj.GetOwnerReferences() {
		switch {
		case owner.UID == primary.GetUID() && owner.Name == primary.GetName():
		case owner.Controller != nil && *owner.Controller:
			return fmt.Errorf("relation %s: %s names %s %s as its controller, which has to be the primary", c.Name, c.describe(c.key), owner.Kind, owner.Name)
		default:
			c.meta.OwnerReferences = append(c.meta.OwnerReferences, owner)
		}
	}
	if c.needsMark(c.key.Namespace) {
		c.meta.Annotations[marks.Owner] = c.owner().String()
		label(marks.OwnerUID, string(primary.GetUID()))
	} else {
		c.meta.OwnerReferences = append(c.meta.OwnerReferences, *metav1.NewControllerRef(primary, c.Controller.Primary.Kind.GVK))
	}
	return nil
}

// body renders the object with the preconditions, which may be empty.
func (c *child) body(uid types.UID, version string) ([]byte, error) {
	header := metav1.PartialObjectMetadata{ObjectMeta: c.meta}
	header.SetGroupVersionKind(c.Kind.GVK)
	header.UID, header.ResourceVersion = uid, version
	text, _ := content.AppendValue(make([]byte, 0, 1024), &header) // Metadata always can be.
	end := len(text) - 1
	text, err := content.Append(text[:end], c.desired)
	// The two objects become one.
	if text[end] = ','; len(text) == end+len("{}") {
		text = append(text[:end], '}')
	}
	return text, err
}

// hasMetadata reports whether the live object has all of the metadata that the child sets.
func (c *child) hasMetadata(live client.Object) bool {
	finalizers, owners := live.GetFinalizers(), live.GetOwnerReferences()
	return content.Within(c.meta.Annotations, live.GetAnnotations()) && content.Within(c.meta.Labels, live.GetLabels()) &&
		!slices.ContainsFunc(c.meta.Finalizers, func(name string) bool { return !slices.Contains(finalizers, name) }) &&
		!slices.ContainsFunc(c.meta.OwnerReferences, func(wanted metav1.OwnerReference) bool {
			return !slices.ContainsFunc(owners, func(owner metav1.OwnerReference) bool { return owner.UID == wanted.UID })
		})
}

// departure compares a whole live object. Its sum also covers the metadata that the child sets.
func (c *child) departure(live client.Object) content.Departure {
	d := content.Compare(c.desired, live)
	if c.hasMetadata(live) {
		return d
	}
	ours := metav1.ObjectMeta{Labels: map[string]string{}, Annotations: map[string]string{}, Finalizers: live.GetFinalizers(), OwnerReferences: live.GetOwnerReferences()}
	for key := range c.meta.Labels {
		ours.Labels[key] = live.GetLabels()[key]
	}
	for key := range c.meta.Annotations {
		ours.Annotations[key] = live.GetAnnotations()[key]
	}
	text, _ := content.AppendValue(nil, &ours) // Metadata always can be.
	d.Paths, d.Sum = append(d.Paths, "metadata"), d.Sum+(content.Sum(text)|1)
	return d
}
