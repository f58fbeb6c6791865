package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"k8s.io/client-go/discovery"
)

// cost is what a phase takes.
type cost struct {
	seconds, cpu, serverCPU, bytes, peak float64
	runs                                 int
	requests                             map[string]int
}

func (c cost) plus(more cost) cost {
	sum := cost{c.seconds + more.seconds, c.cpu + more.cpu, c.serverCPU + more.serverCPU, c.bytes + more.bytes, max(c.peak, more.peak), c.runs + more.runs, map[string]int{}}
	for _, requests := range []map[string]int{c.requests, more.requests} {
		for name, count := range requests {
			sum.requests[name] += count
		}
	}
	return sum
}

// phase is a part of a scenario that is measured by itself.
type phase struct {
	// name is for profiles, and work for lines.
	name, work string
	// starts is set where the phase begins with a new process.
	starts bool
	play   func(*scenario, context.Context) error
}

var (
	createPhase  = phase{"create", "start and create", true, (*scenario).create}
	rotatePhase  = phase{"rotate", "rotate the shared Secret", false, (*scenario).rotate}
	churnPhase   = phase{"churn", "churn the children's status", false, (*scenario).churn}
	editPhase    = phase{"edit", "change one field", false, (*scenario).edit}
	resyncPhase  = phase{"resync", "resync", false, (*scenario).resync}
	restartPhase = phase{"restart", "restart", true, (*scenario).restart}
)

// scenario takes one side's operator through phases. Each step of a phase ends when the operator has saved the
// statuses that it calls for and is quiet, so that every side sees the same states, and nothing has to watch.
type scenario struct {
	*databases
	operator *child
	// usual is what every Cluster has come to so far.
	usual summary
	// last is the reading after the last step, and busy the time of this phase's steps.
	last reading
	busy time.Duration
}

// play returns the cost of each phase, and checks the state that the last has left.
func (d *databases) play(ctx context.Context, j job, phases ...phase) (costs []cost, err error) {
	if err := d.reset(ctx); err != nil {
		return nil, err
	}
	j.Operator, j.Shard = "clusters", d.name
	s := &scenario{databases: d, usual: summary{"Succeeded", true, 5, 1}}
	defer func() { err = errors.Join(err, s.operator.stop()) }()
	for _, p := range phases {
		c, err := s.measure(ctx, j, p)
		if costs = append(costs, c); err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		if !d.tiny {
			fmt.Fprintf(os.Stderr, "%s %s %s: %.1f s, %d runs, %v\n", d.name, j.label(), p.name, c.seconds, c.runs, c.requests)
		}
	}
	if _, err := s.operator.ask(question{NewPhase: true}); err != nil {
		return nil, err
	}
	return costs, d.check(ctx, s.operator, s.usual)
}

func (s *scenario) measure(ctx context.Context, j job, p phase) (c cost, err error) {
	if s.last, s.busy = (reading{}), 0; p.starts {
		err = s.operator.stop()
	} else {
		s.last, err = s.operator.ask(question{NewPhase: true, Profile: s.profileName(j.label(), p.name)})
	}
	before := s.last
	serverBefore, serverErr := s.serverCPU(ctx)
	if err = errors.Join(err, serverErr); err == nil && p.starts {
		s.operator, err = s.start(ctx, j, p.name)
	}
	if err != nil {
		return c, err
	}
	if err := p.play(s, ctx); err != nil {
		return c, err
	}
	serverAfter, err := s.serverCPU(ctx)
	c = cost{
		s.busy.Seconds(), (s.last.CPU - before.CPU).Seconds(), serverAfter - serverBefore, float64(s.last.Traffic.Bytes - before.Traffic.Bytes),
		s.last.Peak, s.last.Runs - before.Runs, map[string]int{},
	}
	for name, count := range s.last.Traffic.Requests {
		if count -= before.Traffic.Requests[name]; count > 0 {
			c.requests[name] = count
		}
	}
	return c, err
}

