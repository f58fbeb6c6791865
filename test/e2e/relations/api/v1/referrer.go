package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Referrer has every form of ref.
//
// +kubebuilder:object:root=true
// +kindred:controller
// +kindred:ref:kind=ConfigMap,name=Labelled,label=example.com/config
// +kindred:ref:kind=ConfigMap,name=Annotated,annotation=example.com/config
// +kindred:ref:kind=ConfigMap,name=Conventional,default="{.metadata.name}-settings"
// +kindred:ref:kind=ConfigMap,name=Computed,computed=true,crossNamespace=false
// +kindred:ref:kind=ConfigMap,name=Mounted,path=.spec.volumes[*].configMap.name;.spec.volumes[*].projected.sources[*].configMap.name
type Referrer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ReferrerSpec `json:"spec,omitempty"`
}

// ReferrerSpec holds the references.
type ReferrerSpec struct {
	Inline `json:",inline"`

	// +kindred:ref:kind=ConfigMap
	Config string `json:"config,omitempty"`
	// +kindred:ref:kind=Secret
	Secret *corev1.LocalObjectReference `json:"secret,omitempty"`
	// +kindred:ref:kind=Part
	Parts []PartName `json:"parts,omitempty"`
	// +kindred:ref:kind=ConfigMap
	ByRole map[string]corev1.LocalObjectReference `json:"byRole,omitempty"`
	Stages []Stage                                `json:"stages,omitempty"`
	TLS    *TLS                                   `json:"tls,omitempty"`

	// +kindred:ref:kind=ConfigMap,name=Environment,path=[*].valueFrom.configMapKeyRef.name
	Env []corev1.EnvVar `json:"env,omitempty"`
	// +kindred:ref:kind=ConfigMap,name=Environment,path=[*].configMapRef.name
	EnvFrom []corev1.EnvFromSource `json:"envFrom,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Volumes []corev1.Volume `json:"volumes,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kindred:ref:kind=ConfigMap
	Pod *corev1.PodSpec `json:"pod,omitempty"`
	// Inputs is a list of names, split at commas by the Keys hook.
	Inputs string `json:"inputs,omitempty"`

	// +kindred:ref:kind=Referrer
	Parent string `json:"parent,omitempty"`
	// +kindred:ref:kind=Zone
	Zone string `json:"zone,omitempty"`

	// +kindred:ref:kind=ConfigMap,namespace=system
	Global string `json:"global,omitempty"`
	// +kindred:ref:kind=ConfigMap,namespace="{.spec.tenant}",crossNamespace=true
	Leased string `json:"leased,omitempty"`
	Tenant string `json:"tenant,omitempty"`
	// +kindred:ref:kind=Secret,crossNamespace=true
	Remote *corev1.SecretReference `json:"remote,omitempty"`
	// +kindred:ref:kind=Secret,crossNamespace=false
	Fenced *corev1.SecretReference `json:"fenced,omitempty"`

	// +kindred:ref:kind=ConfigMap;Secret;Part,crossNamespace=false
	Source *Reference `json:"source,omitempty"`
	// +kindred:ref:kind=ConfigMap;Part
	ByAPIGroup *corev1.TypedLocalObjectReference `json:"byAPIGroup,omitempty"`
	// +kindred:ref:kind=ConfigMap;Part,crossNamespace=false
	ByAPIVersion *corev1.ObjectReference `json:"byAPIVersion,omitempty"`
}

// PartName is a named string type.
type PartName string

// Inline is embedded.
type Inline struct {
	// +kindred:ref:kind=ConfigMap
	Embedded *string `json:"embedded,omitempty"`
}

// Stage puts a marker below a list.
type Stage struct {
	// +kindred:ref:kind=ConfigMap
	Script *corev1.LocalObjectReference `json:"script,omitempty"`
}

// TLS puts a default below a pointer.
type TLS struct {
	// +kindred:ref:kind=Secret,name=Certificate,default="{.metadata.name}-tls"
	SecretName string `json:"secretName,omitempty"`
}

// ReferrerList lists Referrers.
//
// +kubebuilder:object:root=true
type ReferrerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Referrer `json:"items"`
}
