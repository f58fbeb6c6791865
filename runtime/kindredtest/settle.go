package kindredtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

const (
	pollInterval = 10 * time.Millisecond
	// runsShown bounds the runs that a timeout's message lists.
	runsShown = 5
)

// Settle waits until the controllers have seen every write made before the call, and every write
// that those led to, and have nothing left to do. After [Manager.Timeout] it fails the test and says
// what is behind. It fails at once after a hook's panic, or for a permission that the manager's role lacks.
//
// A pending RequeueAfter, or a retry more than a second away, counts as nothing to do. Settle cannot
// foresee events from outside the cluster or an optional CRD being noticed, and it does not wait for
// the runs of controllers that kindred did not set up.
func (m *Manager) Settle(t T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), m.Timeout)
	defer cancel()
	if err := m.WaitUntilSettled(ctx); err != nil {
		t.Fatalf("%v", err)
	}
}

// WaitUntilSettled is [Manager.Settle] with a context and an error in place of a test.
func (m *Manager) WaitUntilSettled(ctx context.Context) error {
	caughtUp := func(i *informer) error { return i.behind(ctx, "") }
	if err := m.wait(ctx, caughtUp); err != nil || !m.Recheck {
		return err
	}

	var extra Runs
	m.collectExtraRuns(&extra)
	for _, c := range m.observed() {
		c.RunAll()
	}
	err := m.wait(ctx, caughtUp)
	m.collectExtraRuns(nil)
	extra = slices.DeleteFunc(extra, func(run Run) bool {
		return !slices.ContainsFunc(run.Writes, func(w Write) bool { return w.Err == nil })
	})
	if len(extra) == 0 {
		return err
	}
	lines := []string{"not converged: with nothing changed, one more run still writes. Does the reconciler count on its own write's event?"}
	for _, run := range extra {
		lines = append(lines, fmt.Sprintf("%s %s (controller %s): %s", run.GVK.Kind, object.KeyString(run.Key), run.Controller, run.Writes))
	}
	return errors.Join(errors.New(strings.Join(lines, "\n")), err)
}

func (m *Manager) collectExtraRuns(into *Runs) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.extraRuns = into
}

// wait returns after the first round in which the controllers are idle and each informer passes the check.
func (m *Manager) wait(ctx context.Context, check func(*informer) error) error {
	var behind error
	for pause := time.Millisecond; ; pause = min(2*pause, pollInterval) {
		m.mu.Lock()
		stopped := m.stopped
		m.mu.Unlock()
		if stopped != nil {
			return errors.Join(stopped, m.report(true))
		}

		err := m.round(ctx, check)
		if failed := m.report(true); err == nil || failed != nil {
			return failed
		}
		if m.SkipDelays {
			for _, c := range m.observed() {
				c.SkipDelays()
			}
		}
		// A round that was cut short says less than the one before it.
		if behind == nil || ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
			behind = err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			runs := m.Runs()
			return fmt.Errorf("not settled (%w):\n%w\nlatest runs:\n%s", ctx.Err(), behind, runs[max(0, len(runs)-runsShown):])
		}
	}
}

// Idle reports whether no controller is starting or running, or has work queued. Unlike [Manager.Settle], it
// does not mind what the watches have yet to deliver.
func (m *Manager) Idle() bool { return busy(m.observed()) == nil }

// round returns what is behind, if anything. The controllers are idle at both of its ends and
// nothing wakes them in between, so they cannot have written anything that its lists missed.
func (m *Manager) round(ctx context.Context, check func(*informer) error) error {
	before := m.activity.Load()
	m.mu.Lock()
	started, informers, controllers := m.started, slices.Clone(m.informers), slices.Clone(m.controllers)
	m.mu.Unlock()
	if !started {
		return errors.New("the manager has not been started")
	}

	if err := busy(controllers); err != nil {
		// A watch that cannot start is the usual reason, and says more.
		return errors.Join(err, inParallel(informers, func(i *informer) error { return i.syncFailure(ctx) }))
	}
	if err := inParallel(informers, check); err != nil {
		return err
	}
	if err := busy(controllers); err != nil {
		return err
	}
	if m.activity.Load() != before {
		return errors.New("events or runs keep coming")
	}
	return nil
}

func busy(controllers []observe.Controller) error {
	var errs []error
	for _, c := range controllers {
		if !c.Idle() {
			errs = append(errs, fmt.Errorf("controller %s is starting, running, or has work queued", c.Describe().Name))
		}
	}
	return errors.Join(errs...)
}

func inParallel(informers []*informer, check func(*informer) error) error {
	errs := make([]error, len(informers))
	var checks sync.WaitGroup
	for n, i := range informers {
		checks.Go(func() {
			// A stopped informer will never catch up, and nothing depends on it.
			if err := check(i); err != nil && !i.IsStopped() {
				errs[n] = fmt.Errorf("watch of %s: %w", i.kind, err)
			}
		})
	}
	checks.Wait()
	return errors.Join(errs...)
}
