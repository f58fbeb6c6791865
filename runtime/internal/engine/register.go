package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-logr/logr"
	eventsv1 "k8s.io/client-go/kubernetes/typed/events/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kindred-gen/kindred/runtime/internal/lifecycle"
	"github.com/kindred-gen/kindred/runtime/internal/loops"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
)

// Register adds the controller to the manager.
func Register(mgr manager.Manager, d Declaration, code Code, o *Options) error {
	config, gvk := o.Controller, d.Kind.GVK
	config.MaxConcurrentReconciles = cmp.Or(config.MaxConcurrentReconciles,
		mgr.GetControllerOptions().GroupKindConcurrency[gvk.GroupKind().String()], d.Workers)
	if config.Logger.GetSink() == nil {
		config.Logger = mgr.GetLogger()
	}
	// The same keys as upstream's builder gives, for the sake of existing log queries.
	log := config.Logger.WithValues("controller", d.Name, "controllerGroup", gvk.Group, "controllerKind", gvk.Kind)
	if config.LogConstructor != nil {
		log = config.LogConstructor(nil)
	}
	config.DefaultFromConfig(mgr.GetControllerOptions())

	narrow, err := newNarrowCaches(mgr, d)
	if err != nil {
		return fmt.Errorf("controller %s: %w", d.Name, err)
	}
	e := assemble(d, code, o, mgr.GetClient(), mgr.GetAPIReader(), mgr.GetCache(), narrow, log)
	if err := e.validate(); err != nil {
		return fmt.Errorf("controller %s: %w", d.Name, err)
	}
	// As the API server names a field manager.
	e.children.Manager, _, _ = strings.Cut(cmp.Or(mgr.GetConfig().UserAgent, rest.DefaultKubernetesUserAgent()), "/")
	if d.Conditions != nil && !e.Adopted {
		events, err := eventsv1.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
		if err != nil {
			return fmt.Errorf("controller %s: %w", d.Name, err)
		}
		e.lifecycle.Events = &lifecycle.Recorder{Client: events.RESTClient(), Controller: d.Name, Workers: max(config.MaxConcurrentReconciles, 1)}
	}
	observers := observe.Observers{observe.NewMetrics(e.Describe()), loops.New(d.Name, e.Log)}
	config.Reconciler, config.LogConstructor, e.prioritize = e, e.logFor, ptr.Deref(config.UsePriorityQueue, true)
	// It comes before any source starts, and late enough for hosts that are attached after Setup.
	config.NewQueue = func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
		e.Scheduler.Open(name, limiter, e.prioritize)
		for _, host := range observe.Attached(mgr) {
			observers = append(observers, host.ObserveController(e))
		}
		e.Observer, e.Scheduler.Observer = observers, observers
		return e.queue()
	}
	ctrl, err := controller.NewUnmanaged(d.Name, config)
	if err != nil {
		return err
	}
	for _, src := range append([]source.Source{watches{e}}, o.Sources...) {
		if err := ctrl.Watch(src); err != nil {
			return err
		}
	}
	if host, ok := mgr.(observe.Host); ok {
		observers = append(observers, host.ObserveController(e))
	}
	if o.Expose != nil {
		*o.Expose = ctrl
	}
	// Last, because a manager that is running starts it at once.
	return mgr.Add(ctrl)
}

// logFor puts a run's first cause in its logger, with which controller-runtime also logs its error.
func (e *engine) logFor(request *reconcile.Request) logr.Logger {
	if request == nil {
		return e.Log
	}
	log, values := e.Log, make([]any, 0, 8)
	if construct := e.options.Controller.LogConstructor; construct != nil {
		log = construct(request)
	} else {
		values = append(values, e.declared.Kind.GVK.Kind, klog.KRef(request.Namespace, request.Name), "namespace", request.Namespace, "name", request.Name)
	}
	if run := e.Scheduler.Running(request.NamespacedName); run != nil {
		values = append(values, "cause", e.causesOf(run)[0].String())
	}
	return log.WithValues(values...)
}

func (e *engine) queue() schedule.Queue {
	return schedule.Queue{
		Scheduler: e.Scheduler, Normalize: e.Primary.Normalize,
		BeforeGet: func() {
			if e.synced.Load() {
				e.activation.Do(e.activate)
			}
		},
		AfterShutDown: func() {
			e.start.Do(func() {})
			e.activation.Do(func() {})
			e.background.Wait()
		},
	}
}

// watches is the source through which controller-runtime starts the engine. Informers made any
// earlier would hold up the whole manager when a permission is missing.
type watches struct{ *engine }

func (s watches) String() string { return "kindred relations of " + s.Name }

func (s watches) Start(ctx context.Context, _ workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	s.start.Do(func() {
		s.ctx = ctx
		for _, c := range s.narrow {
			s.background.Go(func() { _ = c.Start(ctx) }) // It fails only when started twice.
		}
		s.view.Start(ctx, &s.background)
	})
	return nil
}

func (s watches) WaitForSync(ctx context.Context) error {
	var troubles []error
	for _, f := range s.feeds {
		if !f.source.Watched {
			continue
		}
		select {
		case <-f.source.Ready():
		case <-ctx.Done():
			troubles = append(troubles, f.source.Trouble())
		}
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	err := errors.Join(troubles...)
	s.synced.Store(err == nil)
	return err
}
