package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

// ErrResponseLost is what a client gets in place of a response that [Transport.DropResponse] dropped.
var ErrResponseLost = errors.New("the response was lost")

// Transport stands between the clients of one config and the API server. It records their requests
// and injects faults. The zero value is ready to use.
type Transport struct {
	mu       sync.Mutex
	requests []Request
	traps    []trap
	// lasting traps stay until they are lifted, and come second.
	lasting []*trap
	watches map[string]*watches
}

// trap takes over one request. send passes it on to the server.
type trap struct {
	match  Match
	spring func(ctx context.Context, send func() (*http.Response, error)) (*http.Response, error)
}

// Wrap returns a copy of config whose requests go through the transport.
func (tr *Transport) Wrap(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return roundTripper{tr, next} })
	return config
}

// Requests returns the matching requests that have been sent, oldest first.
func (tr *Transport) Requests(match Match) []Request {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(tr.requests), func(r Request) bool { return !match(r) })
}

// Forget clears the recorded requests.
func (tr *Transport) Forget() {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.requests = nil
}

// HoldRequest stops the next matching request before the server has seen it. held is closed once it
// is stopped.
func (tr *Transport) HoldRequest(match Match) (held <-chan struct{}, release func()) {
	held, release, pause := newPause()
	tr.set(trap{match, func(ctx context.Context, send func() (*http.Response, error)) (*http.Response, error) {
		pause(ctx)
		return send()
	}})
	return held, release
}

// HoldResponse lets the server carry out the next matching request, and delays its response. held
// is closed once the server has answered.
func (tr *Transport) HoldResponse(match Match) (held <-chan struct{}, release func()) {
	held, release, pause := newPause()
	tr.set(trap{match, func(ctx context.Context, send func() (*http.Response, error)) (*http.Response, error) {
		defer pause(ctx)
		return send()
	}})
	return held, release
}

// DropResponse lets the server carry out the next matching request, and loses its response.
func (tr *Transport) DropResponse(match Match) {
	tr.set(trap{match, func(_ context.Context, send func() (*http.Response, error)) (*http.Response, error) {
		response, err := send()
		if err != nil {
			return nil, err
		}
		return nil, errors.Join(ErrResponseLost, response.Body.Close())
	}})
}

// Refuse answers the next matching request with an HTTP status, and keeps it from the server.
func (tr *Transport) Refuse(match Match, code int) {
	tr.set(trap{match, func(context.Context, func() (*http.Response, error)) (*http.Response, error) {
		return refusal(code, ""), nil
	}})
}

func refusal(code int, reason metav1.StatusReason) *http.Response {
	body := fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","status":"Failure","reason":%q,"code":%d,"message":%q}`, reason, code, http.StatusText(code))
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(strings.NewReader(body))}
}

func newPause() (paused <-chan struct{}, release func(), pause func(context.Context)) {
	reached, released := make(chan struct{}), make(chan struct{})
	return reached, sync.OnceFunc(func() { close(released) }), func(ctx context.Context) {
		close(reached)
		select {
		case <-released:
		case <-ctx.Done():
		}
	}
}

func (tr *Transport) set(t trap) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.traps = append(tr.traps, t)
}

// record returns the trap that the request springs, if any.
func (tr *Transport) record(r Request) (sprung trap, ok bool) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.requests = append(tr.requests, r)
	i := slices.IndexFunc(tr.traps, func(t trap) bool { return t.match(r) })
	if i < 0 {
		return tr.lastingTrap(r)
	}
	sprung = tr.traps[i]
	tr.traps = slices.Delete(tr.traps, i, i+1)
	return sprung, true
}

type roundTripper struct {
	transport *Transport
	next      http.RoundTripper
}

func (rt roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	r, ok := describe(req)
	if !ok {
		return rt.next.RoundTrip(req)
	}
	send := func() (*http.Response, error) {
		if r.Verb == "watch" {
			return rt.transport.watchesOf(r.Resource).open(req, rt.next)
		}
		return rt.next.RoundTrip(req)
	}
	if t, sprung := rt.transport.record(r); sprung {
		return t.spring(req.Context(), send)
	}
	return send()
}

// WrappedRoundTripper lets client-go reach the connections underneath, to close them.
func (rt roundTripper) WrappedRoundTripper() http.RoundTripper { return rt.next }
