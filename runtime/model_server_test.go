package runtime_test

// The model cluster stands in for the API server where tests need a fake clock. test/e2e checks the
// behaviour that it assumes against a real one.

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	kindred "github.com/kindred-gen/kindred/runtime"
)

type App struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              AppSpec   `json:"spec"`
	Status            AppStatus `json:"status"`
}

type AppSpec struct {
	Config, ConfigNamespace, Secret, Team string
	Edit                                  int
}

type AppStatus struct {
	ObservedGeneration int64
	// Config is a reference that the controller itself writes.
	Config        string
	Mine, Foreign string
}

func (a *App) DeepCopyObject() apiruntime.Object {
	clone := *a
	a.DeepCopyInto(&clone.ObjectMeta)
	return &clone
}

var (
	appKind       = kindred.TypedKind[App]("test.example.com", "v1", "App", "apps", kindred.Namespaced)
	configMapKind = kindred.TypedKind[corev1.ConfigMap]("", "v1", "ConfigMap", "configmaps", kindred.Namespaced)
	secretKind    = kindred.TypedKind[corev1.Secret]("", "v1", "Secret", "secrets", kindred.Namespaced)

	scheme, mapper = func() (*apiruntime.Scheme, meta.RESTMapper) {
		s, m := apiruntime.NewScheme(), meta.NewDefaultRESTMapper(nil)
		s.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.ConfigMapList{}, &corev1.SecretList{})
		for _, kind := range []kindred.Kind{appKind, configMapKind, secretKind} {
			s.AddKnownTypeWithName(kind.GVK, kind.New())
			m.Add(kind.GVK, meta.RESTScopeNamespace)
		}
		return s, m
	}()
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func clone[T client.Object](obj T) T { return obj.DeepCopyObject().(T) }

func kindOf(obj apiruntime.Object) string {
	return strings.TrimSuffix(must(apiutil.GVKForObject(obj, scheme)).Kind, "List")
}

func versionOf(obj client.Object) int { return must(strconv.Atoi(obj.GetResourceVersion())) }

func assign(into, from client.Object) {
	switch into := into.(type) {
	case *App:
		*into = *clone(from.(*App))
	case *corev1.ConfigMap:
		*into = *clone(from.(*corev1.ConfigMap))
	case *corev1.Secret:
		*into = *clone(from.(*corev1.Secret))
	case *metav1.PartialObjectMetadata:
		into.ObjectMeta = meta.AsPartialObjectMetadata(clone(from)).ObjectMeta
	}
}

type objects map[client.ObjectKey]client.Object

func (all objects) get(key client.ObjectKey, into client.Object) error {
	if all[key] == nil {
		return apierrors.NewNotFound(schema.GroupResource{Resource: kindOf(into)}, key.Name)
	}
	assign(into, all[key])
	return nil
}

func (all objects) sorted() []client.Object {
	return slices.SortedFunc(maps.Values(all), func(a, b client.Object) int {
		return strings.Compare(client.ObjectKeyFromObject(a).String(), client.ObjectKeyFromObject(b).String())
	})
}

func (all objects) list(into client.ObjectList, opts []client.ListOption) error {
	o := (&client.ListOptions{}).ApplyOptions(opts)
	var items []apiruntime.Object
	for _, obj := range all.sorted() {
		if (o.Namespace == "" || o.Namespace == obj.GetNamespace()) && (o.LabelSelector == nil || o.LabelSelector.Matches(labels.Set(obj.GetLabels()))) {
			item := clone(obj)
			if _, metadata := into.(*metav1.PartialObjectMetadataList); metadata {
				item = meta.AsPartialObjectMetadata(item)
			}
			items = append(items, item)
		}
	}
	return meta.SetList(into, items)
}

// weather is how badly the model cluster behaves. The zero value is instant and faultless.
type weather struct {
	seed              uint64
	latency, watchLag time.Duration
	// lostResponses is the share of writes that are applied and then reported as failed.
	lostResponses float64
}

type server struct {
	weather
	mu        sync.Mutex
	random    *rand.Rand
	version   int
	stored    map[string]objects
	informers map[string]*informer
	// unheld has the objects that were deleted by the removal of a finalizer.
	unheld []types.UID
	// admit may refuse what the controller is about to store.
	admit     func(client.Object) error
	liveReads atomic.Int64
	// unserved makes lists fail as for a kind that is not installed.
	unserved atomic.Bool
	// toLose is how many of the next responses are lost.
	toLose    atomic.Int64
	generated atomic.Int64
}

func newServer(w weather) *server {
	return &server{
		weather: w, random: rand.New(rand.NewPCG(w.seed, 1)), informers: map[string]*informer{},
		stored: map[string]objects{"App": {}, "ConfigMap": {}, "Secret": {}},
	}
}

func (s *server) chance(share float64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.random.Float64() < share
}

// pause passes up to limit of the bubble's fake time, and often none.
func (s *server) pause(limit time.Duration) {
	s.mu.Lock()
	span := time.Duration(s.random.Float64() * float64(limit) * float64(s.random.IntN(2)))
	s.mu.Unlock()
	<-time.After(span)
}

func (s *server) refuse(admit func(client.Object) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.admit = admit
}

func (s *server) released() []types.UID {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.unheld)
}

func (s *server) all(kind string) objects {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.stored[kind])
}

