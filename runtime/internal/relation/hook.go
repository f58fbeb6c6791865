package relation

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/watch"
)

const (
	minHookBackoff = 5 * time.Millisecond
	maxHookBackoff = time.Minute
)

// Guard calls a relation's hooks, so that their errors and panics stay within it.
type Guard struct {
	controller *Controller
	topic      cause.Topic
	log        logr.Logger
}

// Guard returns the guard of a relation, or of the primary's predicates.
func (c *Controller) Guard(topic cause.Topic) Guard {
	return Guard{c, topic, c.Log.WithValues("relation", topic.Relation)}
}

// call reports whether the hook succeeded.
func (g Guard) call(hook string, key client.ObjectKey, call func() error) (ok bool) {
	var err error
	defer func() {
		panicked := recover()
		if panicked != nil {
			err = fmt.Errorf("panic: %v\n%s", panicked, debug.Stack())
		}
		if ok = err == nil; !ok && (!errors.Is(err, context.Canceled) || !g.controller.Stopping()) {
			g.controller.Observer.HookFailed(observe.HookFailure{Topic: g.topic, Hook: hook, Key: key, Err: err, Panicked: panicked != nil})
			g.log.Error(err, "Hook failed", "hook", hook, "object", object.KeyString(key))
		}
	}()
	err = call()
	return err == nil
}

// Passes applies the user's predicates. One that panics has not said no.
func (g Guard) Passes(predicates []predicate.Predicate, ev *watch.Event) bool {
	for _, p := range predicates {
		pass := true
		g.call("Predicate", ev.Key, func() error {
			switch {
			case ev.Before == nil:
				pass = p.Create(event.CreateEvent{Object: ev.After, IsInInitialList: ev.Initial})
			case ev.After == nil:
				pass = p.Delete(event.DeleteEvent{Object: ev.Before, DeleteStateUnknown: ev.Relisted})
			default:
				pass = p.Update(event.UpdateEvent{ObjectOld: ev.Before, ObjectNew: ev.After})
			}
			return nil
		})
		if !pass {
			return false
		}
	}
	return true
}

func (r *Relation) passToHandle(key client.ObjectKey, d *delta) {
	if r.Handle != nil && !d.resync {
		r.handling.add(task{key: key}, d.change())
	}
}

// callHandle is the handling queue's work.
func (r *Relation) callHandle(ctx context.Context, t task, d *delta) (retry *delta) {
	if r.guard.call("Handle", t.key, func() error { return r.Handle(ctx, r.changeForHook(t.key, d)) }) {
		return nil
	}
	return d
}

func (r *Relation) changeForHook(key client.ObjectKey, d *delta) cause.Change[client.Object] {
	before, after := d.ends()
	return cause.Change[client.Object]{GVK: r.Kind.GVK, Key: key, Type: d.changeType(), Old: r.forHook(before), New: r.forHook(after)}
}

// forHook returns a copy of the type that the hooks declare, so that none can change the cache.
func (r *Relation) forHook(obj client.Object) client.Object {
	if obj == nil {
		return nil
	}
	if r.MetadataOnly {
		obj = object.MetadataOf(obj, r.Kind.GVK)
	}
	return object.Copy(obj, r.Kind.GVK)
}
