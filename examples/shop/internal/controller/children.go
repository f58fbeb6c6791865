package controller

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	shopv1 "github.com/kindred-gen/kindred/examples/shop/api/v1"
)

func podLabels(s *shopv1.Store) map[string]string {
	return map[string]string{"shop.example.com/store": s.Name}
}

// deployment has the digests of what it mounts on its pod template, so that new contents roll the Pods.
func deployment(s *shopv1.Store, catalog, credentials string) *appsv1.Deployment {
	volumes := []corev1.Volume{{Name: "catalog", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: s.Spec.Catalog}},
	}}}
	mounts := []corev1.VolumeMount{{Name: "catalog", MountPath: "/usr/share/nginx/html"}}
	if s.Spec.Credentials != nil {
		volumes = append(volumes, corev1.Volume{Name: "credentials", VolumeSource: corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: s.Spec.Credentials.Name},
		}})
		mounts = append(mounts, corev1.VolumeMount{Name: "credentials", MountPath: "/etc/store"})
	}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(s.Spec.Replicas),
			Selector: &metav1.LabelSelector{MatchLabels: podLabels(s)},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{
					Labels:      podLabels(s),
					Annotations: map[string]string{"shop.example.com/catalog": catalog, "shop.example.com/credentials": credentials},
				},
				Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "store", Image: s.Spec.Image, VolumeMounts: mounts}}, Volumes: volumes},
			},
		},
	}
}

func service(s *shopv1.Store) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name},
		Spec:       corev1.ServiceSpec{Selector: podLabels(s), Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(8080)}}},
	}
}
