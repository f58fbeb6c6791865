package kindredtest

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

// ObserveController is called by Setup and Adopt.
func (m *Manager) ObserveController(c observe.Controller) observe.Observer {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.controllers = append(m.controllers, c)
	return recorder{Manager: m, controller: c}
}

type recorder struct {
	observe.Ignore
	*Manager
	controller observe.Controller
}

func (r recorder) End(_ context.Context, run observe.Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch first := run.Causes[0]; {
	case !run.Called:
	case r.extraRuns != nil && len(run.Causes) == 1 && first.Relation == cause.Primary && first.Type == cause.Resync:
		*r.extraRuns = append(*r.extraRuns, newRun(run, r.GetScheme()))
	default:
		r.runs = append(r.runs, newRun(run, r.GetScheme()))
	}
	r.activity.Add(1)
}

func (r recorder) HookFailed(f observe.HookFailure) {
	if !f.Panicked || r.AllowPanics {
		return
	}
	hook := fmt.Sprintf("controller %s, relation %s: hook %s", r.controller.Describe().Name, f.Relation, f.Hook)
	if f.Key.Name != "" {
		f.Err = fmt.Errorf("for %s: %w", object.KeyString(f.Key), f.Err)
	}
	r.fail(hook, fmt.Errorf("%s: %w", hook, f.Err))
}

// failure is something that fails the test although the manager goes on.
type failure struct {
	// subject is the same for each repetition.
	subject  string
	err      error
	reported bool
}

func (m *Manager) fail(subject string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.ContainsFunc(m.failures, func(f *failure) bool { return f.subject == subject }) {
		m.failures = append(m.failures, &failure{subject: subject, err: err})
	}
}

// report joins the failures so far: all, or only those that it has not yet returned.
func (m *Manager) report(all bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	var errs []error
	for _, f := range m.failures {
		if all || !f.reported {
			errs, f.reported = append(errs, f.err), true
		}
	}
	return errors.Join(errs...)
}

// Runs returns the runs that have ended since the last [Manager.TakeRuns], oldest first.
func (m *Manager) Runs() Runs {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.runs)
}

// TakeRuns returns what [Manager.Runs] would, and clears the list.
func (m *Manager) TakeRuns() Runs {
	m.mu.Lock()
	defer m.mu.Unlock()
	runs := m.runs
	m.runs = nil
	return runs
}
