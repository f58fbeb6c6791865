package lifecycle

import (
	"cmp"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/status"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// Draft is a run's copy of its primary. With status=auto, its status is saved when the run ends.
type Draft struct {
	// Object is the one that the user's code gets.
	Object client.Object
	// Confirmed is set where the API server has shown the primary to this run, in adding the finalizer.
	Confirmed bool
	lifecycle *Lifecycle
	run       Run

	// mu guards the rest, and lets one request for the primary go at a time.
	mu sync.Mutex
	// base is the server's state that Object derives from. It is never changed in place.
	base client.Object
	// generation is the one that the run was given, or has written since on top of that.
	generation int64
	saving     bool
	// conditions is set while the user's code runs, under conditions=auto.
	conditions *conditionWatch
	// announced is Ready as it was stored when the run began.
	announced metav1.Condition
}

// newDraft carries over what an earlier run could not save, so that it is not lost.
func (l *Lifecycle) newDraft(run Run, stored client.Object) (*Draft, error) {
	d := &Draft{Object: object.Copy(stored, l.Kind.GVK), lifecycle: l, run: run, base: stored, generation: stored.GetGeneration()}
	d.announced = l.readiness(d.Object)
	if unsaved := l.note(stored).unsaved; unsaved != nil {
		return d, d.rebase(*unsaved, stored)
	}
	return d, nil
}

// Stored returns the primary that handles start from. They follow it as it is stored, as the indexes do:
// what a run names only in memory is not watched.
func (d *Draft) Stored() client.Object {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.base
}

// change is what a run has done to the status.
type change struct{ base, mine status.Object }

// changes returns nil where the status is as it was.
func (d *Draft) changes() (*change, error) {
	codec := d.lifecycle.Status
	if codec.equal(d.base, d.Object) {
		return nil, nil
	}
	base, err := codec.encode(d.base)
	if err != nil {
		return nil, err
	}
	mine, err := codec.encode(d.Object)
	return &change{base, mine}, err
}

// rebase gives the run's object the status of another state, with the change on top.
func (d *Draft) rebase(c change, onto client.Object) error {
	codec := d.lifecycle.Status
	theirs, err := codec.encode(onto)
	if err != nil {
		return err
	}
	return codec.decode(d.Object, codec.schema().Merge(c.base, c.mine, theirs))
}

// Around makes a request of the run's client that fills obj: a read where req is nil. ownKey is set where it is
// for the primary.
func (d *Draft) Around(obj client.Object, req *view.Request, ownKey bool, send func() error) error {
	updates := req != nil && req.Effect == view.Updates && ownKey
	if d.lifecycle.Status == nil || obj != d.Object && !updates || req != nil && !req.DryRun && !updates {
		return send()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.saving {
		return send()
	}
	d.revealConditions()
	defer d.markConditions()
	switch {
	case req == nil:
		return d.keep(obj, "", send)
	case !req.DryRun:
		return d.keep(obj, req.Precondition, send)
	case obj != d.Object:
		return send()
	}
	// The response to a dry run must neither replace the unsaved status nor get saved.
	mine, err := d.lifecycle.Status.encode(obj)
	if err != nil {
		return err
	}
	return cmp.Or(send(), d.lifecycle.Status.decode(obj, mine))
}

// keep carries the unsaved status over to the response's. That would overwrite it in the run's own copy,
// and from any other would pass for another writer's.
func (d *Draft) keep(obj client.Object, precondition string, send func() error) error {
	unsaved, err := d.changes()
	if err != nil {
		return err
	}
	if err := send(); err != nil {
		return err
	}
	// A no-op leaves the version as it was.
	stored := obj.GetResourceVersion() != d.base.GetResourceVersion() && obj.GetUID() == d.base.GetUID()
	// A proven write causes no run, so this one has to answer for the generation it makes, or ask for another.
	switch made := obj.GetGeneration(); {
	case precondition == "" || !stored || made <= d.generation:
	case precondition == d.base.GetResourceVersion() && d.base.GetGeneration() == d.generation && made == d.generation+1:
		d.generation = made
	default:
		d.run.Again(0)
	}
	own := obj == d.Object
	if !own {
		if !stored {
			return nil
		}
		if obj, err = d.whole(obj); err != nil || obj == nil {
			return err
		}
	}
	untouched := own && unsaved == nil || !own && d.lifecycle.Status.equal(d.base, obj)
	if stored {
		d.base = obj.DeepCopyObject().(client.Object)
	}
	if untouched {
		return nil
	}
	return d.rebase(*cmp.Or(unsaved, &change{}), obj)
}

// whole returns the primary that a write has left, or nil where it has since gone. The response to an
// apply, or to a write of metadata or of an unstructured object, does not hold the typed status.
func (d *Draft) whole(response client.Object) (client.Object, error) {
	if d.lifecycle.Status.fits(response) {
		return response, nil
	}
	ctx, cancel := detached(d.run)
	defer cancel()
	obj, err := d.run.Fetch(ctx)
	if obj == nil || obj.GetUID() != response.GetUID() {
		return nil, err
	}
	return obj, nil
}
