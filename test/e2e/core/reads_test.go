package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	appsapply "k8s.io/client-go/applyconfigurations/apps/v1"
	coreapply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/kindred-gen/kindred/test/e2e/core/api/v1"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// target is a kind that a run writes one object of.
type target struct {
	resource string
	object   func(owner *v1.App) client.Object
	list     func() client.ObjectList
	apply    func(namespace string, annotations map[string]string) runtime.ApplyConfiguration
}

var (
	watchedKind = target{
		"deployments",
		func(owner *v1.App) client.Object { return childOf(owner, "target") },
		func() client.ObjectList { return &appsv1.DeploymentList{} },
		func(namespace string, annotations map[string]string) runtime.ApplyConfiguration {
			return appsapply.Deployment("target", namespace).WithAnnotations(annotations)
		},
	}
	unwatchedKind = target{
		"secrets",
		func(owner *v1.App) client.Object {
			return &corev1.Secret{ObjectMeta: childOf(owner, "target").ObjectMeta}
		},
		func() client.ObjectList { return &corev1.SecretList{} },
		func(namespace string, annotations map[string]string) runtime.ApplyConfiguration {
			return coreapply.Secret("target", namespace).WithAnnotations(annotations)
		},
	}
)

// ownWrite changes obj, which is stored beforehand unless the write creates it.
type ownWrite struct {
	creates bool
	send    func(r *appRig, run *takenRun, kind target, obj client.Object) error
}

var ownWrites = map[string]ownWrite{
	"create": {true, func(_ *appRig, run *takenRun, _ target, obj client.Object) error {
		return run.Client().Create(run, obj)
	}},
	"generateName": {true, func(_ *appRig, run *takenRun, _ target, obj client.Object) error {
		obj.SetName("")
		obj.SetGenerateName("generated-")
		return run.Client().Create(run, obj)
	}},
	"update": {false, func(_ *appRig, run *takenRun, _ target, obj client.Object) error {
		return run.Client().Update(run, withValue(obj, "new"))
	}},
	"patch": {false, func(_ *appRig, run *takenRun, _ target, obj client.Object) error {
		return run.Client().Patch(run, obj, valuePatch("new"))
	}},
	"apply": {false, func(r *appRig, run *takenRun, kind target, _ client.Object) error {
		return run.Client().Apply(run, kind.apply(r.namespace, map[string]string{valueKey: "new"}), client.FieldOwner("test"))
	}},
	"patch of its metadata alone": {false, func(_ *appRig, run *takenRun, _ target, obj client.Object) error {
		gvk, err := run.Client().GroupVersionKindFor(obj)
		partial := meta.AsPartialObjectMetadata(obj)
		partial.SetGroupVersionKind(gvk)
		return errors.Join(err, run.Client().Patch(run, partial, valuePatch("new")))
	}},
	"delete that a finalizer delays": {false, func(_ *appRig, run *takenRun, _ target, obj client.Object) error {
		return run.Client().Delete(run, obj, client.PropagationPolicy(metav1.DeletePropagationForeground))
	}},
	"delete, and removal of the last finalizer": {false, func(_ *appRig, run *takenRun, _ target, obj client.Object) error {
		return errors.Join(
			run.Client().Delete(run, obj, client.PropagationPolicy(metav1.DeletePropagationForeground)),
			run.Client().Patch(run, obj, mergePatch(`{"metadata":{"finalizers":null}}`)))
	}},
	"delete": {false, func(_ *appRig, run *takenRun, _ target, obj client.Object) error {
		return run.Client().Delete(run, obj)
	}},
	"delete by name and create": {false, func(r *appRig, run *takenRun, kind target, _ client.Object) error {
		return errors.Join(run.Client().Delete(run, kind.object(r.app)), run.Client().Create(run, kind.object(r.app)))
	}},
	"delete all": {false, func(r *appRig, run *takenRun, _ target, obj client.Object) error {
		return run.Client().DeleteAllOf(run, obj, client.InNamespace(r.namespace))
	}},
	"lost response": {false, func(r *appRig, run *takenRun, _ target, obj client.Object) error {
		r.wire.DropResponse(harness.Writes)
		if err := run.Client().Update(run, withValue(obj, "new")); !errors.Is(err, harness.ErrResponseLost) {
			return errors.Join(errors.New("the response was not lost"), err)
		}
		return nil
	}},
}

