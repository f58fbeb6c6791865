// Package lifecycle tests what Setup does around a reconciler on a real API server: the finalizer, the saving of
// a status, conditions and their Events, suspension and intervals.
package lifecycle

// For other random status types, change the seed and generate again.
//go:generate go run ./shapes -seed 1 -output api/v1/zz_generated.shapes.go
//go:generate controller-gen object crd paths=./api/... output:crd:dir=config/crd
//go:generate go run ../../../cmd/kindred generate --output generated ./api/...
//go:generate controller-gen rbac:roleName=site paths=./generated/site output:rbac:dir=config/site
//go:generate controller-gen rbac:roleName=zone paths=./generated/zone output:rbac:dir=config/zone
