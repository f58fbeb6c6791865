package kindredtest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

// Run is a call of Reconcile or Finalize that has ended. It has the Controller's name, the primary's GVK and Key, the
// Causes, the Result, a failure as Err, a Waiting or Stalled as Outcome, and whether it was Superseded.
type Run = observe.Run

// Runs lists runs in the order in which they ended.
type Runs []Run

// Of returns the runs for obj's namespace and name.
func (runs Runs) Of(obj client.Object) Runs {
	key := client.ObjectKeyFromObject(obj)
	return slices.DeleteFunc(slices.Clone(runs), func(run Run) bool { return run.Key != key })
}

// Relations returns the relations that caused the runs, sorted, each once.
func (runs Runs) Relations() []string {
	var relations []string
	for _, run := range runs {
		for _, cause := range run.Causes {
			relations = append(relations, cause.Relation)
		}
	}
	slices.Sort(relations)
	return slices.Compact(relations)
}

// Err joins the errors of the runs that failed. A superseded run has not failed.
func (runs Runs) Err() error {
	var errs []error
	for _, run := range runs {
		if run.Err != nil {
			errs = append(errs, fmt.Errorf("%s %s: %w", run.Controller, run.Key, run.Err))
		}
	}
	return errors.Join(errs...)
}

// String gives one line for each run.
func (runs Runs) String() string {
	if len(runs) == 0 {
		return "no runs"
	}
	lines := make([]string, len(runs))
	for i, run := range runs {
		lines[i] = fmt.Sprintf("%s %s, woken by %v", run.Controller, run.Key, run.Causes)
		if run.Superseded {
			lines[i] += ", superseded"
		}
		if run.Err != nil {
			lines[i] += ", failed: " + run.Err.Error()
		}
	}
	return strings.Join(lines, "\n")
}