func only(names ...string) map[string]ownWrite {
	writes := map[string]ownWrite{}
	for _, name := range names {
		writes[name] = ownWrites[name]
	}
	return writes
}

func TestReadOwnWritesToWatchedKind(t *testing.T) {
	cases(t, ownWrites, func(t *testing.T, write ownWrite) { readBack(newAppRig(t).setup(), watchedKind, write) })
}

func TestReadOwnWritesToUnwatchedKind(t *testing.T) {
	cases(t, ownWrites, func(t *testing.T, write ownWrite) { readBack(newAppRig(t).setup(), unwatchedKind, write) })
}

func TestReadOwnWritesWhenAdopted(t *testing.T) {
	cases(t, only("create", "update", "delete"), func(t *testing.T, write ownWrite) { readBack(newAppRig(t).adopt(), watchedKind, write) })
}

func TestReadOwnWritesOutsideFilteredCache(t *testing.T) {
	cases(t, map[string]target{"watched": watchedKind, "unwatched": unwatchedKind}, func(t *testing.T, kind target) {
		for _, write := range only("create", "update") {
			readBack(newAppRig(t, caching(kind.object(&v1.App{}), "cached", "yes")).setup(), kind, write)
		}
	})
}

// caching narrows the cache of obj's kind to the objects with a label.
func caching(obj client.Object, key, value string) tweak {
	return func(_ *rest.Config, options *manager.Options) {
		options.Cache.ByObject = map[client.Object]cache.ByObject{obj: {Label: labels.SelectorFromSet(labels.Set{key: value})}}
	}
}

