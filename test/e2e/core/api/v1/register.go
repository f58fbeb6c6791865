// Package v1 holds the primaries of the core tests.
//
// +kubebuilder:object:generate=true
// +groupName=core.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of these types.
var GroupVersion = schema.GroupVersion{Group: "core.example.com", Version: "v1"}

// AddToScheme registers these types.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(GroupVersion, &App{}, &AppList{}, &Feed{}, &FeedList{}, &Mount{}, &MountList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
}
