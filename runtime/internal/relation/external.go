package relation

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
)

// Waker is what a Run hook gets.
type Waker interface {
	Wake(key client.ObjectKey)
	WakeAll()
}

// RunExternal runs the hook of a relation to something outside the cluster, until it returns nil or ctx ends.
func (c *Controller) RunExternal(ctx context.Context, d *Declaration, pace schedule.Pace) {
	guard := c.Guard(cause.Topic{Relation: d.Name})
	wake := waker{c, &schedule.Wakeup{Cause: &cause.Cause{Relation: d.Name, Type: cause.Generic}, Pace: pace, EvenUnknown: true}}
	for backoff := minHookBackoff; ; backoff = min(2*backoff, maxHookBackoff) {
		began := time.Now()
		if guard.call("Run", client.ObjectKey{}, func() error { return d.Run(logr.NewContext(ctx, guard.log), wake) }) {
			return
		}
		if time.Since(began) > maxHookBackoff {
			backoff = minHookBackoff
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			return
		}
	}
}

type waker struct {
	controller *Controller
	wakeup     *schedule.Wakeup
}

func (w waker) Wake(key client.ObjectKey) { w.wake(w.controller.Primary.Normalize(key)) }

func (w waker) WakeAll() { w.wake(object.Keys(w.controller.Primary.All(""))...) }

func (w waker) wake(keys ...client.ObjectKey) {
	w.controller.Observer.Event(observe.Event{Decision: observe.Received, Cause: w.wakeup.Cause})
	w.controller.Scheduler.Wake(w.wakeup, keys...)
}