// readBack writes while the cache stands still, and wants that run and the next to read what the
// API server has.
func readBack(r *appRig, kind target, write ownWrite) {
	t := r.t
	r.create(r.app)
	obj := kind.object(r.app)
	if !write.creates {
		r.create(obj)
	}
	r.start()
	list := func(from client.Reader) string {
		found := kind.list()
		must(t, from.List(t.Context(), found, client.InNamespace(r.namespace)))
		var objects []client.Object
		must(t, meta.EachListItem(found, func(item runtime.Object) error {
			objects = append(objects, item.(client.Object))
			return nil
		}))
		slices.SortFunc(objects, func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
		return describe(objects)
	}
	get := func(from client.Reader) string {
		found := kind.object(&v1.App{})
		err := from.Get(t.Context(), client.ObjectKeyFromObject(obj), found)
		if apierrors.IsNotFound(err) {
			return "[]"
		}
		must(t, err)
		return describe([]client.Object{found})
	}

	run := r.take()
	before := list(run.Client())
	defer r.wire.HoldWatches(kind.resource)()
	must(t, write.send(r, run, kind, obj))
	truth := list(admin)
	if truth == before {
		t.Fatal("nothing was written")
	}
	for _, which := range []string{"the writing run", "the next run"} {
		want(t, "Get in "+which, get(run.Client()), truth)
		want(t, "List in "+which, list(run.Client()), truth)
		if kind.resource == watchedKind.resource {
			owned, err := run.Deployment.List()
			must(t, err)
			want(t, "the handle in "+which, describe(owned), truth)
		}
		run = r.takeAfter(run.requeue)
	}
	want(t, "the cache", list(r.mgr.GetClient()), before)
	run.finish()
}

func TestReadOwnWriteThroughReference(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	run := r.take()
	defer r.wire.HoldWatches("configmaps")()

	must(t, run.Client().Update(run, withValue(r.config, "new")))
	run = r.takeAfter(run.requeue)
	config, err := run.Config.Get()
	must(t, err)
	want(t, "value", valueOf(config), "new")

	must(t, run.Client().Delete(run, config))
	run = r.takeAfter(run.requeue)
	_, err = run.Config.Get()
	want(t, "not found", apierrors.IsNotFound(err), true)
	run.finish()
}

func TestHandlesFollowAWriteThroughACopyOfThePrimary(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup()
	r.create(r.configMap("other"))
	run := r.startWithApp().take()
	edited := run.obj.DeepCopy()
	edited.Spec.Config = "other"
	must(t, run.Client().Update(run, edited))
	config, err := run.Config.Get()
	must(t, err)
	want(t, "the handle's object", config.Name, "other")
}

func TestNextRunGetsThePrimaryAsWritten(t *testing.T) {
	t.Parallel()
	t.Run("Setup", func(t *testing.T) {
		t.Parallel()
		r := newAppRig(t).setup().startWithApp()
		run := r.take()
		defer r.wire.HoldWatches("apps")()
		run.obj.Status.Phase = "Saved"
		want(t, "phase", r.takeAfter(run.requeue).obj.Status.Phase, "Saved")
	})
	t.Run("Adopt", func(t *testing.T) {
		t.Parallel()
		r := newAppRig(t).adopt().startWithApp()
		run := r.take()
		defer r.wire.HoldWatches("apps")()
		run.obj.Status.Phase = "Saved"
		must(t, run.Client().Status().Update(run, run.obj))
		want(t, "phase", r.takeAfter(run.requeue).obj.Status.Phase, "Saved")
	})
}

func TestListByAFieldIndexShowsOwnWrites(t *testing.T) {
	cases(t, map[string]target{"watched": watchedKind, "unwatched": unwatchedKind}, func(t *testing.T, kind target) {
		r := newAppRig(t).setup()
		must(t, r.mgr.GetFieldIndexer().IndexField(t.Context(), kind.object(r.app), "byValue", func(obj client.Object) []string {
			return []string{valueOf(obj)}
		}))
		run := r.startWithApp().take()
		found := func() int {
			list := kind.list()
			must(t, run.Client().List(run, list, client.InNamespace(r.namespace), client.MatchingFields{"byValue": "new"}))
			return meta.LenList(list)
		}

		want(t, "found before", found(), 0)
		defer r.wire.HoldWatches(kind.resource)()
		r.wire.Forget()
		obj := withValue(kind.object(r.app), "new")
		must(t, run.Client().Create(run, obj))
		want(t, "found while the cache stands still", found(), 1)
		must(t, run.Client().Update(run, withValue(obj, "other")))
		want(t, "found once the field has changed", found(), 0)
		want(t, "live reads", fmt.Sprint(r.wire.Requests(harness.On(kind.resource, "get", "list"))), "[]")
	})
}

func TestAReadAfterATypedApplyIsAsTheServerHasIt(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	child := childOf(r.app, "target")
	r.create(child)
	r.settle()
	run := r.take()
	defer run.finish()
	defer r.wire.HoldWatches("deployments")()
	added := coreapply.Container().WithName("added").WithImage("i").WithCommand("only-its-own")
	config := appsapply.Deployment("target", r.namespace).WithSpec(appsapply.DeploymentSpec().WithTemplate(coreapply.PodTemplateSpec().WithSpec(coreapply.PodSpec().WithContainers(added))))
	must(t, run.Client().Apply(run, config, client.FieldOwner("test")))

	var read appsv1.Deployment
	must(t, errors.Join(run.Client().Get(run, client.ObjectKeyFromObject(child), &read), admin.Get(t.Context(), client.ObjectKeyFromObject(child), child)))
	if !equality.Semantic.DeepEqual(read.Spec, child.Spec) || len(read.ManagedFields) != len(child.ManagedFields) {
		t.Errorf("read %v, but the server has %v", read, child)
	}
}
