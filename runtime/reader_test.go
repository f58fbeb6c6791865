package runtime_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
)

func TestFailedWritesCostOnlyTheirWritersALiveRead(t *testing.T) {
	const apps = 100
	children := kindred.Relation[*App]{Name: "Children", Shape: kindred.Owns, Kinds: []kindred.Secondary[*App]{configMapWatch{Kind: configMapKind}}}
	bubble(t, kindred.Controller[*App]{Relations: []kindred.Relation[*App]{children}}, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if _, err := kindred.ManyOf[*configMap](run, "Children", configMapKind).List(); err != nil || app.Name == "x" {
			return reconcile.Result{}, err
		}
		child := &configMap{}
		child.Namespace, child.Name, child.OwnerReferences = app.Namespace, app.Name, ownedBy(app.Name, app.UID)
		return reconcile.Result{}, reconcile.TerminalError(run.Client().Create(run, child))
	}, func(t *testing.T, m *modelManager) {
		m.refuse(func(client.Object) error { return errors.New("the webhook is down") })
		for range 2 {
			for i := range apps {
				m.editApp(strconv.Itoa(i))
			}
			pass(time.Second)
		}
		if got := m.liveReads.Load(); got != apps {
			t.Errorf("%d live reads, want %d", got, apps)
		}
	})
}

// A watch that is cut for good stands in for a cache that lags, or whose filter leaves objects out.
func TestLostCreatesWithGeneratedNamesAreNotRepeated(t *testing.T) {
	const apps = 20
	children := kindred.Relation[*App]{Name: "Children", Shape: kindred.Owns, Kinds: []kindred.Secondary[*App]{configMapWatch{Kind: configMapKind}}}
	bubble(t, kindred.Controller[*App]{Relations: []kindred.Relation[*App]{children}}, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Name == "x" {
			return reconcile.Result{}, client.IgnoreNotFound(run.Client().Get(run, client.ObjectKey{Namespace: "a", Name: "other"}, &configMap{}))
		}
		all, err := kindred.ManyOf[*configMap](run, "Children", configMapKind).List()
		if err == nil && len(all) == 0 {
			child := &configMap{}
			child.Namespace, child.GenerateName, child.OwnerReferences = "a", "child-", ownedBy(app.Name, app.UID)
			err = run.Client().Create(run, child)
		}
		if len(all) > 1 {
			t.Errorf("%s found %d children", app.Name, len(all))
		}
		return reconcile.Result{}, err
	}, func(t *testing.T, m *modelManager) {
		m.cutWatch("ConfigMap")
		m.toLose.Store(apps)
		for i := range apps {
			app := put(m.server, appKind, "a", strconv.Itoa(i), func(*App) {})
			put(m.server, configMapKind, "a", "unseen-"+app.Name, func(c *configMap) { c.OwnerReferences = ownedBy(app.Name, app.UID) })
		}
		pass(time.Second)
		if got := m.generated.Load(); got != apps {
			t.Errorf("%d apps created %d children", apps, got)
		}

		before := m.liveReads.Load()
		m.editApp("x")
		if pass(time.Second); m.liveReads.Load() != before {
			t.Error("an object that no lost create can have made was read from the server")
		}
	})
}

func TestWritesThatOthersHaveDeletedAreAskedAboutOnce(t *testing.T) {
	const secrets, lists = 5, 10
	bubble(t, plain, func(run *kindred.Run, app *App) (_ reconcile.Result, err error) {
		for i := 0; app.Spec.Edit == 1 && i < secrets; i++ {
			secret := &corev1.Secret{}
			secret.Namespace, secret.Name = "a", strconv.Itoa(i)
			err = errors.Join(err, run.Client().Create(run, secret))
		}
		for i := 0; app.Spec.Edit > 1 && i < lists; i++ {
			err = errors.Join(err, run.Client().List(run, &corev1.SecretList{}, client.InNamespace("a")))
		}
		return reconcile.Result{}, err
	}, func(t *testing.T, m *modelManager) {
		for key := range m.all("Secret") {
			m.remove(secretKind, key.Namespace, key.Name)
		}
		pass(time.Second)
		m.editApp("x")
		pass(time.Second)
		// The model has no cache of a kind that is not watched, so it counts those reads too.
		if got, want := m.liveReads.Load(), int64(lists+2*secrets); got != want {
			t.Errorf("%d reads, want %d: each list, and each Secret once in the cache and once on the server", got, want)
		}
	})
}

