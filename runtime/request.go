package runtime

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// effect is what a request does to its object.
type effect int

const (
	creates effect = iota
	updates
	deletes
	// obscures changes objects without returning them.
	obscures
)

// request is a write about to be sent. send leaves the response in obj.
type request struct {
	obj          client.Object
	effect       effect
	precondition string
	dryRun       []string
	send         func() error
}

func (req request) conditional() bool { return req.effect == creates || req.precondition != "" }

func (c *runClient) write(req request) error {
	gvk, err := c.GroupVersionKindFor(req.obj)
	if err != nil {
		return err
	}
	e, d := c.run.engine, c.run.draft
	send := func() error { return c.record(gvk, req.send, req) }
	switch {
	case len(req.dryRun) > 0:
		// It stores nothing, but an update's answer is as good as a read from the server.
		if err = d.restoreAfter(req.obj, req.send); err == nil && req.effect == updates {
			c.run.saw(e.byKind[gvk.GroupKind()], req.obj)
		}
		return err
	case req.obj.GetName() == "" && req.obj.GetGenerateName() == "":
		return req.send()
	case req.effect == updates && gvk.GroupKind() == e.primary.gvk.GroupKind() && !c.run.released() &&
		e.primary.normalize(client.ObjectKeyFromObject(req.obj)) == c.run.key:
		return d.keep(req.obj, req.precondition, send)
	}
	if err = send(); !apierrors.IsAlreadyExists(err) {
		return err
	}
	switch unseen := c.run.sawExisting(e.byKind[gvk.GroupKind()], client.ObjectKeyFromObject(req.obj)); {
	case apierrors.IsNotFound(unseen):
		// It has gone since, perhaps with no event. Or the refusal is a webhook's, and comes again.
		return send()
	case unseen != nil && !apierrors.IsForbidden(unseen):
		return fmt.Errorf("reading the %s that exists already: %w", gvk.Kind, unseen)
	}
	return err
}

// errNoAnswer stands for the result of a request that panicked.
var errNoAnswer = errors.New("the request did not return")

// record calls send with a write for each of its objects in the ledgers.
func (c *runClient) record(gvk schema.GroupVersionKind, send func() error, requests ...request) (err error) {
	e := c.run.engine
	stores := e.storesOf(gvk, true)
	err = errNoAnswer
	for _, req := range requests {
		key := client.ObjectKeyFromObject(req.obj)
		w := &write{precondition: req.precondition, conditional: req.conditional(), generateName: req.obj.GetGenerateName()}
		// What reveal finds may be another writer's doing, so that write is nobody's own.
		if !c.run.released() && req.effect != obscures {
			w.by = c.run.key
		}
		for _, s := range stores {
			s.begin(key, w)
		}
		// Deferred, because wake-ups that are parked on this write must outlive a panic.
		defer func() {
			out := outcomeOf(req, err)
			answered := out.version != ""
			if err == nil && req.effect == obscures {
				out = c.reveal(gvk, key)
			}
			out.at = time.Now()
			w.outcome.Store(out)
			for _, s := range stores {
				s.finish(key, client.ObjectKeyFromObject(req.obj), receipt{write: w, filed: true, written: s.snapshot(req.obj, gvk)})
			}
			if answered {
				c.run.saw(e.byKind[gvk.GroupKind()], req.obj)
			}
			e.scheduler.resume(w)
		}()
	}
	return send()
}

// reveal asks what a write such as an eviction has left. Otherwise no event could settle it, and
// reads would go to the server for as long as the ledger keeps it.
func (c *runClient) reveal(gvk schema.GroupVersionKind, key client.ObjectKey) *outcome {
	ctx, cancel := c.run.detached()
	defer cancel()
	current, err := c.run.engine.liveMetadata(ctx, gvk, key)
	return &outcome{version: current.GetResourceVersion(), deleted: apierrors.IsNotFound(err), unknown: client.IgnoreNotFound(err) != nil}
}

func outcomeOf(req request, err error) *outcome {
	obj := req.obj
	switch {
	case err != nil:
		var status apierrors.APIStatus
		refused := errors.As(err, &status) && status.Status().Code/100 == 4 && status.Status().Code != http.StatusRequestTimeout
		return &outcome{unknown: !refused}
	case req.effect == obscures:
		return &outcome{unknown: true}
	case req.effect == deletes:
		return &outcome{deleted: true, uid: obj.GetUID()}
	case obj.GetDeletionTimestamp() != nil && len(obj.GetFinalizers()) == 0 && ptr.Deref(obj.GetDeletionGracePeriodSeconds(), 0) == 0:
		// Removing the last finalizer deletes the object, and is answered with its old version.
		return &outcome{deleted: true, gone: true, uid: obj.GetUID()}
	case obj.GetResourceVersion() == req.precondition:
		return &outcome{}
	}
	return &outcome{version: obj.GetResourceVersion()}
}
