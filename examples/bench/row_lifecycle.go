package main

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
)

// fleet is a namespace of Apps.
type fleet struct {
	*lab
	namespace string
}

// newFleet returns a fleet with App 0 alone, whose first run shows that an operator has started.
func (l *lab) newFleet(ctx context.Context) (f fleet, err error) {
	f.lab = l
	if f.namespace, err = l.newNamespace(ctx); err != nil {
		return f, err
	}
	return f, l.api.Create(ctx, f.app(0))
}

func (f fleet) app(number int) *benchv1.App {
	return &benchv1.App{ObjectMeta: meta(f.namespace, number), Spec: benchv1.AppSpec{Value: "first"}}
}

func (f fleet) setLoad(ctx context.Context, app, child, load int) error {
	return f.patch(ctx, operators.Child(f.app(app), child), `{"data":{%q:"%d"}}`, operators.LoadKey, load)
}

// verify waits until the server has the finalizer, children and status of Apps 1 to count as every
// side must leave them.
func (f fleet) verify(ctx context.Context, count int, value string, load int) error {
	return await(ctx, "the Apps to converge", quietSpell, func() (bool, error) {
		var apps benchv1.AppList
		var children corev1.ConfigMapList
		err := errors.Join(f.api.List(ctx, &apps, client.InNamespace(f.namespace)), f.api.List(ctx, &children, client.InNamespace(f.namespace)))
		owned := map[types.UID]int{}
		for _, child := range children.Items {
			if owner := metav1.GetControllerOf(&child); owner != nil && child.Data[operators.ValueKey] == value {
				owned[owner.UID]++
			}
		}
		converged := 0
		for _, a := range apps.Items {
			if a.Name != operators.Name(0) && slices.Equal(a.Finalizers, []string{operators.Finalizer}) && owned[a.UID] == operators.Children &&
				a.Status == (benchv1.AppStatus{ObservedGeneration: a.Generation, Load: load}) {
				converged++
			}
		}
		return converged == count, err
	})
}

// withFleet does the work while one side's operator serves a new fleet in this process.
func (l *lab) withFleet(ctx context.Context, side operators.Side, count int, work func(context.Context, fleet, *operators.Probe) error) error {
	f, err := l.newFleet(ctx)
	if err != nil {
		return err
	}
	probe := operators.NewProbe(count + 1)
	return l.with(ctx, operators.Operator{Setup: operators.Apps, Side: side, Probe: probe, Settings: operators.Settings{Namespace: f.namespace}}, func(ctx context.Context) error {
		if err := awaitResults(ctx, probe, 1, 0); err != nil {
			return err
		}
		settle(probe)
		return work(ctx, f, probe)
	})
}

// runs counts what it takes to serve changes that come one at a time.
func runs(ctx context.Context, l *lab, count int) error {
	const updates, gap = 20, 10 * time.Millisecond
	once := report.Target{Text: "2×, and 1.0", Ratio: 2, AtMost: 1.05}
	creates, edits := l.meter(report.Count, once, "Runs per create"), l.meter(report.Count, once, "Runs per spec edit")
	bursts := l.meter(report.Count, report.Times(6), "Runs for a burst of 20 child updates, 10 ms apart")
	failures := l.meter(report.Count, level, "Failed runs per create, spec edit and burst together")
	return l.inTurns(3, sides, patience, func(side operators.Side) error {
		return l.withFleet(ctx, side, count, func(ctx context.Context, f fleet, probe *operators.Probe) error {
			probe.Failures.Store(0)
			phase := func(m *meter, value string, load int, change func(app int) error) error {
				before := probe.Runs.Load()
				for app := 1; app <= count; app++ {
					if err := change(app); err != nil {
						return err
					}
					time.Sleep(5 * gap)
				}
				err := f.verify(ctx, count, value, load)
				settle(probe)
				m.add(side, float64(probe.Runs.Load()-before)/float64(count))
				return err
			}
			if err := phase(creates, "first", 0, func(app int) error { return l.api.Create(ctx, f.app(app)) }); err != nil {
				return err
			}
			if err := phase(edits, "second", 0, func(app int) error { return f.patch(ctx, f.app(app), `{"spec":{"value":"second"}}`) }); err != nil {
				return err
			}
			err := phase(bursts, "second", updates, func(app int) error {
				began := time.Now()
				for i := range updates {
					time.Sleep(time.Until(began.Add(time.Duration(i) * gap)))
					if err := f.setLoad(ctx, app, i%operators.Children, 1+i/operators.Children); err != nil {
						return err
					}
				}
				return nil
			})
			failures.add(side, float64(probe.Failures.Load())/float64(count))
			return err
		})
	})
}

// operatorCPU creates Apps as fast as the server takes them, and then updates each child once.
func operatorCPU(ctx context.Context, l *lab, count int) error {
	total := l.meter(report.Seconds, level, "Operator CPU to converge and take a churn of the children")
	converging := l.meter(report.Seconds, level, "Operator CPU to converge with 5 children each")
	churning := l.meter(report.Seconds, level, "Operator CPU for an update of each child")
	return l.inTurns(3, sides, 45*time.Second, func(side operators.Side) error {
		f, err := l.newFleet(ctx)
		if err != nil {
			return err
		}
		return l.withChildren(ctx, jobIn(f.namespace, "apps", count+1), []operators.Side{side}, func(children []*child) error {
			operator := children[0]
			idle, err := operator.settled(ctx, 1, question{})
			if err != nil {
				return err
			}
			if err := l.create(ctx, objects(count, func(i int) *benchv1.App { return f.app(i + 1) })); err != nil {
				return err
			}
			converged, err := operator.settled(ctx, count+1, question{})
			if err != nil {
				return err
			}
			if err := inParallel(count, func(i int) (err error) {
				for child := range operators.Children {
					err = errors.Join(err, f.setLoad(ctx, i+1, child, 1))
				}
				return err
			}); err != nil {
				return err
			}
			churned, err := operator.settled(ctx, count, question{Result: operators.Children})
			if err != nil {
				return err
			}
			total.add(side, (churned.CPU - idle.CPU).Seconds())
			converging.add(side, (converged.CPU - idle.CPU).Seconds())
			churning.add(side, (churned.CPU - converged.CPU).Seconds())
			return f.verify(ctx, count, "first", operators.Children)
		})
	})
}

// latency annotates one child at a time. Each write must cause exactly one run.
func latency(ctx context.Context, l *lab, count int) error {
	took := l.meter(report.Seconds, level, "One isolated owner event, from the write until the run starts")
	return l.inTurns(4, sides, patience, func(side operators.Side) error {
		return l.withFleet(ctx, side, count, func(ctx context.Context, f fleet, probe *operators.Probe) error {
			if err := l.create(ctx, objects(count, func(i int) *benchv1.App { return f.app(i + 1) })); err != nil {
				return err
			}
			if err := f.verify(ctx, count, "first", 0); err != nil {
				return err
			}
			settle(probe)
			time.Sleep(quietSpell)
			before := int(probe.Runs.Load())
			for app := 1; app <= count; app++ {
				began := time.Now()
				if err := f.patch(ctx, operators.Child(f.app(app), 0), `{"metadata":{"annotations":{"touched":"yes"}}}`); err != nil {
					return err
				}
				time.Sleep(10 * time.Millisecond)
				if err := awaitRuns(ctx, probe, before+app); err != nil {
					return err
				}
				took.add(side, probe.Latest().Sub(began).Seconds())
			}
			return expect("runs", int(probe.Runs.Load())-before, count)
		})
	})
}
