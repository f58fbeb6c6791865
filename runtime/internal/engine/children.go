package engine

import (
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/children"
)

// Children returns those of one kind of an owns relation.
func (r *Run) Children(topic cause.Topic) (children.Set, error) {
	reader, err := r.Reader(topic)
	return children.Set{Reader: reader, Controller: &r.engine.children, Client: r.client}, err
}

// ReleaseChildren implements [lifecycle.Run]. A deletion that orphans its dependents spares these too.
func (r *Run) ReleaseChildren() error {
	if slices.Contains(r.draft.Stored().GetFinalizers(), metav1.FinalizerOrphanDependents) {
		return nil
	}
	var problems []error
	for topic := range r.engine.relations {
		set, _ := r.Children(topic) // Only an adopted reconciler's primary has to be read.
		problems = append(problems, set.Release())
	}
	return errors.Join(problems...)
}
