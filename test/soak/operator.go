package main

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	kindred "github.com/kindred-gen/kindred/runtime"
	"github.com/kindred-gen/kindred/test/soak/generated/widget"
)

// operatorCommand, followed by a kubeconfig, makes this program the operator.
const operatorCommand = "operator"

// maxBackoff keeps the runs that an outage has failed from outwaiting a checkpoint.
const maxBackoff = 2 * time.Second

// runOperator runs until its standard input closes, so it cannot outlive the soak.
func runOperator(kubeconfig string) error {
	ctrllog.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))
	file, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return err
	}
	config.QPS = -1
	watches := newWatchCutter()
	config.Wrap(watches.wrap)

	mgr, err := manager.New(config, manager.Options{
		Scheme:  newScheme(),
		Metrics: metricsserver.Options{BindAddress: "0"},
		Cache:   cache.Options{DefaultTransform: kindred.TrimMetadata},
	})
	if err != nil {
		return err
	}
	r := &reconciler{}
	err = widget.Setup(mgr, r, widget.WithControllerOptions(controller.Options{
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, maxBackoff),
	}))
	if err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		obey(r, watches)
	}()
	return mgr.Start(ctx)
}

func obey(r *reconciler, watches *watchCutter) {
	commands, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var what command
		if commands.Decode(&what) != nil {
			return
		}
		answer := vitals{Runs: r.runs.Load(), FailedRuns: r.failed.Load(), Lists: watches.lists.Load(), Reopened: time.UnixMilli(watches.reopened.Load()), Goroutines: runtime.NumGoroutine()}
		switch what {
		case cut:
			watches.cut()
		case mend:
			watches.mend()
		case measure:
			// The second collection empties sync.Pools.
			runtime.GC()
			runtime.GC()
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			answer.Heap = memory.HeapAlloc
		}
		if answers.Encode(answer) != nil {
			return
		}
	}
}

// watchCutter breaks the operator's watches and lets its other requests through.
type watchCutter struct {
	// lists counts the times that an informer has started from scratch.
	lists atomic.Int64
	// reopened is when a watch was last opened, in Unix milliseconds.
	reopened atomic.Int64

	// gate is locked while watches are cut, and guards the rest.
	gate  sync.RWMutex
	open  context.Context
	close context.CancelFunc
}

func newWatchCutter() *watchCutter {
	c := &watchCutter{}
	c.open, c.close = context.WithCancel(context.Background())
	return c
}

func (c *watchCutter) cut() {
	c.gate.Lock()
	c.close()
}

func (c *watchCutter) mend() {
	c.open, c.close = context.WithCancel(context.Background())
	c.gate.Unlock()
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (c *watchCutter) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		query := request.URL.Query()
		watching := query.Get("watch") == "true"
		// Informers give a resource version when they list. The runtime's live reads give none.
		listing := query.Get("sendInitialEvents") == "true" || !watching && query.Has("resourceVersion")
		if !watching && !listing {
			return next.RoundTrip(request)
		}
		c.gate.RLock()
		open := c.open
		c.gate.RUnlock()
		if listing {
			c.lists.Add(1)
		}
		response, err := next.RoundTrip(request)
		if err == nil && watching {
			c.reopened.Store(time.Now().UnixMilli())
			body := response.Body
			stop := context.AfterFunc(open, func() { _ = body.Close() })
			response.Body = cuttableBody{body, open, stop}
		}
		return response, err
	})
}

// cuttableBody ends as a broken connection does.
type cuttableBody struct {
	io.ReadCloser
	open context.Context
	stop func() bool
}

func (b cuttableBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.open.Err() != nil {
		return 0, io.ErrUnexpectedEOF
	}
	return n, err
}

func (b cuttableBody) Close() error {
	b.stop()
	return b.ReadCloser.Close()
}
