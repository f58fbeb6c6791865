package engine

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
)

// Options is what package runtime's options set.
type Options struct {
	Controller  controller.Options
	Predicates  []predicate.Predicate
	Sources     []source.Source
	Expose      *controller.Controller
	Causes      []cause.Cause
	QuietWrites bool
	Relations   []RelationOptions
}

// RelationOptions applies to every kind of the relation when the topic names none.
type RelationOptions struct {
	cause.Topic
	Apply func(*relation.Settings)
}

func (o *Options) settings(d *relation.Declaration, kind schema.GroupVersionKind) relation.Settings {
	s := d.Marked
	// What is set for one kind wins over what is set for the relation.
	for _, scope := range slices.Compact([]schema.GroupVersionKind{{}, kind}) {
		for _, set := range o.Relations {
			if set.Relation == d.Name && set.GVK == scope {
				set.Apply(&s)
			}
		}
	}
	s.Workers, s.Pace = cmp.Or(s.Workers, 1), schedule.Pace{Window: min(s.Pace.Window, schedule.Forever), Quiet: min(s.Pace.Quiet, schedule.Forever)}
	return s
}
