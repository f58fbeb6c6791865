package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Zone is cluster-scoped, as a primary and as a secondary.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kindred:controller
// +kindred:owns:kind=ConfigMap,name=Children
// +kindred:backref:kind=Part,name=Residents,path=.spec.zone
type Zone struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ZoneSpec `json:"spec,omitempty"`
}

// ZoneSpec refers to namespaced kinds.
type ZoneSpec struct {
	Value string     `json:"value,omitempty"`
	Hub   *Reference `json:"hub,omitempty"`
	// +kindred:ref:kind=Secret
	Secret *corev1.SecretReference `json:"secret,omitempty"`
	// Config has no namespace but the one that an option gives.
	//
	// +kindred:ref:kind=ConfigMap
	Config string `json:"config,omitempty"`
	// +kindred:selects:kind=Part
	Parts *metav1.LabelSelector `json:"parts,omitempty"`
}

// ZoneList lists Zones.
//
// +kubebuilder:object:root=true
type ZoneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Zone `json:"items"`
}
