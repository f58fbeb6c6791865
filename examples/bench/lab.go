package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kindred-gen/kindred/examples/bench/internal/feed"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
	"github.com/kindred-gen/kindred/internal/controlplane"
)

const (
	// patience bounds each wait for a result.
	patience = 3 * time.Minute
	// quietSpell outlasts kindred's default window, so that events this far apart are no burst.
	quietSpell = 300 * time.Millisecond
	// fedNamespace holds the objects that come from memory.
	fedNamespace = "fed"
)

var (
	sides           = []operators.Side{operators.Book, operators.Tuned, operators.Kindred}
	sidesWithCustom = append(slices.Clone(sides), operators.Custom)
)

// lab is what rows measure with.
type lab struct {
	plane      *controlplane.Plane
	api        client.WithWatch
	kubeconfig string
	profiles   string
	// tiny cuts the repeats to those that check the results.
	tiny bool

	// The rest is for one row at one size, both of which are in the name.
	row, name string
	profiled  map[string]int
	meters    []*meter
}

func newLab(plane *controlplane.Plane, profiles string) (l *lab, err error) {
	l = &lab{plane: plane, profiles: profiles}
	cfg := rest.CopyConfig(plane.Config)
	cfg.QPS = -1
	if l.api, err = client.NewWithWatch(cfg, client.Options{Scheme: operators.Scheme}); err != nil {
		return nil, err
	}
	if l.kubeconfig, err = plane.Kubeconfig(cfg); err != nil || profiles == "" {
		return l, err
	}
	return l, os.MkdirAll(profiles, 0o755)
}

// measure works on a copy of the lab.
func (l *lab) measure(ctx context.Context, r row, size int) (lines []report.Line, _ error) {
	own := *l
	own.row, own.name, own.profiled = r.name, fmt.Sprint(r.name, "-", size), map[string]int{}
	if err := r.measure(ctx, &own, size); err != nil {
		return nil, fmt.Errorf("row %s at %d: %w", r.name, size, err)
	}
	for _, m := range own.meters {
		m.line.Row, m.line.Size, m.line.Noun = r.name, size, r.noun
		lines = append(lines, m.result())
	}
	return lines, nil
}

// repeats picks a count for the full run or for the tiny one.
func (l *lab) repeats(full, tiny int) int {
	if l.tiny {
		return tiny
	}
	return full
}

// inTurns gives each side so many trials in turn, so that all meet the same drift of the machine.
// A side that has spent its budget gets no more.
func (l *lab) inTurns(repeats int, sides []operators.Side, budget time.Duration, trial func(operators.Side) error) error {
	spent := map[operators.Side]time.Duration{}
	for range l.repeats(repeats, 1) {
		for _, side := range sides {
			if spent[side] > budget {
				continue
			}
			began := time.Now()
			if err := trial(side); err != nil {
				return fmt.Errorf("%s: %w", side, err)
			}
			spent[side] += time.Since(began)
		}
	}
	return nil
}

// beside does the work while serve runs. The work's context ends if serve fails.
func beside(ctx context.Context, serve, work func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return serve(ctx) })
	err := work(ctx)
	stop()
	return errors.Join(group.Wait(), err)
}

// with does the work while the operator runs in this process.
func (l *lab) with(ctx context.Context, op operators.Operator, work func(context.Context) error) error {
	return beside(ctx, func(ctx context.Context) error { return op.Run(ctx, l.plane.Config) }, work)
}

// withFed does the work once the operator, fed from memory, has run this many primaries.
func (l *lab) withFed(ctx context.Context, op operators.Operator, initial []client.Object, primaries int, work func(context.Context, *feed.Feed) error) error {
	events := feed.New(operators.Scheme, initial)
	op.Namespace, op.NewInformer = fedNamespace, events.NewInformer
	return l.with(ctx, op, func(ctx context.Context) error {
		if err := awaitRuns(ctx, op.Probe, primaries); err != nil {
			return err
		}
		settle(op.Probe)
		runtime.GC()
		return l.withProfile(op.Label(), func() error { return work(ctx, events) })
	})
}

// await polls. No figure depends on the interval: the probe takes the times.
func await(ctx context.Context, what string, interval time.Duration, done func() (bool, error)) error {
	err := wait.PollUntilContextTimeout(ctx, interval, patience, true, func(context.Context) (bool, error) { return done() })
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

func awaitRuns(ctx context.Context, probe *operators.Probe, total int) error {
	return await(ctx, fmt.Sprint(total, " runs"), time.Millisecond, func() (bool, error) { return probe.Runs.Load() >= int64(total), nil })
}

func awaitResults(ctx context.Context, probe *operators.Probe, primaries, result int) error {
	return await(ctx, fmt.Sprintf("%d primaries to reach %d", primaries, result), 10*time.Millisecond, func() (bool, error) {
		return probe.Count(result) == primaries, nil
	})
}

// settle returns once no run has started for a quiet spell.
func settle(probe *operators.Probe) {
	for time.Since(probe.Latest()) < quietSpell {
		time.Sleep(quietSpell - time.Since(probe.Latest()))
	}
}

func expect(what string, got, want int) error {
	if got != want {
		return fmt.Errorf("%s: got %d, want %d", what, got, want)
	}
	return nil
}

func (l *lab) newNamespace(ctx context.Context) (string, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: l.row + "-"}}
	err := l.api.Create(ctx, namespace)
	return namespace.Name, err
}

// loaders is the number of requests that the load generator has in flight.
const loaders = 8

func inParallel(count int, do func(int) error) error {
	var group errgroup.Group
	group.SetLimit(loaders)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func (l *lab) create(ctx context.Context, objects []client.Object) error {
	return inParallel(len(objects), func(i int) error { return l.api.Create(ctx, objects[i]) })
}

func mergePatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
}

func (l *lab) patch(ctx context.Context, obj client.Object, format string, args ...any) error {
	return l.api.Patch(ctx, obj, mergePatch(format, args...))
}
