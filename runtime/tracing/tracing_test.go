package tracing

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace/noop"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

var kind = corev1.SchemeGroupVersion.WithKind("ConfigMap")

func begin(t *tracer, causes ...cause.Cause) (ctx context.Context, end func()) {
	run := observe.Run{Began: time.Now(), Causes: causes, Called: true}
	ctx = t.Begin(context.Background(), run)
	return ctx, func() { t.End(ctx, run) }
}

func TestMemoryIsCapped(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before, tracer := heap(), newTracer(noop.NewTracerProvider())
	for i := range 4 * maxWrites {
		w := observe.Write{GVK: kind, Key: client.ObjectKey{Name: fmt.Sprint(i, strings.Repeat("x", 200))}, Version: "1", Deletes: i%3 == 0}
		ctx, end := begin(tracer)
		// Some are never answered.
		if tracer.Send(ctx, w); i%5 > 0 {
			tracer.Write(ctx, w)
		}
		end()
		tracer.Send(ctx, w)
	}
	if used := heap() - before; used > 8<<20 || len(tracer.writes.made) != maxWrites || len(tracer.writes.unanswered) > 0 {
		t.Errorf("it holds %d bytes, %d writes and %d that are unanswered", used, len(tracer.writes.made), len(tracer.writes.unanswered))
	}
}

func TestSpansWaitInBoundedNumberAndNoLongerThanTheWritersRun(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	tracer := newTracer(sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)))
	ctx, endWriter := begin(tracer)
	tracer.Send(ctx, observe.Write{GVK: kind})
	for range maxWaiters + 10 {
		_, end := begin(tracer, cause.Cause{GVK: kind, Type: cause.Updated, ResourceVersion: "1"})
		end()
	}
	if ended := len(spans.Ended()); ended != 10 {
		t.Errorf("%d spans have ended before the response", ended)
	}
	if endWriter(); len(spans.Ended()) != len(spans.Started()) || tracer.writes.waiters != 0 {
		t.Errorf("%d of %d spans have ended, and %d wait", len(spans.Ended()), len(spans.Started()), tracer.writes.waiters)
	}
}

func TestOnlyThisPackageLinksOpenTelemetryAndOnlyItsAPI(t *testing.T) {
	modules := func(packages ...string) string {
		out, err := exec.Command("go", append([]string{"list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}"}, packages...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	if strings.Contains(modules("..", "../wiring", "../inspect", "../kindredtest"), "opentelemetry") {
		t.Error("an operator that does not trace links OpenTelemetry")
	}
	if own := modules("."); !strings.Contains(own, "otel/trace\n") || strings.Contains(own, "/sdk\n") {
		t.Errorf("this package links:\n%s", own)
	}
}
