package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	kindred "github.com/kindred-gen/kindred/runtime"
	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/mount"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// inMountRun makes act the one run of a Mount that names the Secret "one".
func (r *rig) inMountRun(act func(*mount.Context), opts ...mount.Option) {
	r.t.Helper()
	acted := false
	must(r.t, mount.Setup(r.mgr, &mounter{
		mapObject: func(*metav1.PartialObjectMetadata) []client.ObjectKey { return nil },
		reconcile: func(ctx *mount.Context, _ *v1.Mount) error {
			if !acted {
				acted = true
				act(ctx)
			}
			return nil
		},
	}, opts...))
	r.start()
	r.create(&v1.Mount{ObjectMeta: r.named("mount"), Spec: v1.MountSpec{Source: &corev1.TypedLocalObjectReference{Kind: "Secret", Name: "one"}}})
	must(r.t, r.settle().Err())
	want(r.t, "a run", acted, true)
}

func (r *rig) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: r.namespace, Name: name}
}

// outcomeOf is what a caller can tell of a read.
func outcomeOf(read runtime.Object, err error) string {
	if err != nil {
		return fmt.Sprint("an error; not found: ", apierrors.IsNotFound(err))
	}
	items := []runtime.Object{read}
	if meta.IsListType(read) {
		items, _ = meta.ExtractList(read) // It is a list.
	}
	var found []string
	for _, item := range items {
		found = append(found, fmt.Sprint(item.GetObjectKind().GroupVersionKind(), client.ObjectKeyFromObject(item.(client.Object))))
	}
	slices.Sort(found)
	return fmt.Sprint(found)
}

func boundTo(namespace string) tweak {
	return func(_ *rest.Config, options *manager.Options) {
		options.NewClient = func(config *rest.Config, options client.Options) (client.Client, error) {
			c, err := client.New(config, options)
			return client.NewNamespacedClient(c, namespace), err
		}
	}
}

func alsoCaching(namespace string) tweak {
	return func(_ *rest.Config, options *manager.Options) {
		options.Cache.DefaultNamespaces[namespace] = cache.Config{}
	}
}

// The manager's client is the yardstick: it reads whole Secrets from a cache.
func TestLiveReadsAnswerAsTheCacheWould(t *testing.T) {
	type setting struct{ off, bound, boundByRunAware bool }
	cases(t, map[string]setting{
		"metadata only": {}, "off": {off: true}, "a bound manager": {bound: true}, "off, and a bound manager": {off: true, bound: true},
		"a bound client made run-aware": {boundByRunAware: true},
	}, func(t *testing.T, c setting) {
		home, neighbour, stranger := harness.Namespace(t, admin), harness.Namespace(t, admin), harness.Namespace(t, admin)
		tweaks := []tweak{alsoCaching(neighbour)}
		if c.bound {
			tweaks = append(tweaks, boundTo(home))
		}
		r := newRigIn(t, home, tweaks...)
		for _, namespace := range []string{home, neighbour, stranger} {
			for _, name := range []string{"one", "two"} {
				r.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"name": name}}})
			}
		}
		var opts []mount.Option
		if c.off {
			opts = append(opts, mount.ConfigureSource(mount.Off()), mount.ConfigureMappedSecret(mount.Off()))
		}
		readAll := func(ctx *mount.Context, from client.Reader) map[string]string {
			outcomes := map[string]string{}
			for _, key := range []client.ObjectKey{
				r.key("one"), r.key("missing"), r.key(""), r.key("a/b"), {Namespace: neighbour, Name: "one"}, {Namespace: stranger, Name: "one"}, {Name: "one"},
			} {
				// Upstream takes no namespace for an unknown one.
				if key.Namespace != "" || c.bound || c.boundByRunAware {
					secret := &corev1.Secret{}
					outcomes["Get "+key.String()] = outcomeOf(secret, from.Get(ctx, key, secret))
				}
			}
			for name, option := range map[string]client.ListOption{
				"all": client.InNamespace(""), "at home": client.InNamespace(home), "next door": client.InNamespace(neighbour),
				"a stranger's": client.InNamespace(stranger), "by label": client.MatchingLabels{"name": "two"},
				"nothing": client.MatchingLabelsSelector{Selector: labels.Nothing()},
			} {
				list := &corev1.SecretList{}
				outcomes["List "+name] = outcomeOf(list, from.List(ctx, list, option))
			}
			return outcomes
		}
		r.inMountRun(func(ctx *mount.Context) {
			aware, plain := ctx.Client(), r.mgr.GetClient()
			if c.boundByRunAware {
				plain = client.NewNamespacedClient(plain, home)
				aware = kindred.RunAware(plain)
			}
			got := readAll(ctx, aware)
			secret, err := ctx.Source.Secret.Get()
			want(t, "the handle", outcomeOf(secret, err), got["Get "+r.key("one").String()])
			want(t, "whole watches, and requests among strangers", fmt.Sprint(r.wire.Requests(func(req harness.Request) bool {
				return req.Resource == "secrets" && (req.Verb == "watch" && !req.MetadataOnly || req.Namespace == stranger || req.Namespace == "")
			})), "[]")
			for read, cached := range readAll(ctx, plain) {
				want(t, read, got[read], cached)
			}
		}, opts...)
	})
}

