package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// App has a finalizer, five ConfigMaps that hold its value, and a status that follows them.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kindred:controller:finalizer=bench.example.com/cleanup
// +kindred:owns:kind=ConfigMap
type App struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   AppSpec   `json:"spec"`
	Status AppStatus `json:"status,omitempty"`
}

// AppSpec is the desired state.
type AppSpec struct {
	Value string `json:"value"`
}

// AppStatus is the observed state.
type AppStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Load adds up what others have written into the children.
	Load int `json:"load,omitempty"`
}

// AppList is a list of Apps.
//
// +kubebuilder:object:root=true
type AppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []App `json:"items"`
}

// Balancer selects Pods.
//
// +kubebuilder:object:root=true
// +kindred:controller
type Balancer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BalancerSpec `json:"spec"`
}

// BalancerSpec is the desired state.
type BalancerSpec struct {
	// +kindred:selects:kind=Pod
	Pods *metav1.LabelSelector `json:"pods,omitempty"`
}

// BalancerList is a list of Balancers.
//
// +kubebuilder:object:root=true
type BalancerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Balancer `json:"items"`
}

// Bundle has a relation for each way to read through a handle.
//
// +kubebuilder:object:root=true
// +kindred:controller
// +kindred:owns:kind=Secret
type Bundle struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BundleSpec `json:"spec"`
}

// BundleSpec is the desired state.
type BundleSpec struct {
	// +kindred:ref:kind=ConfigMap
	Config string `json:"config"`
	// +kindred:ref:kind=ConfigMap
	Parts []string `json:"parts,omitempty"`
	// +kindred:ref:kind=vendor.example.com/v1/Widget
	Widget string `json:"widget"`
	// +kindred:selects:kind=Pod
	ByLabels *metav1.LabelSelector `json:"byLabels,omitempty"`
	// +kindred:selects:kind=Pod
	ByExpressions *metav1.LabelSelector `json:"byExpressions,omitempty"`
}

// BundleList is a list of Bundles.
//
// +kubebuilder:object:root=true
type BundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Bundle `json:"items"`
}

// Consumer names a Secret.
//
// +kubebuilder:object:root=true
// +kindred:controller
type Consumer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ConsumerSpec `json:"spec"`
}

// ConsumerSpec is the desired state.
type ConsumerSpec struct {
	// +kindred:ref:kind=Secret,metadataOnly=true
	Secret string `json:"secret"`
}

// ConsumerList is a list of Consumers.
//
// +kubebuilder:object:root=true
type ConsumerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Consumer `json:"items"`
}

// Mirror is tied to a ConfigMap by a slow mapper.
//
// +kubebuilder:object:root=true
// +kindred:controller
// +kindred:watches:kind=ConfigMap
type Mirror struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// MirrorList is a list of Mirrors.
//
// +kubebuilder:object:root=true
type MirrorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Mirror `json:"items"`
}

// Site has three relations.
//
// +kubebuilder:object:root=true
// +kindred:controller
// +kindred:owns:kind=ConfigMap
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec SiteSpec `json:"spec"`
}

// SiteSpec is the desired state.
type SiteSpec struct {
	// +kindred:ref:kind=Secret
	Secret string `json:"secret"`
	// +kindred:selects:kind=Pod
	Pods *metav1.LabelSelector `json:"pods,omitempty"`
}

// SiteList is a list of Sites.
//
// +kubebuilder:object:root=true
type SiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Site `json:"items"`
}

// Tenant names a ConfigMap, which names a Secret.
//
// +kubebuilder:object:root=true
// +kindred:controller
// +kindred:reads:kind=Secret
type Tenant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec TenantSpec `json:"spec"`
}

// TenantSpec is the desired state.
type TenantSpec struct {
	// +kindred:ref:kind=ConfigMap
	Profile string `json:"profile"`
}

// TenantList is a list of Tenants.
//
// +kubebuilder:object:root=true
type TenantList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Tenant `json:"items"`
}
