package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Feed has hooks. Its Topics share the ConfigMap informer with App's Config.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kindred:controller
// +kindred:watches:kind=ConfigMap,name=Topics,handler=true
type Feed struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   FeedSpec   `json:"spec,omitempty"`
	Status FeedStatus `json:"status,omitempty"`
}

// FeedList is a list of Feeds.
//
// +kubebuilder:object:root=true
type FeedList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Feed `json:"items"`
}

// FeedSpec names a Feed's Secret.
type FeedSpec struct {
	// +kindred:ref:kind=Secret,handler=true
	Token string `json:"token,omitempty"`
}

// FeedStatus is saved by the runtime.
type FeedStatus struct {
	Seen string `json:"seen,omitempty"`
}
