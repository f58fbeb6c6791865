// Package kindredtest lets a test wait until a manager's controllers have seen every earlier write
// and gone idle, and then list their runs, what caused them and what they wrote. Such a test needs
// no sleep and no polling, and it can assert that something did not happen.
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
// [NewManagerWithRole] tests the generated role too, and [Faults] what restarts, failed requests and bad watches do.
//
// It needs a real API server, such as envtest's. For a unit test with the fake client, see the
// generated package's NewContext.
package kindredtest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/internal/roles"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	toolscache "k8s.io/client-go/tools/cache"
)

const defaultTimeout = time.Minute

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
	// Recheck has [Manager.Settle] run each object once more, and fail if the API server accepts a write of that
	// run. That catches a reconciler that counts on its own write's event. Such runs are left out of [Manager.Runs].
	Recheck bool
	// SkipDelays has [Manager.Settle] start at once the retries and debounced runs that it would wait for. A
	// failure that only time mends then outlasts its retries, and a burst may cause more runs.
	SkipDelays bool
	// AllowPanics keeps a hook's panic from failing the test. Set it before the manager starts.
	AllowPanics bool

	// account is set where the manager has one of its own.
	account *roles.Account
	// gated gives each informer a gate.
	gated       bool
	newInformer func(toolscache.ListerWatcher, runtime.Object, time.Duration, toolscache.Indexers) toolscache.SharedIndexInformer
	// activity counts whatever may lead to a write: handled events, new handlers and runs.
	activity atomic.Uint64

	mu          sync.Mutex
	informers   []*informer
	controllers []observe.Controller
	runs        Runs
	// extraRuns is set during a recheck.
	extraRuns *Runs
	failures  []*failure
	started   bool
	// stopped is set once Start has returned.
	stopped error
}

var _ observe.Host = (*Manager)(nil)

// NewManager is manager.New for tests. Unless opts says otherwise, it serves no metrics, and
// controller names may repeat, so that every test can have a manager of its own.
func NewManager(config *rest.Config, opts manager.Options) (*Manager, error) {
	return newManager(config, opts, "")
}

// newManager makes one that, given a user, fails where that user lacks a permission.
func newManager(config *rest.Config, opts manager.Options, user string) (*Manager, error) {
	m := &Manager{Timeout: defaultTimeout, newInformer: opts.Cache.NewInformer}
	if user != "" {
		config = rest.CopyConfig(config)
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return denials{next, user, m} })
	}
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
	if m.gated {
		i.gate = &gate{source: i.source, example: example.DeepCopyObject()}
	}
	i.SharedIndexInformer = m.newInformer(i.tapped(), example, resync, indexers)
	if m.gated {
		_ = i.SetWatchErrorHandlerWithContext(toolscache.DefaultWatchErrorHandler) // It fails only once the informer runs.
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.informers = append(m.informers, i)
	m.activity.Add(1)
	return i
}

// Start runs the manager until ctx ends, as any manager does. Tests use [Manager.StartFor].
func (m *Manager) Start(ctx context.Context) error {
	m.mu.Lock()
	m.started = true
	m.mu.Unlock()

	err := m.Manager.Start(ctx)
	if m.account != nil {
		revoke(m.account)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.stopped = errors.Join(errors.New("the manager has stopped"), err)
	return err
}

// StartFor runs the manager in the background until the test ends or stop is called, and fails the
// test if the manager fails or a hook panics. Call it after Setup.
func (m *Manager) StartFor(t T) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- m.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-result; err != nil {
			t.Errorf("the manager failed: %v", err)
		}
		if err := m.report(false); err != nil {
			t.Errorf("%v", err)
		}
	})
	t.Cleanup(stop)
	return stop
}

// FireTimers runs the objects that wait for a RequeueAfter, an every= or a retry, and counts them. Call
// [Manager.Settle] before, so that the timers are set, and after, for the runs.
func (m *Manager) FireTimers() (fired int) {
	for _, c := range m.observed() {
		fired += c.FireTimers()
	}
	return fired
}

func (m *Manager) observed() []observe.Controller {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.controllers)
}
