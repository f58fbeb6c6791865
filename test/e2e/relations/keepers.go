package relations

// BudgetKeeper has dashes in its name, picks conditions, and reads names from keys and from namespace/name.
//
// +kindred:controller:name=budget-keeper,for=PodDisruptionBudget,on=.status.conditions[type=Ready].status
// +kindred:ref:kind=PodDisruptionBudget,name=Typed,label=typed,on=.status.conditions[type=Available].status
// +kindred:ref:kind=vendor.example.com/v1/Gizmo,name=Untyped,label=untyped,on=.status.conditions[type=Available].status
// +kindred:ref:kind=Secret,name=Keyed,path=.spec.selector.matchLabels,map=keys
// +kindred:ref:kind=ConfigMap,name=Anywhere,annotation=anywhere,format=namespace/name,crossNamespace=true
// +kindred:ref:kind=ConfigMap,name=Here,annotation=here,format=namespace/name,crossNamespace=false
// +kindred:backref:kind=ConfigMap,name=Claims,annotation=budget,format=namespace/name,crossNamespace=true
type BudgetKeeper struct{}

// GizmoKeeper does the same for a primary with no Go type.
//
// +kindred:controller:name=gizmo-keeper,for=vendor.example.com/v1/Gizmo,on=.status.conditions[type=Ready].status
// +kindred:ref:kind=Secret,name=Keyed,path=.spec.secrets,map=keys
type GizmoKeeper struct{}
