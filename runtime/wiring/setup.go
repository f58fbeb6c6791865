package wiring

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/engine"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
)

// Func is a typed Reconcile or Finalize.
type Func[P client.Object] = func(*runtime.Run, P) (reconcile.Result, error)

// Setup adds a controller whose lifecycle kindred owns: it fetches the primary, keeps the finalizer
// and saves the status. finalize is needed only where the controller has a finalizer.
func Setup[P client.Object](mgr manager.Manager, c Controller[P], reconcile, finalize Func[P], opts ...runtime.Option) error {
	return engine.Register(mgr, c.erase(), codeOf(reconcile, finalize), collect(opts))
}

// Adopt adds a controller around an existing reconciler, which keeps its own lifecycle.
func Adopt[P client.Object](mgr manager.Manager, c Controller[P], r reconcile.Reconciler, opts ...runtime.Option) error {
	return engine.Register(mgr, c.erase(), engine.Code{Plain: r}, collect(opts))
}

// From returns the run of the named controller that ctx belongs to. It panics outside one.
func From(ctx context.Context, controller string) *runtime.Run {
	run := engine.From(ctx)
	if run == nil || run.Controller() != controller {
		panic(fmt.Sprintf("kindred: From needs the context of a run of controller %q: "+
			"register the reconciler with Adopt, or in a unit test pass it the result of NewContext", controller))
	}
	return publish(run)
}

// NewRun returns a run for a unit test. Its handles read through c, which may be a fake client.
func NewRun[P client.Object](ctx context.Context, c client.Client, declared Controller[P], obj P, opts ...runtime.Option) *runtime.Run {
	return publish(engine.NewRun(ctx, c, declared.erase(), collect(opts), obj))
}

// RunOnce takes obj through the whole lifecycle once, in a unit test.
func RunOnce[P client.Object](ctx context.Context, c client.Client, declared Controller[P], reconcile, finalize Func[P], obj P, opts ...runtime.Option) (reconcile.Result, error) {
	return engine.RunOnce(ctx, c, declared.erase(), codeOf(reconcile, finalize), collect(opts), obj)
}

func codeOf[P client.Object](typedReconcile, typedFinalize Func[P]) engine.Code {
	erase := func(call Func[P]) func(*engine.Run, client.Object) (reconcile.Result, error) {
		return func(run *engine.Run, obj client.Object) (reconcile.Result, error) { return call(publish(run), obj.(P)) }
	}
	return engine.Code{Reconcile: erase(typedReconcile), Finalize: erase(typedFinalize)}
}

func publish(run *engine.Run) *runtime.Run {
	return &runtime.Run{Context: run, Primary: runtime.Signal(run.Signal(cause.Topic{Relation: cause.Primary}))}
}

func collect(opts []runtime.Option) *engine.Options {
	o := &engine.Options{}
	for _, apply := range opts {
		apply(o)
	}
	return o
}

// Configure applies options to every kind of a relation.
func Configure(name string, opts ...runtime.RelationOption) runtime.Option {
	return ConfigureKind(name, Kind{}, opts...)
}

// ConfigureKind applies options to one kind of a relation.
func ConfigureKind(name string, kind Kind, opts ...runtime.RelationOption) runtime.Option {
	return func(o *engine.Options) {
		o.Relations = append(o.Relations, engine.RelationOptions{Topic: cause.Topic{Relation: name, GVK: kind.GVK}, Apply: func(s *relation.Settings) {
			for _, apply := range opts {
				apply(s)
			}
		}})
	}
}
