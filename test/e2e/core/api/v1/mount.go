package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Mount watches only the metadata of Secrets and ConfigMaps, and saves its own status.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kindred:controller:status=manual
// +kindred:watches:kind=Secret,name=MappedSecret,metadataOnly=true
// +kindred:watches:kind=ConfigMap,name=MappedConfigMap,metadataOnly=true
type Mount struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   MountSpec   `json:"spec,omitempty"`
	Status MountStatus `json:"status,omitempty"`
}

// MountList is a list of Mounts.
//
// +kubebuilder:object:root=true
type MountList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Mount `json:"items"`
}

// MountSpec names a Secret or a ConfigMap.
type MountSpec struct {
	// +kindred:ref:kind=Secret;ConfigMap,metadataOnly=true
	Source *corev1.TypedLocalObjectReference `json:"source,omitempty"`
}

// MountStatus is the reconciler's to save.
type MountStatus struct {
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	Phase              string `json:"phase,omitempty"`
}
