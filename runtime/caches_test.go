package runtime_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/features"
	featurestesting "k8s.io/client-go/features/testing"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

func byLabel(obj client.Object, set labels.Set) map[client.Object]cache.ByObject {
	return map[client.Object]cache.ByObject{obj: {Label: set.AsSelector()}}
}

func inA(name string) client.ObjectKey { return client.ObjectKey{Namespace: "a", Name: name} }

func metadataList(kind wiring.Kind) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kind.GVK.GroupVersion().WithKind(kind.GVK.Kind + "List"))
	return list
}

// through has a relation watch the ConfigMaps of one app, in a cache of its own.
func (s *stage) through(relation, app string) kindred.Option {
	return wiring.Configure(relation, kindred.Cache(s.anotherCache(func(o *cache.Options) { o.ByObject = byLabel(&configMap{}, labels.Set{"app": app}) })))
}

var twoRefs = wiring.Controller[*App]{Relations: []wiring.Relation[*App]{refTo("One", configMapWatch{}), refTo("Two", configMapWatch{})}}

func TestKindInTwoCachesIsReadFromTheManagers(t *testing.T) {
	staging{controller: twoRefs, cluster: func(o *cluster.Options) {
		o.Cache.ByObject = byLabel(&configMap{}, labels.Set{"app": "1"})
	}, prepare: func(s *stage) []kindred.Option { return []kindred.Option{s.through("Two", "2")} }}.play(t, func(s *stage) {
		s.label("One", "1")
		s.label("Two", "2")
		s.label("in-neither", "3")
		s.during(func(run *kindred.Run, _ *App) {
			s.wantListed(run, run.Client(), []string{"One"})
			_, err := wiring.OneOf[*configMap](run, "Two", configMapKind).Get()
			s.ok(err)
		})
		s.wantCount("live reads", s.liveReads(), 0)
	})
}

func TestFilterOfARelationsCacheHidesNothingFromTheClient(t *testing.T) {
	staging{controller: twoRefs, prepare: func(s *stage) []kindred.Option {
		return []kindred.Option{s.through("One", "1"), s.through("Two", "2")}
	}}.play(t, func(s *stage) {
		s.label("One", "1")
		s.label("Two", "2")
		s.label("in-neither", "3")
		s.during(func(run *kindred.Run, _ *App) {
			c := run.Client()
			s.ok(errors.Join(c.Get(run, inA("One"), &configMap{}), c.Get(run, inA("Two"), &configMap{})))
			s.wantListed(run, c, []string{"Two"}, client.MatchingLabels{"app": "2"})
			s.wantCount("live reads of what a cache holds", s.liveReads(), 0)

			s.ok(c.Get(run, inA("in-neither"), &configMap{}))
			s.wantListed(run, c, []string{"One", "Two", "in-neither"})
		})
		s.wantCount("watches", s.sent(callsTo(configMapKind, "watch")), 2)
	})
}

func TestMetadataOfAKindThatIsCachedWholeCostsNoRequest(t *testing.T) {
	staging{}.play(t, func(s *stage) {
		s.editMap("cached")
		pass(0)
		s.lag(callsTo(configMapKind))
		s.during(func(run *kindred.Run, app *App) {
			one, all := &partial{}, metadataList(configMapKind)
			one.SetGroupVersionKind(configMapKind.GVK)
			s.ok(errors.Join(run.Client().Create(run, mapOwnedBy(app, "new")), run.Client().Get(run, inA("cached"), one), run.Client().List(run, all)))
			s.wantCount("listed", len(all.Items), 2)
		})
		s.wantCount("requests for metadata", s.sent(func(c call) bool { return c.metadata }), 0)
	})
}

func TestFieldThatOnlyTheManagersCacheKnowsIsAskedOfTheServerOnce(t *testing.T) {
	staging{prepare: func(s *stage) []kindred.Option {
		indexed := &partial{}
		indexed.SetGroupVersionKind(configMapKind.GVK)
		must(0, s.GetFieldIndexer().IndexField(s.ctx, indexed, "name", func(obj client.Object) []string { return []string{obj.GetName()} }))
		return nil
	}}.play(t, func(s *stage) {
		s.answer(func(c call) error {
			if c.URL.Query().Has("fieldSelector") {
				return apierrors.NewBadRequest("field label not supported")
			}
			return nil
		})
		s.lag(callsTo(configMapKind))
		s.during(func(run *kindred.Run, app *App) {
			s.ok(run.Client().Create(run, mapOwnedBy(app, "new")))
			for range 3 {
				list := metadataList(configMapKind)
				s.ok(run.Client().List(run, list, client.MatchingFields{"name": "new"}))
				s.wantCount("listed", len(list.Items), 1)
			}
		})
		s.wantCount("lists", s.sent(callsTo(configMapKind, "list")), 1)
	})
}

