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
