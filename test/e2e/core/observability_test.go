package core

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/kindred-gen/kindred/test/e2e/core/generated/app"
	"github.com/kindred-gen/kindred/test/e2e/core/generated/feed"
	"github.com/kindred-gen/kindred/test/e2e/harness"
)

// meter returns a function that says how much a metric has grown since. Labels are key=value.
func meter(t *testing.T, name string, labels ...string) func() int {
	selector := map[string]string{}
	for _, label := range labels {
		key, value, _ := strings.Cut(label, "=")
		selector[key] = value
	}
	before := harness.Metric(t, name, selector)
	return func() int { return int(harness.Metric(t, name, selector) - before) }
}

func TestMetricsOfRuns(t *testing.T) {
	runs := func(cause string) func() int { return meter(t, "kindred_runs_total", "controller=app", "cause="+cause) }
	events := func(relation, kind, outcome string) func() int {
		return meter(t, "kindred_events_total", "controller=app", "relation="+relation, "kind="+kind, "outcome="+outcome)
	}
	type reading struct {
		read   func() int
		wanted int
	}
	readings := map[string]reading{
		"runs at start":          {runs("Initial"), 1},
		"runs for the primary":   {runs("Primary"), 1},
		"runs for Config":        {runs("Config"), 1},
		"runs by a timer":        {runs("Requeued"), 1},
		"superseded runs":        {meter(t, "kindred_superseded_runs_total", "controller=app"), 1},
		"upstream's errors":      {meter(t, "controller_runtime_reconcile_errors_total", "controller=app"), 0},
		"Config events":          {events("Config", "ConfigMap", "received"), 1},
		"Deployment events":      {events("Deployment", "Deployment", "received"), children + 1},
		"Deployments suppressed": {events("Deployment", "Deployment", "suppressed"), children},
		"Deployments filtered":   {events("Deployment", "Deployment", "filtered"), 1},
		"latency of Config":      {meter(t, "kindred_map_duration_seconds", "controller=app", "relation=Config"), 1},
		"Config's queue latency": {meter(t, "workqueue_queue_duration_seconds", "name=app/Config/ConfigMap"), 1},
	}

	r := newAppRig(t)
	r.usual = deploy
	r.setup(app.ConfigureDeployment(app.Predicates(predicate.NewPredicateFuncs(func(obj client.Object) bool { return obj.GetName() != "ignored" }))))
	r.startWithApp()
	r.create(childOf(r.app, "ignored"))
	run := r.take()
	interrupted := r.interrupt(run).Err()
	run = r.takeAfter(func() { run.fail(interrupted) })
	r.takeAfter(run.requeue).finish()
	r.wantRuns(3)

	for what, reading := range readings {
		want(t, what, reading.read(), reading.wanted)
	}
}

func TestMetricsOfARelationsQueue(t *testing.T) {
	r := newRig(t)
	hung, mend := make(chan struct{}), make(chan struct{})
	var calls atomic.Int32
	must(t, feed.Setup(r.mgr, &feeder{enter: func(ctx context.Context, hook string) error {
		if hook != "MapTopics" || calls.Add(1) > 1 {
			return nil
		}
		close(hung)
		select {
		case <-mend:
		case <-ctx.Done():
		}
		return errBroken
	}}))
	r.start()
	depth := meter(t, "workqueue_depth", "name=feed/Topics/ConfigMap")
	retries := meter(t, "workqueue_retries_total", "name=feed/Topics/ConfigMap")
	merged := meter(t, "kindred_events_total", "controller=feed", "relation=Topics", "outcome=merged")
	failures := meter(t, "kindred_hook_errors_total", "controller=feed", "relation=Topics", "kind=ConfigMap", "hook=Map")

	r.create(r.configMap("first"))
	harness.Receive(t, "the hook", hung)
	waiting := r.configMap("waiting")
	r.create(waiting)
	for i := range 3 {
		r.set(waiting, strconv.Itoa(i))
	}
	harness.Until(t, "three events are merged", func() bool { return merged() == 3 })
	want(t, "depth while the hook hangs", depth(), 1)

	close(mend)
	r.settle()
	want(t, "depth", depth(), 0)
	want(t, "retries", retries(), 1)
	want(t, "hook errors", failures(), 1)
}

func TestLoggerCarriesTheCause(t *testing.T) {
	t.Parallel()
	r := newAppRig(t).setup().startWithApp()
	run := r.takeAfter(func() { r.set(r.config, "new") })
	log.FromContext(run).Info("From the run")

	cause := fmt.Sprintf(`"cause"="Config: ConfigMap %s/config updated"`, r.namespace)
	want(t, "lines", len(r.log.Lines("From the run", cause, `"controller"="app"`, `"name"="app"`, `"reconcileID"=`)), 1)
}
