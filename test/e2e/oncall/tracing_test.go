package oncall

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kindred-gen/kindred/runtime/tracing"
	"github.com/kindred-gen/kindred/test/e2e/harness"
	"github.com/kindred-gen/kindred/test/e2e/oncall/generated/desk"
	"github.com/kindred-gen/kindred/test/e2e/oncall/generated/stamper"
)

// traced also runs the stamper, which does nothing, for the ConfigMap "c".
type traced struct {
	*rig
	spans  *tracetest.SpanRecorder
	config *corev1.ConfigMap
}

func newTraced(t *testing.T) traced {
	t.Parallel()
	r := traced{rig: newRig(t, nil), spans: tracetest.NewSpanRecorder()}
	r.config = &corev1.ConfigMap{ObjectMeta: r.Named("c")}
	r.Create(r.config)
	must(t, tracing.Register(r.Manager, sdk.NewTracerProvider(sdk.WithSpanProcessor(r.spans))))
	must(t, stamper.Setup(r.Manager, stamping(func(*stamper.Context, *corev1.ConfigMap) error { return nil })))
	r.start()
	r.spans.Reset()
	return r
}

// take settles, and returns the spans that have ended since its last call.
func (r traced) take() tracetest.SpanStubs {
	r.T.Helper()
	r.Settle()
	defer r.spans.Reset()
	return tracetest.SpanStubsFromReadOnlySpans(r.spans.Ended())
}

func (r traced) only(name string, spans tracetest.SpanStubs) tracetest.SpanStub {
	r.T.Helper()
	named := slices.DeleteFunc(slices.Clone(spans), func(s tracetest.SpanStub) bool { return s.Name != name })
	if len(named) != 1 {
		r.T.Fatalf("%d spans are named %q in: %v", len(named), name, spans)
	}
	return named[0]
}

func attributesOf(span tracetest.SpanStub) string {
	var all []string
	for _, a := range span.Attributes {
		value := a.Value.AsString()
		if list := a.Value.AsStringSlice(); list != nil {
			value = fmt.Sprintf("%q", list)
		}
		all = append(all, strings.TrimPrefix(string(a.Key), "kindred.")+"="+value)
	}
	return strings.Join(all, " ")
}

// wantLink wants the stamper's one run to be linked to the desk's.
func (r traced) wantLink(spans tracetest.SpanStubs, cause string) {
	r.T.Helper()
	links := r.only("run stamper", spans).Links
	if len(links) != 1 || !links[0].SpanContext.Equal(r.only("run desk", spans).SpanContext) {
		r.T.Fatalf("for %q the links are %v", cause, links)
	}
	r.wantText("the link's cause", links[0].Attributes[0].Value.AsString(), "Primary: ConfigMap ns/c "+cause)
}

func (r traced) wantNoLink(spans tracetest.SpanStubs) {
	r.T.Helper()
	harness.Want(r.T, "links", len(r.only("run stamper", spans).Links), 0)
}

func (r traced) patching(patch string) logic {
	return func(ctx *desk.Context) (reconcile.Result, error) {
		return reconcile.Result{}, ctx.Client().Patch(ctx, &corev1.ConfigMap{ObjectMeta: r.Named("c")}, merge("%s", patch))
	}
}

func (r traced) deleting(ctx *desk.Context) (reconcile.Result, error) {
	return reconcile.Result{}, ctx.Client().Delete(ctx, &corev1.ConfigMap{ObjectMeta: r.Named("c")})
}

func TestARunIsASpanWithItsCausesOutcomeAndWrites(t *testing.T) {
	r := newTraced(t)
	inContext := make(chan trace.SpanContext, 1)
	r.edit(func(ctx *desk.Context) (reconcile.Result, error) {
		inContext <- trace.SpanContextFromContext(ctx)
		if _, err := syncChild(ctx); err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{}, desk.Waiting("Backup", "with %s", secretValue)
	})
	spans := r.take()
	run, write := r.only("run desk", spans), r.only("create Secret", spans)
	r.wantText("the run", attributesOf(run), `controller=desk kind=Parent object=ns/p causes=["Primary: Parent ns/p updated"] outcome=Waiting reason=Backup`)
	child := &corev1.Secret{ObjectMeta: r.Named("child")}
	must(t, admin.Get(t.Context(), client.ObjectKeyFromObject(child), child))
	r.wantText("the write", attributesOf(write), "kind=Secret object=ns/child version="+child.ResourceVersion)
	if !run.SpanContext.Equal(<-inContext) || !write.Parent.Equal(run.SpanContext) || run.Parent.IsValid() || run.Status.Code != codes.Unset ||
		write.StartTime.Before(run.StartTime) || write.EndTime.After(run.EndTime) {
		t.Errorf("the run is %+v, and its write %+v", run, write)
	}
	wantNoSecret(t, spans)

	r.Delete(r.parent)
	r.wantText("a deleted primary", attributesOf(r.only("run desk", r.take())), `controller=desk kind=Parent object=ns/p causes=["Primary: Parent ns/p deleted"] outcome=Skipped`)
	wantError(t, tracing.Register(r.Manager, nil), "the TracerProvider is nil")
}

