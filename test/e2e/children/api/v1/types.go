// Package v1 holds the kinds of the children tests.
//
// +kubebuilder:object:generate=true
// +groupName=children.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of these types.
var GroupVersion = schema.GroupVersion{Group: "children.example.com", Version: "v1"}

// AddToScheme registers these types.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(GroupVersion, &Parent{}, &ParentList{}, &Gadget{}, &GadgetList{}, &Device{}, &DeviceList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
}

// Parent has a child of every sort.
//
// +kubebuilder:object:root=true
// +kindred:controller:workers=2,finalizer=children.example.com/cleanup
// +kindred:owns:kind=Deployment,on=generation
// +kindred:owns:kind=StatefulSet
// +kindred:owns:kind=StatefulSet,name=Replaced,recreate=true
// +kindred:owns:kind=Service
// +kindred:owns:kind=Secret
// +kindred:owns:kind=ConfigMap,crossNamespace=true
// +kindred:owns:kind=ConfigMap,name=Adopted,adopt=true
// +kindred:owns:kind=Job,on=generation
// +kindred:owns:kind=PersistentVolumeClaim,name=Claim
// +kindred:owns:kind=ClusterRole
// +kindred:owns:kind=Gadget
// +kindred:ref:kind=Secret,name=TLS,default=tls
type Parent struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec Spec `json:"spec,omitempty"`
}

// Spec is a number that a test raises.
type Spec struct {
	Revision int `json:"revision,omitempty"`
}

// ParentList is a list of Parents.
//
// +kubebuilder:object:root=true
type ParentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Parent `json:"items"`
}

// Gadget is another operator's kind.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Gadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   Spec         `json:"spec,omitempty"`
	Status GadgetStatus `json:"status,omitempty"`
}

// GadgetStatus has the usual conditions.
type GadgetStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// GadgetList is a list of Gadgets.
//
// +kubebuilder:object:root=true
type GadgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Gadget `json:"items"`
}
