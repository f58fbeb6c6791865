// Package wire stands between an operator and the API server. It counts what passes, and can make watches lag
// and requests fail.
package wire

import (
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

// Faults are what a wire does wrong. The zero value is a sound one.
type Faults struct {
	// Lag delays each watch event.
	Lag time.Duration
	// FailEvery, if set, has one in so many requests other than watches answered with 500.
	FailEvery int64
}

// Traffic is what has passed so far.
type Traffic struct {
	// Requests counts by method and resource, as in "PATCH clusters/status" or "WATCH pods". Discovery has no resource.
	Requests map[string]int
	// Statuses counts the writes of a status that succeeded.
	Statuses int
	// Bytes counts both directions of the connections.
	Bytes int64
	// Active is when the last of it passed, or now while a response is awaited.
	Active time.Time
}

// Total returns the number of requests.
func (t Traffic) Total() (total int) {
	for _, count := range t.Requests {
		total += count
	}
	return total
}

// Wire serves one operator.
type Wire struct {
	Faults
	bytes, active, awaited, sent atomic.Int64

	mu       sync.Mutex
	requests map[string]int
	statuses int
}

// Connect returns a configuration whose clients go through the wire.
func (w *Wire) Connect(cfg *rest.Config) *rest.Config {
	w.requests, cfg = map[string]int{}, rest.CopyConfig(cfg)
	cfg.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		inner, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return connection{inner, w}, nil
	}
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{next, w} })
	return cfg
}

// Traffic returns the counts.
func (w *Wire) Traffic() Traffic {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := Traffic{maps.Clone(w.requests), w.statuses, w.bytes.Load(), time.Unix(0, w.active.Load())}
	if w.awaited.Load() > 0 {
		t.Active = time.Now()
	}
	return t
}

type connection struct {
	net.Conn
	wire *Wire
}

func (c connection) Read(p []byte) (int, error)  { return c.count(c.Conn.Read(p)) }
func (c connection) Write(p []byte) (int, error) { return c.count(c.Conn.Write(p)) }

func (c connection) count(n int, err error) (int, error) {
	c.wire.bytes.Add(int64(n))
	c.wire.active.Store(time.Now().UnixNano())
	return n, err
}

type transport struct {
	next http.RoundTripper
	wire *Wire
}

func (t transport) RoundTrip(request *http.Request) (response *http.Response, err error) {
	w, resource := t.wire, resourceOf(request.URL.Path)
	w.awaited.Add(1)
	defer w.awaited.Add(-1)
	watch := strings.Contains(request.URL.RawQuery, "watch=true")
	if w.FailEvery > 0 && resource != "" && !watch && w.sent.Add(1)%w.FailEvery == 0 {
		if request.Body != nil {
			request.Body.Close()
		}
		response = &http.Response{StatusCode: http.StatusInternalServerError, Body: http.NoBody, Request: request}
	} else if response, err = t.next.RoundTrip(request); err == nil && watch && w.Lag > 0 {
		response.Body = delayed(response.Body, w.Lag)
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if watch {
		w.requests["WATCH "+resource]++
	} else {
		w.requests[request.Method+" "+resource]++
	}
	if err == nil && response.StatusCode == http.StatusOK && request.Method != http.MethodGet && strings.HasSuffix(resource, "/status") {
		w.statuses++
	}
	return response, err
}

// resourceOf reads /api/v1 or /apis/GROUP/VERSION, then [/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]].
func resourceOf(path string) string {
	parts := strings.Split(strings.Replace(path, "/api/", "/apis//", 1), "/")
	if parts = parts[min(4, len(parts)):]; len(parts) > 2 && parts[0] == "namespaces" {
		parts = parts[2:]
	}
	switch len(parts) {
	case 0:
		return ""
	case 1, 2:
		return parts[0]
	default:
		return parts[0] + "/" + parts[2]
	}
}

// delayed hands on each piece of a stream so long after it came, however many are on their way.
func delayed(body io.ReadCloser, lag time.Duration) io.ReadCloser {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 1<<14)
	reader, writer := io.Pipe()
	go func() {
		defer close(pieces)
		for buffer := make([]byte, 32<<10); ; {
			n, err := body.Read(buffer)
			if pieces <- (piece{append([]byte(nil), buffer[:n]...), time.Now().Add(lag)}); err != nil {
				return
			}
		}
	}()
	go func() {
		defer writer.Close()
		for p := range pieces {
			time.Sleep(time.Until(p.due))
			if _, err := writer.Write(p.data); err != nil {
				body.Close()
			}
		}
	}()
	return reader
}
