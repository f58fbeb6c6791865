package runtime_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/runtime/wiring"
)

// staging describes a controller of apps on the model cluster. Without relations it owns ConfigMaps.
type staging struct {
	weather    weather
	controller wiring.Controller[*App]
	cluster    cluster.Option
	// prepare comes before the controller is set up, and returns its options.
	prepare func(*stage) []kindred.Option
	// usual serves the runs that the test does not act in.
	usual reconciler
}

// stage is a started controller with the app a/x, after its first run. It also stands between the cluster's
// clients and its server.
type stage struct {
	*modelManager
	t *testing.T
	// acting is for the next run of x.
	acting atomic.Pointer[func(*kindred.Run, *App)]
	// The server's lock guards the rest.
	calls   []call
	refusal func(call) error
	holding func(call) bool
	after   func(call)
	gate    chan struct{}
	options cache.Options
}

func (c staging) play(t *testing.T, test func(*stage)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &stage{t: t}
		s.modelManager = newManager(c.weather, func(o *cluster.Options) {
			o.HTTPClient = &http.Client{Transport: s}
			s.options = cache.Options{HTTPClient: o.HTTPClient, Scheme: scheme, Mapper: mapper, NewInformer: o.Cache.NewInformer}
			if c.cluster != nil {
				c.cluster(o)
			}
		})
		defer s.stop()
		if c.controller.Name, c.controller.Kind = "app", appKind; c.controller.Relations == nil {
			c.controller.Relations = []wiring.Relation[*App]{ownedMaps}
		}
		var opts []kindred.Option
		if c.prepare != nil {
			opts = c.prepare(s)
		}
		must(0, wiring.Setup(s.modelManager, c.controller, func(run *kindred.Run, app *App) (reconcile.Result, error) {
			if act := s.acting.Load(); act != nil && app.Name == "x" && s.acting.CompareAndSwap(act, nil) {
				(*act)(run, app)
			} else if c.usual != nil {
				return c.usual(run, app)
			}
			return reconcile.Result{}, nil
		}, nil, opts...))
		s.editApp("x")
		s.lead()
		pass(20 * c.weather.latency)
		s.forget()
		test(s)
	})
}

// during edits x, and returns once act has been its run.
func (s *stage) during(act func(*kindred.Run, *App)) {
	done := make(chan struct{})
	s.acting.Store(new(func(run *kindred.Run, app *App) {
		defer close(done)
		act(run, app)
	}))
	s.editApp("x")
	select {
	case <-done:
		synctest.Wait()
	case <-time.After(time.Hour):
		s.t.Fatal("the run has not ended")
	}
}

func (s *stage) addApps(count int) {
	for i := range count {
		s.editApp(strconv.Itoa(i))
	}
}

// forget drops the runs and the requests so far.
func (s *stage) forget() {
	s.take()
	s.locked(func() { s.log = nil })
}

// anotherCache is started, and stops with the controller.
func (s *stage) anotherCache(tweak func(*cache.Options)) cache.Cache {
	options := s.options
	tweak(&options)
	other := must(cache.New(s.GetConfig(), options))
	go func() { must(0, other.Start(s.ctx)) }()
	synctest.Wait()
	return other
}

func (s *stage) RoundTrip(req *http.Request) (*http.Response, error) {
	c := parseCall(req)
	var refusal func(call) error
	if s.locked(func() { s.calls, refusal = append(s.calls, c), s.refusal }); refusal != nil {
		if err := refusal(c); err != nil {
			status := statusOf(err)
			return respond(req, int(status.Code), io.NopCloser(bytes.NewReader(must(json.Marshal(status))))), nil
		}
	}
	response, err := s.server.RoundTrip(req)
	var after func(call)
	if s.locked(func() { after = s.after }); after != nil {
		after(c)
	}
	if err == nil && c.verb() == "watch" {
		response.Body = heldBody{response.Body, s, c}
	}
	return response, err
}

// answer has the server answer each request with the error that refusal returns for it, if any.
func (s *stage) answer(refusal func(call) error) { s.locked(func() { s.refusal = refusal }) }

// afterAnswering holds back the response to the next matching request while meanwhile runs.
func (s *stage) afterAnswering(match func(call) bool, meanwhile func()) {
	var done atomic.Bool
	s.locked(func() {
		s.after = func(c call) {
			if match(c) && !done.Swap(true) {
				meanwhile()
			}
		}
	})
}

