package view

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/object"
)

// Binding remembers the namespace that one client is bound to. The zero value is ready to use.
type Binding struct{ namespace atomic.Pointer[string] }

// of returns the namespace to which c keeps the type, or "". A bound client fills it in before it passes a
// read on, and this read fails before any request.
func (b *Binding) of(ctx context.Context, c client.Client, t object.Type) string {
	known := b.namespace.Load()
	if known != nil && *known == "" {
		return ""
	}
	probe := object.NewMetadata(t.GVK)
	if namespaced, _ := c.IsObjectNamespaced(probe); !namespaced { // An error comes again with the request.
		return ""
	}
	if known == nil {
		_ = c.SubResource("status").Get(ctx, probe, probe)
		known = &probe.Namespace
		b.namespace.Store(known)
	}
	return *known
}

// confine completes a key's namespace, or refuses it, as c would.
func (b *Binding) confine(ctx context.Context, c client.Client, t object.Type, namespace string) (string, error) {
	bound := b.of(ctx, c, t)
	if bound != "" && namespace != "" && namespace != bound {
		return "", fmt.Errorf("namespace %q is not %q, to which the client is bound", namespace, bound)
	}
	return cmp.Or(bound, namespace), nil
}

// Over returns the run's client on top of another than the manager's.
func (c Client) Over(inner client.Client, binding *Binding) *Client {
	c.Client, c.binding = inner, binding
	return &c
}

// confine is [Binding.confine] for the client below. A unit test's has no cache to be kept to.
func (c *Client) confine(ctx context.Context, t object.Type, namespace string) (string, error) {
	if c.View.Cache == nil {
		return namespace, nil
	}
	return cmp.Or(c.binding, &c.View.binding).confine(ctx, c.Client, t, namespace)
}

// confineList lets a bound client's namespace override a list's, as that does.
func (c *Client) confineList(ctx context.Context, t object.Type, options *client.ListOptions) {
	bound, _ := c.confine(ctx, t, "") // It refuses only a namespace.
	options.Namespace = cmp.Or(bound, options.Namespace)
}