func TestReadOfAnUnrelatedKindKeepsToItsNamespace(t *testing.T) {
	staging{cluster: inNamespaces("a", "b")}.play(t, func(s *stage) {
		forbidden := func(c call) bool { return c.kind.GVK == secretKind.GVK && c.key.Namespace == "b" }
		s.answer(func(c call) error {
			if forbidden(c) {
				return apierrors.NewForbidden(secretKind.GroupResource(), "", errors.New("no role"))
			}
			return nil
		})
		s.during(func(run *kindred.Run, _ *App) {
			c, secret := run.Client(), &corev1.Secret{}
			secret.Namespace, secret.Name = "a", "new"
			s.ok(c.List(run, &corev1.SecretList{}, client.InNamespace("a")))
			s.lag(callsTo(secretKind))
			s.ok(errors.Join(c.Create(run, secret), c.Get(run, inA("new"), &corev1.Secret{})))
			s.wantCount("requests in the other namespace", s.sent(forbidden), 0)

			began := time.Now()
			err := c.Get(run, client.ObjectKey{Namespace: "b", Name: "any"}, &corev1.Secret{})
			if took := time.Since(began); err == nil || !strings.Contains(err.Error(), "+kindred:reads:kind=v1/Secret") || took > 3*time.Second {
				s.t.Errorf("after %v: %v", took, err)
			}
		})
		// Upstream waits for ever on an informer of several namespaces that never syncs.
		s.answer(nil)
		pass(time.Minute)
	})
}

// opaqueCache wraps a cache as one that instruments it would.
type opaqueCache struct{ cache.Cache }

func (c opaqueCache) GetInformer(ctx context.Context, obj client.Object, opts ...cache.InformerGetOption) (cache.Informer, error) {
	informer, err := c.Cache.GetInformer(ctx, obj, opts...)
	return struct{ cache.Informer }{informer}, err
}

// withoutProgress runs a test for each way in which a store may not tell how far it has come.
func withoutProgress(t *testing.T, c staging, test func(*stage)) {
	t.Run("hidden store", func(t *testing.T) {
		hidden := c
		hidden.cluster = func(o *cluster.Options) {
			if c.cluster != nil {
				c.cluster(o)
			}
			o.NewCache = func(config *rest.Config, options cache.Options) (cache.Cache, error) {
				inner, err := cache.New(config, options)
				return opaqueCache{inner}, err
			}
		}
		hidden.play(t, test)
	})
	t.Run("AtomicFIFO=false", func(t *testing.T) {
		featurestesting.SetFeatureDuringTest(t, features.AtomicFIFO, false)
		c.play(t, test)
	})
}

func TestStoreWithoutProgressKeepsNamespacesApart(t *testing.T) {
	withoutProgress(t, staging{cluster: inNamespaces("a", "b"), usual: keepsOneChild}, func(s *stage) {
		rows := s.observed.Rows()
		catchUp := s.lag(func(c call) bool { return c.kind.GVK == configMapKind.GVK && c.key.Namespace == "a" })
		for i := range 3 {
			s.editApp("x")
			pass(time.Second)
			put(s.server, configMapKind, "b", strconv.Itoa(i), func(*configMap) {})
			pass(time.Second)
		}
		catchUp()
		pass(time.Hour)
		s.wantCount("runs", len(s.take()), 3)
		s.wantCount("requests", s.requests(), 1)
		s.wantCount("new rows besides the child's in the index", s.observed.Rows()-rows, 1)
	})
}

