package runtime_test

// The model cluster stands in for the API server where tests need a fake clock. controller-runtime's own
// client, cache and informers talk to it. test/e2e checks the behaviour that it assumes against a real one.

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/kindred-gen/kindred/runtime/wiring"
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

type AppList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []App `json:"items"`
}

func (l *AppList) DeepCopyObject() apiruntime.Object {
	copied := &AppList{TypeMeta: l.TypeMeta, ListMeta: l.ListMeta}
	for i := range l.Items {
		copied.Items = append(copied.Items, *clone(&l.Items[i]))
	}
	return copied
}

var (
	appKind       = wiring.TypedKind[App]("test.example.com", "v1", "App", "apps", wiring.Namespaced)
	configMapKind = wiring.TypedKind[corev1.ConfigMap]("", "v1", "ConfigMap", "configmaps", wiring.Namespaced)
	secretKind    = wiring.TypedKind[corev1.Secret]("", "v1", "Secret", "secrets", wiring.Namespaced)
	modelKinds    = []wiring.Kind{appKind, configMapKind, secretKind}

	scheme, mapper = func() (*apiruntime.Scheme, meta.RESTMapper) {
		versions := []schema.GroupVersion{corev1.SchemeGroupVersion, appKind.GVK.GroupVersion()}
		s, m := apiruntime.NewScheme(), meta.NewDefaultRESTMapper(versions)
		s.AddKnownTypes(versions[0], &corev1.ConfigMapList{}, &corev1.SecretList{})
		s.AddKnownTypes(versions[1], &AppList{})
		for _, kind := range modelKinds {
			s.AddKnownTypeWithName(kind.GVK, kind.New())
			m.Add(kind.GVK, meta.RESTScopeNamespace)
			m.Add(kind.GVK.GroupVersion().WithKind(kind.GVK.Kind+"List"), meta.RESTScopeNamespace)
		}
		for _, version := range versions {
			metav1.AddToGroupVersion(s, version)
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

func kindOf(obj apiruntime.Object) string { return must(apiutil.GVKForObject(obj, scheme)).Kind }

func versionOf(obj client.Object) int { return must(strconv.Atoi(obj.GetResourceVersion())) }

type objects map[client.ObjectKey]client.Object

func (all objects) sorted() []client.Object {
	return slices.SortedFunc(maps.Values(all), func(a, b client.Object) int {
		return strings.Compare(client.ObjectKeyFromObject(a).String(), client.ObjectKeyFromObject(b).String())
	})
}

// weather is how badly the model cluster behaves. The zero value is instant and faultless.
type weather struct {
	seed              uint64
	latency, watchLag time.Duration
	// lostResponses is the share of writes that are applied and then reported as failed, and failures that
	// of all requests but watches which are answered with 500.
	lostResponses, failures float64
}

// versionStep leaves the last digits of a version for the number of restores, so that none is ever used twice.
const versionStep = 100

type server struct {
	weather
	mu     sync.Mutex
	random *rand.Rand
	// peak is the highest version before any restore.
	version, peak int
	stored        map[string]objects
	streams       map[*stream]bool
	// cut has the kinds whose watches deliver nothing until they relist.
	cut map[string]bool
	// lists counts, by kind, the watches that have started over.
	lists map[string]int
	// backups has the state after each write.
	backups  []backup
	restores atomic.Int64
	// unheld has the objects that were deleted by the removal of a finalizer.
	unheld []types.UID
	// admit may refuse what the controller is about to store, and meddle is called before each of its writes.
	admit  func(client.Object) error
	meddle func(kind string, key client.ObjectKey)
	// log has every request but watches, as in "get secrets" or "patch apps/status".
	log []string
	// story tells what has happened, for a test that fails.
	story []string
	// calm turns the failures off. down answers everything with 500, and unserved ConfigMaps with 404.
	calm, down, unserved atomic.Bool
	// toLose is how many of the next responses are lost.
	toLose atomic.Int64
}

type backup struct {
	version int
	stored  map[string]objects
}

func newServer(w weather) *server {
	return &server{
		weather: w, random: rand.New(rand.NewPCG(w.seed, 1)), version: versionStep, streams: map[*stream]bool{}, cut: map[string]bool{}, lists: map[string]int{},
		stored: map[string]objects{"App": {}, "ConfigMap": {}, "Secret": {}},
	}
}

func (s *server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// tell is called with mu held.
func (s *server) tell(format string, args ...any) {
	s.story = append(s.story, time.Now().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func (s *server) chance(share float64) (hit bool) {
	s.locked(func() { hit = s.random.Float64() < share })
	return hit
}

// span is up to limit, and often nothing. The caller holds mu.
func (s *server) span(limit time.Duration) time.Duration {
	return time.Duration(s.random.Float64() * float64(limit) * float64(s.random.IntN(2)))
}

// pause passes some of the bubble's fake time.
func (s *server) pause(limit time.Duration) {
	var span time.Duration
	if s.locked(func() { span = s.span(limit) }); span > 0 {
		<-time.After(span)
	}
}

func (s *server) refuse(admit func(client.Object) error) { s.locked(func() { s.admit = admit }) }

func (s *server) released() (uids []types.UID) {
	s.locked(func() { uids = slices.Clone(s.unheld) })
	return uids
}

func (s *server) all(kind string) (all objects) {
	s.locked(func() { all = maps.Clone(s.stored[kind]) })
	return all
}

// requests counts those so far that start with one of the prefixes, or all.
func (s *server) requests(prefixes ...string) (count int) {
	s.locked(func() {
		for _, request := range s.log {
			if prefixes == nil || slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(request, prefix) }) {
				count++
			}
		}
	})
	return count
}

func (s *server) liveReads() int { return s.requests("get", "list") }

// commit applies change to a copy of the stored object, which is nil where there is none, and answers as the
// API server does. change returns nil to delete.
func (s *server) commit(kind string, key client.ObjectKey, change func(stored client.Object) (client.Object, error)) (client.Object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.stored[kind][key]
	var given client.Object
	if old != nil {
		given = clone(old)
	}
	next, err := change(given)
	if err != nil || old == nil && next == nil {
		return nil, err
	}
	if next == nil {
		if next = clone(old); old.GetDeletionTimestamp() == nil {
			next.SetDeletionTimestamp(new(metav1.Now().Rfc3339Copy()))
			next.SetGeneration(old.GetGeneration() + 1)
		}
	}
	next = clone(next)
	next.GetObjectKind().SetGroupVersionKind(must(apiutil.GVKForObject(next, scheme)))
	event := watch.Added
	if old == nil {
		next.SetUID(types.UID("uid-" + strconv.Itoa(s.version)))
		next.SetGeneration(1)
	} else {
		if demanded := next.GetResourceVersion(); demanded != "" && demanded != old.GetResourceVersion() {
			return nil, apierrors.NewConflict(schema.GroupResource{Resource: kind}, key.Name, errors.New("modified"))
		}
		if app, ok := next.(*App); ok && app.Spec != old.(*App).Spec {
			app.Generation++
		}
		next.SetUID(old.GetUID())
		if next.SetResourceVersion(old.GetResourceVersion()); equality.Semantic.DeepEqual(old, next) {
			return old, nil
		}
		event = watch.Modified
	}

	s.version += versionStep
	response := next
	s.stored = maps.Clone(s.stored)
	s.stored[kind] = maps.Clone(s.stored[kind])
	if next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0 {
		if len(old.GetFinalizers()) > 0 {
			s.unheld = append(s.unheld, old.GetUID())
		}
		next, event = clone(old), watch.Deleted
		delete(s.stored[kind], key)
	} else {
		s.stored[kind][key] = next
	}
	next.SetResourceVersion(strconv.Itoa(s.version))
	s.backups = append(s.backups[max(0, len(s.backups)-20):], backup{s.version, s.stored})
	s.tell("%s %s %s at %d", event, kind, key, s.version)
	s.broadcast(kind, event, old, next)
	return response, nil
}

// put creates or changes an object as another writer, at once.
func put[T client.Object](s *server, kind wiring.Kind, namespace, name string, change func(T)) T {
	return clone(must(s.commit(kind.GVK.Kind, client.ObjectKey{Namespace: namespace, Name: name}, func(stored client.Object) (client.Object, error) {
		if stored == nil {
			stored = kind.New()
			stored.SetNamespace(namespace)
			stored.SetName(name)
		}
		change(stored.(T))
		return stored, nil
	}))).(T)
}

func (s *server) remove(kind wiring.Kind, namespace, name string) {
	must(s.commit(kind.GVK.Kind, client.ObjectKey{Namespace: namespace, Name: name}, func(client.Object) (client.Object, error) { return nil, nil }))
}

// restore takes back the latest writes as a restore of etcd does: versions go back, and every watch has to start over.
func (s *server) restore(writes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.backups) == 0 {
		return
	}
	s.backups = s.backups[:max(len(s.backups)-writes, 1)]
	last := s.backups[len(s.backups)-1]
	s.peak = max(s.peak, s.version)
	s.stored, s.version = last.stored, last.version/versionStep*versionStep+versionStep+int(s.restores.Add(1))
	s.tell("restored to %d", last.version)
	for stream := range s.streams {
		s.expire(stream)
	}
}
