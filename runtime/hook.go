package runtime

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// guard calls a relation's hooks, so that their errors and panics stay within it.
type guard struct {
	log                        logr.Logger
	controller, relation, kind string
	// stopping reports whether a cancellation is the manager's doing.
	stopping func() bool
}

// call reports whether the hook succeeded.
func (g guard) call(hook string, key client.ObjectKey, call func() error) (ok bool) {
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
		if ok = err == nil; !ok && (!errors.Is(err, context.Canceled) || !g.stopping()) {
			hookErrorsTotal.WithLabelValues(g.controller, g.relation, g.kind, hook).Inc()
			g.log.Error(err, "Hook failed", "hook", hook, "object", keyString(key))
		}
	}()
	err = call()
	return err == nil
}

// external is a relation to something outside the cluster, and the [Waker] for its Run hook.
type external struct {
	settings
	engine *engine
	name   string
	hook   func(context.Context, Waker) error
}

// serve runs the hook until it returns nil or ctx ends.
func (x *external) serve(ctx context.Context) {
	guard := x.engine.newGuard(x.name, "")
	for backoff := minHookBackoff; ; backoff = min(2*backoff, maxHookBackoff) {
		began := time.Now()
		if guard.call("Run", client.ObjectKey{}, func() error { return x.hook(logr.NewContext(ctx, guard.log), x) }) {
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

func (x *external) Wake(key client.ObjectKey) { x.wake(x.engine.primary.normalize(key)) }

func (x *external) WakeAll() { x.wake(x.engine.primary.keys("")...) }

func (x *external) wake(keys ...client.ObjectKey) {
	s := &x.engine.scheduler
	eventsTotal.WithLabelValues(x.engine.name, x.name, "", "received").Inc()
	s.wake(&wakeup{
		cause:     &Cause{Relation: x.name, Type: Generic},
		steps:     []step{{at: s.tick()}},
		pace:      x.pace,
		strangers: true,
	}, keys...)
}
