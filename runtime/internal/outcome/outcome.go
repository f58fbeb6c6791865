// Package outcome tells what a run's error means: a wait, a dead end, or a failure.
package outcome

import (
	"errors"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Class orders outcomes: of several that are joined, the last here wins.
type Class int

const (
	// Succeeded is no error.
	Succeeded Class = iota
	// NotFound is a missing object whose creation wakes the primary.
	NotFound
	// Waiting is for something that wakes the primary.
	Waiting
	// Stalled needs a change before anything can be done.
	Stalled
	// Failed is any other error, and is retried.
	Failed
	// Terminal is an error that controller-runtime logs and does not retry.
	Terminal
)

// The reasons that kindred gives itself.
const (
	ReasonSucceeded = "Succeeded"
	ReasonFailed    = "Failed"
)

type classified struct {
	class  Class
	reason string
	error
}

func (c *classified) Unwrap() error { return c.error }

// New gives an error a class and a reason.
func New(class Class, reason string, err error) error { return &classified{class, reason, err} }

// Missing marks the NotFound of a relation's handle. Where nothing watches for the object it needs a retry.
func Missing(relation string, watched bool, err error) error {
	if watched {
		return New(NotFound, relation+"NotFound", err)
	}
	return New(Failed, relation+"NotFound", err)
}

// Join is [errors.Join] for requests that are independent. One terminal error among them would stop the retry
// that the others need, so it is left out.
func Join(problems []error) error {
	if slices.ContainsFunc(problems, func(err error) bool { class, _ := Of(err); return class == Failed }) {
		problems = slices.DeleteFunc(problems, func(err error) bool { return errors.Is(err, reconcile.TerminalError(nil)) })
	}
	return errors.Join(problems...)
}

// Of looks through wrapped and joined errors.
func Of(err error) (class Class, reason string) {
	class, reason = classify(err)
	if err != nil && errors.Is(err, reconcile.TerminalError(nil)) {
		class = Terminal
	}
	return class, reason
}

//nolint:errorlint // This is the walk that errors.As would do, which stops at the first match.
func classify(err error) (Class, string) {
	var joined []error
	switch err := err.(type) {
	case nil:
		return Succeeded, ReasonSucceeded
	case *classified:
		return err.class, err.reason
	case interface{ Unwrap() []error }:
		joined = err.Unwrap()
	case utilerrors.Aggregate:
		joined = err.Errors()
	case interface{ Unwrap() error }:
		joined = []error{err.Unwrap()}
	}
	worst, reason := Succeeded, ""
	for _, inner := range joined {
		if class, why := classify(inner); class > worst {
			worst, reason = class, why
		}
	}
	if worst == Succeeded {
		return Failed, ReasonFailed
	}
	return worst, reason
}

// MayPass reports whether a request has failed for another reason than what it asked for.
func MayPass(err error) bool {
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered {
		return err != nil
	}
	code := refusal.Status().Code
	return code/100 != 4 || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code == http.StatusUnauthorized
}
