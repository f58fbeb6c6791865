package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Zone has no namespace, and a status that may be nil.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster
// +kindred:controller:conditions=auto,rbacNamespace=kube-public
type Zone struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Status            *ZoneStatus `json:"status,omitempty"`
}

// ZoneStatus says nothing of its conditions' keys.
type ZoneStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ZoneList is a list of them.
//
// +kubebuilder:object:root=true
type ZoneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Zone `json:"items"`
}
