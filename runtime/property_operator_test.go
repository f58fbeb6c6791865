package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

type (
	configMap      = corev1.ConfigMap
	partial        = metav1.PartialObjectMetadata
	configMapWatch = wiring.Watch[*App, *configMap]
	secretWatch    = wiring.Watch[*App, *partial]
)

const finalizer = "test.example.com/finalizer"

// sight is what a run saw: a value for each relation and object.
type sight map[string]string

func (s sight) has(relation string, obj client.Object) bool {
	_, ok := s[relation+" "+obj.GetName()]
	return ok
}

// habits is what the operator under test declares and does.
type habits struct {
	Relations                []string
	Workers, RelationWorkers int
	Debounce                 *time.Duration
	Adopted, OnGeneration    bool
	// Writes is none, update (provable) or patch (unconditional).
	Writes             string
	Waits              bool
	Failures           float64
	RunTime, HookTime  time.Duration
	OnValue, Finalizes bool
	// CrossNamespace is for Config, and AnyOwner for Children.
	CrossNamespace, AnyOwner, Optional bool
	// Dismisses has a run's updates take objects out of its team.
	Dismisses bool
	// Generates gives the child a generated name, and Rewrites is how often a run updates each object.
	Generates bool
	Rewrites  int
	// Quiet is for an adopted reconciler.
	Quiet bool
}

// operator is a controller with every shape of relation and every hook, which notes what it sees.
type operator struct {
	habits
	*modelManager
	// byHand runs the same logic on plain controller-runtime.
	byHand               bool
	runs                 atomic.Int64
	external, intrusions atomic.Int64
	waker                atomic.Pointer[kindred.Waker]

	notes     sync.Mutex
	faults    []string
	active    map[client.ObjectKey]bool
	sights    map[client.ObjectKey]sight
	promised  map[client.ObjectKey]types.UID
	written   map[client.ObjectKey]int
	handled   map[client.ObjectKey]string
	finalized map[types.UID]bool
	// fed has the work that the external source of a controller by hand sends.
	fed chan event.GenericEvent
}

func (o *operator) note(record func()) {
	o.notes.Lock()
	defer o.notes.Unlock()
	record()
}

func (o *operator) fault(format string, args ...any) {
	o.note(func() { o.faults = append(o.faults, fmt.Sprintf(format, args...)) })
}

// misbehave makes a hook slow, and sometimes fail or panic.
func (o *operator) misbehave(canFail bool) error {
	o.pause(o.HookTime)
	if o.calm.Load() || !o.chance(o.Failures) {
		return nil
	}
	if canFail && o.chance(0.5) {
		return errors.New("hook failed")
	}
	panic("hook panicked")
}

func valueOf(obj client.Object) string { return obj.GetAnnotations()["value"] }

func valueChanged[T client.Object](before, after T) bool { return valueOf(before) != valueOf(after) }

func keyIn(obj client.Object, name string) []client.ObjectKey {
	return []client.ObjectKey{{Namespace: obj.GetNamespace(), Name: name}}
}

func (o *operator) relation(name string) wiring.Relation[*App] {
	r := wiring.Relation[*App]{Name: name, Workers: o.RelationWorkers, Debounce: o.Debounce, Optional: o.Optional}
	w, secrets := configMapWatch{Kind: configMapKind}, secretWatch{Kind: secretKind}
	if o.OnValue {
		w.On, secrets.On = valueChanged, valueChanged
	}
	switch name {
	case "Config":
		r.CrossNamespace = o.CrossNamespace
		r.Shape, r.Refs = wiring.Refers, func(a *App) []wiring.Ref {
			return []wiring.Ref{{Name: a.Spec.Config, Namespace: a.Spec.ConfigNamespace}}
		}
		w.Filter = func(_ *App, c kindred.Change[*configMap]) bool {
			_ = o.misbehave(false)
			return c.Type != kindred.Updated || valueChanged(c.Old, c.New)
		}
	case "StatusConfig":
		r.Shape, r.Refs = wiring.Refers, func(a *App) []wiring.Ref { return []wiring.Ref{{Name: a.Status.Config}} }
	case "Computed":
		r.Shape, r.Keys = wiring.Refers, func(a *App) []client.ObjectKey {
			_ = o.misbehave(false)
			return keyIn(a, a.Annotations["config"])
		}
	case "Secret":
		r.Shape, r.MetadataOnly, r.Refs = wiring.Refers, true, func(a *App) []wiring.Ref { return []wiring.Ref{{Name: a.Spec.Secret}} }
	case "All":
		r.Shape, r.MetadataOnly = wiring.WatchesAll, true
	case "Children":
		r.Shape, r.AnyOwner = wiring.Owns, o.AnyOwner
	case "Team":
		r.Shape, r.Selectors = wiring.Selects, func(a *App) []wiring.Selector {
			return []wiring.Selector{{Labels: map[string]string{"team": a.Spec.Team}}}
		}
	case "Hops", "Listed":
		r.Shape = wiring.Reads
	case "Naming":
		r.Shape, w.Backrefs = wiring.Backref, func(c *configMap) []wiring.Ref { return []wiring.Ref{{Name: c.Labels["app"]}} }
	case "Mapped":
		r.Shape = wiring.Watches
		w.Map = func(_ context.Context, c *configMap) ([]client.ObjectKey, error) {
			if c.GroupVersionKind() != configMapKind.GVK {
				o.fault("Map got kind %q", c.Kind)
			}
			keys := keyIn(c, c.Labels["mapped"])
			c.Labels = nil // The hook's own copy.
			return keys, o.misbehave(true)
		}
		w.Handle = o.handle
	case "Outside":
		r.Shape, r.Run = wiring.External, func(ctx context.Context, wake kindred.Waker) error {
			if err := o.misbehave(true); err != nil {
				return err
			}
			o.waker.Store(&wake)
			wake.WakeAll()
			<-ctx.Done()
			return ctx.Err()
		}
		return r
	}
	if r.Kinds = []wiring.Secondary[*App]{w}; r.MetadataOnly {
		r.Kinds[0] = secrets
	}
	return r
}

