package children

import (
	"errors"
	"maps"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/kindred-gen/kindred/test/e2e/children/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/children/generated/parent"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// markedRig has a ClusterRole, and a ConfigMap in a second namespace.
type markedRig struct {
	*rig[*parent.Context]
	far *harness.Rig
}

func newMarkedRig(t *testing.T) markedRig {
	var r markedRig
	r.far = &harness.Rig{T: t, Admin: admin, Namespace: harness.Namespace(t, admin)}
	r.rig = newRig(t, func(ctx *parent.Context) error {
		remote := configMap("remote", "ours")
		remote.Namespace = r.far.Namespace
		return errors.Join(ctx.ConfigMap.Sync(remote), ctx.ClusterRole.Sync(&rbacv1.ClusterRole{ObjectMeta: named(r.far.Namespace)}))
	}, func(_ *rest.Config, o *manager.Options) { o.Cache.DefaultNamespaces[r.far.Namespace] = cache.Config{} })
	return r
}

func (r markedRig) children() (*corev1.ConfigMap, *rbacv1.ClusterRole) {
	return get[corev1.ConfigMap](r.far, "remote"), get[rbacv1.ClusterRole](r.far, r.far.Namespace)
}

func (r markedRig) wantChildren(exist bool) {
	r.T.Helper()
	remote, role := r.children()
	harness.Want(r.T, "the ConfigMap exists", remote != nil, exist)
	harness.Want(r.T, "the ClusterRole exists", role != nil, exist)
}

func TestMarkedChildrenWakeTheirPrimaryAndGoWithIt(t *testing.T) {
	r := newMarkedRig(t)
	harness.Want(t, "runs", len(r.start()), 1)
	remote, role := r.children()
	harness.Want(t, "ownerReferences", len(remote.OwnerReferences)+len(role.OwnerReferences), 0)
	harness.Want(t, "GETs of the primary in the run that adds the finalizer", len(r.Wire.Requests(harness.On("parents", "get"))), 0)

	r.Delete(role)
	r.WantRuns(1)
	harness.Want(t, "GETs of the primary in a later run", len(r.Wire.Requests(harness.On("parents", "get"))), 1)
	r.Patch(remote, `{"metadata":{"annotations":null},"data":{"key":"theirs"}}`)
	r.wantEnd()
	remote, role = r.children()
	harness.Want(t, "the value", remote.Data["key"], "ours")

	copied := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: role.Name + "-copy", Labels: maps.Clone(role.Labels), Annotations: maps.Clone(role.Annotations)}}
	r.Create(copied)
	r.WantRuns(0)
	r.Delete(r.parent)
	r.Settle()
	r.wantChildren(false)
	if get[v1.Parent](r.Rig, "p") != nil || get[rbacv1.ClusterRole](r.Rig, copied.Name) == nil {
		t.Error("the primary has stayed, or the copy has gone")
	}
}

func TestMarkedChildrenGoWhenTheOperatorDiesHalfWay(t *testing.T) {
	r := newMarkedRig(t)
	r.start()
	// One of the two deletions is never sent, whichever comes first.
	held, _ := r.Wire.HoldRequest(harness.On("clusterroles", "delete"))
	r.Delete(r.parent)
	harness.Receive(t, "the deletion", held)
	r.stop()
	if _, role := r.children(); role == nil || get[v1.Parent](r.Rig, "p") == nil {
		t.Fatal("the finalizer went before the child")
	}

	r.launch()
	r.Wire.Refuse(harness.On("clusterroles", "delete"), http.StatusInternalServerError)
	r.Settle()
	r.wantChildren(false)
	harness.Want(t, "the primary exists", get[v1.Parent](r.Rig, "p") != nil, false)
}

