package runtime

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (c *runClient) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	o := (&client.CreateOptions{}).ApplyOptions(opts)
	return c.write(request{obj, creates, "", o.DryRun, func() error { return c.Client.Create(ctx, obj, opts...) }})
}

func (c *runClient) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	o := (&client.UpdateOptions{}).ApplyOptions(opts)
	return c.write(request{obj, updates, obj.GetResourceVersion(), o.DryRun, func() error { return c.Client.Update(ctx, obj, opts...) }})
}

func (c *runClient) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	o := (&client.PatchOptions{}).ApplyOptions(opts)
	return c.patch(obj, patch, updates, o.DryRun, func(raw client.Patch) error { return c.Client.Patch(ctx, obj, raw, opts...) })
}

func (c *runClient) Apply(ctx context.Context, config apiruntime.ApplyConfiguration, opts ...client.ApplyOption) error {
	o := (&client.ApplyOptions{}).ApplyOptions(opts)
	return c.apply(config, updates, o.DryRun, func() error { return c.Client.Apply(ctx, config, opts...) })
}

func (c *runClient) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	o := (&client.DeleteOptions{}).ApplyOptions(opts)
	return c.write(request{obj, deletes, "", o.DryRun, func() error { return c.Client.Delete(ctx, obj, opts...) }})
}

// DeleteAllOf first lists what it is about to delete, because the client does not say afterwards.
func (c *runClient) DeleteAllOf(ctx context.Context, obj client.Object, opts ...client.DeleteAllOfOption) error {
	o := (&client.DeleteAllOfOptions{}).ApplyOptions(opts)
	send := func() error { return c.Client.DeleteAllOf(ctx, obj, opts...) }
	gvk, err := c.GroupVersionKindFor(obj)
	if err != nil || len(o.DryRun) > 0 {
		return send()
	}
	doomed, err := c.run.engine.listLive(ctx, view{gvk, metadataForm}, &o.ListOptions)
	// What may not be listed is in no cache that could be behind.
	if err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	requests := make([]request, len(doomed))
	for i, one := range doomed {
		requests[i] = request{obj: one, effect: deletes}
	}
	return c.record(gvk, send, requests...)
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
	o := (&client.SubResourceCreateOptions{}).ApplyOptions(opts)
	return w.client.write(request{obj, obscures, "", o.DryRun, func() error { return w.inner.Create(ctx, obj, body, opts...) }})
}

func (w *subResourceWriter) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	o := (&client.SubResourceUpdateOptions{}).ApplyOptions(opts)
	effect := w.effectWith(o.SubResourceBody != nil)
	return w.client.write(request{obj, effect, obj.GetResourceVersion(), o.DryRun, func() error { return w.inner.Update(ctx, obj, opts...) }})
}

func (w *subResourceWriter) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	o := (&client.SubResourcePatchOptions{}).ApplyOptions(opts)
	if o.SubResourceBody != nil {
		return w.client.write(request{obj, obscures, "", o.DryRun, func() error { return w.inner.Patch(ctx, obj, patch, opts...) }})
	}
	return w.client.patch(obj, patch, w.effect, o.DryRun, func(raw client.Patch) error { return w.inner.Patch(ctx, obj, raw, opts...) })
}

func (w *subResourceWriter) Apply(ctx context.Context, config apiruntime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
	o := (&client.SubResourceApplyOptions{}).ApplyOpts(opts)
	return w.client.apply(config, w.effectWith(o.SubResourceBody != nil), o.DryRun, func() error { return w.inner.Apply(ctx, config, opts...) })
}

// patch renders the patch once, to find its precondition and to send it.
func (c *runClient) patch(obj client.Object, patch client.Patch, effect effect, dryRun []string, send func(client.Patch) error) error {
	data, err := patch.Data(obj)
	if err != nil {
		return err
	}
	return c.write(request{obj, effect, patchPrecondition(patch.Type(), data), dryRun, func() error {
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
func (c *runClient) apply(config apiruntime.ApplyConfiguration, effect effect, dryRun []string, send func() error) error {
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
	return c.write(request{obj, effect, obj.ResourceVersion, dryRun, func() error {
		if err := send(); err != nil {
			return err
		}
		defer obj.SetGroupVersionKind(gvk)
		return readMetadata()
	}})
}
