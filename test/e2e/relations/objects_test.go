package relations

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/kindred-gen/kindred/test/e2e/relations/api/v1"
)

// The tests write a key as "away/a", as "a" in the namespace home, and as "/a" with no namespace.

func keyOf(id string) client.ObjectKey {
	if namespace, name, ok := strings.Cut(id, "/"); ok {
		return client.ObjectKey{Namespace: namespace, Name: name}
	}
	return client.ObjectKey{Namespace: "home", Name: id}
}

func idOf(key client.ObjectKey) string { return strings.TrimPrefix(key.String(), "home/") }

func metaOf(id string) metav1.ObjectMeta {
	key := keyOf(id)
	return metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}
}

// Most secondaries have a value outside their metadata, which starts as 1.

func configMap(id string) client.Object {
	return &corev1.ConfigMap{ObjectMeta: metaOf(id), Data: map[string]string{"value": "1"}}
}

func secret(id string) client.Object {
	return &corev1.Secret{ObjectMeta: metaOf(id), Data: map[string][]byte{"value": []byte("1")}}
}

func part(id string) client.Object { return partWith(id, v1.PartSpec{}) }

func partWith(id string, spec v1.PartSpec) client.Object {
	spec.Value = "1"
	return &v1.Part{ObjectMeta: metaOf(id), Spec: spec}
}

func zone(id string) client.Object { return zoneWith(id, v1.ZoneSpec{}) }

func zoneWith(id string, spec v1.ZoneSpec) client.Object {
	spec.Value = "1"
	return &v1.Zone{ObjectMeta: metaOf(id), Spec: spec}
}

func account(id string) client.Object { return &corev1.ServiceAccount{ObjectMeta: metaOf(id)} }

func hub(id string) client.Object { return &v1.Hub{ObjectMeta: metaOf(id)} }

func referrer(id string, spec v1.ReferrerSpec) client.Object {
	return &v1.Referrer{ObjectMeta: metaOf(id), Spec: spec}
}

func chooser(id string, spec v1.ChooserSpec) client.Object {
	return &v1.Chooser{ObjectMeta: metaOf(id), Spec: spec}
}

// valueOf is empty for the kinds that have none.
func valueOf(obj client.Object) string {
	switch obj := obj.(type) {
	case *corev1.ConfigMap:
		return obj.Data["value"]
	case *corev1.Secret:
		return string(obj.Data["value"])
	case *v1.Part:
		return obj.Spec.Value
	case *v1.Zone:
		return obj.Spec.Value
	case *v1.Referrer:
		return obj.Spec.Tenant
	case *unstructured.Unstructured:
		value, _, _ := unstructured.NestedString(obj.Object, "spec", "value")
		return value
	}
	return ""
}

// valuePatch is the format of a merge patch that sets the value.
func valuePatch(obj client.Object) string {
	switch obj.(type) {
	case *corev1.ConfigMap:
		return `{"data":{"value":%q}}`
	case *corev1.Secret:
		return `{"stringData":{"value":%q}}`
	case *v1.Referrer:
		return `{"spec":{"tenant":%q}}`
	}
	return `{"spec":{"value":%q}}`
}

// pairs reads "key=value" items.
func pairs(items ...string) map[string]string {
	set := map[string]string{}
	for _, item := range items {
		key, value, _ := strings.Cut(item, "=")
		set[key] = value
	}
	return set
}

func labelled(obj client.Object, labels ...string) client.Object {
	obj.SetLabels(pairs(labels...))
	return obj
}

func annotated(obj client.Object, annotations ...string) client.Object {
	obj.SetAnnotations(pairs(annotations...))
	return obj
}

func matching(labels ...string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: pairs(labels...)}
}

// ownerReference needs an owner that has been created.
func ownerReference(owner client.Object, controller bool) metav1.OwnerReference {
	gvk, _ := admin.GroupVersionKindFor(owner)
	return metav1.OwnerReference{
		APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Name: owner.GetName(), UID: owner.GetUID(), Controller: &controller,
	}
}

func owned(obj client.Object, owners ...metav1.OwnerReference) client.Object {
	obj.SetOwnerReferences(owners)
	return obj
}

func controlledBy(owner, obj client.Object) client.Object {
	return owned(obj, ownerReference(owner, true))
}

// untyped is a kind with no Go type.
type untyped struct {
	group, kind, plural string
	scope               apiextensionsv1.ResourceScope
}

var (
	gizmos  = untyped{"vendor.example.com", "Gizmo", "gizmos", apiextensionsv1.NamespaceScoped}
	cacti   = untyped{"vendor.example.com", "Cactus", "cacti", apiextensionsv1.NamespaceScoped}
	plugins = untyped{"addons.example.com", "Plugin", "plugins", apiextensionsv1.NamespaceScoped}
	drivers = untyped{"addons.example.com", "Driver", "drivers", apiextensionsv1.ClusterScoped}
)

func (u untyped) crd() *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: u.plural + "." + u.group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: u.group, Scope: u.scope,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: u.kind, Plural: u.plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}

// object has the given "key=value" fields in its spec.
func (u untyped) object(id string, fields ...string) client.Object {
	spec := map[string]any{"value": "1"}
	for key, value := range pairs(fields...) {
		spec[key] = value
	}
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": u.group + "/v1", "kind": u.kind, "spec": spec}}
	obj.SetNamespace(keyOf(id).Namespace)
	obj.SetName(keyOf(id).Name)
	return obj
}
