package operators

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// Name returns the name of the object with this number. A [Probe] knows primaries by it.
func Name(number int) string { return "n" + strconv.Itoa(number) }

func numberOf(name string) int {
	number, _ := strconv.Atoi(name[1:]) // Only Name makes names.
	return number
}

// Probe is what every side's runs report to. It allocates nothing after [NewProbe].
type Probe struct {
	// Gate holds up every run for as long as it is locked.
	Gate sync.RWMutex
	// Runs counts the runs that have started, and Failures those that returned an error.
	Runs, Failures atomic.Int64
	// Inspection serves /debug/kindred/, where that is on.
	Inspection http.Handler

	epoch   time.Time
	latest  atomic.Int64
	results []atomic.Int64
	queue   atomic.Pointer[queue]
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// NoResult is the result of a primary that has not run.
const NoResult = -1

// NewProbe returns a probe for primaries that are numbered from zero.
func NewProbe(primaries int) *Probe {
	p := &Probe{epoch: time.Now(), results: make([]atomic.Int64, primaries)}
	p.Forget()
	return p
}

// Forget drops the results so far.
func (p *Probe) Forget() {
	for i := range p.results {
		p.results[i].Store(NoResult)
	}
}

// Result returns what the latest run of a primary came to.
func (p *Probe) Result(primary int) int { return int(p.results[primary].Load()) }

// Count returns the number of primaries with this result.
func (p *Probe) Count(result int) (count int) {
	for i := range p.results {
		if p.Result(i) == result {
			count++
		}
	}
	return count
}

// Latest returns the time at which the latest run started.
func (p *Probe) Latest() time.Time { return p.epoch.Add(time.Duration(p.latest.Load())) }

// Queued returns the length of the controller's queue.
func (p *Probe) Queued() int { return (*p.queue.Load()).Len() }

// source hands the probe the controller's queue.
func (p *Probe) source() source.Source {
	return source.Func(func(_ context.Context, q queue) error {
		p.queue.Store(&q)
		return nil
	})
}

// run is the body of every Reconcile, from the moment that it has its primary.
func (p *Probe) run(name string, work func() (result int, err error)) (reconcile.Result, error) {
	p.latest.Store(int64(time.Since(p.epoch)))
	p.Runs.Add(1)
	p.Gate.RLock()
	defer p.Gate.RUnlock()
	result, err := work()
	if err != nil {
		p.Failures.Add(1)
	} else {
		p.results[numberOf(name)].Store(int64(result))
	}
	return reconcile.Result{}, err
}

// peerMapSeconds is the peers' counterpart of kindred_map_duration_seconds.
var peerMapSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{Name: "peer_map_duration_seconds"})

// MapSeconds returns the time that this process has spent finding the primaries that events concern.
func MapSeconds() (seconds float64, err error) {
	families, err := metrics.Registry.Gather()
	for _, family := range families {
		if strings.HasSuffix(family.GetName(), "_map_duration_seconds") {
			for _, metric := range family.GetMetric() {
				seconds += metric.GetHistogram().GetSampleSum()
			}
		}
	}
	return seconds, err
}
