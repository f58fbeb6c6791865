// Package core tests the runtime's guarantees on a real API server, through generated controllers.
package core

//go:generate go run ../../../cmd/kindred generate --output generated ./...
//go:generate controller-gen object crd paths=./api/... output:crd:dir=config/crd
//go:generate controller-gen rbac:roleName=app paths=./generated/app output:rbac:dir=config/app

// MissingSecondary owns a kind whose CRD is never installed.
//
// +kindred:controller:name=missingsecondary,for=ConfigMap
// +kindred:owns:kind=absent.example.com/v1/Widget
type MissingSecondary struct{}

// MissingPrimary reconciles a kind whose CRD is never installed.
//
// +kindred:controller:name=missingprimary,for=absent.example.com/v1/Widget
type MissingPrimary struct{}
