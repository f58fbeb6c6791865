// Package v1 holds the benchmark's primaries, one for each shape of work.
//
// +kubebuilder:object:generate=true
// +groupName=bench.example.com
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go tool kindred generate
//go:generate controller-gen object crd paths=. output:crd:dir=../../config/crd

// GroupVersion is this package's.
var GroupVersion = schema.GroupVersion{Group: "bench.example.com", Version: "v1"}

// AddToScheme registers this package's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&App{}, &AppList{}, &Balancer{}, &BalancerList{}, &Bundle{}, &BundleList{},
		&Consumer{}, &ConsumerList{}, &Mirror{}, &MirrorList{}, &Site{}, &SiteList{}, &Tenant{}, &TenantList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