func TestASpanLacksARefusalThatQuotesASecret(t *testing.T) {
	r := newTraced(t)
	r.Create(&corev1.Secret{ObjectMeta: r.Named("key"), StringData: map[string]string{"token": secretValue}})
	r.take()
	r.edit(r.spoilKey)
	spans := r.take()
	for _, name := range []string{"run desk", "update Secret"} {
		harness.Want(t, name, r.only(name, spans).Status, sdk.Status{Code: codes.Error, Description: "Invalid"})
	}
	wantNoSecret(t, spans)
}

func TestARunIsLinkedToTheOneThatWokeIt(t *testing.T) {
	t.Parallel()
	for name, delay := range map[string]func(r traced, verb string, do logic){
		"at once": func(r traced, _ string, do logic) { r.edit(do) },
		"under watch lag": func(r traced, _ string, do logic) {
			defer r.Wire.HoldWatches("configmaps")()
			r.edit(do)
			harness.Until(r.T, "the writer has ended", func() bool { return len(r.Manager.Runs()) == 1 })
		},
		"with the response held past the woken run's end": func(r traced, verb string, do logic) {
			held, release := r.Wire.HoldResponse(harness.On("configmaps", verb))
			defer release()
			r.edit(do)
			harness.Receive(r.T, "the response", held)
			harness.Until(r.T, "the woken run has its outcome", func() bool {
				return slices.ContainsFunc(r.spans.Started(), func(s sdk.ReadWriteSpan) bool {
					return s.Name() == "run stamper" && strings.Contains(fmt.Sprint(s.Attributes()), "outcome")
				})
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newTraced(t)
			creating := func(ctx *desk.Context) (reconcile.Result, error) {
				return reconcile.Result{}, ctx.Client().Create(ctx, &corev1.ConfigMap{ObjectMeta: r.Named("c")})
			}
			for _, step := range []struct {
				verb, cause string
				do          logic
			}{
				{"delete", "deleted", r.deleting},
				{"create", "created", creating},
				{"patch", "updated", r.patching(`{"metadata":{"finalizers":["example.com/hold"]}}`)},
				{"delete", "updated", r.deleting},
				{"patch", "deleted", r.patching(`{"metadata":{"finalizers":null}}`)},
			} {
				delay(r, step.verb, step.do)
				r.wantLink(r.take(), step.cause)
			}
			// What others do to an object of that name afterwards is their own.
			r.Create(&corev1.ConfigMap{ObjectMeta: r.Named("c")})
			r.wantNoLink(r.take())
			r.Delete(r.config)
			r.wantNoLink(r.take())
		})
	}
}

func TestAnotherWritersChangeDuringAWriteIsNotLinkedToIt(t *testing.T) {
	r := newTraced(t)
	held, release := r.Wire.HoldRequest(harness.On("configmaps", "patch"))
	r.edit(r.patching(`{"data":{"a":"b"}}`))
	harness.Receive(t, "the request", held)
	r.Patch(r.config, `{"data":{"a":"theirs"}}`)
	harness.Until(t, "the stamper has run", func() bool { return len(r.Manager.Runs()) == 1 })
	released := time.Now()
	release()
	// The span of a run that has waited for the response still ends when the run did.
	spans := r.take()
	r.wantNoLink(slices.DeleteFunc(slices.Clone(spans), func(s tracetest.SpanStub) bool { return s.EndTime.After(released) }))
	r.wantLink(slices.DeleteFunc(spans, func(s tracetest.SpanStub) bool { return s.EndTime.Before(released) }), "updated")
}

func TestALostResponseHoldsNoSpanBack(t *testing.T) {
	r := newTraced(t)
	r.Wire.DropResponse(harness.On("configmaps", "patch"))
	r.edit(func(ctx *desk.Context) (reconcile.Result, error) {
		_, err := r.patching(`{"data":{"a":"b"}}`)(ctx)
		return reconcile.Result{}, reconcile.TerminalError(err)
	})
	spans := r.take()
	r.wantNoLink(spans)
	harness.Want(t, "the write", r.only("update ConfigMap", spans).Status, sdk.Status{Code: codes.Error, Description: "Failed"})
}
