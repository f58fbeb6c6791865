package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/lifecycle"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/outcome"
	"github.com/kindred-gen/kindred/runtime/internal/relation"
	"github.com/kindred-gen/kindred/runtime/internal/schedule"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// Run is one reconcile, and its context.
type Run struct {
	context.Context
	*schedule.Run

	engine *engine
	client client.Client
	aware  view.Client
	// Under Setup, draft is set before the user's code runs. Otherwise primary returns the object that handles start from.
	draft   *lifecycle.Draft
	primary func() (client.Object, error)
	ensured sync.Map

	// mu guards writes.
	mu     sync.Mutex
	writes []observe.Write
}

func (e *engine) newRun(ctx context.Context, scheduled *schedule.Run) *Run {
	r := &Run{Context: ctx, Run: scheduled, engine: e}
	r.aware = view.Client{Client: e.view.Client, View: &e.view, Actor: &r.Actor, Primary: r}
	r.client = &r.aware
	return r
}

type runKey struct{}

// From returns the run that ctx belongs to, or nil.
func From(ctx context.Context) *Run {
	run, _ := ctx.Value(runKey{}).(*Run)
	return run
}

// Value implements [context.Context].
func (r *Run) Value(key any) any {
	if key == (runKey{}) {
		return r
	}
	return r.Context.Value(key)
}

// Controller returns its name.
func (r *Run) Controller() string { return r.engine.Name }

// Client returns the manager's client, made aware of this run.
func (r *Run) Client() client.Client { return r.client }

// Reader returns what reads one kind of a relation for this run.
func (r *Run) Reader(topic cause.Topic) (_ relation.Reader, err error) {
	reader := relation.Reader{Relation: r.engine.relations[topic], Context: r, Actor: &r.Actor}
	if r.draft != nil {
		reader.Primary = r.draft.Stored()
	} else {
		reader.Primary, err = r.primary()
	}
	return reader, err
}

// Fetch never looks on the server for a primary that the cache lacks: it may have moved to another replica's shard.
func (r *Run) Fetch(ctx context.Context) (obj client.Object, err error) {
	source := r.engine.Primary
	if !source.Watched {
		return source.Fetch(ctx, &r.Actor, r.Key)
	}
	if obj, err = source.ReadCached(ctx, &r.Actor, r.Key); obj != nil {
		r.Got(source.Kind.GVK.GroupKind(), r.Key, obj)
	}
	return obj, err
}

// GetLive implements [lifecycle.Run].
func (r *Run) GetLive(ctx context.Context, obj client.Object) error {
	return r.engine.Primary.GetLive(ctx, &r.Actor, obj)
}

// Left implements [view.Primary]. A primary that the controller has just created is on its way in.
func (r *Run) Left(t object.Type, key client.ObjectKey) bool {
	source := r.engine.Primary
	return !r.Known && t == source.Type && key == r.Key && source.Get(key) == nil && !source.Created(key)
}

// Around implements [view.Primary].
func (r *Run) Around(gvk schema.GroupVersionKind, obj client.Object, req *view.Request, send func() error) error {
	if r.draft == nil || gvk.GroupKind() != r.engine.declared.Kind.GVK.GroupKind() || r.Released() {
		if err := send(); err != nil || req == nil || req.DryRun || req.Effect > view.Updates || req.Interim {
			return err
		}
		return r.checkSeen(gvk.GroupKind(), obj)
	}
	return r.draft.Around(obj, req, r.engine.Primary.Normalize(client.ObjectKeyFromObject(obj)) == r.Key, send)
}

// Again implements [lifecycle.Run].
func (r *Run) Again(after time.Duration) {
	switch e := r.engine; {
	case !e.Primary.Watched:
	case after == 0:
		e.rerun(r.Key)
	default:
		e.queue().AddAfter(reconcile.Request{NamespacedName: r.Key}, after)
	}
}

// Call implements [lifecycle.Run].
func (r *Run) Call(draft *lifecycle.Draft, finalize bool) lifecycle.Report {
	user := r.engine.code.Reconcile
	if r.draft = draft; finalize {
		user = r.engine.code.Finalize
	}
	return r.call(func() (reconcile.Result, error) { return user(r, draft.Object) })
}

