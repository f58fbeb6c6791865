package view

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// A generated name is made as the API server makes it, and tried as often.
const (
	maxNamePrefix = 58
	nameSuffix    = 5
	nameAttempts  = 8
)

func with[O any](opts []O, last O) []O { return append(slices.Clip(opts), last) }

// Create chooses a generated name before it sends the request, so that a lost response leaves a key to ask about.
func (c *Client) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) (err error) {
	ctx = inside{ctx}
	req := Request{Effect: Creates, DryRun: len((&client.CreateOptions{}).ApplyOptions(opts).DryRun) > 0, obj: obj, send: func(t *tuning) error {
		return c.Client.Create(ctx, obj, with[client.CreateOption](opts, t)...)
	}}
	if prefix := obj.GetGenerateName(); obj.GetName() == "" && prefix != "" {
		for range nameAttempts {
			obj.SetName(prefix[:min(len(prefix), maxNamePrefix)] + rand.String(nameSuffix))
			if err = c.write(ctx, req); !apierrors.IsAlreadyExists(err) {
				break
			}
		}
		if err != nil {
			obj.SetName("")
		}
		return err
	}
	if err = c.write(ctx, req); !apierrors.IsAlreadyExists(err) || req.DryRun {
		return err
	}
	if exists, problem := c.recordExisting(ctx, obj); exists || problem != nil {
		return cmp.Or(problem, err)
	}
	// It has gone since, perhaps with no event. Or the refusal is a webhook's, and comes again.
	return c.write(ctx, req)
}

// Update implements [client.Writer].
func (c *Client) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	ctx = inside{ctx}
	o := (&client.UpdateOptions{}).ApplyOptions(opts)
	return c.write(ctx, Request{Effect: Updates, Precondition: obj.GetResourceVersion(), DryRun: len(o.DryRun) > 0, obj: obj, send: func(t *tuning) error {
		return c.Client.Update(ctx, obj, with[client.UpdateOption](opts, t)...)
	}})
}

// Patch implements [client.Writer].
func (c *Client) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	ctx = inside{ctx}
	o := (&client.PatchOptions{}).ApplyOptions(opts)
	return c.patch(ctx, Request{Effect: Updates, DryRun: len(o.DryRun) > 0, obj: obj}, patch, func(raw client.Patch, t *tuning) error {
		return c.Client.Patch(ctx, obj, raw, with[client.PatchOption](opts, t)...)
	})
}

// Apply implements [client.Writer].
func (c *Client) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	ctx = inside{ctx}
	o := (&client.ApplyOptions{}).ApplyOptions(opts)
	return c.apply(ctx, Request{Effect: Updates, DryRun: len(o.DryRun) > 0}, config, func(t *tuning) error {
		return c.Client.Apply(ctx, config, with[client.ApplyOption](opts, t)...)
	})
}

// Delete implements [client.Writer].
func (c *Client) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	ctx = inside{ctx}
	req := deletion(obj, (&client.DeleteOptions{}).ApplyOptions(opts))
	req.final = slices.ContainsFunc(opts, func(o client.DeleteOption) bool { _, is := o.(Final); return is })
	req.send = func(t *tuning) error { return c.Client.Delete(ctx, obj, with[client.DeleteOption](opts, t)...) }
	return c.write(ctx, req)
}

// Final is an option for a deleter that has nothing left to do once reads lack the object. Any other is woken
// when the object has gone, since it may be waiting for that.
type Final struct{}

// ApplyToDelete implements [client.DeleteOption].
func (Final) ApplyToDelete(*client.DeleteOptions) {}

func deletion(obj client.Object, o *client.DeleteOptions) Request {
	return Request{Effect: Deletes, DryRun: len(o.DryRun) > 0, obj: obj, policy: ptr.Deref(o.PropagationPolicy, "")}
}

// DeleteAllOf first lists what it is about to delete, because the client does not say afterwards.
func (c *Client) DeleteAllOf(ctx context.Context, obj client.Object, opts ...client.DeleteAllOfOption) error {
	ctx = inside{ctx}
	o := (&client.DeleteAllOfOptions{}).ApplyOptions(opts)
	send := func(t *tuning) error {
		return c.Client.DeleteAllOf(ctx, obj, with[client.DeleteAllOfOption](opts, t)...)
	}
	t, err := c.typeOf(obj)
	if err != nil || len(o.DryRun) > 0 {
		return send(&tuning{})
	}
	c.confineList(ctx, t, &o.ListOptions)
	doomed, err := c.View.listLive(ctx, object.Type{GVK: t.GVK, Form: object.Metadata}, &o.ListOptions)
	// What may not be listed is in no cache that could be behind.
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	requests := make([]Request, len(doomed))
	for i, one := range doomed {
		requests[i] = deletion(one, &o.DeleteOptions)
		requests[i].selected = true
	}
	return c.record(ctx, t, send, requests...)
}

// Status implements [client.StatusClient].
func (c *Client) Status() client.SubResourceWriter {
	return &subResourceWriter{c, c.Client.Status(), true}
}