var cpuMetric = regexp.MustCompile(`\nprocess_cpu_seconds_total (\S+)`)

func (l *lab) serverCPU(ctx context.Context) (float64, error) {
	metrics, err := discovery.NewDiscoveryClientForConfigOrDie(l.plane.Config).RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	found := cpuMetric.FindSubmatch(metrics)
	if found == nil {
		return 0, errors.Join(errors.New("the API server reports no CPU time"), err)
	}
	return strconv.ParseFloat(string(found[1]), 64)
}

// step makes so many changes, and waits for at least so many runs and saved statuses.
func (s *scenario) step(ctx context.Context, changes int, change func(int) error, runs, statuses int) (err error) {
	began, before := time.Now(), s.last
	if err := inParallel(changes, change); err != nil {
		return err
	}
	changed, quiet := time.Since(began), quietSpell/time.Duration(s.repeats(1, 3))
	s.last, err = s.operator.until(ctx, fmt.Sprintf("%d runs and %d statuses", runs, statuses), quiet, 0, func(r reading) bool {
		return r.Runs >= before.Runs+runs && r.Traffic.Statuses >= before.Traffic.Statuses+statuses
	})
	s.busy += max(changed, s.last.active().Sub(began))
	return err
}

// rollOut makes every Cluster ready.
func (s *scenario) rollOut(ctx context.Context, pods int) error {
	return s.step(ctx, s.count, func(i int) error {
		return s.report(ctx, i, `"observedGeneration":%d,"replicas":%[2]d,"readyReplicas":%[2]d,"updatedReplicas":%[2]d,"availableReplicas":%[2]d`, s.usual.rollouts, pods)
	}, 0, s.count)
}

func (s *scenario) create(ctx context.Context) error {
	create := func(i int) error { return s.api.Create(ctx, s.cluster(i)) }
	// The first one's status shows that the operator has started.
	if err := s.step(ctx, 1, create, 0, 1); err != nil {
		return err
	}
	if err := s.step(ctx, s.count-1, func(i int) error { return create(i + 1) }, 0, s.count-1); err != nil {
		return err
	}
	return s.rollOut(ctx, replicas)
}

// rotate changes the license, which every Cluster reaches through its Class, and which goes into its Pods.
func (s *scenario) rotate(ctx context.Context) error {
	if err := s.step(ctx, 1, func(int) error { return s.setEdition(ctx, "enterprise") }, 0, s.count); err != nil {
		return err
	}
	s.usual.rollouts++
	return s.rollOut(ctx, replicas)
}

// churn updates each StatefulSet's status twice. In one of ten, a Pod is not ready in between.
func (s *scenario) churn(ctx context.Context) error {
	for _, pods := range []int{replicas - 1, replicas} {
		if err := s.step(ctx, s.count, func(i int) error {
			if i%10 == 9 {
				return s.report(ctx, i, `"availableReplicas":%d,"readyReplicas":%[1]d`, pods)
			}
			return s.report(ctx, i, `"availableReplicas":%d`, pods)
		}, 0, s.count/10); err != nil {
			return err
		}
	}
	return nil
}

// edit adds a replica to each Cluster, which changes one child.
func (s *scenario) edit(ctx context.Context) error {
	s.usual.reason, s.usual.observed = "DatabaseNotReady", false
	s.usual.rollouts++
	return s.step(ctx, s.count, func(i int) error { return s.patch(ctx, s.cluster(i), `{"spec":{"replicas":%d}}`, replicas+1) }, 0, s.count)
}

func (s *scenario) resync(ctx context.Context) error {
	return s.step(ctx, 1, func(int) error {
		_, err := s.operator.ask(question{Resync: true})
		return err
	}, s.count, 0)
}

func (s *scenario) restart(ctx context.Context) error { return s.step(ctx, 0, nil, s.count, 0) }
