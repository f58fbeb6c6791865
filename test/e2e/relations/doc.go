// Package relations tests each marker, argument and run-time option on a real API server, through
// generated code: who is woken, who is not, and what the handles return.
package relations

//go:generate controller-gen object crd paths=./api/... output:crd:dir=crd
//go:generate go run ../../../cmd/kindred generate --output generated . ./api/...
//go:generate controller-gen rbac:roleName=confined paths=./generated/confined output:rbac:dir=rbac
