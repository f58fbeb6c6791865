// Package object holds what the runtime needs of any Kubernetes object: its kind, its Go form, its
// key and its version.
package object

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Scope says whether a kind's objects live in namespaces.
type Scope int

// With UnknownScope the API server is asked. Its answer also overrides the other two.
const (
	UnknownScope Scope = iota
	Namespaced
	ClusterScoped
)

// Kind is a kind's constant identity, carried beside its objects.
type Kind struct {
	GVK      schema.GroupVersionKind
	Resource string
	Scope    Scope
	New      func() client.Object
}

// Type is the type of the objects that New returns.
func (k Kind) Type() Type { return Type{k.GVK, FormOf(k.New())} }

// GroupResource names the kind as the API server's errors and RBAC do.
func (k Kind) GroupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.GVK.Group, Resource: k.Resource}
}

// Form is how objects are held in Go.
type Form int

// The forms.
const (
	Typed Form = iota + 1
	Unstructured
	Metadata
)

// FormOf takes an object or a list.
func FormOf(obj runtime.Object) Form {
	switch obj.(type) {
	case runtime.Unstructured:
		return Unstructured
	case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		return Metadata
	}
	return Typed
}

// Type is a kind in one form. A cache has an informer for each.
type Type struct {
	GVK  schema.GroupVersionKind
	Form Form
}

// New returns an empty object.
func (t Type) New(scheme *runtime.Scheme) (client.Object, error) {
	switch t.Form {
	case Metadata:
		return NewMetadata(t.GVK), nil
	case Unstructured:
		return NewUnstructured(t.GVK), nil
	default:
		obj, err := scheme.New(t.GVK)
		if err != nil {
			return nil, err
		}
		return obj.(client.Object), nil
	}
}

// NewList returns an empty list.
func (t Type) NewList(scheme *runtime.Scheme) (client.ObjectList, error) {
	var list client.ObjectList
	gvk := t.GVK.GroupVersion().WithKind(t.GVK.Kind + "List")
	switch t.Form {
	case Metadata:
		list = &metav1.PartialObjectMetadataList{}
	case Unstructured:
		list = &unstructured.UnstructuredList{}
	default:
		typed, err := scheme.New(gvk)
		if err != nil {
			return nil, err
		}
		list = typed.(client.ObjectList)
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	return list, nil
}

// Convert returns a copy of obj, which is of type from, or nil where obj lacks some of what this type holds.
func (t Type) Convert(obj client.Object, from Type, scheme *runtime.Scheme) client.Object {
	switch content, isUnstructured := obj.(runtime.Unstructured); {
	case t.Form == Metadata:
		return MetadataOf(obj, t.GVK).DeepCopy()
	case t == from && FormOf(obj) == t.Form:
		return Copy(obj, t.GVK)
	case t.GVK == from.GVK && isUnstructured:
		typed, err := t.New(scheme)
		if err == nil && runtime.DefaultUnstructuredConverter.FromUnstructured(content.UnstructuredContent(), typed) == nil {
			return typed
		}
	}
	return nil
}

// NewUnstructured returns an empty object of the kind.
func NewUnstructured(gvk schema.GroupVersionKind) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(gvk)
	return obj
}

// NewMetadata returns an empty object of the kind.
func NewMetadata(gvk schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	obj := &metav1.PartialObjectMetadata{}
	obj.SetGroupVersionKind(gvk)
	return obj
}

// MetadataOf shares the object's maps and slices.
func MetadataOf(obj client.Object, gvk schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	partial := NewMetadata(gvk)
	partial.ObjectMeta = meta.AsPartialObjectMetadata(obj).ObjectMeta
	return partial
}

// Copy returns a deep copy with the true GVK set.
func Copy(obj client.Object, gvk schema.GroupVersionKind) client.Object {
	clone := obj.DeepCopyObject().(client.Object)
	clone.GetObjectKind().SetGroupVersionKind(gvk)
	return clone
}

// Assign fills a caller's object, as a client does. Both are of one Go type, and share their content afterwards.
func Assign(into, from client.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from).Elem())
}

// Items returns pointers into a list that a client has filled.
func Items(list client.ObjectList) []client.Object {
	objects := make([]client.Object, 0, meta.LenList(list))
	_ = meta.EachListItem(list, func(item runtime.Object) error { // Only what is no list fails.
		objects = append(objects, item.(client.Object))
		return nil
	})
	return objects
}
