package summary

import (
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

func TestTheServersWordsAreLeftOut(t *testing.T) {
	invalid := apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "p", field.ErrorList{field.Invalid(field.NewPath("spec", "hostname"), "hunter2", "is bad")})
	denied := func(text string) error {
		return &apierrors.StatusError{ErrStatus: metav1.Status{Code: 403, Reason: metav1.StatusReason(text), Message: "denied " + text}}
	}
	const forbidden = "the API server answered Forbidden"
	for want, run := range map[string]observe.Run{
		"Invalid; terminal error: the API server answered Invalid for spec.hostname": {Err: reconcile.TerminalError(invalid)},
		"Forbidden; " + forbidden + "\n" + forbidden:                                 {Err: errors.Join(denied("hunter"), denied("hunter2"))},
		"; [mine, " + forbidden + "]":                                                {Err: utilerrors.NewAggregate([]error{errors.New("mine"), denied("hunter2")})},
		"; flattened: " + forbidden:                                                  {Err: errors.New("flattened: denied hunter2"), Writes: []observe.Write{{}, {Err: denied("hunter2")}}},
		`NotFound; reading: secrets "key" not found`:                                 {Err: fmt.Errorf("reading: %w", apierrors.NewNotFound(schema.GroupResource{Resource: "secrets"}, "key"))},
	} {
		if _, reason := Outcome(run); reason+"; "+Message(run) != want {
			t.Errorf("got %q and %q, want %q", reason, Message(run), want)
		}
	}
}
