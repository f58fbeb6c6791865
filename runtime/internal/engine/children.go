package engine

import (
	"errors"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/children"
)

// Children returns those of one kind of an owns relation.
func (r *Run) Children(topic cause.Topic) (children.Set, error) {
	reader, err := r.Reader(topic)
	confirmed := r.draft != nil && r.draft.Confirmed
	return children.Set{Reader: reader, Controller: &r.engine.children, Client: r.client, PrimaryConfirmed: confirmed, Ensured: &r.ensured}, err
}

// ReleaseChildren implements [lifecycle.Run].
func (r *Run) ReleaseChildren() error {
	var problems []error
	for topic := range r.engine.relations {
		set, _ := r.Children(topic) // Only an adopted reconciler's primary has to be read.
		problems = append(problems, set.Release())
	}
	return errors.Join(problems...)
}
