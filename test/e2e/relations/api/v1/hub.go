package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Hub is named by its secondaries.
//
// +kubebuilder:object:root=true
// +kindred:controller
// +kindred:owns:kind=Part,name=Children
// +kindred:owns:kind=ConfigMap,name=Shared,anyOwner=true
// +kindred:backref:kind=Part,name=Members,path=.spec.hub
// +kindred:backref:kind=Part,name=Guests,path=.spec.visits[*],crossNamespace=true
// +kindred:backref:kind=Part,name=Servants,path=.spec.serves,crossNamespace=false
// +kindred:backref:kind=Secret,name=Labelled,label=example.com/hub,metadataOnly=true
// +kindred:backref:kind=ConfigMap,name=Annotated,annotation=example.com/hub
// +kindred:backref:kind=Part,name=Placed,label=example.com/placed,namespace="{.spec.zone}",crossNamespace=true
// +kindred:backref:kind=Part,name=Homed,label=example.com/homed,namespace=home
// +kindred:backref:kind=Zone,name=Zones,path=.spec.hub
type Hub struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// HubList lists Hubs.
//
// +kubebuilder:object:root=true
type HubList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Hub `json:"items"`
}
