package harness

import (
	"net/http"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/runtime/kindredtest"
)

// Rig is one manager that sees one namespace, so that tests can run side by side.
type Rig struct {
	T         *testing.T
	Namespace string
	// Admin is every other writer, and reads from the API server.
	Admin   client.Client
	Manager *kindredtest.Manager
	Wire    *Transport
	Log     *Log
}

// Tweak changes how a rig's manager is made.
type Tweak func(*rest.Config, *manager.Options)

// NewRig makes a manager with the given credentials, and does not start it.
func NewRig(t *testing.T, admin client.Client, config *rest.Config, namespace string, tweaks ...Tweak) *Rig {
	r := &Rig{T: t, Namespace: namespace, Admin: admin, Wire: &Transport{}, Log: NewLog(t)}
	config = rest.CopyConfig(config)
	options := manager.Options{
		Scheme:         admin.Scheme(),
		Logger:         r.Log.Logger(),
		Cache:          cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return admin.RESTMapper(), nil },
	}
	for _, apply := range tweaks {
		apply(config, &options)
	}
	var err error
	r.Manager, err = kindredtest.NewManager(r.Wire.Wrap(config), options)
	Must(t, err)
	return r
}

// Settle waits until nothing is left to do, and returns the runs since its last call.
func (r *Rig) Settle() kindredtest.Runs {
	r.T.Helper()
	r.Manager.Settle(r.T)
	return r.Manager.TakeRuns()
}

// WantRuns settles, and wants exactly this many runs, none of which has failed.
func (r *Rig) WantRuns(count int) kindredtest.Runs {
	r.T.Helper()
	runs := r.Settle()
	if len(runs) != count || runs.Err() != nil {
		r.T.Fatalf("want %d runs and no failure, got:\n%s", count, runs)
	}
	return runs
}

// Named returns the metadata of an object in the rig's namespace.
func (r *Rig) Named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.Namespace, Name: name}
}

// Create makes the objects as another writer.
func (r *Rig) Create(objects ...client.Object) {
	r.T.Helper()
	for _, obj := range objects {
		Must(r.T, r.Admin.Create(r.T.Context(), obj))
	}
}

// Patch sends a merge patch as another writer.
func (r *Rig) Patch(obj client.Object, patch string) {
	r.T.Helper()
	Must(r.T, r.Admin.Patch(r.T.Context(), obj, client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner("other")))
}

// PatchStatus is [Rig.Patch] for the status.
func (r *Rig) PatchStatus(obj client.Object, status string) {
	r.T.Helper()
	Must(r.T, r.Admin.Status().Patch(r.T.Context(), obj, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`)), client.FieldOwner("other")))
}

// Delete removes the object as another writer.
func (r *Rig) Delete(obj client.Object) {
	r.T.Helper()
	Must(r.T, r.Admin.Delete(r.T.Context(), obj))
}

// Want reports a value that is not the wanted one.
func Want[T comparable](t testing.TB, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}
