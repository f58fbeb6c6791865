package wiring

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// PodTemplateRefs returns what pods made from the template use, of the given kinds.
func PodTemplateRefs(template *corev1.PodTemplateSpec, kinds ...string) []Ref {
	return PodRefs(&template.Spec, kinds...)
}

// PodRefs returns the Secrets, ConfigMaps, PersistentVolumeClaims and the ServiceAccount that a
// pod uses, as far as they are of the given kinds.
func PodRefs(spec *corev1.PodSpec, kinds ...string) []Ref {
	found := podUses{kinds: kinds}
	found.add("ServiceAccount", cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default"))
	for i := range spec.ImagePullSecrets {
		found.secret(&spec.ImagePullSecrets[i])
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			found.environment(containers[i].Env, containers[i].EnvFrom)
		}
	}
	for i := range spec.EphemeralContainers {
		found.environment(spec.EphemeralContainers[i].Env, spec.EphemeralContainers[i].EnvFrom)
	}
	for i := range spec.Volumes {
		found.volume(&spec.Volumes[i])
	}
	return found.refs
}

// VolumeRefs is [PodRefs] for one volume.
func VolumeRefs(volume *corev1.Volume, kinds ...string) []Ref {
	found := podUses{kinds: kinds}
	found.volume(volume)
	return found.refs
}

// ContainerRefs is [PodRefs] for one container.
func ContainerRefs(container *corev1.Container, kinds ...string) []Ref {
	return podEnvironmentRefs(container.Env, container.EnvFrom, kinds)
}

// EphemeralContainerRefs is [PodRefs] for one ephemeral container.
func EphemeralContainerRefs(container *corev1.EphemeralContainer, kinds ...string) []Ref {
	return podEnvironmentRefs(container.Env, container.EnvFrom, kinds)
}

// EnvRefs is [PodRefs] for one environment variable.
func EnvRefs(variable *corev1.EnvVar, kinds ...string) []Ref {
	return podEnvironmentRefs([]corev1.EnvVar{*variable}, nil, kinds)
}

// EnvFromRefs is [PodRefs] for one source of environment variables.
func EnvFromRefs(source *corev1.EnvFromSource, kinds ...string) []Ref {
	return podEnvironmentRefs(nil, []corev1.EnvFromSource{*source}, kinds)
}

func podEnvironmentRefs(variables []corev1.EnvVar, sources []corev1.EnvFromSource, kinds []string) []Ref {
	found := podUses{kinds: kinds}
	found.environment(variables, sources)
	return found.refs
}

// podUses collects the references that are of its kinds.
type podUses struct {
	kinds []string
	refs  []Ref
}

func (u *podUses) add(kind, name string) {
	if name != "" && slices.Contains(u.kinds, kind) {
		u.refs = append(u.refs, Ref{Kind: kind, Name: name})
	}
}

func (u *podUses) secret(ref *corev1.LocalObjectReference) {
	if ref != nil {
		u.add("Secret", ref.Name)
	}
}

func (u *podUses) environment(variables []corev1.EnvVar, sources []corev1.EnvFromSource) {
	for _, variable := range variables {
		from := variable.ValueFrom
		if from != nil && from.SecretKeyRef != nil {
			u.add("Secret", from.SecretKeyRef.Name)
		}
		if from != nil && from.ConfigMapKeyRef != nil {
			u.add("ConfigMap", from.ConfigMapKeyRef.Name)
		}
	}
	for _, source := range sources {
		if source.SecretRef != nil {
			u.add("Secret", source.SecretRef.Name)
		}
		if source.ConfigMapRef != nil {
			u.add("ConfigMap", source.ConfigMapRef.Name)
		}
	}
}

// clonedClaim leaves out a source in another namespace, which only an alpha feature allows.
func (u *podUses) clonedClaim(spec *corev1.PersistentVolumeClaimSpec) {
	const claim = "PersistentVolumeClaim"
	if from := spec.DataSource; from != nil && from.Kind == claim && ptr.Deref(from.APIGroup, "") == "" {
		u.add(claim, from.Name)
	} else if from := spec.DataSourceRef; from != nil && from.Kind == claim && ptr.Deref(from.APIGroup, "") == "" && ptr.Deref(from.Namespace, "") == "" {
		u.add(claim, from.Name)
	}
}

// volume relies on the API's rule that a volume has one source.
func (u *podUses) volume(v *corev1.Volume) {
	switch {
	case v.Secret != nil:
		u.add("Secret", v.Secret.SecretName)
	case v.ConfigMap != nil:
		u.add("ConfigMap", v.ConfigMap.Name)
	case v.PersistentVolumeClaim != nil:
		u.add("PersistentVolumeClaim", v.PersistentVolumeClaim.ClaimName)
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		u.clonedClaim(&v.Ephemeral.VolumeClaimTemplate.Spec)
	case v.Projected != nil:
		for _, source := range v.Projected.Sources {
			if source.Secret != nil {
				u.add("Secret", source.Secret.Name)
			}
			if source.ConfigMap != nil {
				u.add("ConfigMap", source.ConfigMap.Name)
			}
		}
	case v.CSI != nil:
		u.secret(v.CSI.NodePublishSecretRef)
	case v.AzureFile != nil:
		u.add("Secret", v.AzureFile.SecretName)
	case v.CephFS != nil:
		u.secret(v.CephFS.SecretRef)
	case v.Cinder != nil:
		u.secret(v.Cinder.SecretRef)
	case v.FlexVolume != nil:
		u.secret(v.FlexVolume.SecretRef)
	case v.ISCSI != nil:
		u.secret(v.ISCSI.SecretRef)
	case v.RBD != nil:
		u.secret(v.RBD.SecretRef)
	case v.ScaleIO != nil:
		u.secret(v.ScaleIO.SecretRef)
	case v.StorageOS != nil:
		u.secret(v.StorageOS.SecretRef)
	}
}