func TestBoundClientsWritesAreReadBackAndKeepToItsNamespace(t *testing.T) {
	cases(t, map[string]bool{"the manager's": true, "made run-aware": false}, func(t *testing.T, managers bool) {
		home, neighbour := harness.Namespace(t, admin), harness.Namespace(t, admin)
		tweaks := []tweak{alsoCaching(neighbour)}
		if managers {
			tweaks = append(tweaks, boundTo(home))
		}
		r := appRigOn(newRigIn(t, home, tweaks...)).setup()
		theirs := childOf(r.app, "theirs")
		theirs.Namespace, theirs.OwnerReferences = neighbour, nil
		r.create(theirs)
		run := r.startWithApp().take()
		c := run.Client()
		if !managers {
			c = kindred.RunAware(client.NewNamespacedClient(r.mgr.GetClient(), home))
		}
		defer r.wire.HoldWatches("deployments")()
		r.wire.Forget()

		ours := childOf(r.app, "ours")
		ours.Namespace = ""
		must(t, errors.Join(c.Create(run, ours), c.Get(run, client.ObjectKey{Name: "ours"}, ours)))
		owned, err := run.Deployment.List()
		must(t, err)
		want(t, "children", describe(owned), describe(r.deployments()))

		want(t, "a write next door fails", c.Delete(run, theirs) != nil, true)
		must(t, c.DeleteAllOf(run, &appsv1.Deployment{}))
		want(t, "ours is gone", apierrors.IsNotFound(c.Get(run, r.key("ours"), ours)), true)
		if !managers {
			must(t, run.Client().Get(run, client.ObjectKeyFromObject(theirs), theirs))
		}
		want(t, "requests beyond the namespace", fmt.Sprint(r.wire.Requests(func(req harness.Request) bool {
			return req.Resource == "deployments" && req.Verb != "watch" && req.Namespace != home
		})), "[]")
	})
}

func TestDryRunClientsWritesAreNeverReadBack(t *testing.T) {
	cases(t, ownWrites, func(t *testing.T, write ownWrite) {
		r := newAppRig(t, func(_ *rest.Config, options *manager.Options) { options.Client.DryRun = new(true) }).adopt()
		r.create(r.app)
		child := childOf(r.app, "target")
		if !write.creates {
			r.create(child)
		}
		r.start()
		run, before := r.take(), describe(r.deployments())
		// What is never deleted cannot be created again.
		must(t, client.IgnoreAlreadyExists(write.send(r, run, watchedKind, child)))
		owned, err := run.Deployment.List()
		must(t, err)
		want(t, "stored", describe(r.deployments()), before)
		want(t, "listed", describe(owned), before)
		run.finish()
		r.wantRuns(1)
	})
}

func TestPatchOfTrimmedMetadataKeepsKubectlsAnnotation(t *testing.T) {
	type change struct {
		others map[string]string
		edit   func(*metav1.ObjectMeta)
		want   map[string]string
	}
	cases(t, map[string]change{
		"removing the last other": {map[string]string{"k": "v"}, func(m *metav1.ObjectMeta) { delete(m.Annotations, "k") }, map[string]string{}},
		"adding the first other":  {map[string]string{}, func(m *metav1.ObjectMeta) { metav1.SetMetaDataAnnotation(m, "k", "v") }, map[string]string{"k": "v"}},
	}, func(t *testing.T, c change) {
		r := newRig(t, func(_ *rest.Config, options *manager.Options) { options.Cache.DefaultTransform = kindred.TrimMetadata })
		secret := r.secret("one")
		secret.Annotations, c.others[corev1.LastAppliedConfigAnnotation], c.want[corev1.LastAppliedConfigAnnotation] = c.others, "{}", "{}"
		r.create(secret)
		r.inMountRun(func(ctx *mount.Context) {
			partial := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
			want(t, "error", ctx.Client().Get(ctx, r.key("one"), partial), nil)
			want(t, "trimmed", partial.Annotations[corev1.LastAppliedConfigAnnotation], "")
			patch := client.MergeFrom(partial.DeepCopy())
			c.edit(&partial.ObjectMeta)
			want(t, "error", ctx.Client().Patch(ctx, partial, patch), nil)
		})
		want(t, "annotations", fmt.Sprint(stored(t, secret).Annotations), fmt.Sprint(c.want))
	})
}

func TestReadThatTheRoleForbidsFailsSoonAndNamesTheMarker(t *testing.T) {
	t.Parallel()
	r := newAppRig(t, withRole(t, "testdata/role-without-secrets.yaml")).adopt().startWithApp()
	run := r.take()
	ctx, cancel := context.WithTimeout(run, harness.Patience/4)
	defer cancel()
	err := run.Client().Get(ctx, r.key("any"), &corev1.Secret{})
	if err == nil || !strings.Contains(err.Error(), "add +kindred:reads:kind=v1/Secret") || !strings.Contains(err.Error(), "watch on secrets") {
		t.Errorf("got %v", err)
	}
}