// sent counts all the matching requests since the start, watches and refused ones included.
func (s *stage) sent(match func(call) bool) (count int) {
	s.locked(func() { count = len(s.calls) - len(slices.DeleteFunc(slices.Clone(s.calls), match)) })
	return count
}

func callsTo(kind wiring.Kind, verbs ...string) func(call) bool {
	return func(c call) bool { return c.kind.GVK == kind.GVK && (verbs == nil || slices.Contains(verbs, c.verb())) }
}

// lag keeps back the events of the matching watches until catchUp is called.
func (s *stage) lag(match func(call) bool) (catchUp func()) {
	gate := make(chan struct{})
	s.locked(func() { s.holding, s.gate = match, gate })
	return func() {
		close(gate)
		synctest.Wait()
	}
}

type heldBody struct {
	io.ReadCloser
	stage *stage
	call  call
}

func (b heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	var gate chan struct{}
	b.stage.locked(func() {
		if b.stage.holding != nil && b.stage.holding(b.call) {
			gate = b.stage.gate
		}
	})
	if gate != nil {
		select {
		case <-gate:
		case <-b.call.Context().Done():
		}
	}
	return n, err
}

func (s *stage) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Error(err)
	}
}

func (s *stage) wantCount(what string, got, want int) {
	s.t.Helper()
	if got != want {
		s.t.Errorf("%s: got %d, want %d", what, got, want)
	}
}

func (s *stage) wantAtMost(what string, got, limit int) {
	s.t.Helper()
	if got > limit {
		s.t.Errorf("%s: got %d, want at most %d", what, got, limit)
	}
}

// wantChildren wants the handle and the client to list just these ConfigMaps.
func (s *stage) wantChildren(run *kindred.Run, want ...string) {
	s.t.Helper()
	owned, err := ownedMapsOf(run)
	if got := sortedNames(owned); err != nil || !slices.Equal(got, want) {
		s.t.Errorf("the handle lists %v, %v; want %v", got, err, want)
	}
	s.wantListed(run, run.Client(), want)
}

func (s *stage) wantListed(run *kindred.Run, from client.Reader, want []string, opts ...client.ListOption) {
	s.t.Helper()
	var list corev1.ConfigMapList
	err := from.List(run, &list, opts...)
	var listed []*configMap
	for i := range list.Items {
		listed = append(listed, &list.Items[i])
	}
	if got := sortedNames(listed); err != nil || !slices.Equal(got, want) {
		s.t.Errorf("the client lists %v, %v; want %v", got, err, want)
	}
}

func sortedNames[T client.Object](all []T) (names []string) {
	for _, obj := range all {
		names = append(names, obj.GetName())
	}
	return slices.Sorted(slices.Values(names))
}

var ownedMaps = wiring.Relation[*App]{Name: "Children", Shape: wiring.Owns, Kinds: []wiring.Secondary[*App]{configMapWatch{Kind: configMapKind}}}

func ownedMapsOf(run *kindred.Run) ([]*configMap, error) {
	return wiring.ManyOf[*configMap](run, "Children", configMapKind).List()
}

// mapOwnedBy has a generated name where none is given.
func mapOwnedBy(app *App, name string) *configMap {
	child := &configMap{}
	child.Namespace, child.Name, child.GenerateName, child.OwnerReferences = app.Namespace, name, "child-", ownedBy(app.Name, app.UID)
	return child
}

// keepsOneChild creates a child with a generated name where the app lists none, and lists again. x waits for its first edit.
func keepsOneChild(run *kindred.Run, app *App) (reconcile.Result, error) {
	owned, err := ownedMapsOf(run)
	if err == nil && len(owned) == 0 && (app.Name != "x" || app.Spec.Edit > 1) {
		err = run.Client().Create(run, mapOwnedBy(app, ""))
		_, problem := ownedMapsOf(run)
		err = cmp.Or(err, problem)
	}
	return reconcile.Result{}, err
}

func inNamespaces(names ...string) cluster.Option {
	return func(o *cluster.Options) {
		o.Cache.DefaultNamespaces = map[string]cache.Config{}
		for _, name := range names {
			o.Cache.DefaultNamespaces[name] = cache.Config{}
		}
	}
}
