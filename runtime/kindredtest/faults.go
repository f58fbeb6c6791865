package kindredtest

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Faults tests that an operator ends in the same state whatever goes wrong on the way.
type Faults struct {
	// Config is an administrator's.
	Config *rest.Config
	// Options is for each manager. Confine its cache to what the steps make.
	Options manager.Options
	// Setup adds the controllers. It is called for each start of the operator, so what it makes is lost in a restart.
	Setup func(manager.Manager) error
	// RoleFiles, if there are any, are as for [NewManagerWithRole].
	RoleFiles []string

	// Budget is the most faults to try, or zero for all. Restarts come first.
	Budget int
	// Seed orders the faults, and chooses those that come in pairs.
	Seed uint64
	// Only names the one fault to try, as a failure prints it.
	Only string
	// Ignore has the paths of fields that rightly depend on faults, such as ".status.attempts".
	Ignore []string
}

// Step is a change that a user or another controller makes. It is called in every trial, so it must not keep
// objects between calls. It writes only through c, and does not wait for the operator.
type Step func(ctx context.Context, c client.Client) error

// LoggingT is a [T] that can log.
type LoggingT interface {
	T
	Logf(format string, args ...any)
}

// Test takes the steps twice without faults, and then once for each fault that they have room for: a restart after
// each of the operator's writes, the failure of each, the loss of each one's response, downtime during each step,
// and each watch lagging, or cut at each of its events. After each step, the objects that the steps and the operator
// have made must be as they are without faults, but for what differs even then. The first departure fails the test.
//
// It removes those objects after each trial, and refuses a write to any other.
func (f Faults) Test(t LoggingT, steps ...Step) {
	t.Helper()
	summary, err := f.test(steps)
	if err != nil {
		t.Fatalf("%v", err)
		return
	}
	t.Logf("%s", summary)
}

func (f Faults) test(steps []Step) (summary string, err error) {
	switch {
	case f.Config == nil, f.Setup == nil, len(steps) == 0:
		return "", errors.New("kindredtest.Faults needs a Config, a Setup and at least one step")
	case f.Budget < 0:
		return "", fmt.Errorf("kindredtest.Faults has a Budget of %d: give a count, or zero for all", f.Budget)
	}
	e, err := newExperiment(f, steps)
	if err != nil {
		return "", err
	}
	if len(f.RoleFiles) > 0 {
		account, err := grant(e.Config, f.RoleFiles)
		if err != nil {
			return "", err
		}
		defer revoke(account)
		e.operator, e.user = account.Config, account.User
	}
	return e.run()
}
