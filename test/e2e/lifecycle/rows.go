package lifecycle

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/test/e2e/lifecycle/generated/site"
)

// Row is one way for a run to end, and what it should lead to.
type Row struct {
	// End needs a Site that names a missing ConfigMap.
	End func(*site.Context) error
	// Reason is Ready's, and True the one condition that is true.
	Reason, True string
	// Logged is set for an error, and Retried for one that is not terminal.
	Logged, Retried bool
}

// Ready returns that condition's status.
func (r Row) Ready() metav1.ConditionStatus {
	if r.True == "Ready" {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

var (
	errBroken  = errors.New("broken on purpose")
	errWaiting = site.Waiting("Provisioning", "%d%% done", 50)
	errStalled = site.Stalled("BadSpec", "this can never work")
)

func returns(err error) func(*site.Context) error { return func(*site.Context) error { return err } }

func readConfig(ctx *site.Context) error {
	_, err := ctx.Config.Get()
	return fmt.Errorf("reading: %w", err)
}

// Rows is the table of outcomes. It is no test file, since a module that may require Flux checks it too.
var Rows = map[string]Row{
	"nil":                  {End: returns(nil), Reason: "Succeeded", True: "Ready"},
	"Waiting":              {End: returns(errWaiting), Reason: "Provisioning", True: "Reconciling"},
	"Waiting, wrapped":     {End: returns(fmt.Errorf("step 2: %w", errWaiting)), Reason: "Provisioning", True: "Reconciling"},
	"NotFound":             {End: readConfig, Reason: "ConfigNotFound", True: "Reconciling"},
	"an error":             {End: returns(errBroken), Reason: "Failed", True: "Reconciling", Logged: true, Retried: true},
	"an error and Stalled": {End: returns(errors.Join(errStalled, errBroken)), Reason: "Failed", True: "Reconciling", Logged: true, Retried: true},
	"Stalled":              {End: returns(errStalled), Reason: "BadSpec", True: "Stalled"},
	"Waiting and Stalled":  {End: returns(utilerrors.NewAggregate([]error{errWaiting, errStalled})), Reason: "BadSpec", True: "Stalled"},
	"TerminalError":        {End: returns(reconcile.TerminalError(errBroken)), Reason: "Failed", True: "Stalled", Logged: true},
}
