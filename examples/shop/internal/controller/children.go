package controller

import (
	"crypto/sha256"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	shopv1 "github.com/kindred-gen/kindred/examples/shop/api/v1"
	"github.com/kindred-gen/kindred/examples/shop/internal/generated/store"
)

// digestAnnotation on the pod template changes with the mounted contents, which rolls the Pods.
const digestAnnotation = "shop.example.com/digest"

func podLabels(s *shopv1.Store) map[string]string {
	return map[string]string{"shop.example.com/store": s.Name}
}

// ensure creates or updates the child that has the Store's name. It writes only when set changes
// something, and a write through ctx.Client() does not wake the Store again.
func ensure(ctx *store.Context, s *shopv1.Store, child client.Object, set func()) error {
	child.SetNamespace(s.Namespace)
	child.SetName(s.Name)
	_, err := controllerutil.CreateOrUpdate(ctx, ctx.Client(), child, func() error {
		set()
		return controllerutil.SetControllerReference(s, child, ctx.Client().Scheme())
	})
	return err
}

func ensureDeployment(ctx *store.Context, s *shopv1.Store, catalog *corev1.ConfigMap, credentials *corev1.Secret) (*appsv1.Deployment, error) {
	// The API server's default, spelt out so that an unchanged volume compares equal.
	mode := new(corev1.ConfigMapVolumeSourceDefaultMode)
	volumes := []corev1.Volume{{Name: "catalog", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: catalog.Name}, DefaultMode: mode},
	}}}
	mounts := []corev1.VolumeMount{{Name: "catalog", MountPath: "/usr/share/nginx/html"}}
	contents := fmt.Appendf(nil, "%q%q", catalog.Data, catalog.BinaryData)
	if credentials != nil {
		volumes = append(volumes, corev1.Volume{Name: "credentials", VolumeSource: corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: credentials.Name, DefaultMode: mode},
		}})
		mounts = append(mounts, corev1.VolumeMount{Name: "credentials", MountPath: "/etc/store"})
		// The UID salts the digest, so that readers of the Deployment cannot try out passwords on it.
		contents = fmt.Appendf(contents, "%q%q", credentials.UID, credentials.Data)
	}

	deployment := &appsv1.Deployment{}
	return deployment, ensure(ctx, s, deployment, func() {
		deployment.Spec.Replicas = new(s.Spec.Replicas)
		deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: podLabels(s)}
		template := &deployment.Spec.Template
		template.Labels = podLabels(s)
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, digestAnnotation, fmt.Sprintf("%x", sha256.Sum256(contents)))
		template.Spec.Volumes = volumes
		if len(template.Spec.Containers) == 0 {
			template.Spec.Containers = []corev1.Container{{Name: "store"}}
		}
		template.Spec.Containers[0].Image = s.Spec.Image
		template.Spec.Containers[0].VolumeMounts = mounts
	})
}

func ensureService(ctx *store.Context, s *shopv1.Store) error {
	service := &corev1.Service{}
	return ensure(ctx, s, service, func() {
		service.Spec.Selector = podLabels(s)
		service.Spec.Ports = []corev1.ServicePort{{Protocol: corev1.ProtocolTCP, Port: 80, TargetPort: intstr.FromInt32(8080)}}
	})
}

// rolledOut reports whether every Pod is of the current template and available.
func rolledOut(d *appsv1.Deployment) bool {
	want, status := *d.Spec.Replicas, d.Status
	return status.ObservedGeneration == d.Generation &&
		status.Replicas == want && status.UpdatedReplicas == want && status.AvailableReplicas == want
}
