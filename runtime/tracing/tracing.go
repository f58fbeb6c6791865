// Package tracing gives each run an OpenTelemetry span, linked to the runs whose writes woke it.
//
//	err := tracing.Register(mgr, otel.GetTracerProvider())
//
// A run's context carries its span, and each write is a span below it. Spans have keys, versions and reasons. They never
// have an object's values, nor an error's text, which may quote them.
package tracing

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kindred-gen/kindred/runtime/internal/object"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
	"github.com/kindred-gen/kindred/runtime/internal/summary"
)

const scope = "github.com/kindred-gen/kindred/runtime/tracing"

const (
	controllerKey  attribute.Key = "kindred.controller"
	kindKey        attribute.Key = "kindred.kind"
	objectKey      attribute.Key = "kindred.object"
	causesKey      attribute.Key = "kindred.causes"
	causeKey       attribute.Key = "kindred.cause"
	outcomeKey     attribute.Key = "kindred.outcome"
	reasonKey      attribute.Key = "kindred.reason"
	versionKey     attribute.Key = "kindred.version"
	subresourceKey attribute.Key = "kindred.subresource"
)

// skipped is the outcome where the primary is gone or suspended.
const skipped = "Skipped"

// Register traces all of the manager's kindred controllers. Call it before the manager starts, and before or after Setup.
func Register(mgr manager.Manager, provider trace.TracerProvider) error {
	if provider == nil {
		return errors.New("tracing: the TracerProvider is nil; for the global one, pass otel.GetTracerProvider()")
	}
	return observe.Attach(mgr, newTracer(provider))
}

// tracer is one manager's, and observes all its controllers.
type tracer struct {
	observe.Ignore
	spans  trace.Tracer
	writes *writes
}

func newTracer(provider trace.TracerProvider) *tracer {
	return &tracer{spans: provider.Tracer(scope), writes: newWrites()}
}

// ObserveController implements [observe.Host].
func (t *tracer) ObserveController(observe.Controller) observe.Observer { return t }

// runKey leads to the run of one tracer.
type runKey struct{ *tracer }

func (t *tracer) runOf(ctx context.Context) *run { return ctx.Value(runKey{t}).(*run) }

// Begin implements [observe.Observer]. Each run is a trace of its own, since a chain of them has no end.
func (t *tracer) Begin(ctx context.Context, began observe.Run) context.Context {
	ctx, span := t.spans.Start(ctx, "run "+began.Controller, trace.WithNewRoot(), trace.WithTimestamp(began.Began), trace.WithAttributes(
		controllerKey.String(began.Controller), kindKey.String(began.GVK.Kind), objectKey.String(object.KeyString(began.Key))))
	r := &run{span: span, unanswered: map[*write]bool{}}
	if span.IsRecording() {
		causes := make([]string, len(began.Causes))
		for i, c := range began.Causes {
			causes[i] = c.String()
		}
		span.SetAttributes(causesKey.StringSlice(causes))
		t.writes.link(r, began.Causes)
	}
	return context.WithValue(ctx, runKey{t}, r)
}

// Send implements [observe.Observer].
func (t *tracer) Send(ctx context.Context, w observe.Write) { t.writes.send(t.runOf(ctx), w) }

// Write implements [observe.Observer].
func (t *tracer) Write(ctx context.Context, w observe.Write) {
	t.writes.answer(t.runOf(ctx), w)
	_, span := t.spans.Start(ctx, string(w.Verb)+" "+w.GVK.Kind, trace.WithTimestamp(w.Began),
		trace.WithAttributes(kindKey.String(w.GVK.Kind), objectKey.String(object.KeyString(w.Key))))
	if w.Status {
		span.SetAttributes(subresourceKey.String("status"))
	}
	if w.Version != "" {
		span.SetAttributes(versionKey.String(w.Version))
	}
	if w.Err != nil {
		span.SetStatus(codes.Error, summary.Failure(w.Err))
	}
	span.End(trace.WithTimestamp(w.Began.Add(w.Took)))
}

// Event implements [observe.Observer].
func (t *tracer) Event(e observe.Event) {
	if e.Decision == observe.Received && e.Before != nil && (e.After == nil || e.Before.GetDeletionTimestamp() == nil && e.After.GetDeletionTimestamp() != nil) {
		t.writes.sawDeletion(e.Cause)
	}
}

// End implements [observe.Observer].
func (t *tracer) End(ctx context.Context, ended observe.Run) {
	r := t.runOf(ctx)
	outcome, reason := summary.Outcome(ended)
	if summary.Skipped(ended) {
		outcome = skipped
	}
	r.span.SetAttributes(outcomeKey.String(outcome))
	if reason != "" {
		r.span.SetAttributes(reasonKey.String(reason))
	}
	if ended.Err != nil {
		r.span.SetStatus(codes.Error, summary.Failure(ended.Err))
	}
	t.writes.abandon(r)
	r.end(ended.Began.Add(ended.Took))
}
