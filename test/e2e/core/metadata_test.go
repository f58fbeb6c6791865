package core

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/mount"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// mounter is a Mount reconciler whose two Map hooks share one function.
type mounter struct {
	reconcile func(*mount.Context, *v1.Mount) error
	mapObject func(*metav1.PartialObjectMetadata) []client.ObjectKey
}

func (m *mounter) Reconcile(ctx *mount.Context, obj *v1.Mount) (reconcile.Result, error) {
	return reconcile.Result{}, m.reconcile(ctx, obj)
}

func (m *mounter) MapMappedSecret(_ context.Context, obj *metav1.PartialObjectMetadata) ([]client.ObjectKey, error) {
	return m.mapObject(obj), nil
}

func (m *mounter) MapMappedConfigMap(ctx context.Context, obj *metav1.PartialObjectMetadata) ([]client.ObjectKey, error) {
	return m.MapMappedSecret(ctx, obj)
}

func TestMetadataOnlyKindsOfOneNameStayApart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	mapped := map[string]*v1.Mount{"Secret": {ObjectMeta: r.named("maps-secret")}, "ConfigMap": {ObjectMeta: r.named("maps-configmap")}}
	naming := map[string]*v1.Mount{"Secret": {ObjectMeta: r.named("names-secret")}, "ConfigMap": {ObjectMeta: r.named("names-configmap")}}
	for kind, obj := range naming {
		obj.Spec.Source = &corev1.TypedLocalObjectReference{Kind: kind, Name: "shared"}
		r.create(obj, mapped[kind])
	}

	var contents sync.Map
	must(t, mount.Setup(r.mgr, &mounter{
		mapObject: func(obj *metav1.PartialObjectMetadata) []client.ObjectKey {
			return []client.ObjectKey{client.ObjectKeyFromObject(mapped[obj.Kind])}
		},
		reconcile: func(ctx *mount.Context, obj *v1.Mount) error {
			configMap, err := ctx.Source.ConfigMap.Get()
			if configMap != nil {
				contents.Store(obj.Name, configMap.Data["content"])
			}
			if client.IgnoreNotFound(err) != nil {
				return err
			}
			secret, err := ctx.Source.Secret.Get()
			if secret == nil {
				return client.IgnoreNotFound(err)
			}
			contents.Store(obj.Name, string(secret.Data["content"]))
			return ctx.Client().Get(ctx, client.ObjectKeyFromObject(secret), &corev1.Secret{})
		},
	}))
	r.start()

	for kind, obj := range map[string]client.Object{
		"Secret":    &corev1.Secret{ObjectMeta: r.named("shared"), StringData: map[string]string{"content": "of the Secret"}},
		"ConfigMap": &corev1.ConfigMap{ObjectMeta: r.named("shared"), Data: map[string]string{"content": "of the ConfigMap"}},
	} {
		r.create(obj)
		runs := r.wantRuns(2)
		for relation, woken := range map[string]*v1.Mount{mount.RelationSource: naming[kind], "Mapped" + kind: mapped[kind]} {
			if len(runs.Of(woken)) != 1 {
				t.Fatalf("the %s did not wake %s:\n%s", kind, woken.Name, runs)
			}
			want(t, "cause", runs.Of(woken)[0].Causes[0], mount.Cause{
				Relation: relation, GVK: corev1.SchemeGroupVersion.WithKind(kind),
				Key: client.ObjectKeyFromObject(obj), Type: mount.Created, ResourceVersion: obj.GetResourceVersion(),
			})
		}
		content, _ := contents.Load(naming[kind].Name)
		want(t, "content", fmt.Sprint(content), "of the "+kind)
	}

	for _, resource := range []string{"secrets", "configmaps"} {
		requests := r.wire.Requests(harness.On(resource, "list", "watch"))
		want(t, resource+" are watched", len(requests) > 0, true)
		for _, request := range requests {
			want(t, request.Verb+" of "+resource+" is metadata-only", request.MetadataOnly, true)
		}
	}
	want(t, "contents logged", fmt.Sprint(r.log.Lines("of the Secret")), "[]")
}

// Reads that go to the server must reach no further than the manager's own client would.
func TestClientKeepsToTheCachesNamespaces(t *testing.T) {
	uncached := func(_ *rest.Config, options *manager.Options) {
		options.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}
	}
	cases(t, map[string][]tweak{"cached": nil, "set to read Secrets live": {uncached}}, func(t *testing.T, tweaks []tweak) {
		r := newRig(t, tweaks...)
		foreign := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: harness.Namespace(t, admin), Name: "theirs"}}
		r.create(foreign)
		must(t, mount.Setup(r.mgr, &mounter{
			mapObject: func(*metav1.PartialObjectMetadata) []client.ObjectKey { return nil },
			reconcile: func(ctx *mount.Context, _ *v1.Mount) error {
				c, all, allowed := ctx.Client(), &corev1.SecretList{}, tweaks != nil
				want(t, "Get allowed", c.Get(ctx, client.ObjectKeyFromObject(foreign), &corev1.Secret{}) == nil, allowed)
				want(t, "List allowed", c.List(ctx, &corev1.SecretList{}, client.InNamespace(foreign.Namespace)) == nil, allowed)

				// Nor does a write there open the namespace up.
				err := errors.Join(c.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: foreign.Namespace, Name: "ours"}}), c.List(ctx, all))
				want(t, "Secrets in all namespaces", len(all.Items), 0)
				return err
			},
		}))
		r.start()
		r.create(&v1.Mount{ObjectMeta: r.named("mount")})
		r.wantRuns(1)
		want(t, "whole watches", fmt.Sprint(r.wire.Requests(func(req harness.Request) bool {
			return req.Resource == "secrets" && req.Verb == "watch" && !req.MetadataOnly
		})), "[]")
	})
}
