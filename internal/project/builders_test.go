package project

import (
	"strings"
	"testing"

	"github.com/kindred-gen/kindred/generator/model"
	"github.com/kindred-gen/kindred/templates/scaffold"
)

func TestAdviceUsesTheFilesOwnNames(t *testing.T) {
	const header = "package controller\n\nimport (\n\tctrl \"sigs.k8s.io/controller-runtime\"\n\tstore \"example.com/m/api\"\n)\n\n"
	_, todo := run(t, func(p *project) error {
		defer p.leaveBuilders()
		return p.scaffold(scaffold.Reconciler{Generated: "example.com/m/internal/generated/store", Receiver: "r", Controller: &model.Controller{
			Name: "store", Package: "example.com/m/api", Marker: model.Marker{Target: "Store"},
			Primary: &model.Kind{Name: "Store", Type: &model.Type{Package: "example.com/m/api", Name: "Store"}},
		}})
	}, map[string]string{
		"api/types.go": "package api\n\ntype Store struct{}\n",
		"controller/store.go": header + "type StoreReconciler struct{}\n\nfunc (s *StoreReconciler) SetupWithManager(m ctrl.Manager) error {\n" +
			"\treturn ctrl.NewControllerManagedBy(m).For(&store.Store{}).Complete(traced(s))\n}\n",
		"controller/unlisted.go":   header + "func add(m ctrl.Manager) { ctrl.NewControllerManagedBy(m) }\n",
		"controller/store_test.go": header + "func fake(m ctrl.Manager) { ctrl.NewControllerManagedBy(m) }\n",
	})
	const want = `    import storepkg "example.com/m/internal/generated/store"
    return storepkg.Adopt(m, traced(s))
Run kindred adopt to move over the controllers that these builders make:
    controller/unlisted.go:8`
	if !strings.HasSuffix(todo, want) {
		t.Errorf("to do: %s", todo)
	}
}
