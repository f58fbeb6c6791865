package relation

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/index"
	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/view"
)

// locate completes a key that an object in namespace from has given for one of target's objects.
// This is where namespaces are kept apart.
func (r *Relation) locate(from string, key client.ObjectKey, fallback string, target *view.Source) (client.ObjectKey, error) {
	if !target.Namespaced() {
		return client.ObjectKey{Name: key.Name}, nil
	}
	key.Namespace = cmp.Or(key.Namespace, fallback, from)
	if key.Namespace == "" {
		return key, fmt.Errorf("relation %s: %s %q is named without a namespace", r.Name, target.Kind.GVK.Kind, key.Name)
	}
	if from != "" && key.Namespace != from && key.Namespace != fallback && !r.CrossNamespace {
		return key, fmt.Errorf("relation %s: %s %s is outside namespace %q, and crossNamespace is false",
			r.Name, target.Kind.GVK.Kind, strings.TrimSuffix(key.String(), "/"), from)
	}
	return key, nil
}

// locatePrimaries keeps those of the keys that an object in namespace from may give for primaries.
func (r *Relation) locatePrimaries(from string, named []client.ObjectKey, fallback string) []client.ObjectKey {
	var keys []client.ObjectKey
	for _, key := range named {
		if key, err := r.locate(from, key, fallback, r.controller.Primary); err == nil && key.Name != "" {
			keys = append(keys, key)
		}
	}
	return object.SortedKeys(keys)
}

// admits reports false for a secondary outside the one namespace that the relation is confined to.
func (r *Relation) admits(secondary client.ObjectKey) bool {
	return r.Shape == Refers || r.Shape == Reads || r.Shape == Selects && r.NamesNamespace || r.Shape == Backref ||
		r.Namespace == "" || secondary.Namespace == "" || secondary.Namespace == r.Namespace
}

// reach returns the namespace that holds everything that an object on one side can be related to on the other, or "" for all.
func (r *Relation) reach(from client.ObjectKey) string {
	if !r.controller.Primary.Namespaced() || r.CrossNamespace || r.Shape != Owns && r.Namespace != "" {
		return ""
	}
	return from.Namespace
}

// withinReach returns every primary that the secondary could be related to.
func (r *Relation) withinReach(secondary client.ObjectKey) []client.ObjectKey {
	return object.Keys(r.controller.Primary.All(r.reach(secondary)))
}

// everything selects all the secondaries that the primary could be related to.
func (r *Relation) everything(primary client.Object) index.Selection {
	all := index.Selection{Selector: labels.Everything()}
	if r.Source.Namespaced() {
		if all.Namespace = r.reach(client.ObjectKeyFromObject(primary)); all.Namespace == "" && r.Shape != Backref {
			all.Namespace = r.Namespace
		}
	}
	return all
}

// Validate finds settings with which the relation could never match.
func (r *Relation) Validate() error {
	from, to := r.controller.Primary, r.Source
	if r.Shape == Backref {
		from, to = to, from
	}
	known := to.Kind.Scope != object.UnknownScope || !r.Optional
	if (r.Shape == Refers || r.Shape == Backref) && !from.Namespaced() && to.Namespaced() && known && !r.NamesNamespace && r.Namespace == "" {
		return fmt.Errorf("%s is cluster-scoped and %s is namespaced: add namespace= to the marker, or pass Configure%s(Namespace(...))",
			from.Kind.GVK.Kind, to.Kind.GVK.Kind, r.Name)
	}
	if r.Workers < 0 || r.Pace.Quiet < 0 || r.Pace.Window < 0 {
		return errors.New("Workers, Debounce and Window cannot be negative") //nolint:staticcheck // They are the options' names.
	}
	return nil
}
