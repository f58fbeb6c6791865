package v1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Device is another operator's kind, with fields that are awkward to apply.
//
// +kubebuilder:object:root=true
type Device struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DeviceSpec `json:"spec"`
}

// DeviceSpec has required fields whose zero is valid, and types that encode themselves.
type DeviceSpec struct {
	Enabled  bool                 `json:"enabled"`
	Count    int32                `json:"count"`
	Interval metav1.Duration      `json:"interval"`
	Selector metav1.LabelSelector `json:"selector"`
	Limits   Spec                 `json:"limits"`
	Extra    *Spec                `json:"extra,omitempty"`
	Headers  []corev1.HTTPHeader  `json:"headers,omitempty"`
	// +kubebuilder:default=auto
	Mode    string           `json:"mode,omitempty"`
	Timeout *metav1.Duration `json:"timeout,omitempty"`
	// +kubebuilder:pruning:PreserveUnknownFields
	Raw    runtime.RawExtension  `json:"raw,omitempty"`
	Values *apiextensionsv1.JSON `json:"values,omitempty"`
}

// DeviceList is a list of Devices.
//
// +kubebuilder:object:root=true
type DeviceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Device `json:"items"`
}
