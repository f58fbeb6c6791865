// Package summary says how a run or a request has ended, without the API server's own words: those may quote what was
// sent, up to a whole Secret.
package summary

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/kindred-gen/kindred/internal/answer"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/outcome"
)

// Skipped reports whether the run had nothing to do, as for a primary that is gone or suspended.
func Skipped(run observe.Run) bool { return !run.Called && run.Err == nil && len(run.Writes) == 0 }

// Outcome returns one of those in [answer], and the reason that came with it.
func Outcome(run observe.Run) (name, reason string) {
	switch class, reason := outcome.Of(run.Outcome); {
	case run.Err != nil:
		return answer.Failed, refusalIn(run.Err)
	case class == outcome.Stalled:
		return answer.Stalled, reason
	case run.Outcome != nil:
		return answer.Waiting, reason
	case run.Superseded:
		return answer.Superseded, ""
	}
	return answer.Succeeded, ""
}

// Failure returns one word for a request's error, such as Conflict, and "" for nil.
func Failure(err error) string {
	if err == nil {
		return ""
	}
	return cmp.Or(refusalIn(err), answer.Failed)
}

// finerReasons say more than their HTTP status. A webhook can put any text in a reason.
var finerReasons = []metav1.StatusReason{metav1.StatusReasonAlreadyExists, metav1.StatusReasonInvalid, metav1.StatusReasonExpired, metav1.StatusReasonServerTimeout}

func refusalIn(err error) string {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	switch {
	case !ok:
		return ""
	case slices.Contains(finerReasons, refusal.ErrStatus.Reason):
		return string(refusal.ErrStatus.Reason)
	}
	return strings.ReplaceAll(http.StatusText(int(refusal.ErrStatus.Code)), " ", "")
}

// Message returns the text of the run's error, with each refusal in it cut down to its reason and fields.
func Message(run observe.Run) string {
	ending := cmp.Or(run.Err, run.Outcome)
	if ending == nil {
		return ""
	}
	// The error of a write is found also where the run has formatted it with %v.
	refusals := refusalsIn(ending)
	for _, w := range run.Writes {
		refusals = append(refusals, refusalsIn(w.Err)...)
	}
	// Of two that start alike, the longer has to be tried first.
	slices.SortFunc(refusals, func(a, b *apierrors.StatusError) int { return len(b.Error()) - len(a.Error()) })
	var pairs []string
	for _, refusal := range refusals {
		if refusal.Error() != "" && !apierrors.IsNotFound(refusal) {
			pairs = append(pairs, refusal.Error(), gist(refusal))
		}
	}
	return strings.NewReplacer(pairs...).Replace(ending.Error())
}

func gist(refusal *apierrors.StatusError) string {
	var fields []string
	if details := refusal.ErrStatus.Details; details != nil {
		for _, c := range details.Causes {
			if c.Field != "" && !slices.Contains(fields, c.Field) {
				fields = append(fields, c.Field)
			}
		}
	}
	return strings.TrimSuffix("the API server answered "+Failure(refusal)+" for "+strings.Join(fields, ", "), " for ")
}

//nolint:errorlint // errors.As would stop at the first.
func refusalsIn(err error) (found []*apierrors.StatusError) {
	var inner []error
	switch err := err.(type) {
	case *apierrors.StatusError:
		return append(found, err)
	case interface{ Unwrap() []error }:
		inner = err.Unwrap()
	case utilerrors.Aggregate:
		inner = err.Errors()
	case interface{ Unwrap() error }:
		inner = []error{err.Unwrap()}
	}
	for _, err := range inner {
		found = append(found, refusalsIn(err)...)
	}
	return found
}
