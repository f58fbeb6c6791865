package runtime_test

import (
	"strconv"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

func TestChildrenThatOthersDeleteAreForgotten(t *testing.T) {
	children := ownedMaps
	children.MetadataOnly = true
	declared := wiring.Controller[*App]{Name: "app", Kind: appKind, Relations: []wiring.Relation[*App]{children}}
	apply := func(run *kindred.Run, name string) *configMap {
		child := &configMap{}
		child.Name = name
		return must(wiring.OwnedOf[*configMap](run, "Children", configMapKind).Apply(child))
	}
	staging{controller: declared}.play(t, func(s *stage) {
		var rows [3]int
		for i := range rows {
			// The model has no server-side apply, so each child is there already.
			name, elsewhere := strconv.Itoa(i), fake.NewClientBuilder().WithScheme(scheme).Build()
			made := apply(wiring.NewRun(s.t.Context(), elsewhere, declared, s.app()), name)
			put(s.server, configMapKind, "a", name, func(child *configMap) {
				child.Annotations, child.OwnerReferences = made.Annotations, made.OwnerReferences
			})
			pass(time.Second)
			s.during(func(run *kindred.Run, _ *App) { apply(run, name) })
			s.remove(configMapKind, "a", name)
			pass(time.Minute)
			rows[i] = s.observed.Rows()
		}
		s.wantCount("rows after two more children", rows[2], rows[0])
	})
}

func TestAnObjectThatChangesHandsWakesWhoWaitsForItWhateverOnSays(t *testing.T) {
	children := ownedMaps
	children.Kinds = []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind, On: valueChanged[*configMap]}}
	staging{controller: wiring.Controller[*App]{Relations: []wiring.Relation[*App]{children}}}.play(t, func(s *stage) {
		held := put(s.server, configMapKind, "a", "held", func(c *configMap) { c.OwnerReferences = ownedBy("rival", "its-uid") })
		pass(time.Minute)
		s.during(func(run *kindred.Run, _ *App) {
			held.OwnerReferences = nil
			if _, err := wiring.OwnedOf[*configMap](run, "Children", configMapKind).Apply(held); err == nil {
				s.t.Error("it has been applied")
			}
		})
		s.forget()
		s.label("held", "other")
		pass(time.Minute)
		s.wantCount("runs for a label", len(s.take()), 0)
		put(s.server, configMapKind, "a", "held", func(c *configMap) { c.OwnerReferences = nil })
		pass(time.Minute)
		s.wantCount("runs once it is free", len(s.take()), 1)
	})
}
