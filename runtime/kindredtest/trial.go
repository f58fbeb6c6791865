package kindredtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/kindredtest/internal/endstate"
	"github.com/kindred-gen/kindred/runtime/kindredtest/internal/sandbox"
)

// timerRounds bounds how often a step's timers are fired, for an operator that changes something each time.
const timerRounds = 10

// trial is one pass through the steps, with a fault or none.
type trial struct {
	*experiment
	fault   fault
	sandbox *sandbox.Sandbox
	steady  sets.Set[string]
	// process is nil while the operator is down.
	process *process

	// history and events have an entry for each step. events counts those of each kind's watches.
	history endstate.History
	events  []map[schema.GroupKind]int
	// lagged is set once the fault has held back or lost an event.
	lagged bool

	// mu guards the rest.
	mu sync.Mutex
	// writes has those of the operator that the API server has accepted, for each step so far.
	writes [][]sandbox.Write
	// matched counts the accepted writes that fit the fault's point.
	matched int
	// struck is set once that write has had its mishap.
	struck bool
}

// process is one life of the operator.
type process struct {
	*Manager
	// life ends when the process is killed.
	life   context.Context
	kill   context.CancelFunc
	result chan error
}

func (e *experiment) runTrial(f fault) (t *trial, err error) {
	t = &trial{experiment: e, fault: f, sandbox: sandbox.New(e.admin, e.secrets.Add), writes: make([][]sandbox.Write, 1)}
	if len(e.usual) >= 2 {
		t.steady = steadyNames(e.usual[0], e.usual[1])
	}
	// Deferred, because an assertion in a step may end the goroutine.
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), defaultTimeout)
		defer cancel()
		if err = errors.Join(err, t.stop(), t.sandbox.Clear(ctx)); err != nil {
			err = errors.New(e.secrets.Redact(err.Error()))
		}
	}()
	return t, t.takeSteps()
}

func (t *trial) takeSteps() error {
	c, err := client.New(t.sandbox.Enter(t.Config, nil), client.Options{Scheme: t.admin.Scheme(), Mapper: t.admin.RESTMapper()})
	if err != nil {
		return err
	}
	for n, step := range t.steps {
		err := t.take(n, step, c)
		// Whatever else has gone wrong has most likely followed from that.
		if err = cmp.Or(t.sandbox.Trespass(), err); err != nil {
			return fmt.Errorf("step %d: %w", n+1, err)
		}
	}
	return nil
}

func (t *trial) take(n int, step Step, c client.Client) error {
	ctx, cancel := context.WithTimeout(context.Background(), defaultTimeout)
	defer cancel()
	var f fault
	if t.fault.step == n {
		f = t.fault
	}
	if n > 0 {
		t.mu.Lock()
		t.writes = append(t.writes, nil)
		t.mu.Unlock()
	} else if err := t.settle(ctx); err != nil {
		return err
	}

	watches := t.watches()
	before := countEvents(watches)
	for _, i := range watches[f.lag.kind] {
		i.gate.hold()
	}
	if f.down {
		if err := t.stop(); err != nil {
			return err
		}
	}
	if err := step(ctx, c); err != nil {
		return err
	}
	if !f.lag.kind.Empty() {
		if err := t.trickle(ctx, f.lag, watches[f.lag.kind]); err != nil {
			return err
		}
	}
	if err := t.converge(ctx); err != nil {
		return err
	}

	events := countEvents(watches)
	for kind, count := range before {
		events[kind] -= count
	}
	state, err := t.sandbox.Objects(ctx)
	t.history, t.events = append(t.history, state), append(t.events, events)
	return err
}

// converge settles, and fires timers until that changes nothing, so that no state depends on how much time has passed.
func (t *trial) converge(ctx context.Context) error {
	err := t.settle(ctx)
	for round := 0; err == nil && round < timerRounds; round++ {
		changes, struck := t.sandbox.Changes(), t.hasStruck()
		if t.process.FireTimers() == 0 {
			break
		}
		if err = t.settle(ctx); changes == t.sandbox.Changes() && struck == t.hasStruck() {
			break
		}
	}
	return err
}

// settle starts the operator whenever it is down or has been killed.
func (t *trial) settle(ctx context.Context) error {
	for {
		if t.process == nil {
			if err := t.start(); err != nil {
				return err
			}
		}
		err := t.process.wait(ctx, func(i *informer) error { return t.behind(ctx, i) })
		if t.process.life.Err() == nil {
			t.sandbox.Listed()
			return err
		}
		if err := errors.Join(t.process.report(true), t.stop()); err != nil {
			return err
		}
	}
}

func (t *trial) behind(ctx context.Context, i *informer) error {
	return i.behind(ctx, t.sandbox.Version(t.kindOf(i)))
}

func (t *trial) start() error {
	opts := t.Options
	opts.LeaderElection = false
	if opts.Client.Cache != nil {
		// A manager leaves its own cache in there.
		opts.Client.Cache = new(*opts.Client.Cache)
	}
	if opts.MapperProvider == nil {
		opts.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return t.admin.RESTMapper(), nil }
	}
	p := &process{result: make(chan error, 1)}
	p.life, p.kill = context.WithCancel(context.Background())
	config := t.sandbox.Enter(t.operator, func(w sandbox.Write, send func() (*http.Response, error)) (*http.Response, error) {
		return t.intercept(p, w, send)
	})
	var err error
	if p.Manager, err = newManager(config, opts, t.user); err == nil {
		p.gated, p.SkipDelays = true, true
		err = t.Setup(p.Manager)
	}
	if err != nil {
		p.kill()
		return fmt.Errorf("setting up the operator: %w", err)
	}
	go func() { p.result <- p.Start(p.life) }()
	t.process = p
	return nil
}

func (t *trial) stop() error {
	p := t.process
	if p == nil {
		return nil
	}
	t.process = nil
	p.kill()
	return errors.Join(<-p.result, p.report(false))
}
