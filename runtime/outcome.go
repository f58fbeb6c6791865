package runtime

import (
	"fmt"

	"github.com/kindred-gen/kindred/runtime/internal/outcome"
)

// Waiting ends a run that can go on only once something else has changed. It is neither logged as an error nor
// retried, also when wrapped, so what it waits for has to wake the primary, or the run has to set RequeueAfter.
// Joined with a real error, that one wins. The reason is CamelCase, as in a condition.
func Waiting(reason, format string, args ...any) error {
	return outcome.New(outcome.Waiting, reason, fmt.Errorf(format, args...))
}

// Stalled is like [Waiting], for a run that cannot succeed until somebody steps in. It is the last word on
// the primary's generation.
func Stalled(reason, format string, args ...any) error {
	return outcome.New(outcome.Stalled, reason, fmt.Errorf(format, args...))
}