func (r *Run) call(user func() (reconcile.Result, error)) lifecycle.Report {
	returned := false
	defer func() {
		if !returned {
			r.End()
		}
	}()
	result, err := user()
	returned = true
	out := lifecycle.Report{Called: true, Result: result, Err: err, Cut: r.End()}
	if out.Cut && errors.Is(err, context.Canceled) {
		log.FromContext(r).V(1).Info("Run superseded")
		out.Err, out.Superseded = nil, true
	} else if errors.Is(err, context.Canceled) && errors.Is(r.Err(), context.Canceled) {
		// The manager is stopping, and the next leader runs every primary.
		out.Err, out.Cut = nil, true
	}
	return out
}

// Writing implements [view.Primary].
func (r *Run) Writing(w observe.Write) {
	if !r.Released() {
		r.engine.Observer.Send(r.Context, w)
	}
}

// Wrote implements [view.Primary].
func (r *Run) Wrote(w observe.Write) {
	if r.Released() {
		return
	}
	r.mu.Lock()
	r.writes = append(r.writes, w)
	r.mu.Unlock()
	r.engine.Observer.Write(r.Context, w)
}

// causesOf gives a run that nothing has woken its timer as the cause.
func (e *engine) causesOf(run *schedule.Run) cause.List {
	if len(run.Causes) == 0 {
		return cause.List{{Relation: cause.Primary, GVK: e.declared.Kind.GVK, Key: run.Key, Type: cause.Requeued}}
	}
	return run.Causes
}

var errPanicked = errors.New("the reconciler panicked")

// Reconcile is what controller-runtime's workers call.
func (e *engine) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	scheduled := e.Scheduler.Running(key)
	if scheduled == nil {
		return reconcile.Result{}, errors.New("kindred controllers reconcile only what their queue hands out")
	}
	if err := e.Primary.Covers(key.Namespace); err != nil {
		if _, reported := e.uncovered.LoadOrStore(key.Namespace, true); !reported {
			log.FromContext(ctx).Error(err, "Ignoring keys in this namespace")
		}
		return reconcile.Result{}, nil
	}
	if len(e.options.Predicates) > 0 {
		defer func() {
			version := e.Primary.Version(key)
			e.claims.change(key, func(c *claim) {
				// The event that ends the row comes after the store has lost the primary.
				if e.Primary.Get(key) != nil {
					c.ranOn = version
				}
			})
		}()
	}
	return e.serve(ctx, scheduled)
}

func (e *engine) serve(ctx context.Context, scheduled *schedule.Run) (reconcile.Result, error) {
	scheduled.Causes = e.causesOf(scheduled)
	record := observe.Run{Controller: e.Name, GVK: e.declared.Kind.GVK, Key: scheduled.Key, Causes: scheduled.Causes.Values(), Began: time.Now()}
	r, finished := e.newRun(e.Observer.Begin(ctx, record), scheduled), false
	// A panic goes on to controller-runtime, which has the settings for it.
	record.Called, record.Err = true, errPanicked
	defer func() {
		e.endRun(scheduled, finished)
		r.mu.Lock()
		record.Took, record.Writes = time.Since(record.Began), slices.Clip(r.writes)
		r.mu.Unlock()
		e.Observer.End(r.Context, record)
	}()

	var out lifecycle.Report
	var err error
	if e.Adopted {
		// Read at the first use of a handle, so that it is no older than what the reconciler has fetched.
		r.primary = sync.OnceValues(func() (client.Object, error) {
			obj := e.declared.Kind.New()
			return obj, r.client.Get(r, r.Key, obj)
		})
		out = r.call(func() (reconcile.Result, error) {
			return e.code.Plain.Reconcile(r, reconcile.Request{NamespacedName: r.Key})
		})
	} else {
		out, err = e.lifecycle.Serve(r, r.Key)
	}

	finished = out.Called && out.Err == nil && !out.Cut && ctx.Err() == nil
	record.Called, record.Result, record.Err, record.Superseded = out.Called, out.Result, out.Err, out.Superseded
	// Where no condition shows it, a missing object stays an error.
	if class, _ := outcome.Of(out.Err); class == outcome.Waiting || class == outcome.Stalled || class == outcome.NotFound && !e.Adopted && e.declared.Conditions != nil {
		log.FromContext(r).V(1).Info("Run has ended early", "because", out.Err.Error())
		record.Err, record.Outcome = nil, out.Err
	}
	if err != nil && record.Err != nil {
		// The run's error may be terminal, and this one has to be retried.
		record.Err = fmt.Errorf("%w (after: %s)", err, record.Err.Error())
	} else if err != nil {
		record.Err = err
	}
	return record.Result, record.Err
}
