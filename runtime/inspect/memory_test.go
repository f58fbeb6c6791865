package inspect

import (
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

// standIn has every primary.
type standIn struct{ observe.Controller }

func (standIn) Describe() observe.Description {
	return observe.Description{Name: "app", Active: true, Relations: []observe.Relation{{Topic: topic, Namespaced: true}}}
}

func (standIn) State(client.ObjectKey) observe.State { return observe.State{Cached: true} }

func heap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// tell has one change wake one primary, whose run writes and fails. Every string is a new one, as from a watch.
func tell(t *testing.T, o observe.Observer, primary, version, width int) {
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
		o := in.ObserveController(standIn{})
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
	o := in.ObserveController(standIn{})
	for i := range 30_000 {
		tell(t, o, min(i/2, 10_000), i, 0)
	}
	if shown := in.overview().Controllers[0]; shown.StuckCount != 10_001 || shown.Busiest[0].Object != "ns/primary10000" {
		t.Errorf("it knows %d primaries, and takes %s for the busiest", shown.StuckCount, shown.Busiest[0].Object)
	}
}
