package kindredtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/kindredtest/internal/endstate"
)

// linesShown bounds a diff.
const linesShown = 10

// experiment is one call of [Faults.Test].
type experiment struct {
	Faults
	steps []Step
	admin client.Client
	// operator has the credentials of the managers, and user is set where those are a role's.
	operator *rest.Config
	user     string
	secrets  endstate.Secrets
	// usual has the trials without faults.
	usual []*trial
}

func newExperiment(f Faults, steps []Step) (e *experiment, err error) {
	f.Config = rest.CopyConfig(f.Config)
	f.Config.QPS, f.Config.RateLimiter = -1, nil
	e = &experiment{Faults: f, steps: steps, operator: f.Config}
	e.admin, err = client.New(f.Config, client.Options{Scheme: f.Options.Scheme})
	return e, err
}

func (e *experiment) run() (summary string, err error) {
	if err := e.learnSecrets(); err != nil {
		return "", err
	}
	for range 2 {
		if err := e.learn(); err != nil {
			return "", err
		}
	}
	all := plan(e.usual[0], e.usual[1], e.Seed)
	chosen := all
	switch {
	case len(all) == 0:
		return "", errors.New("the operator writes nothing in these steps, so there is nothing to compare")
	case e.Only != "":
		i := slices.IndexFunc(all, func(f fault) bool { return f.String() == e.Only })
		if i < 0 {
			return "", fmt.Errorf("seed %d has no fault %q, but these:\n%s", e.Seed, e.Only, join(all, "\n"))
		}
		chosen = all[i : i+1]
	case e.Budget > 0:
		chosen = all[:min(e.Budget, len(all))]
	}

	var missed []fault
	for _, f := range chosen {
		struck, err := e.try(f)
		if err != nil {
			return "", fmt.Errorf("seed %d, fault in %s\n%w\nto replay it, set Seed: %d, Only: %q", e.Seed, f, err, e.Seed, f)
		} else if !struck {
			missed = append(missed, f)
		}
	}
	summary = fmt.Sprintf("seed %d: the operator withstood %d of %d faults", e.Seed, len(chosen)-len(missed), len(all))
	if left := len(all) - len(chosen); left > 0 {
		summary += fmt.Sprintf("; %d were not tried", left)
	}
	if len(missed) > 0 {
		summary += "; the moment for these did not come again:\n" + join(missed, "\n")
	}
	return summary, nil
}

// learn adds a trial without faults.
func (e *experiment) learn() error {
	t, err := e.runTrial(fault{step: -1})
	if err != nil {
		return fmt.Errorf("trial %d without faults: %w", len(e.usual)+1, err)
	}
	e.usual = append(e.usual, t)
	return nil
}

func (e *experiment) try(f fault) (struck bool, err error) {
	t, err := e.runTrial(f)
	if err != nil {
		return false, err
	}
	if _, lines := e.diff(t); len(lines) == 0 {
		return t.hasStruck(), nil
	}
	// The trials so far may have agreed by chance, as on a time within one second. A later one will not.
	if err := e.learn(); err != nil {
		return false, err
	}
	step, lines := e.diff(t)
	if len(lines) == 0 {
		return t.hasStruck(), nil
	}
	if more := len(lines) - linesShown; more > 0 {
		lines = append(lines[:linesShown], fmt.Sprintf("and %d more", more))
	}
	return false, fmt.Errorf("after step %d, the state is not what it is without faults:\n  %s", step+1, strings.Join(lines, "\n  "))
}

func (e *experiment) diff(t *trial) (step int, lines []string) {
	c := endstate.Comparison{Ignore: e.Ignore, Secrets: &e.secrets}
	for _, usual := range e.usual {
		c.Usual = append(c.Usual, usual.history)
	}
	return c.Diff(t.history)
}

// learnSecrets takes the values of those that no trial makes, which an operator may copy too.
func (e *experiment) learnSecrets() error {
	ctx, cancel := context.WithTimeout(context.Background(), defaultTimeout)
	defer cancel()
	clientset, err := corev1client.NewForConfig(e.Config)
	if err != nil {
		return err
	}
	list, err := clientset.Secrets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, secret := range list.Items {
		for _, value := range secret.Data {
			e.secrets.Add(value)
		}
	}
	return nil
}
