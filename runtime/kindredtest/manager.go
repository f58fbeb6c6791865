// Package kindredtest lets a test wait until a manager's controllers have seen every earlier write
// and gone idle, and then list their runs and what caused them. Such a test needs no sleep and no
// polling, and it can assert that something did not happen.
//
//	mgr, err := kindredtest.NewManager(config, manager.Options{Scheme: scheme})
//	...
//	err = store.Setup(mgr, reconciler)
//	mgr.StartFor(t)
//
//	err = c.Update(ctx, catalog)
//	mgr.Settle(t)
//	runs := mgr.TakeRuns()
//
// It needs a real API server, such as envtest's. For a unit test with the fake client, see the
// generated package's NewContext.
package kindredtest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/runtime/internal/observe"
	toolscache "k8s.io/client-go/tools/cache"
)

// T is what this package needs of a test. *testing.T and GinkgoT() both have it.
type T interface {
	Helper()
	Cleanup(func())
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Manager is a controller-runtime manager that observes the controllers set up on it.
// Pass it to Setup or Adopt as it is: a manager wrapped once more is not observed.
type Manager struct {
	manager.Manager

	// Timeout bounds [Manager.Settle]. It starts as one minute.
	Timeout time.Duration

	newInformer func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer
	// activity counts whatever may lead to a write: handled events, new handlers and runs.
	activity atomic.Uint64

	mu          sync.Mutex
	informers   []*informer
	controllers []observe.Controller
	runs        Runs
	started     bool
	// stopped is set once Start has returned.
	stopped error
}

var _ observe.Host = (*Manager)(nil)

// NewManager is manager.New for tests. Unless opts says otherwise, it serves no metrics, and
// controller names may repeat, so that every test can have a manager of its own.
func NewManager(config *rest.Config, opts manager.Options) (*Manager, error) {
	m := &Manager{Timeout: time.Minute, newInformer: opts.Cache.NewInformer}
	if m.newInformer == nil {
		m.newInformer = toolscache.NewSharedIndexInformer
	}
	opts.Cache.NewInformer = m.NewInformer
	opts.Metrics.BindAddress = cmp.Or(opts.Metrics.BindAddress, "0")
	opts.Controller.SkipNameValidation = cmp.Or(opts.Controller.SkipNameValidation, new(true))

	var err error
	if m.Manager, err = manager.New(config, opts); err != nil {
		return nil, err
	}
	return m, nil
}

// NewInformer makes an informer that [Manager.Settle] waits for. The manager's own cache uses it
// already. Give it to every further cache: cache.Options{NewInformer: mgr.NewInformer}.
func (m *Manager) NewInformer(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	i := newInformer(source, example, &m.activity)
	i.SharedIndexInformer = m.newInformer(i.tapped(), example, resync, indexers)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.informers = append(m.informers, i)
	m.activity.Add(1)
	return i
}

// ObserveController is called by Setup and Adopt.
func (m *Manager) ObserveController(c observe.Controller) observe.Observer {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.controllers = append(m.controllers, c)
	return recorder{Manager: m}
}

type recorder struct {
	observe.Ignore
	*Manager
}

func (r recorder) End(_ context.Context, run Run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if run.Called {
		r.runs = append(r.runs, run)
	}
	r.activity.Add(1)
}

// Start runs the manager until ctx ends, as any manager does. Tests use [Manager.StartFor].
func (m *Manager) Start(ctx context.Context) error {
	m.mu.Lock()
	m.started = true
	m.mu.Unlock()

	err := m.Manager.Start(ctx)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.stopped = errors.Join(errors.New("the manager has stopped"), err)
	return err
}

// StartFor runs the manager in the background until the test ends or stop is called, and fails the
// test if the manager fails. Call it after Setup.
func (m *Manager) StartFor(t T) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- m.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-result; err != nil {
			t.Errorf("the manager failed: %v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// Runs returns the runs that have ended since the last [Manager.TakeRuns], oldest first.
func (m *Manager) Runs() Runs {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.runs)
}

// TakeRuns returns what [Manager.Runs] would, and clears the list.
func (m *Manager) TakeRuns() Runs {
	m.mu.Lock()
	defer m.mu.Unlock()
	runs := m.runs
	m.runs = nil
	return runs
}
