package kindredtest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

// Run is a call of Reconcile or Finalize that has ended.
type Run struct {
	Controller string
	// GVK and Key are the primary's.
	GVK    schema.GroupVersionKind
	Key    client.ObjectKey
	Causes []kindred.Cause
	Began  time.Time
	Took   time.Duration
	// Writes has those through the run's client and handles, and those for the status and the finalizer.
	Writes Writes
	Result reconcile.Result
	// Err is a failure. Outcome is a Waiting or a Stalled, which is none.
	Err, Outcome error
	// Superseded is set where the run gave way to the next.
	Superseded bool

	scheme *runtime.Scheme
}

func newRun(r observe.Run, scheme *runtime.Scheme) Run {
	run := Run{
		Controller: r.Controller, GVK: r.GVK, Key: r.Key, Causes: r.Causes, Began: r.Began, Took: r.Took,
		Result: r.Result, Err: r.Err, Outcome: r.Outcome, Superseded: r.Superseded, scheme: scheme,
	}
	for _, w := range r.Writes {
		run.Writes = append(run.Writes, Write{Verb: w.Verb, GVK: w.GVK, Key: w.Key, Status: w.Status, Version: w.Version, Err: w.Err})
	}
	return run
}

// String gives the run on one line.
func (run Run) String() string {
	line := fmt.Sprintf("%s %s, woken by %v", run.Controller, run.Key, run.Causes)
	if len(run.Writes) > 0 {
		line += fmt.Sprintf(", wrote [%s]", run.Writes)
	}
	if after := run.Result.RequeueAfter; after > 0 {
		line += ", again after " + after.String()
	}
	if run.Superseded {
		line += ", superseded"
	}
	if run.Outcome != nil {
		line += ", ended early: " + run.Outcome.Error()
	}
	if run.Err != nil {
		line += ", failed: " + run.Err.Error()
	}
	return strings.ReplaceAll(line, "\n", "; ")
}

func (run Run) isOf(obj client.Object) bool {
	gvk := obj.GetObjectKind().GroupVersionKind()
	if gvk.Empty() && run.scheme != nil {
		gvk, _ = apiutil.GVKForObject(obj, run.scheme) // Bare metadata has no kind to mind.
	}
	return run.Key == client.ObjectKeyFromObject(obj) && (gvk.Empty() || gvk.GroupKind() == run.GVK.GroupKind())
}

// Runs lists runs in the order in which they ended.
type Runs []Run

// Of returns the runs for obj's kind, namespace and name.
func (runs Runs) Of(obj client.Object) Runs {
	return slices.DeleteFunc(slices.Clone(runs), func(run Run) bool { return !run.isOf(obj) })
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

// Writes returns those of all the runs, in order.
func (runs Runs) Writes() Writes {
	var writes Writes
	for _, run := range runs {
		writes = append(writes, run.Writes...)
	}
	return writes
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
	return join(runs, "\n")
}

func join[S ~[]E, E fmt.Stringer](items S, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, separator)
}