// commit applies change to the stored object, which is nil where there is none, and answers as the
// API server does. change returns nil to delete.
func (s *server) commit(into client.Object, change func(stored client.Object) (client.Object, error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	kind, key := kindOf(into), client.ObjectKeyFromObject(into)
	old := s.stored[kind][key]
	var given client.Object
	if old != nil {
		given = clone(old)
	}
	next, err := change(given)
	if err != nil || old == nil && next == nil {
		return err
	}
	if next == nil {
		if next = clone(old); old.GetDeletionTimestamp() == nil {
			next.SetDeletionTimestamp(new(metav1.Now().Rfc3339Copy()))
			next.SetGeneration(old.GetGeneration() + 1)
		}
	}
	next = clone(next)
	next.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	if old == nil {
		next.SetUID(types.UID("uid-" + strconv.Itoa(s.version)))
		next.SetGeneration(1)
	} else {
		if demanded := next.GetResourceVersion(); demanded != "" && demanded != old.GetResourceVersion() {
			return apierrors.NewConflict(schema.GroupResource{Resource: kind}, key.Name, errors.New("modified"))
		}
		if app, ok := next.(*App); ok && app.Spec != old.(*App).Spec {
			app.Generation++
		}
		if next.SetResourceVersion(old.GetResourceVersion()); equality.Semantic.DeepEqual(old, next) {
			assign(into, old)
			return nil
		}
	}

	s.version++
	gone := next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0
	if gone {
		if assign(into, next); len(old.GetFinalizers()) > 0 {
			s.unheld = append(s.unheld, old.GetUID())
		}
		next = clone(old)
		delete(s.stored[kind], key)
	} else {
		s.stored[kind][key] = next
		defer assign(into, next)
	}
	next.SetResourceVersion(strconv.Itoa(s.version))
	if i := s.informers[kind]; i != nil {
		i.feed <- watchEvent{obj: next, gone: gone}
	}
	return nil
}

// put creates or changes an object as another writer, at once.
func put[T client.Object](s *server, kind kindred.Kind, namespace, name string, change func(T)) T {
	obj := kind.New()
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return must(obj.(T), s.commit(obj, func(stored client.Object) (client.Object, error) {
		if stored == nil {
			stored = obj
		}
		change(stored.(T))
		return stored, nil
	}))
}

func (s *server) remove(kind kindred.Kind, namespace, name string) {
	obj := kind.New()
	obj.SetNamespace(namespace)
	obj.SetName(name)
	must(0, s.commit(obj, func(client.Object) (client.Object, error) { return nil, nil }))
}

// modelClient reads from the informers when cached is set. What it does not implement panics.
type modelClient struct {
	client.Client
	*server
	cached bool
}

func (modelClient) Scheme() *apiruntime.Scheme { return scheme }

func (modelClient) RESTMapper() meta.RESTMapper { return mapper }

func (modelClient) GroupVersionKindFor(obj apiruntime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(obj, scheme)
}

func (c modelClient) read(kind string) objects {
	if c.cached {
		if i := c.informerFor(kind); i != nil {
			return i.snapshot()
		}
	}
	c.liveReads.Add(1)
	c.pause(c.latency)
	defer c.pause(c.latency)
	return c.all(kind)
}

func (c modelClient) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	return c.read(kindOf(obj)).get(key, obj)
}

func (c modelClient) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if c.unserved.Load() {
		return apierrors.NewNotFound(schema.GroupResource{}, "")
	}
	return c.read(kindOf(list)).list(list, opts)
}

func (c modelClient) send(obj client.Object, exists bool, change func(stored client.Object) (client.Object, error)) error {
	c.pause(c.latency)
	response := clone(obj)
	if response.GetName() == "" {
		response.SetName(obj.GetGenerateName() + strconv.FormatInt(c.generated.Add(1), 10))
	}
	err := c.commit(response, func(stored client.Object) (client.Object, error) {
		switch resource := (schema.GroupResource{Resource: kindOf(obj)}); {
		case exists && stored == nil:
			return nil, apierrors.NewNotFound(resource, obj.GetName())
		case !exists && stored != nil:
			return nil, apierrors.NewAlreadyExists(resource, obj.GetName())
		}
		next, err := change(stored)
		if !exists {
			next = response
		}
		if err == nil && c.admit != nil {
			err = c.admit(next)
		}
		return next, err
	})
	c.pause(c.latency)
	if c.chance(c.lostResponses) || c.toLose.Add(-1) >= 0 {
		return errors.New("connection lost")
	}
	if err == nil {
		assign(obj, response)
	}
	return err
}

func (c modelClient) Create(_ context.Context, obj client.Object, _ ...client.CreateOption) error {
	return c.send(obj, false, func(client.Object) (client.Object, error) { return obj, nil })
}

func (c modelClient) Update(_ context.Context, obj client.Object, _ ...client.UpdateOption) error {
	return c.send(obj, true, func(stored client.Object) (client.Object, error) {
		next := clone(obj)
		if app, ok := next.(*App); ok {
			app.Status = stored.(*App).Status
		}
		return next, nil
	})
}

func (c modelClient) Delete(_ context.Context, obj client.Object, _ ...client.DeleteOption) error {
	return c.send(clone(obj), true, func(client.Object) (client.Object, error) { return nil, nil })
}

func (c modelClient) Patch(_ context.Context, obj client.Object, patch client.Patch, _ ...client.PatchOption) error {
	return c.send(obj, true, func(stored client.Object) (client.Object, error) {
		next := must(scheme.New(must(c.GroupVersionKindFor(obj)))).(client.Object)
		return next, json.Unmarshal(must(jsonpatch.MergePatch(must(json.Marshal(stored)), must(patch.Data(obj)))), next)
	})
}

func (c modelClient) Status() client.SubResourceWriter { return modelStatus{client: c} }

type modelStatus struct {
	client.SubResourceWriter
	client modelClient
}

func (s modelStatus) Patch(ctx context.Context, obj client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.client.Patch(ctx, obj, patch)
}
