package runtime

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// Every label value is a generated constant. Each lane also reports upstream's workqueue metrics.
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

type eventCounters struct {
	received, filtered, merged, suppressed prometheus.Counter
}

func newEventCounters(controller, relation, kind string) eventCounters {
	counter := func(outcome string) prometheus.Counter {
		return eventsTotal.WithLabelValues(controller, relation, kind, outcome)
	}
	return eventCounters{counter("received"), counter("filtered"), counter("merged"), counter("suppressed")}
}

// newRunCounters has a counter for each value of causeLabel, so that all are there from the start.
func newRunCounters(controller string, relations []string) map[string]prometheus.Counter {
	counters := map[string]prometheus.Counter{}
	for _, label := range append(relations, RelationPrimary, RelationSource, string(Initial), string(Resync), string(Requeued)) {
		counters[label] = runsTotal.WithLabelValues(controller, label)
	}
	return counters
}

func causeLabel(cause *Cause) string {
	if cause.Type == Initial || cause.Type == Resync || cause.Type == Requeued {
		return string(cause.Type)
	}
	return cause.Relation
}
