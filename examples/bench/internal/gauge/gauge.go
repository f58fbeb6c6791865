// Package gauge measures the process that it is in, and one controller there, without that one's help.
package gauge

import (
	"errors"
	runtimemetrics "runtime/metrics"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// interval is the precision of Usage.Ran.
const interval = 20 * time.Millisecond

// Usage is what the process has used so far.
type Usage struct {
	CPU time.Duration
	// Peak is the most memory that Go has held: the resident size without the program's code.
	Peak float64
	// Runs counts those that have ended, the last of them at Ran.
	Runs int
	Ran  time.Time
}

// Gauge takes samples until the process ends.
type Gauge struct {
	mu      sync.Mutex
	usage   Usage
	results []prometheus.Counter
	memory  []runtimemetrics.Sample
	metric  dto.Metric
}

// Start returns a gauge that follows the controller of this name.
func Start(controller string) (*Gauge, error) {
	// Gathering the whole registry for each sample would show in the CPU time. A second registration yields the one counter.
	err := metrics.Registry.Register(prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "controller_runtime_reconcile_total", Help: "Total number of reconciliations per controller",
	}, []string{"controller", "result"}))
	upstream, ok := errors.AsType[prometheus.AlreadyRegisteredError](err)
	if !ok {
		return nil, errors.Join(errors.New("controller-runtime's counter of runs has changed"), err)
	}
	g := &Gauge{memory: []runtimemetrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}}
	for _, result := range []string{"success", "error", "requeue", "requeue_after"} {
		g.results = append(g.results, upstream.ExistingCollector.(*prometheus.CounterVec).WithLabelValues(controller, result))
	}
	go func() {
		for range time.Tick(interval) {
			g.sample()
		}
	}()
	return g, nil
}

func (g *Gauge) sample() Usage {
	g.mu.Lock()
	defer g.mu.Unlock()
	runtimemetrics.Read(g.memory)
	g.usage.Peak = max(g.usage.Peak, float64(g.memory[0].Value.Uint64()-g.memory[1].Value.Uint64()))
	runs := 0
	for _, counter := range g.results {
		utilruntime.Must(counter.Write(&g.metric))
		runs += int(g.metric.GetCounter().GetValue())
	}
	if runs != g.usage.Runs {
		g.usage.Runs, g.usage.Ran = runs, time.Now()
	}
	return g.usage
}

// Read returns the usage as of now.
func (g *Gauge) Read() Usage {
	usage := g.sample()
	var used syscall.Rusage
	utilruntime.Must(syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	usage.CPU = time.Duration(used.Utime.Nano() + used.Stime.Nano())
	return usage
}

// ForgetPeak starts the peak anew.
func (g *Gauge) ForgetPeak() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.usage.Peak = 0
}
