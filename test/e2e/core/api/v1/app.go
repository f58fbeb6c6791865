package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// App is the usual operator: a finalizer, children, a reference and a status.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kindred:controller:workers=4,finalizer=core.example.com/cleanup
// +kindred:owns:kind=Deployment
type App struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   AppSpec   `json:"spec,omitempty"`
	Status AppStatus `json:"status,omitempty"`
}

// AppList is a list of Apps.
//
// +kubebuilder:object:root=true
type AppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []App `json:"items"`
}

// AppSpec is what an App runs.
type AppSpec struct {
	Image string `json:"image,omitempty"`
	// +kindred:ref:kind=ConfigMap
	Config string `json:"config,omitempty"`
}

// AppStatus is saved by the runtime.
type AppStatus struct {
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	Phase              string `json:"phase,omitempty"`
	Note               string `json:"note,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
