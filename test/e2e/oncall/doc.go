// Package oncall tests what an operator tells of itself on a real API server: its answers, its logs and its loops.
package oncall

//go:generate go run ../../../cmd/kindred generate --output generated ./...

// Desk has a relation of each shape.
//
// +kindred:controller:name=desk,for=github.com/kindred-gen/kindred/test/e2e/children/api/v1.Parent,on=generation,workers=2
// +kindred:owns:kind=Secret,name=Child
// +kindred:ref:kind=Secret,name=Key,annotation=key,default=key,format=namespace/name,crossNamespace=false,on=.data
// +kindred:selects:kind=ConfigMap,name=Selected,labels="parent={.metadata.name}",filter=true
// +kindred:backref:kind=ServiceAccount,name=Naming,label=parent
// +kindred:reads:kind=LimitRange,name=Limits,metadataOnly=true
// +kindred:watches:kind=ResourceQuota,name=Mapped
// +kindred:external:name=Bell
type Desk struct{}

// Stamper is a second controller, which writes the first one's primaries.
//
// +kindred:controller:name=stamper,for=ConfigMap
type Stamper struct{}
