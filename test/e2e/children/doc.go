// Package children tests applying, pruning and awaiting children, on a real API server with its controller manager.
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
