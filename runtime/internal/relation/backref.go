package relation

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
)

// backref relates objects to the primaries that they name. It is also their index by those.
type backref struct{ *Relation }

func (b *backref) named(obj client.Object) []client.ObjectKey {
	var keys []client.ObjectKey
	for _, ref := range b.Backrefs(obj) {
		if ref.names(b.controller.Primary.Kind) {
			keys = append(keys, ref.key())
		}
	}
	return b.locatePrimaries(obj.GetNamespace(), keys, b.Namespace)
}

func (b *backref) Terms(obj client.Object) (terms []index.Term) {
	for _, primary := range b.named(obj) {
		terms = append(terms, index.TermOf(primary))
	}
	return terms
}

func (b *backref) primaries(_ context.Context, state client.Object) ([]client.ObjectKey, bool) {
	return b.named(state), true
}

func (b *backref) same(x, y client.Object) bool { return slices.Equal(b.named(x), b.named(y)) }

func (b *backref) queries(primary client.Object) ([]index.Query, error) {
	key := client.ObjectKeyFromObject(primary)
	return []index.Query{{Selection: b.everything(primary), By: b, Term: index.TermOf(key), Accepts: func(obj client.Object) bool {
		return slices.Contains(b.named(obj), key)
	}}}, nil
}
