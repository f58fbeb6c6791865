package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Chooser has every form of selects.
//
// +kubebuilder:object:root=true
// +kindred:controller
// +kindred:selects:kind=Part,name=Tagged,labels="chooser={.metadata.name}"
type Chooser struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ChooserSpec `json:"spec,omitempty"`
}

// ChooserSpec holds the selectors.
type ChooserSpec struct {
	// +kindred:selects:kind=Part
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// +kindred:selects:kind=Part
	Set map[string]string `json:"set,omitempty"`
	// +kindred:selects:kind=Part
	AnyOf []metav1.LabelSelector `json:"anyOf,omitempty"`
	// +kindred:selects:kind=Secret,unset=all,empty=none
	Inverted *metav1.LabelSelector `json:"inverted,omitempty"`
	// +kindred:selects:kind=Part,labels="cluster={.spec.cluster}"
	Narrowed *metav1.LabelSelector `json:"narrowed,omitempty"`
	Cluster  string                `json:"cluster,omitempty"`
	// +kindred:selects:kind=Part,crossNamespace=true
	Everywhere *metav1.LabelSelector `json:"everywhere,omitempty"`
	// +kindred:selects:kind=Part,namespace=system
	Global *metav1.LabelSelector `json:"global,omitempty"`
	// +kindred:selects:kind=Part,namespace="{.spec.tenant}",crossNamespace=true
	Leased *metav1.LabelSelector `json:"leased,omitempty"`
	// +kindred:selects:kind=Part,namespace="{.spec.tenant}",crossNamespace=false
	Fenced *metav1.LabelSelector `json:"fenced,omitempty"`
	Tenant string                `json:"tenant,omitempty"`
	// +kindred:selects:kind=Zone
	Zones *metav1.LabelSelector `json:"zones,omitempty"`
	// +kindred:selects:kind=ConfigMap,metadataOnly=true
	Lean *metav1.LabelSelector `json:"lean,omitempty"`
	// +kindred:selects:kind=Part,on=none
	Members *metav1.LabelSelector `json:"members,omitempty"`
}

// ChooserList lists Choosers.
//
// +kubebuilder:object:root=true
type ChooserList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Chooser `json:"items"`
}
