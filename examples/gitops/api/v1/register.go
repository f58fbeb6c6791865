// Package v1 is the gitops.example.com API.
// +kubebuilder:object:generate=true
// +groupName=gitops.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of these kinds.
var GroupVersion = schema.GroupVersion{Group: "gitops.example.com", Version: "v1"}

// AddToScheme adds these kinds to a scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Release{}, &ReleaseList{}, &Snapshot{}, &SnapshotList{}, &Hold{}, &HoldList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
