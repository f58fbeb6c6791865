package engine

import (
	"cmp"
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
)

// forUnitTest returns a controller with no cache, which reads through c, and a run of obj.
func forUnitTest(ctx context.Context, c client.Client, d Declaration, code Code, o *Options, obj client.Object) (*engine, *schedule.Run) {
	e := assemble(d, code, o, c, c, nil, nil, log.FromContext(ctx))
	e.ctx, e.Observer, e.lifecycle.Impatient = ctx, observe.Observers{}, true
	run := &schedule.Run{Known: true}
	run.Key = client.ObjectKeyFromObject(obj)
	for i := range o.Causes {
		run.Causes = append(run.Causes, &o.Causes[i])
	}
	return e, run
}

// NewRun returns a run for a unit test.
func NewRun(ctx context.Context, c client.Client, d Declaration, o *Options, obj client.Object) *Run {
	e, scheduled := forUnitTest(ctx, c, d, Code{}, o, obj)
	r := e.newRun(ctx, scheduled)
	// As in a cluster, handles do not follow what the run changes in memory.
	stored := object.Copy(obj, d.Kind.GVK)
	r.client, r.primary = c, func() (client.Object, error) { return stored, nil }
	return r
}

// RunOnce takes the stored object of obj's name through the whole lifecycle, and then reads it into obj, if it is still there.
func RunOnce(ctx context.Context, c client.Client, d Declaration, code Code, o *Options, obj client.Object) (reconcile.Result, error) {
	e, scheduled := forUnitTest(ctx, c, d, code, o, obj)
	if err := c.Get(ctx, scheduled.Key, d.Kind.New()); err != nil {
		return reconcile.Result{}, fmt.Errorf("RunOnce starts from the object that the client holds: %w", err)
	}
	result, err := e.serve(ctx, scheduled)
	fresh := d.Kind.New()
	if unread := c.Get(ctx, scheduled.Key, fresh); unread != nil {
		return result, cmp.Or(err, client.IgnoreNotFound(unread))
	}
	object.Assign(obj, fresh)
	return result, err
}

// NotifyInTest tells a unit test's run that its object has been enqueued again. It reports false for any other run.
func (r *Run) NotifyInTest(c cause.Cause) bool {
	if r.engine.Primary.Watched {
		return false
	}
	for _, d := range r.engine.declared.Relations {
		if d.Name == c.Relation && c.GVK.Empty() && len(d.Kinds) > 0 {
			c.GVK = d.Kinds[0].Kind.GVK
		}
	}
	r.Record(&c)
	r.Notify(&c)
	return true
}