// SubResource implements [client.SubResourceClientConstructor].
func (c *Client) SubResource(name string) client.SubResourceClient {
	inner := c.Client.SubResource(name)
	return struct {
		client.SubResourceReader
		client.SubResourceWriter
	}{inner, &subResourceWriter{c, inner, name == "status"}}
}

type subResourceWriter struct {
	client   *Client
	inner    client.SubResourceWriter
	isStatus bool
}

// request accounts for a separate body, which gets the response in the object's place.
func (w *subResourceWriter) request(obj client.Object, dryRun []string, separateBody bool) Request {
	if !w.isStatus || separateBody {
		return Request{Effect: Obscures, DryRun: len(dryRun) > 0, obj: obj}
	}
	return Request{Effect: Updates, DryRun: len(dryRun) > 0, obj: obj, toStatus: true}
}

func (w *subResourceWriter) Create(ctx context.Context, obj, body client.Object, opts ...client.SubResourceCreateOption) error {
	ctx = inside{ctx}
	req := w.request(obj, (&client.SubResourceCreateOptions{}).ApplyOptions(opts).DryRun, true)
	req.send = func(t *tuning) error {
		return w.inner.Create(ctx, obj, body, with[client.SubResourceCreateOption](opts, t)...)
	}
	return w.client.write(ctx, req)
}

func (w *subResourceWriter) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	ctx = inside{ctx}
	o := (&client.SubResourceUpdateOptions{}).ApplyOptions(opts)
	req := w.request(obj, o.DryRun, o.SubResourceBody != nil)
	req.Precondition = obj.GetResourceVersion()
	req.send = func(t *tuning) error {
		return w.inner.Update(ctx, obj, with[client.SubResourceUpdateOption](opts, t)...)
	}
	return w.client.write(ctx, req)
}

func (w *subResourceWriter) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	ctx = inside{ctx}
	o := (&client.SubResourcePatchOptions{}).ApplyOptions(opts)
	req := w.request(obj, o.DryRun, o.SubResourceBody != nil)
	send := func(patch client.Patch, t *tuning) error {
		return w.inner.Patch(ctx, obj, patch, with[client.SubResourcePatchOption](opts, t)...)
	}
	if o.SubResourceBody == nil {
		return w.client.patch(ctx, req, patch, send)
	}
	req.send = func(t *tuning) error { return send(patch, t) }
	return w.client.write(ctx, req)
}

func (w *subResourceWriter) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
	ctx = inside{ctx}
	o := (&client.SubResourceApplyOptions{}).ApplyOpts(opts)
	return w.client.apply(ctx, w.request(nil, o.DryRun, o.SubResourceBody != nil), config, func(t *tuning) error {
		return w.inner.Apply(ctx, config, with[client.SubResourceApplyOption](opts, t)...)
	})
}

// patch renders the patch once, to find its precondition and to send it.
func (c *Client) patch(ctx context.Context, req Request, patch client.Patch, send func(client.Patch, *tuning) error) error {
	if locked, ok := patch.(LockedPatch); ok {
		if req.Precondition, req.Interim = locked.Version, locked.Interim; locked.Creates {
			req.Effect = Creates
		}
	} else {
		data, err := patch.Data(req.obj)
		if err != nil {
			return err
		}
		patch, req.Precondition = client.RawPatch(patch.Type(), data), patchPrecondition(patch.Type(), data)
	}
	req.send = func(t *tuning) error { return send(patch, t) }
	return c.write(ctx, req)
}

// LockedPatch is a patch whose maker says which version it demands, or "" for none.
type LockedPatch struct {
	client.Patch
	Version string
	// Creates is set for an apply that the server accepts only where the object is absent.
	Creates bool
	// Interim is that of [Request].
	Interim bool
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

// apply reads the object out of an apply configuration, which also receives the response.
func (c *Client) apply(ctx context.Context, req Request, config runtime.ApplyConfiguration, send func(*tuning) error) error {
	obj := &unstructured.Unstructured{}
	read := func() error {
		gvk := obj.GroupVersionKind()
		data, err := json.Marshal(config)
		if obj.Object = nil; err == nil {
			err = utiljson.Unmarshal(data, &obj.Object)
		}
		if !gvk.Empty() {
			obj.SetGroupVersionKind(gvk)
		}
		return err
	}
	if err := read(); err != nil {
		return err
	}
	req.obj, req.Precondition = obj, obj.GetResourceVersion()
	// A typed one has no managedFields, and its list items are decoded over those of the request.
	_, isUnstructured := config.(runtime.Unstructured)
	req.blurred = !isUnstructured
	typed := c.tuningFor(object.Type{GVK: obj.GroupVersionKind(), Form: object.Typed})
	req.send = func(t *tuning) error {
		if !isUnstructured {
			t.unobserved = typed.unobserved
		}
		if err := send(t); err != nil {
			return err
		}
		return read()
	}
	return c.write(ctx, req)
}
