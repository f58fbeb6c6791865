package runtime

import (
	"context"

	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/engine"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// RunAware wraps a client of the manager's cluster, so that each call that is made with the context of a run
// acts as that run's Client() does. With any other context it is c itself. An adopted operator can inject it in
// the one place where it hands out its client.
func RunAware(c client.Client) client.Client {
	if _, already := c.(runAware); already {
		return c
	}
	return runAware{c, &view.Binding{}}
}

type runAware struct {
	client.Client
	binding *view.Binding
}

func (c runAware) in(ctx context.Context) client.Client {
	return engine.Through(ctx, c.Client, c.binding)
}

func (c runAware) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	return c.in(ctx).Get(ctx, key, obj, opts...)
}

func (c runAware) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return c.in(ctx).List(ctx, list, opts...)
}

func (c runAware) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	return c.in(ctx).Create(ctx, obj, opts...)
}

func (c runAware) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return c.in(ctx).Update(ctx, obj, opts...)
}

func (c runAware) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.in(ctx).Patch(ctx, obj, patch, opts...)
}

func (c runAware) Apply(ctx context.Context, config apiruntime.ApplyConfiguration, opts ...client.ApplyOption) error {
	return c.in(ctx).Apply(ctx, config, opts...)
}

func (c runAware) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	return c.in(ctx).Delete(ctx, obj, opts...)
}

func (c runAware) DeleteAllOf(ctx context.Context, obj client.Object, opts ...client.DeleteAllOfOption) error {
	return c.in(ctx).DeleteAllOf(ctx, obj, opts...)
}

func (c runAware) Status() client.SubResourceWriter { return c.SubResource("status") }

func (c runAware) SubResource(name string) client.SubResourceClient { return awareSubResource{c, name} }

type awareSubResource struct {
	client runAware
	name   string
}

func (s awareSubResource) in(ctx context.Context) client.SubResourceWriter {
	// Some wrappers only wrap Status.
	if s.name == "status" {
		return s.client.in(ctx).Status()
	}
	return s.client.in(ctx).SubResource(s.name)
}

func (s awareSubResource) Get(ctx context.Context, obj, body client.Object, opts ...client.SubResourceGetOption) error {
	return s.client.Client.SubResource(s.name).Get(ctx, obj, body, opts...)
}

func (s awareSubResource) Create(ctx context.Context, obj, body client.Object, opts ...client.SubResourceCreateOption) error {
	return s.in(ctx).Create(ctx, obj, body, opts...)
}

func (s awareSubResource) Update(ctx context.Context, obj client.Object, opts ...client.SubResourceUpdateOption) error {
	return s.in(ctx).Update(ctx, obj, opts...)
}

func (s awareSubResource) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.SubResourcePatchOption) error {
	return s.in(ctx).Patch(ctx, obj, patch, opts...)
}

func (s awareSubResource) Apply(ctx context.Context, config apiruntime.ApplyConfiguration, opts ...client.SubResourceApplyOption) error {
	return s.in(ctx).Apply(ctx, config, opts...)
}
