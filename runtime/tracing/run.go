package tracing

import (
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
)

// run has a span that stays open past the run's end while a write that may have woken it is unanswered.
type run struct {
	span trace.Span
	// The lock of [writes] guards these. unanswered has its own writes, and takes no more once the run is over.
	unanswered map[*write]bool
	over       bool

	// mu guards the rest.
	mu      sync.Mutex
	awaited int
	endedAt time.Time
}

func (r *run) linkTo(writer trace.SpanContext, why *cause.Cause) {
	if writer.IsValid() {
		r.span.AddLink(trace.Link{SpanContext: writer, Attributes: []attribute.KeyValue{causeKey.String(why.String())}})
	}
}

// await changes the count of responses that the span waits for.
func (r *run) await(more int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.awaited += more
	r.endIfDue()
}

func (r *run) end(at time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.endedAt = at
	r.endIfDue()
}

func (r *run) endIfDue() {
	if r.awaited == 0 && !r.endedAt.IsZero() {
		r.span.End(trace.WithTimestamp(r.endedAt))
	}
}
