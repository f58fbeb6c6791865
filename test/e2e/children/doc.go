// Package children tests children, narrow watches and tracked reads, on a real API server with its controller manager.
package children

//go:generate go run ../../../cmd/kindred generate --output generated ./...
//go:generate controller-gen object crd rbac:roleName=operator paths=./... output:crd:dir=config/crd output:rbac:dir=config/operator

// Lean has the children that are not cached as whole Go structs.
//
// +kindred:controller:name=lean,for=github.com/kindred-gen/kindred/test/e2e/children/api/v1.Parent
// +kindred:owns:kind=Secret,metadataOnly=true
// +kindred:owns:kind=StatefulSet,metadataOnly=true
// +kindred:owns:kind=untyped.example.com/v1/Gizmo,resource=gizmos
// +kindred:owns:kind=absent.example.com/v1/Widget,optional=true
type Lean struct{}

// Narrow watches through label selectors.
//
// +kindred:controller:name=narrow,for=github.com/kindred-gen/kindred/test/e2e/children/api/v1.Parent,finalizer=children.example.com/narrow
// +kindred:owns:kind=Secret,narrow=true
// +kindred:owns:kind=ClusterRole,narrow=true
// +kindred:ref:kind=Secret,name=TLS,default=tls,metadataOnly=true
// +kindred:selects:kind=ConfigMap,name=Selected,labels="tier=web,parent={.metadata.name}",narrow=true
// +kindred:backref:kind=ServiceAccount,name=Naming,label=parent,narrow=true
type Narrow struct{}

// Reader chooses what it reads as it runs.
//
// +kindred:controller:name=reader,for=github.com/kindred-gen/kindred/test/e2e/children/api/v1.Parent
// +kindred:reads:kind=ConfigMap
// +kindred:reads:kind=Secret,metadataOnly=true,crossNamespace=true
// +kindred:reads:kind=Node,on=labels
type Reader struct{}

// Varied has many kinds, each with defaults or rules of its own.
//
// +kindred:controller:name=varied,for=github.com/kindred-gen/kindred/test/e2e/children/api/v1.Parent,finalizer=children.example.com/varied
// +kindred:owns:kind=Job,recreate=true
// +kindred:owns:kind=Pod
// +kindred:owns:kind=CronJob
// +kindred:owns:kind=DaemonSet
// +kindred:owns:kind=Ingress
// +kindred:owns:kind=HorizontalPodAutoscaler,name=Autoscaler
// +kindred:owns:kind=PodDisruptionBudget,name=Budget
// +kindred:owns:kind=NetworkPolicy
// +kindred:owns:kind=ServiceAccount
// +kindred:owns:kind=Role
// +kindred:owns:kind=RoleBinding
// +kindred:owns:kind=Service,recreate=true
// +kindred:owns:kind=ValidatingWebhookConfiguration,name=Validating
// +kindred:owns:kind=MutatingWebhookConfiguration,name=Mutating
// +kindred:owns:kind=Secret,recreate=true
// +kindred:owns:kind=ConfigMap,recreate=true
// +kindred:owns:kind=Device
type Varied struct{}
