package kindredtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

const (
	pollInterval = 10 * time.Millisecond
	// runsShown bounds the runs that a timeout's message lists.
	runsShown = 5
)

// Settle waits until the controllers have seen every write made before the call, and every write
// that those led to, and have nothing left to do. After [Manager.Timeout] it fails the test and says
// what is behind.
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
	var behind error
	for {
		m.mu.Lock()
		stopped := m.stopped
		m.mu.Unlock()
		if stopped != nil {
			return stopped
		}

		err := m.round(ctx)
		if err == nil {
			return nil
		}
		// A round that was cut short says less than the one before it.
		if behind == nil || ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
			behind = err
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			runs := m.Runs()
			return fmt.Errorf("not settled (%w):\n%w\nlatest runs:\n%s", ctx.Err(), behind, runs[max(0, len(runs)-runsShown):])
		}
	}
}

// Idle reports whether no controller is starting or running, or has work queued. Unlike [Manager.Settle], it
// does not mind what the watches have yet to deliver.
func (m *Manager) Idle() bool {
	m.mu.Lock()
	controllers := slices.Clone(m.controllers)
	m.mu.Unlock()
	return busy(controllers) == nil
}

// round returns what is behind, if anything. The controllers are idle at both of its ends and
// nothing wakes them in between, so they cannot have written anything that its lists missed.
func (m *Manager) round(ctx context.Context) error {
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
	if err := inParallel(informers, func(i *informer) error { return i.behind(ctx) }); err != nil {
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
