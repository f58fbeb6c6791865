package observe

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
)

// Every label value is a generated constant. Each queue also reports upstream's workqueue metrics.
var (
	eventsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kindred_events_total",
		Help: "Events that a relation received, and those of them that were filtered, merged or suppressed as a run's own writes.",
	}, []string{"controller", "relation", "kind", "outcome"})
	mapSeconds = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
		Name:    "kindred_map_duration_seconds",
		Help:    "Time taken to find the primaries that a change concerns.",
		Buckets: prometheus.ExponentialBuckets(1e-5, 10, 7),
	}, []string{"controller", "relation", "kind"})
	hookErrorsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kindred_hook_errors_total",
		Help: "Calls of a hook that failed or panicked.",
	}, []string{"controller", "relation", "kind", "hook"})
	runsTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kindred_runs_total",
		Help: "Runs by their first cause: a relation's name, Initial, Resync or Requeued.",
	}, []string{"controller", "cause"})
	supersededTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "kindred_superseded_runs_total",
		Help: "Runs that gave way because their object was enqueued again.",
	}, []string{"controller"})
)

// Metrics is the observer behind the kindred_ metrics. All its series are there from the start.
type Metrics struct {
	Ignore
	controller string
	topics     map[cause.Topic]*topicMetrics
	runs       map[string]prometheus.Counter
}

type topicMetrics struct {
	received, filtered, merged, suppressed prometheus.Counter
	mapSeconds                             prometheus.Observer
}

// NewMetrics returns those of one controller.
func NewMetrics(d Description) *Metrics {
	controller := d.Name
	m := &Metrics{Ignore{}, controller, map[cause.Topic]*topicMetrics{}, map[string]prometheus.Counter{}}
	labels := []string{cause.RawSource, string(cause.Initial), string(cause.Resync), string(cause.Requeued)}
	for _, r := range d.Relations {
		t := r.Topic
		counter := func(outcome string) prometheus.Counter {
			return eventsTotal.WithLabelValues(controller, t.Relation, t.GVK.Kind, outcome)
		}
		m.topics[t] = &topicMetrics{counter("received"), counter("filtered"), counter("merged"), counter("suppressed"), nil}
		if t.Relation != cause.Primary && !t.GVK.Empty() {
			m.topics[t].mapSeconds = mapSeconds.WithLabelValues(controller, t.Relation, t.GVK.Kind)
		}
		labels = append(labels, t.Relation)
	}
	for _, label := range labels {
		m.runs[label] = runsTotal.WithLabelValues(controller, label)
	}
	return m
}

// Event implements [Observer].
func (m *Metrics) Event(e Event) {
	t := m.topics[e.Cause.Topic()]
	if t == nil {
		return
	}
	switch e.Decision {
	case Received:
		t.received.Inc()
	case OtherNamespace, ExcludedByOn, ExcludedByPredicate, ExcludedByFilter:
		t.filtered.Inc()
	case Merged:
		t.merged.Inc()
	case Mapped:
		t.mapSeconds.Observe(e.Took.Seconds())
	case OwnWrite:
		t.suppressed.Inc()
	default:
	}
}

// End implements [Observer].
func (m *Metrics) End(_ context.Context, r Run) {
	if !r.Called {
		return
	}
	label := r.Causes[0].Relation
	if t := r.Causes[0].Type; t == cause.Initial || t == cause.Resync || t == cause.Requeued {
		label = string(t)
	}
	m.runs[label].Inc()
	if r.Superseded {
		supersededTotal.WithLabelValues(m.controller).Inc()
	}
}

// HookFailed implements [Observer].
func (m *Metrics) HookFailed(f HookFailure) {
	hookErrorsTotal.WithLabelValues(m.controller, f.Relation, f.GVK.Kind, f.Hook).Inc()
}