func TestSlowLookUpsGiveWayToOneList(t *testing.T) {
	const secrets = 200
	var listed corev1.SecretList
	bubbleIn(t, weather{latency: 20 * ms}, plain, func(run *kindred.Run, _ *App) (_ reconcile.Result, err error) {
		for i := range secrets {
			secret := &corev1.Secret{}
			secret.Namespace, secret.Name = "a", strconv.Itoa(i)
			err = errors.Join(err, run.Client().Create(run, secret))
		}
		return reconcile.Result{}, errors.Join(err, run.Client().List(run, &listed))
	}, func(t *testing.T, m *modelManager) {
		pass(time.Minute)
		if reads := m.liveReads.Load(); len(listed.Items) != secrets || reads > secrets/10 {
			t.Errorf("listed %d of %d Secrets in %d reads", len(listed.Items), secrets, reads)
		}
	})
}

// Only the server can say whom the object names now: a response of metadata does not show it.
func TestBackrefWrittenByAnotherPrimaryIsReadBack(t *testing.T) {
	naming := kindred.Relation[*App]{Name: "Naming", Shape: kindred.Backref, Kinds: []kindred.Secondary[*App]{configMapWatch{
		Kind: configMapKind, Backrefs: func(c *configMap) []kindred.Ref { return []kindred.Ref{{Name: c.Data["app"]}} },
	}}}
	var found []*configMap
	bubble(t, kindred.Controller[*App]{Relations: []kindred.Relation[*App]{naming}}, func(run *kindred.Run, app *App) (_ reconcile.Result, err error) {
		if app.Name != "y" {
			found, err = kindred.ManyOf[*configMap](run, "Naming", configMapKind).List()
			return reconcile.Result{}, err
		}
		target := &partial{}
		target.SetGroupVersionKind(configMapKind.GVK)
		target.Namespace, target.Name = "a", "m"
		return reconcile.Result{}, run.Client().Patch(run, target, client.RawPatch(types.MergePatchType, []byte(`{"data":{"app":"x"}}`)))
	}, func(t *testing.T, m *modelManager) {
		m.editMap("m")
		m.cutWatch("ConfigMap")
		for _, name := range []string{"y", "x"} {
			m.editApp(name)
			pass(time.Second)
		}
		if len(found) != 1 {
			t.Errorf("x found %d ConfigMaps that name it", len(found))
		}

		before := m.liveReads.Load()
		m.editApp("z")
		if pass(time.Second); len(found) != 0 || m.liveReads.Load() != before {
			t.Error("z asked the server about a write that is known not to name it")
		}
	})
}

func TestSlowLiveReadOfABusyObjectCausesNoRun(t *testing.T) {
	secret := kindred.Relation[*App]{
		Name: "Secret", Shape: kindred.Refers, MetadataOnly: true,
		Refs:  func(*App) []kindred.Ref { return []kindred.Ref{{Name: "busy"}} },
		Kinds: []kindred.Secondary[*App]{secretWatch{Kind: secretKind, On: func(_, _ *partial) bool { return false }}},
	}
	bubbleIn(t, weather{latency: 200 * ms}, kindred.Controller[*App]{Relations: []kindred.Relation[*App]{secret}}, func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		_, err := kindred.OneOf[*corev1.Secret](run, "Secret", secretKind).Get()
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}, func(t *testing.T, m *modelManager) {
		touch := func() {
			put(m.server, secretKind, "a", "busy", func(s *corev1.Secret) { s.Type += "+" })
		}
		touch()
		pass(time.Minute)
		m.take()
		for range 10 {
			m.editApp("x")
			for range 100 {
				touch()
				pass(10 * ms)
			}
		}
		if pass(time.Hour); len(m.records) != 10 {
			t.Errorf("%d runs for 10 edits", len(m.records))
		}
	})
}

