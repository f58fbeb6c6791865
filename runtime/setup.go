package runtime

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Setup adds a controller whose lifecycle kindred owns: it fetches the primary, keeps the finalizer
// and saves the status. finalize is needed only where the controller has a finalizer.
func Setup[P client.Object](mgr manager.Manager, c Controller[P], reconcile, finalize func(*Run, P) (reconcile.Result, error), opts ...Option) error {
	return register(mgr, c, &engine{serve: (&lifecycle[P]{c, reconcile, finalize}).serve}, opts)
}

// Adopt adds a controller around an existing reconciler, which keeps its own lifecycle.
func Adopt[P client.Object](mgr manager.Manager, c Controller[P], r reconcile.Reconciler, opts ...Option) error {
	return register(mgr, c, &engine{adopted: true, serve: func(run *Run) (report, error) {
		// Read at the first use of a handle, so that it is no older than what the reconciler has fetched.
		run.object = sync.OnceValues(func() (client.Object, error) {
			obj := c.Kind.New()
			return obj, run.client.Get(run, run.key, obj)
		})
		return run.call(func() (reconcile.Result, error) {
			return r.Reconcile(run, reconcile.Request{NamespacedName: run.key})
		}), nil
	}}, opts)
}

// Observer is a manager that follows its controllers, as kindredtest's does.
type Observer interface {
	// ObserveController is called by Setup and Adopt. idle reports whether the controller has started
	// and has no work, not counting RequeueAfter timers and retries that are over a second away.
	ObserveController(name string, idle func() bool) (onRun func(RunRecord))
}

// RunRecord describes a run of the user's code that has ended.
type RunRecord struct {
	Controller string
	Key        client.ObjectKey
	Causes     []Cause
	Result     reconcile.Result
	Err        error
	Superseded bool
}

func collect(opts []Option) *options {
	o := &options{}
	for _, apply := range opts {
		apply(o)
	}
	return o
}

func register[P client.Object](mgr manager.Manager, c Controller[P], e *engine, opts []Option) error {
	o, gvk := collect(opts), c.Kind.GVK
	e.client, e.live, e.cache = mgr.GetClient(), mgr.GetAPIReader(), mgr.GetCache()

	config := o.controller
	config.MaxConcurrentReconciles = cmp.Or(config.MaxConcurrentReconciles,
		mgr.GetControllerOptions().GroupKindConcurrency[gvk.GroupKind().String()], c.Workers)
	if config.Logger.GetSink() == nil {
		config.Logger = mgr.GetLogger()
	}
	if config.LogConstructor == nil {
		// The same keys as upstream's builder gives, for the sake of existing log queries.
		base := config.Logger.WithValues("controller", c.Name, "controllerGroup", gvk.Group, "controllerKind", gvk.Kind)
		config.LogConstructor = func(request *reconcile.Request) logr.Logger {
			if request == nil {
				return base
			}
			return base.WithValues(gvk.Kind, klog.KRef(request.Namespace, request.Name), "namespace", request.Namespace, "name", request.Name)
		}
	}
	e.log = config.LogConstructor(nil)

	wire(e, c, o)
	if err := e.validate(o); err != nil {
		return fmt.Errorf("controller %s: %w", c.Name, err)
	}
	config.Reconciler, config.NewQueue = e, e.newQueue
	config.DefaultFromConfig(mgr.GetControllerOptions())
	ctrl, err := controller.NewUnmanaged(c.Name, config)
	if err != nil {
		return err
	}
	for _, src := range append([]source.Source{watches{e}}, o.sources...) {
		if err := ctrl.Watch(src); err != nil {
			return err
		}
	}
	if observer, ok := mgr.(Observer); ok {
		e.onRun = observer.ObserveController(c.Name, e.idle)
	}
	if o.expose != nil {
		*o.expose = ctrl
	}
	// Last, because a manager that is running starts it at once.
	return mgr.Add(ctrl)
}

// NewRun returns a run for a unit test. Its handles read through c, which may be a fake client.
func NewRun[P client.Object](ctx context.Context, c client.Client, declared Controller[P], obj P, opts ...Option) *Run {
	o, e := collect(opts), &engine{client: c, live: c, log: log.FromContext(ctx), ctx: ctx}
	wire(e, declared, o)
	run := e.newRun(client.ObjectKeyFromObject(obj))
	run.Context, run.client = ctx, c
	// As in a cluster, handles do not follow what the run changes in memory.
	stored := copyOf(obj, declared.Kind.GVK)
	run.object = func() (client.Object, error) { return stored, nil }
	for i := range o.causes {
		run.causes = append(run.causes, &o.causes[i])
	}
	return run
}

// Notify tells a run from [NewRun] that its object has been enqueued again. The cause's GVK may be
// left out, and is then the relation's first kind.
func Notify(ctx context.Context, cause Cause) {
	run, ok := ctx.Value(runKey{}).(*Run)
	if !ok || run.engine.cache != nil {
		panic("kindred: Notify needs a context from NewContext")
	}
	for _, l := range run.engine.handles {
		if l.name == cause.Relation && cause.GVK.Empty() {
			cause.GVK = l.kinds[0].GVK
		}
	}
	run.record(&cause)
	run.notify(&cause)
}
