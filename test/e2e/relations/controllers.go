package relations

// Rollout has a built-in primary, and one relation for each form of kind.
//
// +kindred:controller:name=rollout,for=Deployment
// +kindred:ref:kind=Secret;ConfigMap;PersistentVolumeClaim;ServiceAccount,name=Mounts,path=.spec.template
// +kindred:backref:kind=Lease,name=Short,label=deployment
// +kindred:backref:kind=events.k8s.io/v1/Event,name=Qualified,path=.regarding,crossNamespace=false
// +kindred:backref:kind=github.com/kindred-gen/kindred/test/e2e/relations/api/v1.Part,name=GoType,path=.spec.hub
// +kindred:backref:kind=vendor.example.com/v1/Gizmo,name=Untyped,path=.spec.deployment,crossNamespace=false,on=.spec.value
// +kindred:backref:kind=vendor.example.com/v1/Cactus,resource=cacti,name=Irregular,label=deployment
type Rollout struct{}

// Vendored has a primary with no Go type.
//
// +kindred:controller:name=vendored,for=vendor.example.com/v1/Gizmo
// +kindred:ref:kind=ConfigMap,name=Config,path=.spec.config,crossNamespace=false
// +kindred:owns:kind=Secret
type Vendored struct{}
