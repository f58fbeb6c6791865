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
	"github.com/kindred-gen/kindred/runtime/wiring"
)

func TestFailedWriteCostsOneGet(t *testing.T) {
	const apps = 100
	children := wiring.Relation[*App]{Name: "Children", Shape: wiring.Owns, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind}}}
	bubble(t, wiring.Controller[*App]{Relations: []wiring.Relation[*App]{children}}, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if _, err := wiring.ManyOf[*configMap](run, "Children", configMapKind).List(); err != nil || app.Name == "x" {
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
		if got := m.liveReads(); got != 2*apps {
			t.Errorf("%d live reads, want one for each of %d failed writes", got, 2*apps)
		}
	})
}

// A watch that is cut for good stands in for a cache that lags, or whose filter leaves objects out.
func TestLostCreatesWithGeneratedNamesAreNotRepeated(t *testing.T) {
	const apps = 20
	children := wiring.Relation[*App]{Name: "Children", Shape: wiring.Owns, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind}}}
	bubble(t, wiring.Controller[*App]{Relations: []wiring.Relation[*App]{children}}, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		if app.Name == "x" {
			return reconcile.Result{}, client.IgnoreNotFound(run.Client().Get(run, client.ObjectKey{Namespace: "a", Name: "other"}, &configMap{}))
		}
		all, err := wiring.ManyOf[*configMap](run, "Children", configMapKind).List()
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
		if got := len(m.all("ConfigMap")) - apps; got != apps {
			t.Errorf("%d apps created %d children", apps, got)
		}

		before := m.liveReads()
		m.editApp("x")
		if pass(time.Second); m.liveReads() != before {
			t.Error("an object that no lost create can have made was read from the server")
		}
	})
}

func TestWritesToAKindThatIsNotRelatedAreReadBackAndLetGo(t *testing.T) {
	const secrets = 20
	var listed corev1.SecretList
	bubble(t, plain, func(run *kindred.Run, app *App) (_ reconcile.Result, err error) {
		for i := 0; app.Spec.Edit == 2 && i < secrets; i++ {
			secret := &corev1.Secret{}
			secret.Namespace, secret.Name = "a", strconv.Itoa(i)
			err = errors.Join(err, run.Client().Create(run, secret))
		}
		return reconcile.Result{}, errors.Join(err, run.Client().List(run, &listed))
	}, func(t *testing.T, m *modelManager) {
		pass(time.Second)
		m.cutWatch("Secret")
		m.editApp("x")
		if pass(time.Hour); len(listed.Items) != secrets {
			t.Errorf("listed %d of %d Secrets", len(listed.Items), secrets)
		}
		for key := range m.all("Secret") {
			m.remove(secretKind, key.Namespace, key.Name)
		}
		m.relist("Secret")
		m.editApp("x")
		if pass(time.Second); len(listed.Items) > 0 || m.liveReads() > 0 {
			t.Errorf("listed %d Secrets that are gone, in %d live reads", len(listed.Items), m.liveReads())
		}
		if rows := m.observed.Rows(); rows != 3 {
			t.Errorf("%d rows, want the app and its two references", rows)
		}
	})
}

// Only the server can say whom the object names now: a response of metadata does not show it.
func TestBackrefWrittenByAnotherPrimaryIsReadBack(t *testing.T) {
	naming := wiring.Relation[*App]{Name: "Naming", Shape: wiring.Backref, Kinds: []wiring.Secondary[*App]{configMapWatch{
		Kind: configMapKind, Backrefs: func(c *configMap) []wiring.Ref { return []wiring.Ref{{Name: c.Data["app"]}} },
	}}}
	var found []*configMap
	bubble(t, wiring.Controller[*App]{Relations: []wiring.Relation[*App]{naming}}, func(run *kindred.Run, app *App) (_ reconcile.Result, err error) {
		if app.Name != "y" {
			found, err = wiring.ManyOf[*configMap](run, "Naming", configMapKind).List()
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

		before := m.liveReads()
		m.editApp("z")
		if pass(time.Second); len(found) != 0 || m.liveReads() != before {
			t.Error("z asked the server about a write that is known not to name it")
		}
	})
}

func TestSlowLiveReadOfABusyObjectCausesNoRun(t *testing.T) {
	secret := wiring.Relation[*App]{
		Name: "Secret", Shape: wiring.Refers, MetadataOnly: true,
		Refs:  func(*App) []wiring.Ref { return []wiring.Ref{{Name: "busy"}} },
		Kinds: []wiring.Secondary[*App]{secretWatch{Kind: secretKind, On: func(_, _ *partial) bool { return false }}},
	}
	bubbleIn(t, weather{latency: 200 * ms}, wiring.Controller[*App]{Relations: []wiring.Relation[*App]{secret}}, func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		_, err := wiring.OneOf[*corev1.Secret](run, "Secret", secretKind).Get()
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
		relation wiring.Relation[*App]
		field    string
		want     []string
		refused  bool
	}{
		"its own namespace":       {want: []string{"a"}},
		"a literal":               {relation: wiring.Relation[*App]{Namespace: "b"}, want: []string{"b"}},
		"everywhere":              {relation: wiring.Relation[*App]{CrossNamespace: true}, want: []string{"a", "b", "c"}},
		"a field":                 {relation: wiring.Relation[*App]{CrossNamespace: true, NamesNamespace: true}, field: "c", want: []string{"c"}},
		"a field left empty":      {relation: wiring.Relation[*App]{CrossNamespace: true, NamesNamespace: true}, want: []string{"a"}},
		"not at another tenant's": {relation: wiring.Relation[*App]{NamesNamespace: true}, field: "c", refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.relation
			r.Name, r.Shape, r.Kinds = "Maps", wiring.Selects, []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind}}
			r.Selectors = func(*App) []wiring.Selector { return []wiring.Selector{{Namespace: c.field}} }
			app := &App{}
			app.Namespace = "a"
			run := wiring.NewRun(t.Context(), fake.NewClientBuilder().WithObjects(all...).Build(),
				wiring.Controller[*App]{Kind: appKind, Relations: []wiring.Relation[*App]{r}}, app)
			keys, err := wiring.ManyOf[*configMap](run, "Maps", configMapKind).Keys()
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
		wantRunsAt(t, m, time.Second)
	})
}

func TestOptionalKindThatIsNotServedForAWhileComesBack(t *testing.T) {
	optional := refTo("One", configMapWatch{})
	optional.Optional = true
	var found []bool
	bubble(t, wiring.Controller[*App]{Relations: []wiring.Relation[*App]{optional}}, func(run *kindred.Run, _ *App) (reconcile.Result, error) {
		_, err := wiring.OneOf[*configMap](run, "One", configMapKind).Get()
		found = append(found, err == nil)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}, func(t *testing.T, m *modelManager) {
		m.editMap("One")
		for _, unserved := range []bool{true, false} {
			m.unserved.Store(unserved)
			m.expireWatches("ConfigMap")
			pass(3 * time.Minute)
		}
		if !slices.Equal(slices.Compact(found), []bool{false, true, false, true}) {
			t.Errorf("the runs found the object: %v", found)
		}
	})
}
