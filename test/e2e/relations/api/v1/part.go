package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Part is only ever a secondary.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Part struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   PartSpec   `json:"spec,omitempty"`
	Status PartStatus `json:"status,omitempty"`
}

// PartSpec has a value, and the fields that backrefs read.
type PartSpec struct {
	Value  string      `json:"value,omitempty"`
	Hub    string      `json:"hub,omitempty"`
	Zone   string      `json:"zone,omitempty"`
	Visits []Reference `json:"visits,omitempty"`
	Serves *Reference  `json:"serves,omitempty"`
}

// PartStatus is for on= to tell apart.
type PartStatus struct {
	Phase   string `json:"phase,omitempty"`
	Message string `json:"message,omitempty"`
}

// Reference has every part that a reference may have.
type Reference struct {
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Group     string `json:"group,omitempty"`
}

// PartList lists Parts.
//
// +kubebuilder:object:root=true
type PartList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Part `json:"items"`
}
