package operators

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/generated/bundle"
)

// NewWidget returns an empty object of the third party's kind.
func NewWidget() *unstructured.Unstructured {
	widget := &unstructured.Unstructured{}
	widget.SetGroupVersionKind(schema.GroupVersionKind{Group: "vendor.example.com", Version: "v1", Kind: "Widget"})
	return widget
}

// Read reads some of a Bundle's related objects, and returns how many.
type Read func() (int, error)

// Reads has a Read for each of a Bundle's relations.
type Reads struct{ Config, Widget, Parts, Owned, ByLabels, ByExpressions Read }

// Bundles has each run call work, whose result becomes the run's. A peer has only one way to read, and gives it twice.
func Bundles(work func(b *benchv1.Bundle, copies, views Reads) (int, error)) Setup {
	return func(mgr manager.Manager, o Operator) error {
		if o.Side == Kindred {
			return bundle.Setup(mgr, generated[*bundle.Context, *benchv1.Bundle](func(ctx *bundle.Context, b *benchv1.Bundle) (reconcile.Result, error) {
				return o.Probe.run(b.Name, func() (int, error) { return work(b, generatedReads(ctx), generatedViews(ctx)) })
			}))
		}

		p := newPeer(mgr, o)
		const configIndex, widgetIndex = "config", "widget"
		if err := errors.Join(
			p.index(&benchv1.Bundle{}, configIndex, func(obj client.Object) []string {
				spec := obj.(*benchv1.Bundle).Spec
				return append([]string{spec.Config}, spec.Parts...)
			}),
			p.index(&benchv1.Bundle{}, widgetIndex, func(obj client.Object) []string { return []string{obj.(*benchv1.Bundle).Spec.Widget} }),
			p.index(&corev1.Secret{}, ownerIndex, ownerName),
		); err != nil {
			return err
		}
		return p.controllerFor(&benchv1.Bundle{}).Owns(&corev1.Secret{}, p.secondaries()).
			Watches(&corev1.ConfigMap{}, p.enqueue(p.bundlesNaming(configIndex), always), p.secondaries()).
			Watches(NewWidget(), p.enqueue(p.bundlesNaming(widgetIndex), always), p.secondaries()).
			Watches(&corev1.Pod{}, p.enqueue(p.bundlesSelecting, sameLabels), p.secondaries()).
			Complete(reconciler(p, func(ctx context.Context, b *benchv1.Bundle) (int, error) {
				return work(b, p.reads(ctx, b), p.reads(ctx, b))
			}))
	}
}

func generatedReads(ctx *bundle.Context) Reads {
	return Reads{
		Config:        func() (int, error) { return one(ctx.Config.Get()) },
		Widget:        func() (int, error) { return one(ctx.Widget.Get()) },
		Parts:         func() (int, error) { return count(ctx.Parts.List()) },
		Owned:         func() (int, error) { return count(ctx.Secret.List()) },
		ByLabels:      func() (int, error) { return count(ctx.ByLabels.List()) },
		ByExpressions: func() (int, error) { return count(ctx.ByExpressions.List()) },
	}
}

func generatedViews(ctx *bundle.Context) Reads {
	return Reads{
		Config:        func() (int, error) { return one(ctx.Config.View()) },
		Widget:        func() (int, error) { return one(ctx.Widget.View()) },
		Parts:         func() (int, error) { return count(ctx.Parts.ViewAll()) },
		Owned:         func() (int, error) { return count(ctx.Secret.ViewAll()) },
		ByLabels:      func() (int, error) { return count(ctx.ByLabels.ViewAll()) },
		ByExpressions: func() (int, error) { return count(ctx.ByExpressions.ViewAll()) },
	}
}

func one[T any](obj *T, err error) (int, error) {
	if obj == nil {
		return 0, err
	}
	return 1, err
}

func (p peer) reads(ctx context.Context, b *benchv1.Bundle) Reads {
	// The manager's client would ask the server for an unstructured object.
	get := func(name string, into client.Object) (int, error) {
		return 1, p.mgr.GetCache().Get(ctx, client.ObjectKey{Namespace: b.Namespace, Name: name}, into, p.copying)
	}
	return Reads{
		Config: func() (int, error) { return get(b.Spec.Config, &corev1.ConfigMap{}) },
		Widget: func() (int, error) { return get(b.Spec.Widget, NewWidget()) },
		Parts: func() (int, error) {
			parts := make([]corev1.ConfigMap, len(b.Spec.Parts))
			for i, name := range b.Spec.Parts {
				if _, err := get(name, &parts[i]); err != nil {
					return 0, err
				}
			}
			return len(parts), nil
		},
		Owned: func() (int, error) {
			var owned corev1.SecretList
			err := p.listOwned(ctx, &owned, b)
			return len(owned.Items), err
		},
		ByLabels:      func() (int, error) { return p.countPods(ctx, b, b.Spec.ByLabels) },
		ByExpressions: func() (int, error) { return p.countPods(ctx, b, b.Spec.ByExpressions) },
	}
}

func (p peer) bundlesNaming(index string) handler.MapFunc {
	return func(ctx context.Context, obj client.Object) []reconcile.Request {
		var list benchv1.BundleList
		p.listPrimaries(ctx, &list, obj, client.MatchingFields{index: obj.GetName()})
		return requests(list.Items, nil)
	}
}

func (p peer) bundlesSelecting(ctx context.Context, pod client.Object) []reconcile.Request {
	var list benchv1.BundleList
	p.listPrimaries(ctx, &list, pod)
	return requests(list.Items, func(b *benchv1.Bundle) bool {
		return selects(b.Spec.ByLabels, pod) || selects(b.Spec.ByExpressions, pod)
	})
}