func (o *operator) handle(_ context.Context, c kindred.Change[*configMap]) error {
	if err := o.misbehave(true); err != nil {
		return err
	}
	o.note(func() {
		if delete(o.handled, c.Key); c.New != nil {
			o.handled[c.Key] = valueOf(c.New)
		}
	})
	return nil
}

func (o *operator) register() error {
	o.active, o.sights, o.promised = map[client.ObjectKey]bool{}, map[client.ObjectKey]sight{}, map[client.ObjectKey]types.UID{}
	o.written, o.handled, o.finalized = map[client.ObjectKey]int{}, map[client.ObjectKey]string{}, map[types.UID]bool{}
	if o.byHand {
		return o.registerByHand()
	}
	c := wiring.Controller[*App]{
		Name: "app", Kind: appKind, Workers: o.Workers,
		Status:                wiring.AutoStatus(func(a *App) *AppStatus { return &a.Status }),
		SetObservedGeneration: func(a *App, generation int64) { a.Status.ObservedGeneration = generation },
	}
	for _, name := range o.Relations {
		c.Relations = append(c.Relations, o.relation(name))
	}
	if o.OnGeneration {
		c.On = func(before, after *App) bool { return before.Generation != after.Generation }
	}
	if o.Adopted {
		var opts []kindred.Option
		if o.Quiet {
			opts = append(opts, kindred.WithQuietWrites())
		}
		return wiring.Adopt(o.modelManager, c, reconcile.Func(func(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
			run, app := wiring.From(ctx, "app"), &App{}
			if err := run.Client().Get(ctx, req.NamespacedName, app); err != nil {
				return reconcile.Result{}, client.IgnoreNotFound(err)
			}
			return o.reconcile(run, app)
		}), opts...)
	}
	if o.Finalizes {
		c.Finalizer = finalizer
	}
	return wiring.Setup(o.modelManager, c, o.reconcile, func(run *kindred.Run, app *App) (reconcile.Result, error) {
		// Even a Finalize that swallows its interruption must keep the finalizer.
		cleanedUp := o.linger(run) == nil
		o.note(func() { o.finalized[app.UID] = o.finalized[app.UID] || cleanedUp })
		return reconcile.Result{}, nil
	})
}

func (o *operator) linger(run *kindred.Run) error {
	if !o.Waits {
		o.pause(o.RunTime)
		return nil
	}
	wait, stop := run.UntilEnqueued()
	defer stop()
	select {
	case <-wait.Done():
		if run.Err() != nil && o.ctx.Err() == nil {
			o.fault("a notification ended the main context")
		}
		return context.Cause(wait)
	case <-time.After(o.RunTime):
		return nil
	}
}

func (o *operator) reconcile(run *kindred.Run, app *App) (reconcile.Result, error) {
	key := client.ObjectKeyFromObject(app)
	var floors map[client.ObjectKey]int
	o.runs.Add(1)
	o.note(func() {
		if o.active[key] {
			o.faults = append(o.faults, "two runs of "+key.String()+" overlap")
		}
		o.active[key], floors = true, maps.Clone(o.written)
		delete(o.promised, key)
		delete(o.sights, key)
	})
	defer o.note(func() {
		if o.active[key] = false; run.IsEnqueued() {
			o.promised[key] = app.UID
		}
	})
	for _, cause := range run.Causes() {
		if cause.Key.Namespace != "" && cause.Key.Namespace != key.Namespace && (cause.Relation != "Config" || !o.CrossNamespace) {
			o.fault("%s was woken by another tenant: %s", key, cause)
		}
	}

	seen, children, err := o.look(run, app, floors)
	if err == nil {
		err = o.linger(run)
	}
	if err == nil && o.Writes != "none" {
		err = o.write(run, run.Client(), app, children, seen)
	}
	if err == nil && !o.calm.Load() && o.chance(o.Failures) {
		err = errors.New("run failed")
	}
	if err == nil {
		app.Status.Mine, app.Status.Config = strconv.Itoa(app.Spec.Edit), app.Spec.Secret
		o.note(func() { o.sights[key] = seen })
	}
	return reconcile.Result{}, err
}

