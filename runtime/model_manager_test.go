package runtime_test

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

// slowInformer has handlers that lag behind its store.
type slowInformer struct {
	toolscache.SharedIndexInformer
	server *server
}

func (i slowInformer) AddEventHandler(inner toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	lag := func() { i.server.pause(i.server.watchLag / 4) }
	return i.SharedIndexInformer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(obj any, initial bool) { lag(); inner.OnAdd(obj, initial) },
		UpdateFunc: func(before, after any) { lag(); inner.OnUpdate(before, after) },
		DeleteFunc: func(obj any) { lag(); inner.OnDelete(obj) },
	})
}

// draining ends the goroutine that upstream's filter of metadata watches leaks when it is stopped with an event in hand.
func draining(source toolscache.ListerWatcher) toolscache.ListerWatcher {
	inner := toolscache.ToListerWatcherWithContext(source)
	return &toolscache.ListWatch{ListWithContextFunc: inner.ListWithContext, WatchFuncWithContext: func(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
		events, err := inner.WatchWithContext(ctx, opts)
		if err != nil {
			return nil, err
		}
		return drained{events}, nil
	}}
}

type drained struct{ watch.Interface }

func (d drained) Stop() {
	d.Interface.Stop()
	go func() {
		for open := true; open; {
			_, open = <-d.ResultChan()
		}
	}()
}

// unusedManager has the methods that a cluster lacks. Those that no test needs panic.
type unusedManager struct{ manager.Manager }

// modelManager runs controllers on a model cluster, in a synctest bubble.
type modelManager struct {
	unusedManager
	cluster.Cluster
	*server
	controllers []manager.Runnable
	// ctx is the controllers'. The cache outlives it, as in a real manager.
	ctx               context.Context
	cancel, stopCache context.CancelFunc
	running           sync.WaitGroup
	observed          observe.Controller
	began             time.Time

	recordsMu sync.Mutex
	records   []record
}

type record struct {
	observe.Run
	ended time.Duration
}

func newManager(w weather, tweaks ...cluster.Option) *modelManager {
	m := &modelManager{server: newServer(w), began: time.Now()}
	config := &rest.Config{Host: "http://model", QPS: -1, ContentConfig: rest.ContentConfig{ContentType: "application/json"}}
	m.Cluster = must(cluster.New(config, append([]cluster.Option{func(o *cluster.Options) {
		o.Scheme, o.HTTPClient = scheme, &http.Client{Transport: m.server}
		o.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mapper, nil }
		o.Cache.NewInformer = func(source toolscache.ListerWatcher, example apiruntime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
			return slowInformer{toolscache.NewSharedIndexInformer(draining(source), example, resync, indexers), m.server}
		}
	}}, tweaks...)...))
	m.ctx, m.cancel = context.WithCancel(context.Background())
	ctx, stop := context.WithCancel(context.Background())
	m.stopCache = stop
	go func() { must(0, m.Start(ctx)) }()
	go func() {
		for minutes := time.Tick(time.Minute); ; {
			select {
			case <-minutes:
				m.tick()
			case <-ctx.Done():
				return
			}
		}
	}()
	synctest.Wait()
	return m
}

func (m *modelManager) GetLogger() logr.Logger { return logr.Discard() }

func (m *modelManager) GetControllerOptions() config.Controller {
	return config.Controller{SkipNameValidation: new(true), EnableWarmup: new(true)}
}

func (m *modelManager) Add(controller manager.Runnable) error {
	m.controllers = append(m.controllers, controller)
	return nil
}

func (m *modelManager) ObserveController(c observe.Controller) observe.Observer {
	m.observed = c
	return recorder{manager: m}
}

func (m *modelManager) Elected() <-chan struct{} { return nil }

func (m *modelManager) idle() bool { return m.observed.Idle() }

type recorder struct {
	observe.Ignore
	manager *modelManager
}

func (r recorder) End(_ context.Context, run observe.Run) {
	m := r.manager
	if !run.Called {
		return
	}
	m.locked(func() { m.tell("  run of %s for %v: %v", run.Key, run.Causes, run.Err) })
	m.recordsMu.Lock()
	defer m.recordsMu.Unlock()
	m.records = append(m.records, record{run, time.Since(m.began)})
}

// take returns the runs since the last call, and restarts the clock that they are timed by.
func (m *modelManager) take() []record {
	m.recordsMu.Lock()
	defer m.recordsMu.Unlock()
	records := slices.Clone(m.records)
	m.records, m.began = nil, time.Now()
	return records
}

func (m *modelManager) standBy() {
	for _, c := range m.controllers {
		must(0, c.(interface{ Warmup(context.Context) error }).Warmup(m.ctx))
	}
}

func (m *modelManager) lead() {
	for _, c := range m.controllers {
		m.running.Go(func() { must(0, c.Start(m.ctx)) })
	}
	synctest.Wait()
}

// stop lets the model's own goroutines drain. The bubble then fails if any other is left.
func (m *modelManager) stop() {
	m.cancel()
	m.running.Wait()
	m.stopCache()
	pass(time.Hour)
}

// pass moves the bubble's clock on.
func pass(span time.Duration) {
	<-time.After(span)
	synctest.Wait()
}
