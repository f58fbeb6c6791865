package handwritten

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/fluxcd/pkg/ssa"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	dbv1 "github.com/kindred-gen/kindred/examples/database/api/v1"
)

const (
	fieldManager   = "database"
	managedByLabel = "app.kubernetes.io/managed-by"
	// These annotations stand in for the ownerReference that a ClusterRoleBinding cannot have.
	ownerNamespace, ownerName = "db.example.com/namespace", "db.example.com/name"
	hashAnnotation            = "db.example.com/applied"
)

// owned makes a manifest the Cluster's child. It spells out the defaults that would otherwise look like drift.
func owned(c *dbv1.Cluster, child client.Object) client.Object {
	child.SetLabels(map[string]string{managedByLabel: fieldManager})
	switch child := child.(type) {
	case *rbacv1.ClusterRoleBinding:
		child.APIVersion, child.Kind = "rbac.authorization.k8s.io/v1", "ClusterRoleBinding"
		child.Annotations = map[string]string{ownerNamespace: c.Namespace, ownerName: c.Name}
		return child
	case *corev1.Service:
		child.APIVersion, child.Kind = "v1", "Service"
		port := &child.Spec.Ports[0]
		port.Protocol, port.TargetPort = corev1.ProtocolTCP, intstr.FromInt32(port.Port)
	case *appsv1.StatefulSet:
		child.APIVersion, child.Kind = "apps/v1", "StatefulSet"
		pod := &child.Spec.Template.Spec
		pod.Containers[0].Ports[0].Protocol, pod.Volumes[0].Secret.DefaultMode = corev1.ProtocolTCP, new(corev1.SecretVolumeSourceDefaultMode)
	}
	child.SetNamespace(c.Namespace)
	child.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(c, dbv1.GroupVersion.WithKind("Cluster"))})
	return child
}

// Writer makes a child what is desired, and returns its latest known state, which must not be changed.
type Writer func(ctx context.Context, c client.Client, desired client.Object) (client.Object, error)

// blank returns an object with only the kind and the key of a child.
func blank(child client.Object) client.Object {
	key := metav1.ObjectMeta{Namespace: child.GetNamespace(), Name: child.GetName()}
	switch child.(type) {
	case *appsv1.StatefulSet:
		return &appsv1.StatefulSet{ObjectMeta: key}
	case *corev1.Service:
		return &corev1.Service{ObjectMeta: key}
	default:
		return &rbacv1.ClusterRoleBinding{ObjectMeta: key}
	}
}

func refuseStranger(desired, live client.Object) error {
	want, got := metav1.GetControllerOfNoCopy(desired), metav1.GetControllerOfNoCopy(live)
	if live.GetUID() != "" && want != nil && (got == nil || got.UID != want.UID) {
		return fmt.Errorf("%s exists and is not ours", client.ObjectKeyFromObject(live))
	}
	return nil
}

// CreateOrUpdate sets field by field, so that the server's defaults stay and cause no update.
func CreateOrUpdate(ctx context.Context, c client.Client, desired client.Object) (client.Object, error) {
	live := blank(desired)
	_, err := controllerutil.CreateOrUpdate(ctx, c, live, func() error {
		absent := live.GetUID() == ""
		if absent {
			live.SetLabels(desired.GetLabels())
			live.SetAnnotations(desired.GetAnnotations())
			live.SetOwnerReferences(desired.GetOwnerReferences())
		}
		switch live := live.(type) {
		case *rbacv1.ClusterRoleBinding:
			want := desired.(*rbacv1.ClusterRoleBinding)
			live.RoleRef, live.Subjects = want.RoleRef, want.Subjects
		case *corev1.Service:
			want := &desired.(*corev1.Service).Spec
			live.Spec.ClusterIP, live.Spec.Selector, live.Spec.Ports = want.ClusterIP, want.Selector, want.Ports
		case *appsv1.StatefulSet:
			if want := &desired.(*appsv1.StatefulSet).Spec; absent {
				live.Spec = *want
			} else {
				updateSpec(&live.Spec, want)
			}
		}
		return refuseStranger(desired, live)
	})
	return live, err
}

func updateSpec(live, want *appsv1.StatefulSetSpec) {
	live.Replicas, live.Template.Spec.Volumes = want.Replicas, want.Template.Spec.Volumes
	live.VolumeClaimTemplates[0].Spec.Resources = want.VolumeClaimTemplates[0].Spec.Resources
	for key, value := range want.Template.Annotations {
		metav1.SetMetaDataAnnotation(&live.Template.ObjectMeta, key, value)
	}
	is, wanted := &live.Template.Spec.Containers[0], &want.Template.Spec.Containers[0]
	is.Image, is.Ports, is.Env, is.VolumeMounts = wanted.Image, wanted.Ports, wanted.Env, wanted.VolumeMounts
}

// Apply sends a server-side apply on every call.
func Apply(ctx context.Context, c client.Client, desired client.Object) (client.Object, error) {
	body, err := json.Marshal(desired)
	if err != nil {
		return nil, err
	}
	live := blank(desired)
	return live, c.Patch(ctx, live, client.RawPatch(types.ApplyPatchType, body), client.FieldOwner(fieldManager), client.ForceOwnership)
}

// ApplyIfChanged sends nothing for a child that is right in the cache. A hash in an annotation shows a field
// that is no longer set, and the comparison one that somebody has changed.
func ApplyIfChanged(ctx context.Context, c client.Client, desired client.Object) (client.Object, error) {
	live := blank(desired)
	if err := c.Get(ctx, client.ObjectKeyFromObject(live), live, noCopy); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if err := refuseStranger(desired, live); err != nil {
		return nil, err
	}
	// Protobuf is several times quicker to write than JSON.
	encoded, err := desired.(interface{ Marshal() ([]byte, error) }).Marshal()
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(encoded)
	hash := hex.EncodeToString(sum[:16])
	if live.GetAnnotations()[hashAnnotation] == hash && holds(desired, live) {
		return live, nil
	}
	metav1.SetMetaDataAnnotation(desired.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta), hashAnnotation, hash)
	return Apply(ctx, c, desired)
}

func holds(desired, live client.Object) bool {
	switch live := live.(type) {
	case *appsv1.StatefulSet:
		return equality.Semantic.DeepDerivative(&desired.(*appsv1.StatefulSet).Spec, &live.Spec)
	case *corev1.Service:
		return equality.Semantic.DeepDerivative(&desired.(*corev1.Service).Spec, &live.Spec)
	default:
		return equality.Semantic.DeepEqual(desired.(*rbacv1.ClusterRoleBinding).Subjects, live.(*rbacv1.ClusterRoleBinding).Subjects)
	}
}

// FluxApply goes through fluxcd/pkg/ssa, which fetches the child and applies where a dry run differs.
func FluxApply(ctx context.Context, c client.Client, desired client.Object) (client.Object, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(desired)
	if err != nil {
		return nil, err
	}
	delete(fields, "status")
	change, err := ssa.NewResourceManager(c, nil, ssa.Owner{Field: fieldManager}).Apply(ctx, &unstructured.Unstructured{Object: fields}, ssa.DefaultApplyOptions())
	if err != nil || change.Action != ssa.UnchangedAction {
		return desired, err
	}
	// It returns no object. One that the cache lacks is too new to have a status.
	live := blank(desired)
	if err := c.Get(ctx, client.ObjectKeyFromObject(live), live, noCopy); err != nil {
		return desired, client.IgnoreNotFound(err)
	}
	return live, nil
}
