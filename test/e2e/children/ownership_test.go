package children

import (
	"errors"
	"maps"
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/kindred-gen/kindred/test/e2e/children/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/children/generated/parent"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

func nothing(*parent.Context) error { return nil }

func TestAStrangersObjectIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]func(*parent.Context) error{
		"Apply":  func(ctx *parent.Context) error { return errOf(ctx.ConfigMap.Apply(configMap("c", "ours"))) },
		"Ensure": func(ctx *parent.Context) error { return errOf(ctx.ConfigMap.Ensure(configMap("c", "ours"))) },
	} {
		for cached, seen := range map[string]bool{"cached": true, "unseen": false} {
			t.Run(name+"/"+cached, func(t *testing.T) {
				r := newRig(t, nothing)
				r.start()
				release := r.Wire.HoldWatches("configmaps")
				theirs := &corev1.ConfigMap{ObjectMeta: r.Named("c")}
				if r.Create(theirs); seen {
					release()
					r.WantRuns(0)
				}
				r.edit(write)
				r.wantFailure("ConfigMap "+r.Namespace+"/c exists and is not ours", "adopt=true")
				harness.Want(t, "its version", get[corev1.ConfigMap](r.Rig, "c").ResourceVersion, theirs.ResourceVersion)

				release()
				r.Delete(theirs)
				r.wantEnd()
				harness.Want(t, "the value", get[corev1.ConfigMap](r.Rig, "c").Data["key"], "ours")
			})
		}
	}
}

func TestAChildThatWasReplacedUnseenIsNotPruned(t *testing.T) {
	r := newRig(t, func(ctx *parent.Context) error {
		return ctx.ConfigMap.Sync(configMap("replaced", ""), configMap("disowned", ""))
	})
	r.start()
	release := r.Wire.HoldWatches("configmaps")
	r.Delete(get[corev1.ConfigMap](r.Rig, "replaced"))
	r.Create(&corev1.ConfigMap{ObjectMeta: r.Named("replaced")})
	r.Patch(get[corev1.ConfigMap](r.Rig, "disowned"), `{"metadata":{"ownerReferences":null}}`)
	r.edit(func(ctx *parent.Context) error { return ctx.ConfigMap.Sync() })
	harness.Until(t, "it has run", func() bool { return len(r.Manager.Runs()) > 0 })
	release()
	r.wantEnd()
	if get[corev1.ConfigMap](r.Rig, "replaced") == nil || get[corev1.ConfigMap](r.Rig, "disowned") == nil {
		t.Error("another's object has been pruned")
	}
}

func TestSyncPrunesOnlyWhatItsRelationApplied(t *testing.T) {
	r := newRig(t, func(ctx *parent.Context) error {
		return errors.Join(ctx.ConfigMap.Sync(configMap("a", ""), configMap("b", "")), ctx.Adopted.Sync(configMap("sibling", "")))
	})
	r.start()
	original := get[corev1.ConfigMap](r.Rig, "a")
	copied := &corev1.ConfigMap{ObjectMeta: r.Named("copy")}
	copied.Labels, copied.Annotations, copied.OwnerReferences = original.Labels, original.Annotations, original.OwnerReferences
	r.Create(copied)
	r.Settle()
	r.Wire.Forget()

	r.edit(func(ctx *parent.Context) error { return ctx.ConfigMap.Sync(configMap("Not A Name", "")) })
	r.wantFailure("Not A Name")
	harness.Want(t, "deletions after a failed apply", len(r.Wire.Requests(harness.On("configmaps", "delete"))), 0)

	r.edit(func(ctx *parent.Context) error { return ctx.ConfigMap.Sync(configMap("b", "")) })
	r.wantEnd()
	for name, stays := range map[string]bool{"a": false, "b": true, "sibling": true, "copy": true} {
		harness.Want(t, name+" exists", get[corev1.ConfigMap](r.Rig, name) != nil, stays)
	}
}

func TestAdoptTakesOnlyWhatHasNoController(t *testing.T) {
	r := newRig(t, func(ctx *parent.Context) error { return ctx.Adopted.Sync(configMap("free", "ours")) })
	gadget := &v1.Gadget{ObjectMeta: r.Named("g")}
	r.Create(gadget)
	held := &corev1.ConfigMap{ObjectMeta: r.Named("held")}
	held.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(gadget, v1.GroupVersion.WithKind("Gadget"))}
	r.Create(held, &corev1.ConfigMap{ObjectMeta: r.Named("free"), Data: map[string]string{"key": "theirs"}})

	wantEnd(t, r.start())
	if free := get[corev1.ConfigMap](r.Rig, "free"); !metav1.IsControlledBy(free, r.parent) || free.Data["key"] != "ours" {
		t.Errorf("it has not been adopted: %v", free)
	}
	r.edit(func(ctx *parent.Context) error { return errOf(ctx.Adopted.Apply(configMap("held", "ours"))) })
	r.wantFailure("belongs to Gadget g")
}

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

	r.Delete(role)
	r.WantRuns(1)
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

func TestNothingIsMadeForAPrimaryThatIsBeingDeleted(t *testing.T) {
	running, resume := make(chan struct{}), make(chan struct{})
	r := newRig(t, func(ctx *parent.Context) error {
		close(running)
		<-resume
		<-ctx.Primary.Changed()
		return ctx.ConfigMap.Sync(configMap("late", ""))
	})
	r.launch()
	harness.Receive(t, "the run", running)
	r.Delete(r.parent)
	close(resume)
	r.Settle()
	r.wantRequests()
}

func TestTwoPrimariesCannotBothAdoptAChild(t *testing.T) {
	adopt := func(ctx *parent.Context) error { return ctx.Adopted.Sync(configMap("free", "ours")) }
	r := newRig(t, nothing)
	rival := &v1.Parent{ObjectMeta: r.Named("rival")}
	r.Create(rival)
	r.start()
	r.Wire.HoldWatches("configmaps")
	must(t, admin.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: r.Named("free")}, client.FieldOwner("other")))
	// The first patch finds the object, which the cache lacks, and the second is to adopt it.
	_, release := r.Wire.HoldRequest(harness.On("configmaps", "patch"))
	release()
	held, release := r.Wire.HoldRequest(harness.On("configmaps", "patch"))
	r.edit(adopt)
	harness.Receive(t, "the adoption", held)
	must(t, adopt(parent.NewContext(t.Context(), admin, rival)))
	release()
	r.wantFailure("belongs to Parent rival")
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