func TestStoreWithoutProgressNoticesAChildThatCameAndWent(t *testing.T) {
	withoutProgress(t, staging{usual: keepsOneChild}, func(s *stage) {
		s.cutWatch("ConfigMap")
		s.editApp("x")
		pass(time.Minute)
		s.remove(configMapKind, "a", s.all("ConfigMap").sorted()[0].GetName())
		s.editMap("later")
		s.relist("ConfigMap")
		pass(time.Second)
		s.wantCount("ConfigMaps", len(s.all("ConfigMap")), 2)
	})
}

func TestOptionalKindComesBackToAStoreWithoutProgress(t *testing.T) {
	optional := refTo("One", configMapWatch{})
	optional.Optional = true
	var found bool
	withoutProgress(t, staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{optional}}, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		_, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
		found = err == nil
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}}, func(s *stage) {
		s.editMap("One")
		for _, unserved := range []bool{true, false} {
			s.unserved.Store(unserved)
			s.expireWatches("ConfigMap")
			if pass(3 * time.Minute); found == unserved {
				s.t.Errorf("served: %v, found: %v", !unserved, found)
			}
		}
	})
}

func TestWriteToAKindThatHasJustBeenInstalledIsReadBack(t *testing.T) {
	optional := ownedMaps
	optional.Optional = true
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{optional}}}.play(t, func(s *stage) {
		s.unserved.Store(true)
		s.expireWatches("ConfigMap")
		pass(3 * time.Minute)
		s.during(func(run *kindred.Run, app *App) {
			s.unserved.Store(false)
			s.ok(run.Client().Create(run, mapOwnedBy(app, "new")))
			s.wantChildren(run, "new")
		})
	})
}

func TestLiveReadIsNoOlderThanEitherWatchOfItsKind(t *testing.T) {
	declared := twoRefs
	declared.Relations = slices.Clone(declared.Relations)
	declared.Relations[0].MetadataOnly, declared.Relations[1].MetadataOnly = true, true
	staging{controller: declared, prepare: func(s *stage) []kindred.Option { return []kindred.Option{s.through("Two", "2")} }}.play(t, func(s *stage) {
		s.label("Two", "2")
		pass(time.Minute)
		s.lag(func(c call) bool { return callsTo(configMapKind)(c) && c.selector.Empty() })
		for range 2 {
			s.editMap("Two")
			want := s.all("ConfigMap")[inA("Two")].GetResourceVersion()
			s.during(func(run *kindred.Run, _ *App) {
				one, all := &configMap{}, &corev1.ConfigMapList{}
				s.ok(errors.Join(run.Client().Get(run, inA("Two"), one), run.Client().List(run, all)))
				if one.ResourceVersion != want || len(all.Items) != 1 || all.Items[0].ResourceVersion != want {
					s.t.Errorf("got %s and %v, want %s", one.ResourceVersion, all.Items, want)
				}
			})
		}
	})
}

func TestCachedGetIsNoOlderThanEitherWatchOfItsKind(t *testing.T) {
	staging{controller: twoRefs, prepare: func(s *stage) []kindred.Option { return []kindred.Option{s.through("Two", "2")} }}.play(t, func(s *stage) {
		wantCurrent := func(requests int) {
			pass(time.Minute)
			s.forget()
			s.during(func(run *kindred.Run, _ *App) {
				got, want := &configMap{}, ""
				if stored := s.all("ConfigMap")[inA("Two")]; stored != nil {
					want = stored.GetResourceVersion()
				}
				if s.ok(client.IgnoreNotFound(run.Client().Get(run, inA("Two"), got))); got.ResourceVersion != want {
					s.t.Errorf("got version %q, want %q", got.ResourceVersion, want)
				}
			})
			s.wantCount("live reads", s.liveReads(), requests)
		}
		for _, change := range []func(){func() { s.label("Two", "2") }, func() { s.editMap("Two") }, func() { s.remove(configMapKind, "a", "Two") }} {
			catchUp := s.lag(func(c call) bool { return callsTo(configMapKind)(c) && c.selector.Empty() })
			change()
			wantCurrent(1)
			catchUp()
			wantCurrent(0)
		}

		s.lag(func(c call) bool { return callsTo(configMapKind)(c) && c.selector.Empty() })
		s.during(func(run *kindred.Run, _ *App) {
			s.ok(run.Client().Create(run, &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "Two", Labels: map[string]string{"app": "2"}}}))
		})
		s.remove(configMapKind, "a", "Two")
		wantCurrent(1)
	})
}
