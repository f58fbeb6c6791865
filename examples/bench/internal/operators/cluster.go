package operators

import (
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/examples/bench/internal/handwritten"
	"github.com/kindred-gen/kindred/examples/database/controller"
)

// writers has the sides of the hand-written database operator.
var writers = map[Side]handwritten.Writer{
	Apply: handwritten.ApplyIfChanged, Update: handwritten.CreateOrUpdate, Consistent: handwritten.CreateOrUpdate, Custom: handwritten.CreateOrUpdate,
	PlainApply: handwritten.Apply, Flux: handwritten.FluxApply,
}

// Clusters is the operator of examples/database. It reports to no probe.
func Clusters(mgr manager.Manager, o Operator) error {
	if o.Side == Kindred {
		return controller.Setup(mgr)
	}
	return handwritten.Setup(mgr, writers[o.Side], o.RememberSecrets || o.Side == Custom)
}