func TestWhereASelectorLooks(t *testing.T) {
	var all []client.Object
	for _, namespace := range []string{"a", "b", "c"} {
		c := &configMap{}
		c.Namespace, c.Name = namespace, "m"
		all = append(all, c)
	}
	for name, c := range map[string]struct {
		relation kindred.Relation[*App]
		field    string
		want     []string
		refused  bool
	}{
		"its own namespace":       {want: []string{"a"}},
		"a literal":               {relation: kindred.Relation[*App]{Namespace: "b"}, want: []string{"b"}},
		"everywhere":              {relation: kindred.Relation[*App]{CrossNamespace: true}, want: []string{"a", "b", "c"}},
		"a field":                 {relation: kindred.Relation[*App]{CrossNamespace: true, NamesNamespace: true}, field: "c", want: []string{"c"}},
		"a field left empty":      {relation: kindred.Relation[*App]{CrossNamespace: true, NamesNamespace: true}, want: []string{"a"}},
		"not at another tenant's": {relation: kindred.Relation[*App]{NamesNamespace: true}, field: "c", refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.relation
			r.Name, r.Shape, r.Kinds = "Maps", kindred.Selects, []kindred.Secondary[*App]{configMapWatch{Kind: configMapKind}}
			r.Selectors = func(*App) []kindred.Selector { return []kindred.Selector{{Namespace: c.field}} }
			app := &App{}
			app.Namespace = "a"
			run := kindred.NewRun(t.Context(), fake.NewClientBuilder().WithObjects(all...).Build(),
				kindred.Controller[*App]{Kind: appKind, Relations: []kindred.Relation[*App]{r}}, app)
			keys, err := kindred.ManyOf[*configMap](run, "Maps", configMapKind).Keys()
			var got []string
			for _, key := range keys {
				got = append(got, key.Namespace)
			}
			if !slices.Equal(got, c.want) || (err != nil) != c.refused {
				t.Errorf("got %v, %v; want %v", got, err, c.want)
			}
		})
	}
}

// A watch that is cut for good stands in for a cache whose filter leaves the objects out.
func TestListStaysWithinTheCacheWhileItIsBehind(t *testing.T) {
	var listed []string
	bubble(t, plain, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Spec.Edit == 1 {
			return reconcile.Result{}, nil
		}
		mine := &configMap{}
		mine.Namespace, mine.Name = "a", "written"
		var list corev1.ConfigMapList
		err := errors.Join(run.Client().Create(run, mine), run.Client().List(run, &list))
		for i := range list.Items {
			listed = append(listed, client.ObjectKeyFromObject(&list.Items[i]).String())
		}
		return reconcile.Result{}, err
	}, func(t *testing.T, m *modelManager) {
		m.editMap("cached")
		put(m.server, configMapKind, "b", "cached", func(*configMap) {})
		m.cutWatch("ConfigMap")
		m.editMap("other-shard")
		put(m.server, configMapKind, "c", "other-tenant", func(*configMap) {})
		pass(time.Second)
		m.editApp("x")
		// Nor do objects that are not related cause runs when they change.
		m.burst(100, 5*time.Second, "other-shard", "written")
		if slices.Sort(listed); !slices.Equal(listed, []string{"a/cached", "a/written", "b/cached"}) {
			t.Errorf("listed %v", listed)
		}
		wantRunsAt(t, m, time.Second+250*ms)
	})
}

func TestOptionalKindThatIsNotServedForAWhileComesBack(t *testing.T) {
	optional := refTo("One", configMapWatch{})
	optional.Optional = true
	var found []bool
	bubble(t, kindred.Controller[*App]{Relations: []kindred.Relation[*App]{optional}}, func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		_, err := kindred.OneOf[*configMap](run, "One", configMapKind).Get()
		found = append(found, err == nil)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}, func(t *testing.T, m *modelManager) {
		m.editMap("One")
		for _, unserved := range []bool{true, false} {
			m.unserved.Store(unserved)
			pass(time.Minute)
		}
		if !slices.Equal(found, []bool{false, true, false, true}) {
			t.Errorf("the runs found the object: %v", found)
		}
	})
}
