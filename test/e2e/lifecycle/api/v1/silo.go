package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Silo has a status whose zero value is invalid.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kindred:controller
type Silo struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Status            SiloStatus `json:"status,omitempty"`
}

// SiloStatus has lists whose markers are on their type.
type SiloStatus struct {
	Color Color `json:"color"`
	Keyed Rows  `json:"keyed,omitempty"`
	// +listType=map
	// +listMapKey=port
	Rekeyed Rows `json:"rekeyed,omitempty"`
}

// Rows merge by name.
//
// +listType=map
// +listMapKey=name
type Rows []Port

// Port has two possible keys.
type Port struct {
	Name string `json:"name"`
	Port int32  `json:"port"`
}

// SiloList is a list of them.
//
// +kubebuilder:object:root=true
type SiloList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Silo `json:"items"`
}

// Services has conditions on a built-in kind.
//
// +kubebuilder:object:generate=false
// +kindred:controller:for=Service,status=auto,conditions=auto
type Services struct{}
