package runtime

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// form is how objects are held. A cache has a separate informer for each.
type form int

const (
	typedForm form = iota + 1
	unstructuredForm
	metadataForm
)

func formOf(obj apiruntime.Object) form {
	switch obj.(type) {
	case apiruntime.Unstructured:
		return unstructuredForm
	case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		return metadataForm
	}
	return typedForm
}

// view identifies an informer within a cache.
type view struct {
	gvk  schema.GroupVersionKind
	form form
}

func (v view) emptyObject(scheme *apiruntime.Scheme) (client.Object, error) {
	switch v.form {
	case metadataForm:
		return newMetadata(v.gvk), nil
	case unstructuredForm:
		return newUnstructured(v.gvk), nil
	default:
		obj, err := scheme.New(v.gvk)
		if err != nil {
			return nil, err
		}
		return obj.(client.Object), nil
	}
}

// list fills an empty list of this view from the reader, and returns its items.
func (v view) list(ctx context.Context, from client.Reader, scheme *apiruntime.Scheme, opts ...client.ListOption) ([]client.Object, error) {
	var list client.ObjectList
	gvk := v.gvk.GroupVersion().WithKind(v.gvk.Kind + "List")
	switch v.form {
	case metadataForm:
		list = &metav1.PartialObjectMetadataList{}
	case unstructuredForm:
		list = &unstructured.UnstructuredList{}
	default:
		typed, err := scheme.New(gvk)
		if err != nil {
			return nil, err
		}
		list = typed.(client.ObjectList)
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	if err := from.List(ctx, list, opts...); err != nil {
		return nil, err
	}
	return itemsOf(list), nil
}

func newUnstructured(gvk schema.GroupVersionKind) client.Object {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(gvk)
	return obj
}

func newMetadata(gvk schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	obj := &metav1.PartialObjectMetadata{}
	obj.SetGroupVersionKind(gvk)
	return obj
}

// metadataOf shares the object's maps and slices.
func metadataOf(obj client.Object, gvk schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	partial := newMetadata(gvk)
	partial.ObjectMeta = meta.AsPartialObjectMetadata(obj).ObjectMeta
	return partial
}

// copyOf returns a deep copy with the true GVK set.
func copyOf(obj client.Object, gvk schema.GroupVersionKind) client.Object {
	clone := obj.DeepCopyObject().(client.Object)
	clone.GetObjectKind().SetGroupVersionKind(gvk)
	return clone
}
