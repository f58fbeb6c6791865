package relation

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
)

// mapped relates objects through the Map hook.
type mapped struct{ *Relation }

func (m mapped) primaries(ctx context.Context, state client.Object) (keys []client.ObjectKey, ok bool) {
	ok = m.guard.call("Map", client.ObjectKeyFromObject(state), func() (err error) {
		keys, err = m.Map(ctx, m.forHook(state))
		return err
	})
	return m.locatePrimaries(state.GetNamespace(), keys, ""), ok
}

func (mapped) same(a, b client.Object) bool { return a.GetResourceVersion() == b.GetResourceVersion() }

// all relates every object to every primary within reach.
type all struct{ *Relation }

func (a all) primaries(_ context.Context, state client.Object) ([]client.ObjectKey, bool) {
	return a.withinReach(client.ObjectKeyFromObject(state)), true
}

func (all) same(_, _ client.Object) bool { return true }

func (a all) queries(primary client.Object) ([]index.Query, error) {
	return []index.Query{{Selection: a.everything(primary)}}, nil
}
