package children

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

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

func TestAChildIsMadeOnceWhatCouldNotBeAdoptedHasGone(t *testing.T) {
	for name, terminating := range map[string]bool{"being deleted": true, "immutable": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, func(ctx *parent.Context) error { return ctx.Adopted.Sync(configMap("free", "ours")) })
			free := &corev1.ConfigMap{ObjectMeta: r.Named("free"), Data: map[string]string{"key": "theirs"}, Immutable: new(!terminating)}
			free.Finalizers = []string{"example.com/theirs"}
			if r.Create(free); terminating {
				r.Delete(free)
			}
			r.launch()
			r.wantFailure("ConfigMap")
			r.Patch(free, `{"metadata":{"finalizers":null}}`)
			if !terminating {
				r.Delete(free)
			}
			harness.Eventually(t, func() error {
				if child := get[corev1.ConfigMap](r.Rig, "free"); child == nil || !metav1.IsControlledBy(child, r.parent) {
					return errors.New("the child has not been made")
				}
				return nil
			})
		})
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