func (o *operator) look(run *kindred.Run, app *App, floors map[client.ObjectKey]int) (seen sight, children []*configMap, err error) {
	seen = sight{"generation": fmt.Sprint(app.UID, app.Generation)}
	for _, relation := range o.Relations {
		var configs []*configMap
		var secrets []*corev1.Secret
		switch relation {
		case "Outside":
			seen[relation] = fmt.Sprint(o.external.Load())
		case "Secret", "All":
			secrets, err = wiring.ManyOf[*corev1.Secret](run, relation, secretKind).List()
		case "Mapped":
			var list corev1.ConfigMapList
			err = run.Client().List(run, &list, client.InNamespace(app.Namespace), client.MatchingLabels{"mapped": app.Name})
			for i := range list.Items {
				configs = append(configs, &list.Items[i])
			}
		case "Hops":
			configs, _, err = follow(app, func(key client.ObjectKey) (*configMap, error) {
				c, err := wiring.TrackedOf[*configMap](run, relation, configMapKind).Get(key)
				return c, client.IgnoreNotFound(err)
			})
		case "Listed":
			configs, err = wiring.TrackedOf[*configMap](run, relation, configMapKind).List(client.MatchingLabels{"team": app.Spec.Team})
		default:
			configs, err = wiring.ManyOf[*configMap](run, relation, configMapKind).List()
		}
		if err != nil && !strings.Contains(err.Error(), "crossNamespace is false") {
			return nil, nil, err
		}
		for _, secret := range secrets {
			seen[relation+" "+secret.Name] = valueOf(secret)
		}
		for _, c := range configs {
			seen[relation+" "+c.Name] = valueOf(c)
			if floor := floors[client.ObjectKeyFromObject(c)]; versionOf(c) < floor && o.restores.Load() == 0 {
				o.fault("%s read %s at version %d after writing %d", relation, c.Name, versionOf(c), floor)
			}
			if o.writesTo(relation, c) {
				children = append(children, clone(c))
			}
			c.Annotations = nil // The run's own copy.
		}
	}
	return seen, children, nil
}

// follow takes up to three hops from the app's Config, each to the object that the last one's value stands for.
func follow(app *App, get func(client.ObjectKey) (*configMap, error)) (found []*configMap, asked []string, err error) {
	for name := app.Spec.Config; name != "" && len(asked) < 3; {
		c, err := get(keyIn(app, name)[0])
		if asked = append(asked, name); c == nil {
			return found, asked, err
		}
		found, name = append(found, c), map[string]string{"1": "m", "2": "n", "3": "of-x"}[valueOf(c)]
	}
	return found, asked, nil
}

func (o *operator) writesTo(relation string, c *configMap) bool {
	return relation == "Children" || relation == "Team" && (len(c.OwnerReferences) == 0 || o.Dismisses)
}

// intrude is another writer who has a few changes to make, and picks the worst moments.
func (o *operator) intrude(c *configMap) {
	if o.chance(0.3) && o.intrusions.Add(-1) >= 0 {
		put(o.server, configMapKind, c.Namespace, c.Name, func(c *configMap) {
			c.Annotations = setEntry(c.Annotations, "value", "after "+c.ResourceVersion)
		})
	}
}

// write makes a child, and stamps what the run has seen. It never reads again afterwards, so a
// change that suppression hid would stay unseen.
func (o *operator) write(ctx context.Context, to client.Client, app *App, objects []*configMap, seen sight) error {
	remember := func(c *configMap) {
		key := client.ObjectKeyFromObject(c)
		o.note(func() { o.written[key] = max(o.written[key], versionOf(c)) })
	}
	for _, c := range objects {
		var err error
		stamp := strconv.Itoa(app.Spec.Edit)
		o.intrude(c)
		switch {
		case o.Writes == "patch":
			err = to.Patch(ctx, c, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"data":{%q:%q}}`, app.Name, stamp)))
		case o.Dismisses && seen.has("Team", c):
			delete(c.Labels, "team")
			delete(seen, "Team "+c.Name)
			delete(seen, "Listed "+c.Name)
			err = to.Update(ctx, c)
		case c.Data[app.Name] == stamp:
			continue
		default:
			c.Data = maps.Clone(c.Data)
			if c.Data == nil {
				c.Data = map[string]string{}
			}
			for left := o.Rewrites - 1; left >= 0 && err == nil; left-- {
				c.Data[app.Name] = stamp + strings.Repeat("+", left)
				err = to.Update(ctx, c)
			}
		}
		if err != nil {
			return err
		}
		remember(c)
		o.intrude(c)
	}

	child := &configMap{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: "of-" + app.Name}}
	if o.Generates && o.declares("Children") {
		child.Name, child.GenerateName = "", "made-"
	}
	if seen.has("Children", child) || child.Name == "" && slices.ContainsFunc(objects, func(c *configMap) bool { return c.GenerateName != "" }) {
		return nil
	}
	must(0, controllerutil.SetControllerReference(app, child, scheme))
	if err := to.Create(ctx, child); err != nil {
		return client.IgnoreAlreadyExists(err)
	}
	remember(child)
	o.expect(seen, app, child)
	return nil
}
