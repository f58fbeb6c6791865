package runtime

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Status gives the runtime a primary's status. See [AutoStatus].
type Status[P client.Object] interface {
	statusCodec
	of(P)
}

type statusCodec interface {
	fits(obj client.Object) bool
	equal(a, b client.Object) bool
	encode(obj client.Object) (jsonObject, error)
	decode(obj client.Object, status jsonObject) error
}

// AutoStatus has the status in the given field saved after each run.
func AutoStatus[P client.Object, S any](field func(P) *S) Status[P] { return statusField[P, S](field) }

type statusField[P client.Object, S any] func(P) *S

func (statusField[P, S]) of(P) {}

func (statusField[P, S]) fits(obj client.Object) bool {
	_, ok := obj.(P)
	return ok
}

// equal is only a shortcut past encoding. Unlike apimachinery's, this one accepts unexported fields.
func (field statusField[P, S]) equal(a, b client.Object) bool {
	return reflect.DeepEqual(field(a.(P)), field(b.(P)))
}

func (field statusField[P, S]) encode(obj client.Object) (jsonObject, error) {
	data, err := json.Marshal(field(obj.(P)))
	if err != nil {
		return nil, err
	}
	var status jsonObject
	return status, utiljson.Unmarshal(data, &status)
}

func (field statusField[P, S]) decode(obj client.Object, status jsonObject) error {
	data, err := json.Marshal(status)
	if err != nil {
		return err
	}
	var fresh S
	if err := utiljson.Unmarshal(data, &fresh); err != nil {
		return err
	}
	*field(obj.(P)) = fresh
	return nil
}

// draft is a run's copy of its primary, whose status is saved when the run ends.
type draft struct {
	run    *Run
	status statusCodec
	obj    client.Object

	// mu guards the rest, and lets one write of the primary go at a time.
	mu sync.Mutex
	// base is the server's state that obj derives from. It is never changed in place.
	base client.Object
	// generation is the one that the run was given, or has written since on top of that.
	generation int64
	saving     bool
}

func (d *draft) latest() (client.Object, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.base, nil
}

// keep sends a request for the primary, and carries the unsaved status over to the response's. That
// would overwrite it in the run's own copy, and from any other would pass for another writer's.
func (d *draft) keep(obj client.Object, precondition string, send func() error) error {
	if d == nil {
		return send()
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.saving {
		return send()
	}
	var base, mine jsonObject
	var err error
	if obj == d.obj {
		if base, mine, err = d.changes(); err != nil {
			return err
		}
	}
	if err := send(); err != nil {
		return err
	}
	// A no-op leaves the version as it was.
	stored := obj.GetResourceVersion() != d.base.GetResourceVersion() && obj.GetUID() == d.base.GetUID()
	// A provable write causes no run, so this one has to answer for the generation it makes, or ask for another.
	switch made := obj.GetGeneration(); {
	case precondition == "" || !stored || made <= d.generation:
	case precondition == d.base.GetResourceVersion() && d.base.GetGeneration() == d.generation && made == d.generation+1:
		d.generation = made
	default:
		d.run.engine.rerun(d.run.key, d.run.dequeuedAt)
	}
	if obj != d.obj {
		if !stored {
			return nil
		}
		if obj, err = d.typed(obj); err != nil || obj == nil {
			return err
		}
		if d.status.equal(d.base, obj) {
			d.base = obj.DeepCopyObject().(client.Object)
			return nil
		}
		if base, mine, err = d.changes(); err != nil {
			return err
		}
	}
	if stored {
		d.base = obj.DeepCopyObject().(client.Object)
	}
	if obj == d.obj && equality.Semantic.DeepEqual(base, mine) {
		return nil
	}
	theirs, err := d.status.encode(obj)
	if err != nil {
		return err
	}
	return d.status.decode(d.obj, mergeStatus(base, mine, theirs))
}

// typed returns the primary that a write has left, or nil where it has since gone. The response to an
// apply, or to a write of metadata or of an unstructured object, does not hold the typed status.
func (d *draft) typed(response client.Object) (client.Object, error) {
	if d.status.fits(response) {
		return response, nil
	}
	ctx, cancel := d.run.detached()
	defer cancel()
	obj, err := d.run.fetchLive(ctx)
	if obj == nil || obj.GetUID() != response.GetUID() {
		return nil, err
	}
	return obj, nil
}

// restoreAfter sends a dry run. Its response must neither replace the unsaved status nor get saved.
func (d *draft) restoreAfter(obj client.Object, send func() error) error {
	if d == nil || obj != d.obj {
		return send()
	}
	mine, err := d.status.encode(obj)
	if err != nil {
		return err
	}
	return cmp.Or(send(), d.status.decode(obj, mine))
}

// changes returns nil, nil where the status is as it was.
func (d *draft) changes() (base, mine jsonObject, err error) {
	if d.status.equal(d.base, d.obj) {
		return nil, nil, nil
	}
	if base, err = d.status.encode(d.base); err != nil {
		return nil, nil, err
	}
	mine, err = d.status.encode(d.obj)
	return base, mine, err
}

// save writes what the run changed in the status, and returns the latest state that it knows.
func (d *draft) save() (client.Object, error) {
	run := d.run
	d.mu.Lock()
	base, mine, err := d.changes()
	latest := d.base
	d.saving = true
	d.mu.Unlock()
	if err != nil || equality.Semantic.DeepEqual(base, mine) {
		return latest, err
	}
	ctx, cancel := run.detached()
	defer cancel()
	latest, err = run.amend(ctx, latest, func(current client.Object) (client.Object, error) {
		theirs, err := d.status.encode(current)
		merged := mergeStatus(base, mine, theirs)
		if err != nil || equality.Semantic.DeepEqual(merged, theirs) {
			return current, err
		}
		saved, patch, err := run.lockedPatch(current, jsonObject{}, jsonObject{"status": withRemovals(merged, theirs)})
		if err != nil {
			return nil, err
		}
		return saved, run.client.Status().Patch(ctx, saved, patch)
	})
	if apierrors.IsNotFound(err) {
		err = fmt.Errorf("does the installed CRD have the status subresource? %w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("saving the status: %w", err)
	}
	return latest, nil
}

// lockedPatch returns a merge patch that applies only to current's version, which also ties it to
// current's UID, and an object for the response. Unlike an update, a patch keeps the fields, outside
// lists, that a newer CRD has and this binary does not know.
func (r *Run) lockedPatch(current client.Object, metadata, body jsonObject) (client.Object, client.Patch, error) {
	metadata["resourceVersion"] = current.GetResourceVersion()
	body["metadata"] = metadata
	data, err := json.Marshal(body)
	response := r.engine.primary.kind.New()
	response.SetNamespace(r.key.Namespace)
	response.SetName(r.key.Name)
	return response, client.RawPatch(types.MergePatchType, data), err
}
