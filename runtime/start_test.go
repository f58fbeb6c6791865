package runtime_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

// controller-runtime starts its workers in these cases although the sources have not synced. A run would find its handles empty.
func TestNothingRunsBeforeEveryWatchHasSynced(t *testing.T) {
	for name, beforeLeading := range map[string]func(*stage){
		"stopped as it starts": func(s *stage) { s.cancel() },
		"after a failed warm-up": func(s *stage) {
			if s.controllers[0].(interface{ Warmup(context.Context) error }).Warmup(s.ctx) == nil {
				s.t.Error("the warm-up has succeeded")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &stage{t: t}
				s.modelManager = newManager(weather{}, func(o *cluster.Options) { o.HTTPClient = &http.Client{Transport: s} })
				defer s.stop()
				s.answer(func(c call) error {
					if callsTo(configMapKind)(c) {
						return apierrors.NewForbidden(configMapKind.GroupResource(), "", errors.New("by the test"))
					}
					return nil
				})
				declared := wiring.Controller[*App]{Name: "app", Kind: appKind, Relations: []wiring.Relation[*App]{ownedMaps}}
				must(0, wiring.Setup(s.modelManager, declared, func(*kindred.Run, *App) (reconcile.Result, error) {
					t.Error("it has run")
					return reconcile.Result{}, nil
				}, nil))
				s.editApp("x")
				beforeLeading(s)
				s.lead()
				pass(time.Minute)
			})
		})
	}
}
