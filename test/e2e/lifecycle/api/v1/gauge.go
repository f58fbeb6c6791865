package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Gauge has no finalizer, and a status whose zeros mean something.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kindred:controller
// +kindred:owns:kind=ConfigMap
type Gauge struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Status            GaugeStatus `json:"status,omitempty"`
}

// GaugeStatus has no observedGeneration.
type GaugeStatus struct {
	Replicas int32    `json:"replicas"`
	Hosts    []string `json:"hosts"`
	// +nullable
	Reading *string `json:"reading"`
	// +nullable
	// +optional
	Peak *string `json:"peak"`
	// +optional
	// +kubebuilder:validation:Enum=Filling;Full
	Phase string `json:"phase"`
	// +optional
	Revision string  `json:"revision"`
	Network  Network `json:"network,omitempty"`
	// +listType=map
	// +listMapKey=name
	Rows []Row `json:"rows,omitempty"`
}

// Network may be stored with more fields than these, as under a newer CRD.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Network struct {
	IP string `json:"ip,omitempty"`
}

// Row may be too.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Row struct {
	Name  string `json:"name"`
	State string `json:"state,omitempty"`
}

// GaugeList is a list of them.
//
// +kubebuilder:object:root=true
type GaugeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Gauge `json:"items"`
}
