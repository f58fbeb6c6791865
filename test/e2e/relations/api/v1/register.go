// Package v1 is the API that the tests of relations use.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
// +groupName=relations.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is this package's.
var GroupVersion = schema.GroupVersion{Group: "relations.example.com", Version: "v1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Part{}, &PartList{}, &Zone{}, &ZoneList{},
		&Referrer{}, &ReferrerList{}, &Chooser{}, &ChooserList{}, &Hub{}, &HubList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
