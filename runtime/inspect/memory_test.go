package inspect

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/runtime/internal/cause"
	"github.com/kindred-gen/kindred/runtime/internal/observe"
)

var topic = cause.Topic{Relation: "Config", GVK: corev1.SchemeGroupVersion.WithKind("ConfigMap")}

// standIn has every primary, unless it is empty. Each object is related to "ns/p".
type standIn struct {
	observe.Controller
	empty bool
	// asked is called for each question.
	asked func()
}

func (*standIn) Describe() observe.Description {
	return observe.Description{Name: "app", Active: true, Relations: []observe.Relation{{Topic: topic, Namespaced: true}}}
}

func (s *standIn) State(client.ObjectKey) observe.State {
	if s.asked != nil {
		s.asked()
	}
	return observe.State{Cached: !s.empty}
}

func (s *standIn) Affects(context.Context, cause.Topic, client.ObjectKey) ([]client.ObjectKey, bool) {
	s.asked()
	return []client.ObjectKey{{Namespace: "ns", Name: "p"}}, true
}

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// tell has one change wake one primary, whose run writes and fails. Every string is a new one, as from a watch.
func tell(t testing.TB, o observe.Observer, primary, version, width int) {
	long := func(prefix string, n int) string { return fmt.Sprint(prefix, n, strings.Repeat("x", width)) }
	key := client.ObjectKey{Namespace: "ns", Name: long("primary", primary)}
	why := cause.Cause{Relation: topic.Relation, GVK: topic.GVK, Key: client.ObjectKey{Namespace: "ns", Name: long("config", version)}, Type: cause.Updated, ResourceVersion: fmt.Sprint(version)}
	after := &corev1.ConfigMap{Data: map[string]string{}}
	run := observe.Run{Key: key, Began: time.Now(), Called: true, Err: errors.New(strings.Repeat("failed ", width))}
	for i := range 1 + width/10 {
		after.Data[long("key", i)] = "value"
		run.Causes, run.Writes = append(run.Causes, why), append(run.Writes, observe.Write{Verb: observe.Update, GVK: topic.GVK, Key: key, Version: fmt.Sprint(version)})
	}
	for _, decision := range []observe.Decision{observe.Mapped, observe.OwnWrite, observe.Enqueued} {
		o.Event(observe.Event{Decision: decision, Cause: &why, Before: &corev1.ConfigMap{}, After: after, Primaries: []client.ObjectKey{key}})
	}
	why.Key.Name = long("stray", version)
	o.Event(observe.Event{Decision: observe.Unrelated, Cause: &why})
	o.End(o.Begin(t.Context(), run), run)
}

func TestMemoryIsCapped(t *testing.T) {
	const limit = 16 << 20
	for name, load := range map[string]struct{ primaries, runs, width int }{
		"many primaries": {30_000, 30_000, 0}, "many runs": {3_000, 30_000, 0}, "long texts": {500, 1_500, 240},
	} {
		before, in := heap(), newInspector(nil)
		o := in.ObserveController(&standIn{})
		for i := range load.runs {
			tell(t, o, i%load.primaries, i, load.width)
		}
		if used := heap() - before; used > limit || used < limit/4 {
			t.Errorf("%s: it holds %d bytes, with a limit of %d", name, used, limit)
		}
		runtime.KeepAlive(in)
	}
}

func TestABusyPrimaryLeavesTheLastRunOfTenThousandOthers(t *testing.T) {
	in := newInspector(nil)
	o := in.ObserveController(&standIn{})
	for i := range 30_000 {
		tell(t, o, min(i/2, 10_000), i, 0)
	}
	if shown := in.overview().Controllers[0]; shown.StuckCount != 10_001 || shown.Busiest[0].Object != "ns/primary10000" {
		t.Errorf("it knows %d primaries, and takes %s for the busiest", shown.StuckCount, shown.Busiest[0].Object)
	}
}

// succeed is a run whose causes and writes take up much room, so that few of them fill the budget.
func succeed(t *testing.T, o observe.Observer, name string) {
	run := observe.Run{Key: client.ObjectKey{Namespace: "ns", Name: name}, Began: time.Now(), Called: true, Causes: make([]cause.Cause, maxCauses), Writes: make([]observe.Write, maxWrites)}
	o.End(o.Begin(t.Context(), run), run)
}

func TestManyPrimariesLeaveTheStuckOnesAndTheLatestHistories(t *testing.T) {
	for _, deleted := range []bool{false, true} {
		in, observed := newInspector(nil), &standIn{}
		o := in.ObserveController(observed)
		tell(t, o, 0, 0, 0)
		observed.empty = deleted
		for i := range 5_000 {
			succeed(t, o, fmt.Sprint(i))
		}
		observed.empty = false
		for range maxRuns {
			succeed(t, o, "p")
		}
		why, _ := in.why(t.Context(), "app", "ns/p")
		forgotten, _ := in.why(t.Context(), "app", "ns/0")
		if shown := in.overview().Controllers[0]; shown.StuckCount != 1 || shown.StuckAtLeast || len(why.Runs) != maxRuns || !strings.Contains(forgotten.Note, "made room") {
			t.Errorf("deleted=%t: %d are stuck, the latest has %d runs, and the oldest the note %q", deleted, shown.StuckCount, len(why.Runs), forgotten.Note)
		}
	}
}

func TestACountThatLacksForgottenPrimariesSaysSo(t *testing.T) {
	in := newInspector(nil)
	o := in.ObserveController(&standIn{})
	for i := range 600 {
		tell(t, o, i, i, 240)
	}
	if shown := in.overview().Controllers[0]; shown.StuckCount == 600 || !shown.StuckAtLeast || len(shown.Stuck) != maxStuck {
		t.Errorf("it lists %d of %d, and at least is %t", len(shown.Stuck), shown.StuckCount, shown.StuckAtLeast)
	}
}

func TestOneChangeThatIsJudgedAgainAndAgainStaysInTheBudget(t *testing.T) {
	in := newInspector(nil)
	o, primaries := in.ObserveController(&standIn{}), make([]client.ObjectKey, 10_000)
	for range 50 {
		o.Event(observe.Event{Decision: observe.Seen, Cause: &cause.Cause{Relation: topic.Relation, GVK: topic.GVK, Type: cause.Updated}, Primaries: primaries})
	}
	if size := in.changes.concern.size; size > concernBudget {
		t.Errorf("it holds %d bytes", size)
	}
}

func TestTheControllerIsAskedLittleAndNeverUnderTheLock(t *testing.T) {
	in, questions := newInspector(nil), 0
	o := in.ObserveController(&standIn{asked: func() {
		if questions++; !in.mu.TryLock() {
			t.Fatal("the lock is held")
		}
		in.mu.Unlock()
	}})
	succeed(t, o, "p")
	for i := range 1_000 {
		o.Event(observe.Event{Decision: observe.ExcludedByOn, Cause: &cause.Cause{Relation: topic.Relation, GVK: topic.GVK, Key: client.ObjectKey{Name: fmt.Sprint(i)}, Type: cause.Updated}})
	}
	if why, _ := in.why(t.Context(), "app", "ns/p"); len(why.Ignored) != perReason || why.Ignored[0].Object != "999" || questions > 2+perReason {
		t.Errorf("%d questions for: %v", questions, why.Ignored)
	}
}

func BenchmarkOverviewOfTenThousand(b *testing.B) {
	in := newInspector(nil)
	o := in.ObserveController(&standIn{})
	for i := range 10_000 {
		tell(b, o, i, i, 0)
	}
	for b.Loop() {
		in.overview()
	}
}
