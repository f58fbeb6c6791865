package runtime_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

func gapsBetween(runs []record) (gaps []time.Duration) {
	for i := 1; i < len(runs); i++ {
		gaps = append(gaps, runs[i].ended-runs[i-1].ended)
	}
	return gaps
}

func TestEveryTakesTheEarliestTimer(t *testing.T) {
	const every = 10 * time.Minute
	c := withStatus
	c.Every = func(*App) time.Duration { return every }
	for name, run := range map[string]struct {
		requeue, longest time.Duration
		err              error
	}{
		"success":             {longest: every * 11 / 10},
		"Waiting":             {longest: every * 11 / 10, err: kindred.Waiting("Slow", "")},
		"a later requeue":     {longest: every * 11 / 10, requeue: time.Hour},
		"a sooner one":        {longest: time.Minute, requeue: time.Minute},
		"one beside a stall":  {longest: time.Minute, requeue: time.Minute, err: kindred.Stalled("Stuck", "")},
		"a backoff past that": {longest: every * 11 / 10, err: errors.New("no")},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, c, func(*kindred.Run, *App) (reconcile.Result, error) {
				return reconcile.Result{RequeueAfter: run.requeue}, run.err
			}, func(t *testing.T, m *modelManager) {
				pass(time.Hour)
				m.take()
				pass(5 * time.Hour)
				gaps := gapsBetween(m.take())
				shortest, longest := slices.Min(gaps), slices.Max(gaps)
				if longest > run.longest || shortest < run.longest*9/11 || (shortest == longest) != (run.requeue == time.Minute) {
					t.Errorf("%d runs, from %v to %v apart", len(gaps)+1, shortest, longest)
				}
			})
		})
	}
}

func TestWaitingAndStalledAreNeverRetried(t *testing.T) {
	for _, outcome := range []error{kindred.Waiting("Slow", ""), kindred.Stalled("Stuck", "")} {
		bubble(t, withStatus, func(*kindred.Run, *App) (reconcile.Result, error) { return reconcile.Result{}, outcome }, func(t *testing.T, m *modelManager) {
			if pass(5 * time.Hour); len(m.take()) > 0 {
				t.Error("it ran again")
			}
		})
	}
}

func TestEveryFollowsAnIntervalThatTheRunHasWritten(t *testing.T) {
	for name, c := range map[string]wiring.Controller[*App]{"status=auto": withStatus, "status=manual": {}} {
		c.Every = func(app *App) time.Duration { return time.Duration(len(app.Spec.Team)) * time.Minute }
		staging{controller: c}.play(t, func(s *stage) {
			s.during(func(run *kindred.Run, app *App) {
				app.Spec.Team = "a"
				s.ok(run.Client().Update(run, app))
			})
			s.forget()
			pass(90 * time.Second)
			s.wantCount("runs with "+name, len(s.take()), 1)
		})
	}
}
