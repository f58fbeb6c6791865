package operators

import (
	"context"
	"time"

	flux "github.com/fluxcd/pkg/runtime/controller"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/generated/consumer"
)

const secretIndex = "secret"

// generated makes a function a generated package's Reconciler.
type generated[C, P any] func(C, P) (reconcile.Result, error)

func (f generated[C, P]) Reconcile(ctx C, obj P) (reconcile.Result, error) { return f(ctx, obj) }

// Consumers runs a Consumer when its Secret changes. The result is the Consumer's generation.
func Consumers(mgr manager.Manager, o Operator) error {
	if o.Side == Kindred {
		return consumer.Setup(mgr, generated[*consumer.Context, *benchv1.Consumer](func(_ *consumer.Context, c *benchv1.Consumer) (reconcile.Result, error) {
			return o.Probe.run(c.Name, func() (int, error) { return int(c.Generation), nil })
		}), consumer.WithSources(o.Probe.source()))
	}

	p := newPeer(mgr, o)
	if err := p.index(&benchv1.Consumer{}, secretIndex, consumedSecret); err != nil {
		return err
	}
	opts := []builder.WatchesOption{p.secondaries()}
	if o.Side != Book {
		opts = append(opts, builder.OnlyMetadata)
	}
	return p.controllerFor(&benchv1.Consumer{}).
		Watches(&corev1.Secret{}, p.enqueue(p.consumersOf, always), opts...).
		Complete(reconciler(p, func(_ context.Context, c *benchv1.Consumer) (int, error) { return int(c.Generation), nil }))
}

func consumedSecret(obj client.Object) []string { return []string{obj.(*benchv1.Consumer).Spec.Secret} }

func (p peer) consumersOf(ctx context.Context, secret client.Object) []reconcile.Request {
	var list benchv1.ConsumerList
	p.listPrimaries(ctx, &list, secret, client.MatchingFields{secretIndex: secret.GetName()})
	return requests(list.Items, nil)
}

// EndedWait says when a run stopped waiting.
type EndedWait struct {
	Name string
	At   time.Time
}

// WaitingConsumers has each run wait until its Consumer is enqueued again, on Flux or Kindred.
func WaitingConsumers(workers int, ended chan<- EndedWait) Setup {
	return func(mgr manager.Manager, o Operator) error {
		options := controller.Options{MaxConcurrentReconciles: workers}
		wait := func(run, interrupt context.Context, name string) {
			o.Probe.Runs.Add(1)
			<-interrupt.Done()
			select {
			case ended <- EndedWait{name, time.Now()}:
			case <-run.Done():
			}
		}
		if o.Side == Kindred {
			// Flux's wrapper collapses no bursts, so this side must not either.
			return consumer.Setup(mgr, generated[*consumer.Context, *benchv1.Consumer](func(ctx *consumer.Context, c *benchv1.Consumer) (reconcile.Result, error) {
				interrupt, stop := ctx.UntilEnqueued()
				defer stop()
				wait(ctx, interrupt, c.Name)
				return reconcile.Result{}, nil
			}), consumer.WithControllerOptions(options), consumer.ConfigureSecret(consumer.Debounce(0)))
		}

		p := newPeer(mgr, o)
		if err := p.index(&benchv1.Consumer{}, secretIndex, consumedSecret); err != nil {
			return err
		}
		wrapper := flux.WrapReconciler(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			err := p.Get(ctx, request.NamespacedName, &benchv1.Consumer{}, p.copying)
			if err == nil {
				wait(ctx, flux.GetInterruptContext(ctx), request.Name)
			}
			return reconcile.Result{}, err
		}))
		itself := func(_ context.Context, obj client.Object) []reconcile.Request {
			return []reconcile.Request{{NamespacedName: client.ObjectKeyFromObject(obj)}}
		}
		return builder.ControllerManagedBy(mgr).Named("consumer").WithOptions(options).
			Watches(&benchv1.Consumer{}, mapOnce{wrapper.EnqueueRequestsFromMapFunc("Consumer", itself)}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			Watches(&corev1.Secret{}, mapOnce{wrapper.EnqueueRequestsFromMapFunc("Secret", p.consumersOf)}, builder.OnlyMetadata, p.secondaries()).
			Complete(wrapper)
	}
}

// mapOnce maps only the new state of an update. Flux's handler would notify for both, and the second
// notification could end the wait of the next run.
type mapOnce struct{ handler.EventHandler }

func (h mapOnce) Update(ctx context.Context, e event.UpdateEvent, q queue) {
	h.Create(ctx, event.CreateEvent{Object: e.ObjectNew}, q)
}
