// Package v1 is the API of the soak's operator.
//
// +kubebuilder:object:generate=true
// +groupName=soak.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ValueAnnotation holds the value of a Pod, whose spec cannot change.
const ValueAnnotation = "soak.example.com/value"

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: "soak.example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &Widget{}, &WidgetList{}, &Claim{}, &ClaimList{})
	metav1.AddToGroupVersion(scheme, version)
	return nil
}

// Widget is the primary. Without on=generation, a relist would wake every Widget and so heal the
// very losses that the soak looks for.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kindred:controller:workers=8,finalizer=soak.example.com/record,on=generation
// +kindred:owns:kind=ConfigMap,name=Rendered
// +kindred:owns:kind=Deployment
// +kindred:backref:kind=Claim,name=Claims,path=.spec.widget,workers=2
// +kindred:reads:kind=ConfigMap,name=FirstHop
// +kindred:reads:kind=Secret,name=SecondHop,metadataOnly=true
// +kindred:reads:kind=Pod,name=ThirdHop
type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   WidgetSpec   `json:"spec"`
	Status WidgetStatus `json:"status,omitempty"`
}

// WidgetSpec names what a Widget depends on.
type WidgetSpec struct {
	// Value is copied to the owned ConfigMap.
	Value string `json:"value"`
	// Shared is the number of ConfigMaps, Secrets and groups that a value can stand for.
	Shared int `json:"shared"`
	// Replicas asks for a Deployment.
	Replicas *int32 `json:"replicas,omitempty"`
	// +kindred:ref:kind=ConfigMap
	Config string `json:"config"`
	// +kindred:ref:kind=Secret,metadataOnly=true
	Secret string `json:"secret"`
	// +kindred:selects:kind=Pod,on=annotation:soak.example.com/value,workers=2
	Members *metav1.LabelSelector `json:"members"`
}

// WidgetStatus is what the latest run saw. Lists hold name=value, in order.
type WidgetStatus struct {
	ObservedGeneration int64    `json:"observedGeneration,omitempty"`
	Config             string   `json:"config,omitempty"`
	Secret             string   `json:"secret,omitempty"`
	Members            []string `json:"members,omitempty"`
	Claims             []string `json:"claims,omitempty"`
	// Trail has what three hops find: the ConfigMap that the value stands for, the Secret that its value stands
	// for, and the Pods in the group that this one's stands for. It ends at an object that is missing.
	Trail []string `json:"trail,omitempty"`
	// Replicas is from the Deployment's status, which kube-controller-manager writes.
	Replicas int32 `json:"replicas,omitempty"`
}

// WidgetList lists Widgets.
//
// +kubebuilder:object:root=true
type WidgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Widget `json:"items"`
}

// Claim names a Widget.
//
// +kubebuilder:object:root=true
type Claim struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClaimSpec `json:"spec"`
}

// ClaimSpec is a Claim's content.
type ClaimSpec struct {
	Widget string `json:"widget"`
	Value  string `json:"value"`
}

// ClaimList lists Claims.
//
// +kubebuilder:object:root=true
type ClaimList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Claim `json:"items"`
}