// The garbage collector removes its finalizer without waiting for ours, here before the next run can see it.
func TestAnOrphaningDeletionSparesMarkedChildren(t *testing.T) {
	r := newMarkedRig(t)
	r.start()
	running, resume := make(chan struct{}), make(chan struct{})
	r.edit(func(*parent.Context) error {
		close(running)
		<-resume
		return nil
	})
	harness.Receive(t, "the run", running)
	must(t, admin.Delete(t.Context(), r.parent, client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	harness.Until(t, "the cache has only our finalizer left", func() bool {
		var cached v1.Parent
		must(t, r.Manager.GetCache().Get(t.Context(), client.ObjectKeyFromObject(r.parent), &cached))
		return cached.DeletionTimestamp != nil && len(cached.Finalizers) == 1
	})
	close(resume)
	harness.Until(t, "the primary has gone", func() bool { return get[v1.Parent](r.Rig, "p") == nil })
	r.wantChildren(true)
}

func TestAnOrphaningDeletionThatARunSeesBeforeTheWatchSparesMarkedChildren(t *testing.T) {
	r := newMarkedRig(t)
	r.start()
	running, resume := make(chan struct{}), make(chan struct{})
	r.edit(func(ctx *parent.Context) error {
		close(running)
		<-resume
		// The response is ahead of the watch, and the error brings the next run.
		return errors.Join(errors.New("planned"), ctx.Client().Patch(ctx, r.parent.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"late":"write"}}}`))))
	})
	harness.Receive(t, "the run", running)
	release := r.Wire.HoldWatches("parents")
	must(t, admin.Delete(t.Context(), r.parent.DeepCopy(), client.PropagationPolicy(metav1.DeletePropagationOrphan)))
	harness.Until(t, "only our finalizer is left", func() bool { return len(get[v1.Parent](r.Rig, "p").Finalizers) == 1 })
	r.Manager.TakeRuns()
	close(resume)
	harness.Until(t, "the next run has ended", func() bool { return len(r.Manager.Runs()) >= 2 })
	release()
	harness.Until(t, "the primary has gone", func() bool { return get[v1.Parent](r.Rig, "p") == nil })
	r.wantChildren(true)
}

func TestAnEnsuredChildGetsItsMarksBack(t *testing.T) {
	var r *rig[*parent.Context]
	r = newRig(t, func(ctx *parent.Context) error {
		return errOf(ctx.ClusterRole.Ensure(&rbacv1.ClusterRole{ObjectMeta: named(r.Namespace)}))
	})
	r.start()
	r.Patch(get[rbacv1.ClusterRole](r.Rig, r.Namespace), `{"metadata":{"annotations":null}}`)
	r.WantRuns(1)
	r.Delete(r.parent)
	r.Settle()
	harness.Want(t, "it has outlived its primary", get[rbacv1.ClusterRole](r.Rig, r.Namespace) != nil, false)
}

func TestTwoPrimariesCannotFightOverAChild(t *testing.T) {
	r := newMarkedRig(t)
	r.start()
	remote, role := r.children()
	rival := &v1.Parent{ObjectMeta: r.far.Named("p")}
	r.Create(rival)
	r.wantFailure("ClusterRole "+role.Name+" exists and belongs to Parent "+r.Namespace+"/p", "ConfigMap")
	if after, _ := r.children(); after.ResourceVersion != remote.ResourceVersion {
		t.Errorf("the rival has changed the child: %v", after)
	}

	r.Delete(r.parent)
	r.Settle()
	remote, role = r.children()
	if !metav1.IsControlledBy(remote, rival) || role.Labels["kindred.dev/owner-uid"] != string(rival.UID) {
		t.Errorf("the children have not passed to the rival: %v, %v", remote, role)
	}
}

// Nothing would ever delete it.
func TestNoMarkedChildIsMadeForAPrimaryThatHasGoneUnseen(t *testing.T) {
	r := newMarkedRig(t)
	r.start()
	_, role := r.children()
	// As an earlier leader would have finalized it.
	release := r.Wire.HoldWatches("parents")
	r.Patch(r.parent, `{"metadata":{"finalizers":null}}`)
	r.Delete(r.parent)
	r.Delete(role)
	harness.Until(t, "it has run", func() bool { return len(r.Manager.Runs()) > 0 })
	release()
	r.Settle()
	harness.Want(t, "the ClusterRole exists", get[rbacv1.ClusterRole](r.Rig, role.Name) != nil, false)
}
