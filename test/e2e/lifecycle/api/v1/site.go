package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Site has the whole lifecycle.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kindred:controller:conditions=auto,finalizer=lifecycle.example.com/cleanup,suspend=.spec.suspend,every=.spec.every,on=.spec.edit;.spec.class
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              SiteSpec `json:"spec,omitempty"`
	// +kubebuilder:default={"observedGeneration":-1}
	Status SiteStatus `json:"status,omitempty"`
}

// SiteSpec is what a test asks for.
type SiteSpec struct {
	Edit  int64  `json:"edit,omitempty"`
	Class string `json:"class,omitempty"`
	// +kindred:ref:kind=ConfigMap
	Config  string           `json:"config,omitempty"`
	Suspend bool             `json:"suspend,omitempty"`
	Every   *metav1.Duration `json:"every,omitempty"`
}

// SiteStatus has no required field.
type SiteStatus struct {
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	ID                 string `json:"id,omitempty"`
	// +kubebuilder:validation:MaxLength=100
	Note      string            `json:"note,omitempty"`
	Inventory []string          `json:"inventory,omitempty"`
	Digests   map[string]string `json:"digests,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// SiteList is a list of them.
//
// +kubebuilder:object:root=true
type SiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Site `json:"items"`
}
