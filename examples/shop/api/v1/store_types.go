package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

//go:generate go tool kindred generate

// StoreSpec defines the desired state of Store.
type StoreSpec struct {
	// catalog names the ConfigMap whose files the store serves.
	// +kindred:ref:kind=ConfigMap
	// +kubebuilder:validation:MinLength=1
	// +required
	Catalog string `json:"catalog"`

	// credentials names a Secret to mount at /etc/store.
	// +kindred:ref:kind=Secret,metadataOnly=true
	// +optional
	Credentials *corev1.LocalObjectReference `json:"credentials,omitempty"`

	// image serves /usr/share/nginx/html on port 8080.
	// +kubebuilder:default="nginxinc/nginx-unprivileged:stable"
	// +optional
	Image string `json:"image,omitempty"`

	// replicas is the number of Pods.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// interval is the time between health checks.
	// +kubebuilder:default="10m"
	// +optional
	Interval *metav1.Duration `json:"interval,omitempty"`

	// suspend has the operator leave the Store as it is.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// StoreStatus defines the observed state of Store.
type StoreStatus struct {
	// observedGeneration is the generation that the last finished reconcile saw.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions holds Ready, Reconciling and Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kindred:controller:workers=4,conditions=auto,suspend=.spec.suspend,every=.spec.interval
// +kindred:owns:kind=Deployment,on=generation
// +kindred:owns:kind=Service

// Store is a web shop that serves a catalog.
type Store struct {
	metav1.TypeMeta `json:",inline"`

	// metadata is a standard object metadata
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec defines the desired state of Store
	// +required
	Spec StoreSpec `json:"spec"`

	// status defines the observed state of Store
	// +optional
	Status StoreStatus `json:"status,omitzero"`
}

// +kubebuilder:object:root=true

// StoreList contains a list of Store.
type StoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Store `json:"items"`
}

func init() {
	SchemeBuilder.Register(func(s *runtime.Scheme) error {
		s.AddKnownTypes(SchemeGroupVersion, &Store{}, &StoreList{})
		return nil
	})
}
