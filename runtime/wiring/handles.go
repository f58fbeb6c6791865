package wiring

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/engine"
)

func signal(run *runtime.Run, relation string, kind Kind) runtime.Signal {
	return runtime.Signal(engine.Signal(run.Primary).Run().Signal(cause.Topic{Relation: relation, GVK: kind.GVK}))
}

// SignalOf returns a run's signal for every kind of a relation.
func SignalOf(run *runtime.Run, relation string) runtime.Signal { return signal(run, relation, Kind{}) }

// ManyOf returns a run's handle for one kind of a relation.
func ManyOf[T client.Object](run *runtime.Run, relation string, kind Kind) runtime.Many[T] {
	return runtime.Many[T]{Signal: signal(run, relation, kind)}
}

// OneOf returns a run's handle for one kind of a relation.
func OneOf[T client.Object](run *runtime.Run, relation string, kind Kind) runtime.One[T] {
	return runtime.One[T]{Many: ManyOf[T](run, relation, kind)}
}

// OwnedOf returns a run's handle for one kind of an owns relation.
func OwnedOf[T client.Object](run *runtime.Run, relation string, kind Kind) runtime.Owned[T] {
	return runtime.Owned[T]{Many: ManyOf[T](run, relation, kind)}
}

// TrackedOf returns a run's handle for one kind of a reads relation.
func TrackedOf[T client.Object](run *runtime.Run, relation string, kind Kind) runtime.Tracked[T] {
	return runtime.Tracked[T]{Signal: signal(run, relation, kind)}
}
