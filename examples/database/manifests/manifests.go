// Package manifests says what a database is made of.
package manifests

import (
	"crypto/rand"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	dbv1 "github.com/kindred-gen/kindred/examples/database/api/v1"
)

const port = 5432

func podLabels(c *dbv1.Cluster) map[string]string {
	return map[string]string{"db.example.com/cluster": c.Name}
}

// Password returns a Secret with a new random password.
func Password(c *dbv1.Cluster) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: c.Name + "-password"}, Data: map[string][]byte{"password": []byte(rand.Text())}}
}

// Services returns one Service for the first instance, which takes the writes, and with more instances one for them all.
func Services(c *dbv1.Cluster) []*corev1.Service {
	service := func(name string, selector map[string]string) *corev1.Service {
		return &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: selector, Ports: []corev1.ServicePort{{Name: "sql", Port: port}}},
		}
	}
	services := []*corev1.Service{service(c.Name, map[string]string{appsv1.StatefulSetPodNameLabel: c.Name + "-0"})}
	if c.Spec.Replicas > 1 {
		services = append(services, service(c.Name+"-read", podLabels(c)))
	}
	return services
}

// Binding lets the database check the tokens of its clients.
func Binding(c *dbv1.Cluster) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "db.example.com:" + c.Namespace + ":" + c.Name},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "system:auth-delegator"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: c.Namespace, Name: "default"}},
	}
}

// StatefulSet returns the instances. A new digest of the certificate rolls them.
func StatefulSet(c *dbv1.Cluster, class *dbv1.Class, license *corev1.Secret, certificate string) *appsv1.StatefulSet {
	password := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: c.Name + "-password"}, Key: "password"}
	pod := corev1.PodSpec{
		Containers: []corev1.Container{{
			Name:  "database",
			Image: class.Spec.Image,
			Ports: []corev1.ContainerPort{{Name: "sql", ContainerPort: port}},
			Env: []corev1.EnvVar{
				{Name: "EDITION", Value: string(license.Data["edition"])},
				{Name: "POSTGRES_PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: password}},
			},
			VolumeMounts: []corev1.VolumeMount{{Name: "data", MountPath: "/var/lib/postgresql"}, {Name: "tls", MountPath: "/etc/tls"}},
		}},
		Volumes: []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: c.Spec.TLS}}}},
	}
	return &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: c.Name},
		Spec: appsv1.StatefulSetSpec{
			Replicas:    new(c.Spec.Replicas),
			ServiceName: c.Name,
			Selector:    &metav1.LabelSelector{MatchLabels: podLabels(c)},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: podLabels(c), Annotations: map[string]string{"db.example.com/certificate": certificate}},
				Spec:       pod,
			},
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
				ObjectMeta: metav1.ObjectMeta{Name: "data"},
				Spec: corev1.PersistentVolumeClaimSpec{
					AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
					Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: c.Spec.Storage}},
				},
			}},
		},
	}
}
