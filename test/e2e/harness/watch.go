package harness

import (
	"context"
	"io"
	"net/http"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HoldWatches keeps back the events of a resource's watches, open and future, until release is
// called. The caches behind them go stale.
func (tr *Transport) HoldWatches(resource string) (release func()) {
	w, gate := tr.watchesOf(resource), make(chan struct{})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gate = gate
	return sync.OnceFunc(func() { close(gate) })
}

// CutWatches ends a resource's open watches and discards what they hold. Informers watch again from
// the last event that they got.
func (tr *Transport) CutWatches(resource string) { tr.watchesOf(resource).cut(false) }

// Relist cuts a resource's watches and refuses to resume them, as after a compaction. It returns once
// each informer is bound to list again, which takes it a second or two. To have the list merge
// events: hold the watches, write, call Relist, release.
func (tr *Transport) Relist(t testing.TB, resource string) {
	t.Helper()
	w := tr.watchesOf(resource)
	if w.cut(true) == 0 {
		t.Fatalf("no watch of %s is open", resource)
	}
	Until(t, "the watches of "+resource+" start over", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.expired == 0
	})
}

// watches is the state of one resource's watches.
type watches struct {
	mu      sync.Mutex
	streams map[*stream]bool
	// gate lets events pass once it is closed.
	gate chan struct{}
	// expired counts the cut watches that must not be resumed.
	expired int
}

func (tr *Transport) watchesOf(resource string) *watches {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.watches == nil {
		tr.watches = map[string]*watches{}
	}
	if tr.watches[resource] == nil {
		gate := make(chan struct{})
		close(gate)
		tr.watches[resource] = &watches{streams: map[*stream]bool{}, gate: gate}
	}
	return tr.watches[resource]
}

func (w *watches) cut(expire bool) (count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range w.streams {
		s.cancel()
	}
	if count = len(w.streams); expire {
		w.expired += count
	}
	clear(w.streams)
	return count
}

func (w *watches) open(req *http.Request, next http.RoundTripper) (*http.Response, error) {
	w.mu.Lock()
	expired := w.expired > 0
	w.expired = max(0, w.expired-1)
	w.mu.Unlock()
	// A watch that asks for initial events is itself the new list.
	if expired && req.URL.Query().Get("sendInitialEvents") != "true" {
		return refusal(http.StatusGone, metav1.StatusReasonExpired), nil
	}

	ctx, cancel := context.WithCancel(req.Context())
	response, err := next.RoundTrip(req.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	s := &stream{response.Body, w, ctx, cancel}
	response.Body = s
	w.mu.Lock()
	defer w.mu.Unlock()
	w.streams[s] = true
	return response, nil
}

// stream is the body of one watch.
type stream struct {
	body    io.ReadCloser
	watches *watches
	ctx     context.Context
	cancel  context.CancelFunc
}

// Read consults the gate after reading, because it is usually blocked already when a hold begins.
func (s *stream) Read(p []byte) (int, error) {
	n, err := s.body.Read(p)
	s.watches.mu.Lock()
	gate := s.watches.gate
	s.watches.mu.Unlock()
	select {
	case <-gate:
	case <-s.ctx.Done():
	}
	if s.ctx.Err() != nil {
		return 0, io.EOF
	}
	return n, err
}

func (s *stream) Close() error {
	s.watches.mu.Lock()
	delete(s.watches.streams, s)
	s.watches.mu.Unlock()
	defer s.cancel()
	return s.body.Close()
}
