package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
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
	send         func() error
}

func (c *runClient) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	return c.write(request{obj, creates, "", func() error { return c.Client.Create(ctx, obj, opts...) }})
}

func (c *runClient) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return c.write(request{obj, updates, obj.GetResourceVersion(), func() error { return c.Client.Update(ctx, obj, opts...) }})
}

func (c *runClient) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.patch(obj, patch, updates, func(raw client.Patch) error { return c.Client.Patch(ctx, obj, raw, opts...) })
}

func (c *runClient) Apply(ctx context.Context, config apiruntime.ApplyConfiguration, opts ...client.ApplyOption) error {
	return c.apply(config, updates, func() error { return c.Client.Apply(ctx, config, opts...) })
}

func (c *runClient) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return c.write(request{obj, deletes, "", func() error { return c.Client.Delete(ctx, obj, opts...) }})
}

func (c *runClient) DeleteAllOf(ctx context.Context, obj client.Object, opts ...client.DeleteAllOfOption) error {
	gvk, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	all := newMetadata(gvk)
	all.Namespace = (&client.DeleteAllOfOptions{}).ApplyOptions(opts).Namespace
	return c.write(request{all, obscures, "", func() error { return c.Client.DeleteAllOf(ctx, obj, opts...) }})
}

func (c *runClient) Status() client.SubResourceWriter {
	return &subResourceWriter{c, c.Client.Status(), updates}
}

func (c *runClient) SubResource(name string) client.SubResourceClient {
	inner := c.Client.SubResource(name)
	writer := &subResourceWriter{c, inner, obscures}
	if name == "status" {
		writer.effect = updates
	}
	return struct {
		client.SubResourceReader
		client.SubResourceWriter
	}{inner, writer}
}

type subResourceWriter struct {
	client *runClient
	inner  client.SubResourceWriter
	effect effect
}

// effectWith accounts for a separate body, which gets the response in the object's place.
func (w *subResourceWriter) effectWith(separateBody bool) effect {
	if separateBody {
		return obscures
	}
	return w.effect
}

func (w *subResourceWriter) Create(ctx context.Context, obj, body client.Object, opts ...client.SubResourceCreateOption) error {
	return w.client.write(request{obj, obscures, "", func() error { return w.inner.Create(ctx, obj, body, opts...) }})
}

func (w *subResourceWriter) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	effect := w.effectWith((&client.SubResourceUpdateOptions{}).ApplyOptions(opts).SubResourceBody != nil)
	return w.client.write(request{obj, effect, obj.GetResourceVersion(), func() error { return w.inner.Update(ctx, obj, opts...) }})
}

func (w *subResourceWriter) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	if (&client.SubResourcePatchOptions{}).ApplyOptions(opts).SubResourceBody != nil {
		return w.client.write(request{obj, obscures, "", func() error { return w.inner.Patch(ctx, obj, patch, opts...) }})
	}
	return w.client.patch(obj, patch, w.effect, func(raw client.Patch) error { return w.inner.Patch(ctx, obj, raw, opts...) })
}

func (w *subResourceWriter) Apply(ctx context.Context, config apiruntime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
	effect := w.effectWith((&client.SubResourceApplyOptions{}).ApplyOpts(opts).SubResourceBody != nil)
	return w.client.apply(config, effect, func() error { return w.inner.Apply(ctx, config, opts...) })
}

// patch renders the patch once, to find its precondition and to send it.
func (c *runClient) patch(obj client.Object, patch client.Patch, effect effect, send func(client.Patch) error) error {
	data, err := patch.Data(obj)
	if err != nil {
		return err
	}
	return c.write(request{obj, effect, patchPrecondition(patch.Type(), data), func() error {
		return send(client.RawPatch(patch.Type(), data))
	}})
}

// patchPrecondition returns the version that a patch demands, or "". It need not understand every
// patch: one that it takes for unconditional costs a run at most.
func patchPrecondition(kind types.PatchType, data []byte) string {
	if kind != types.JSONPatchType {
		var patch struct {
			Metadata struct {
				ResourceVersion string `json:"resourceVersion"`
			} `json:"metadata"`
		}
		if utiljson.Unmarshal(data, &patch) != nil {
			return ""
		}
		return patch.Metadata.ResourceVersion
	}
	var operations []struct {
		Op, Path string
		Value    json.RawMessage
	}
	var version string
	if json.Unmarshal(data, &operations) == nil && len(operations) > 0 {
		if first := operations[0]; first.Op == "test" && first.Path == "/metadata/resourceVersion" && json.Unmarshal(first.Value, &version) == nil {
			return version
		}
	}
	return ""
}

// apply reads the metadata out of an apply configuration, which also receives the response.
func (c *runClient) apply(config apiruntime.ApplyConfiguration, effect effect, send func() error) error {
	obj := &metav1.PartialObjectMetadata{}
	readMetadata := func() error {
		data, err := json.Marshal(config)
		if err != nil {
			return err
		}
		return json.Unmarshal(data, obj)
	}
	if err := readMetadata(); err != nil {
		return err
	}
	gvk := obj.GroupVersionKind()
	return c.write(request{obj, effect, obj.ResourceVersion, func() error {
		if err := send(); err != nil {
			return err
		}
		defer obj.SetGroupVersionKind(gvk)
		return readMetadata()
	}})
}

func (c *runClient) write(req request) error {
	gvk, err := c.GroupVersionKindFor(req.obj)
	if err != nil {
		return err
	}
	e, key := c.run.engine, client.ObjectKeyFromObject(req.obj)
	if c.run.released() {
		return c.record(&write{}, gvk, req)
	}
	w := &write{by: c.run.key, precondition: req.precondition, conditional: req.effect == creates || req.precondition != ""}
	if req.effect == updates && gvk.GroupKind() == e.primary.gvk.GroupKind() && e.primary.normalize(key) == c.run.key {
		return c.run.draft.keep(req.obj, w.conditional, func() error { return c.record(w, gvk, req) })
	}
	return c.record(w, gvk, req)
}

// record sends the request with its write in the ledgers.
func (c *runClient) record(w *write, gvk schema.GroupVersionKind, req request) (err error) {
	e, key := c.run.engine, client.ObjectKeyFromObject(req.obj)
	stores := e.storesOf(gvk, true)
	w.generateName = req.obj.GetGenerateName()
	for _, s := range stores {
		s.begin(key, w)
	}
	// Deferred, because wake-ups that are parked on this write must outlive a panic.
	out := &outcome{unknown: true}
	defer func() {
		out.at = time.Now()
		w.outcome.Store(out)
		for _, s := range stores {
			s.finish(key, client.ObjectKeyFromObject(req.obj), receipt{write: w, filed: true, written: s.snapshot(req.obj, gvk)})
		}
		if out.version != "" {
			c.run.saw(e.byKind[gvk.GroupKind()], req.obj)
		}
		e.scheduler.resume(w)
	}()
	err = req.send()
	out = outcomeOf(req, err)
	return err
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
