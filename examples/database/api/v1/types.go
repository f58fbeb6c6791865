package v1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cluster is a replicated database.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kindred:controller:workers=8,conditions=auto,finalizer=db.example.com/cleanup,suspend=.spec.suspend,every=10m
// +kindred:owns:kind=StatefulSet,name=Database,on=generation,narrow=true
// +kindred:owns:kind=Service,narrow=true
// +kindred:owns:kind=Secret,name=Password,narrow=true
// +kindred:owns:kind=ClusterRoleBinding,name=Binding,narrow=true
// +kindred:reads:kind=Secret,name=License,metadataOnly=true,crossNamespace=true
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ClusterSpec `json:"spec"`
	// +optional
	Status ClusterStatus `json:"status,omitzero"`
}

// ClusterSpec says what database to run.
type ClusterSpec struct {
	// class names the Class with the image and the license.
	// +kindred:ref:kind=Class
	// +kubebuilder:validation:MinLength=1
	Class string `json:"class"`

	// tls names the Secret with the server's certificate. The Pods roll when it changes.
	// +kindred:ref:kind=Secret,metadataOnly=true
	// +kubebuilder:validation:MinLength=1
	TLS string `json:"tls"`

	// replicas is the number of instances. More than one get a Service for reading.
	// +kubebuilder:validation:Minimum=1
	Replicas int32 `json:"replicas"`

	// storage is the size of each instance's volume. It cannot be changed.
	Storage resource.Quantity `json:"storage"`

	// suspend has the operator leave the Cluster as it is.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// ClusterStatus is kept by kindred.
type ClusterStatus struct {
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ClusterList is a list of Clusters.
//
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Cluster `json:"items"`
}

// Class is a flavour of database that an administrator offers.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
type Class struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec ClassSpec `json:"spec"`
}

// ClassSpec is what the Clusters of a Class share.
type ClassSpec struct {
	Image string `json:"image"`

	// license names the Secret whose key "edition" says what the databases may do.
	License corev1.SecretReference `json:"license"`
}

// ClassList is a list of Classes.
//
// +kubebuilder:object:root=true
type ClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Class `json:"items"`
}
