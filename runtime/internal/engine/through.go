package engine

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// Through returns c, made aware of the run that ctx belongs to, if any. What c adds to the manager's
// client, such as a field owner, stays.
func Through(ctx context.Context, c client.Client, binding *view.Binding) client.Client {
	r := From(ctx)
	// A manager's client may be run-aware itself, and a unit test has no cache to be ahead of.
	if r == nil || !r.engine.Primary.Watched || view.Inside(ctx) {
		return c
	}
	return r.aware.Over(c, binding)
}
