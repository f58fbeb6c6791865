package runtime_test

import (
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

func TestSyncPeriodRunsEachPrimaryOnceWhateverOnSays(t *testing.T) {
	declared := wiring.Controller[*App]{On: func(before, after *App) bool { return before.Generation != after.Generation }}
	staging{controller: declared, usual: keepsOneChild, cluster: func(o *cluster.Options) { o.Cache.SyncPeriod = new(time.Hour) }}.play(t, func(s *stage) {
		s.editApp("x")
		pass(time.Second)
		s.forget()
		// Each period is off by up to a tenth.
		pass(3*time.Hour + 30*time.Minute)
		runs := s.take()
		s.wantCount("runs", len(runs), 3)
		if slices.ContainsFunc(runs, func(run record) bool { return run.Causes[0].Type != kindred.Resync }) {
			s.t.Errorf("got %+v, want only resyncs", runs)
		}
	})
}

func TestPredicatesHearWhetherADeletionsStateIsKnown(t *testing.T) {
	unknown := map[string]bool{}
	probe := predicate.Funcs{DeleteFunc: func(e event.DeleteEvent) bool {
		unknown[e.Object.GetName()] = e.DeleteStateUnknown
		return true
	}}
	staging{prepare: func(*stage) []kindred.Option {
		return []kindred.Option{kindred.WithPredicates(probe), wiring.Configure("Children", kindred.Predicates(probe))}
	}}.play(t, func(s *stage) {
		for _, kind := range []wiring.Kind{appKind, configMapKind} {
			for _, name := range []string{"seen", "missed", "replaced"} {
				put(s.server, kind, "a", name, func(client.Object) {})
			}
			s.remove(kind, "a", "seen")
			pass(time.Second)
			s.cutWatch(kind.GVK.Kind)
			s.remove(kind, "a", "missed")
			s.remove(kind, "a", "replaced")
			put(s.server, kind, "a", "replaced", func(client.Object) {})
			s.relist(kind.GVK.Kind)
			pass(time.Second)
			if seen, told := unknown["seen"]; seen || !told || !unknown["missed"] || !unknown["replaced"] {
				s.t.Errorf("DeleteStateUnknown of %s: %v", kind.Resource, unknown)
			}
			clear(unknown)
		}
	})
}

func TestRelationOutlivesRemoveInformer(t *testing.T) {
	for name, option := range map[string]cluster.Option{"all namespaces": nil, "two namespaces": inNamespaces("a", "b")} {
		t.Run(name, func(t *testing.T) {
			var seen []string
			staging{cluster: option, usual: func(run *kindred.Run, _ *App) (reconcile.Result, error) {
				owned, err := ownedMapsOf(run)
				seen = sortedNames(owned)
				return reconcile.Result{}, err
			}}.play(t, func(s *stage) {
				add := func(name string) {
					owners := ownedBy("x", s.app().UID)
					put(s.server, configMapKind, "a", name, func(c *configMap) { c.OwnerReferences = owners })
				}
				removeInformer := func(obj client.Object) {
					s.ok(s.GetCache().RemoveInformer(s.ctx, obj))
					pass(0)
				}
				want := func(names ...string) {
					s.t.Helper()
					if pass(5 * time.Second); !slices.Equal(seen, names) {
						s.t.Errorf("the last run saw %v, want %v", seen, names)
					}
				}
				add("old")
				want("old")

				removeInformer(&configMap{})
				s.remove(configMapKind, "a", "old")
				add("unseen")
				want("unseen")
				add("later")
				want("later", "unseen")

				removeInformer(&configMap{})
				s.remove(configMapKind, "a", "later")
				s.during(func(run *kindred.Run, _ *App) { s.wantChildren(run, "unseen") })

				removeInformer(&App{})
				s.editApp("new")
				if pass(5 * time.Second); !slices.Contains(s.woken(), "a/new") {
					s.t.Error("a new primary had no run")
				}
			})
		})
	}
}

func TestRemovedInformerOfAnUnrelatedKindStaysRemoved(t *testing.T) {
	staging{}.play(t, func(s *stage) {
		for _, name := range []string{"before", "after"} {
			s.during(func(run *kindred.Run, _ *App) {
				c, secret := run.Client(), &corev1.Secret{}
				secret.Namespace, secret.Name = "a", name
				s.ok(c.List(run, &corev1.SecretList{}))
				defer s.lag(callsTo(secretKind))()
				s.ok(errors.Join(c.Create(run, secret), c.Get(run, inA(name), &corev1.Secret{})))
			})
			s.ok(s.GetCache().RemoveInformer(s.ctx, &corev1.Secret{}))
			if pass(time.Minute); s.watching("Secret", false) {
				s.t.Error("the informer has been started again")
			}
		}
	})
}

// The field is set by name, since controller-runtime v0.24 lacks it. make test-newest has it.
func readingOwnWrites(o *cluster.Options) {
	o.Client.Cache = &client.CacheOptions{}
	if field := reflect.ValueOf(o.Client.Cache).Elem().FieldByName("EnableReadYourWritesConsistency"); field.IsValid() {
		field.Set(reflect.ValueOf(new(true)))
	}
}

func TestUpstreamsConsistencyStartsNoWholeInformer(t *testing.T) {
	for name, opts := range map[string][]kindred.RelationOption{"metadata only": nil, "off": {kindred.Off()}} {
		t.Run(name, func(t *testing.T) {
			secrets := wiring.Relation[*App]{Name: "Secrets", Shape: wiring.WatchesAll, MetadataOnly: true, Kinds: []wiring.Secondary[*App]{secretWatch{Kind: secretKind}}}
			staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{secrets, ownedMaps}}, cluster: readingOwnWrites, prepare: func(*stage) []kindred.Option {
				return []kindred.Option{wiring.Configure("Secrets", opts...)}
			}}.play(t, func(s *stage) {
				s.during(func(run *kindred.Run, app *App) {
					c, secret := run.Client(), &corev1.Secret{}
					secret.Namespace, secret.Name = "a", "one"
					s.ok(errors.Join(
						c.Create(run, secret), c.Update(run, secret), c.Patch(run, secret, client.MergeFrom(secret)),
						c.Get(run, inA("one"), secret), c.List(run, &corev1.SecretList{}), c.Delete(run, secret),
						c.Create(run, mapOwnedBy(app, "child"))))
					s.wantChildren(run, "child")
				})
				if s.watching("Secret", false) {
					s.t.Error("whole Secrets are watched")
				}
			})
		})
	}
}
