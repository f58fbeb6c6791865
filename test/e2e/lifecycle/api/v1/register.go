// Package v1 holds the primaries of the lifecycle tests.
//
// +kubebuilder:object:generate=true
// +groupName=lifecycle.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of these types.
var GroupVersion = schema.GroupVersion{Group: "lifecycle.example.com", Version: "v1"}

// AddToScheme registers these types.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(GroupVersion, append(shapes(), &Site{}, &SiteList{}, &Gauge{}, &GaugeList{}, &Silo{}, &SiloList{}, &Zone{}, &ZoneList{})...)
	metav1.AddToGroupVersion(scheme, GroupVersion)
}
