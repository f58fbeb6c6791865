package v1

// Picky has one relation for each form of on=.
//
// +kubebuilder:object:generate=false
// +kindred:controller:name=picky,for=Hub,on=generation
// +kindred:ref:kind=Part,name=Any,label=any
// +kindred:ref:kind=Part,name=Generation,label=generation,on=generation
// +kindred:ref:kind=Part,name=Labels,label=labels,on=labels
// +kindred:ref:kind=Part,name=Annotations,label=annotations,on=annotations
// +kindred:ref:kind=Part,name=OneAnnotation,label=annotation,on=annotation:example.com/watched
// +kindred:ref:kind=Part,name=Phase,label=phase,on=.status.phase
// +kindred:ref:kind=Part,name=Several,label=several,on=labels;.spec.value
// +kindred:ref:kind=Part,name=None,label=none,on=none
type Picky struct{}

// Hooked has the hooks that see changes.
//
// +kubebuilder:object:generate=false
// +kindred:controller:name=hooked,for=Referrer
// +kindred:ref:kind=ConfigMap,name=Config,path=.spec.config,filter=true,handler=true
// +kindred:ref:kind=Secret,name=Fenced,path=.spec.fenced,crossNamespace=false,metadataOnly=true,filter=true,handler=true
// +kindred:ref:kind=ConfigMap;Part,name=Source,path=.spec.source,crossNamespace=false,filter=true
type Hooked struct{}

// Watcher has the relations that no field describes.
//
// +kubebuilder:object:generate=false
// +kindred:controller:name=watcher,for=Hub
// +kindred:watches:kind=Zone,name=Zones,all=true
// +kindred:watches:kind=ServiceAccount,name=Everywhere,all=true
// +kindred:watches:kind=Secret,name=Neighbours,all=true,crossNamespace=false
// +kindred:watches:kind=Part,name=Mapped
// +kindred:external:name=Feed
type Watcher struct{}

// Lean watches Secrets by their metadata alone.
//
// +kubebuilder:object:generate=false
// +kindred:controller:name=lean,for=Referrer
// +kindred:ref:kind=Secret,name=Secret,path=.spec.secret,metadataOnly=true
type Lean struct{}

// Twin repeats two of Referrer's relations.
//
// +kubebuilder:object:generate=false
// +kindred:controller:name=twin,for=Referrer
// +kindred:ref:kind=ConfigMap,name=Config,path=.spec.config
// +kindred:ref:kind=Secret,name=Remote,path=.spec.remote,crossNamespace=true
type Twin struct{}

// Addon relates kinds whose CRDs come and go. A Plugin is namespaced and a Driver is not.
//
// +kubebuilder:object:generate=false
// +kindred:controller:name=addon,for=Hub
// +kindred:ref:kind=addons.example.com/v1/Plugin,name=Named,label=plugin,optional=true
// +kindred:selects:kind=addons.example.com/v1/Plugin,name=Selected,labels="hub={.metadata.name}",optional=true
// +kindred:owns:kind=addons.example.com/v1/Plugin,name=Owned,optional=true
// +kindred:ref:kind=addons.example.com/v1/Driver,name=Driver,label=driver,optional=true,metadataOnly=true
type Addon struct{}

// Confined has every RBAC argument.
//
// +kubebuilder:object:generate=false
// +kindred:controller:name=confined,for=Chooser,rbacNamespace=home,verbs=patch
// +kindred:selects:kind=ConfigMap,name=Lean,path=.spec.lean,metadataOnly=true,crossNamespace=true
// +kindred:ref:kind=Secret,name=Token,default=token,namespace=system,rbacNamespace=system,verbs=delete
// +kindred:ref:kind=Part,name=Ungranted,default=a,rbac=false
type Confined struct{}
