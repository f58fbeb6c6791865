package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	benchv1 "github.com/kindred-gen/kindred/examples/bench/api/v1"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/report"
)

const (
	shardCount = 3
	// unsharded is one replica that has all Apps.
	unsharded operators.Side = "unsharded"
)

// sharding is a fleet that replicas share.
type sharding struct {
	fleet
	replicas [shardCount]*child
	// shardOf has the shard of Apps 1 and up, from index 0.
	shardOf []int
}

// shards gives each of three replicas the Apps and ConfigMaps with one value of a label. It moves Apps between
// them, and kills one. After each, all Apps must be right, and each replica must cache exactly its own.
func shards(ctx context.Context, l *lab, count int) (err error) {
	third := report.Target{Text: "about a third", AtMost: 35}
	primaries := l.meter(report.Percent, third, "Primaries in the fullest of 3 replicas")
	owned := l.meter(report.Percent, third, "Children in the fullest of 3 replicas")
	heap := l.meter(report.Bytes, report.Target{}, "Live heap of the fullest of 3 replicas")
	moved := l.meter(report.Seconds, report.Target{}, "Time to edit all primaries and move a tenth to another replica")
	killed := l.meter(report.Seconds, report.Target{}, "Time to edit all primaries, with a replica killed half-way and started again")

	s := &sharding{shardOf: make([]int, count)}
	if s.fleet, err = l.newFleet(ctx); err != nil {
		return err
	}
	defer func() {
		for _, replica := range s.replicas {
			err = errors.Join(err, replica.stop())
		}
	}()
	for shard := range s.replicas {
		if err := s.startReplica(ctx, shard); err != nil {
			return err
		}
	}
	readings, _, err := s.round(ctx, 1, func(i int) error {
		a := s.app(i + 1)
		s.shardOf[i] = i % shardCount
		a.Labels, a.Spec.Value = map[string]string{operators.ShardLabel: strconv.Itoa(s.shardOf[i])}, "1"
		return l.api.Create(ctx, a)
	})
	if err != nil {
		return err
	}
	fullest := readings[0]
	primaries.add(operators.Kindred, 100*float64(fullest.Held[heldApps])/float64(count))
	owned.add(operators.Kindred, 100*float64(fullest.Held[heldChildren])/float64(count*operators.Children))
	heap.add(operators.Kindred, fullest.Heap)
	if err := l.withChildren(ctx, jobIn(s.namespace, "sharded apps", count+1), []operators.Side{operators.Kindred}, func(alone []*child) error {
		all, err := alone[0].settled(ctx, count, question{Result: 1, Heap: true})
		heap.add(unsharded, all.Heap)
		return err
	}); err != nil {
		return err
	}

	_, took, err := s.round(ctx, 2, func(i int) error {
		if i%10 == 0 {
			s.shardOf[i] = (s.shardOf[i] + 1) % shardCount
		}
		return s.edit(ctx, i, 2)
	})
	if moved.add(operators.Kindred, took.Seconds()); err != nil {
		return err
	}
	_, took, err = s.round(ctx, 3, func(i int) error {
		if i != count/2 {
			return s.edit(ctx, i, 3)
		}
		victim := s.replicas[0].process
		killErr := victim.Process.Kill()
		_ = victim.Wait() // Its error is the kill.
		return errors.Join(killErr, s.edit(ctx, i, 3), s.startReplica(ctx, 0))
	})
	killed.add(operators.Kindred, took.Seconds())
	return err
}

var heldApps, heldChildren = fmt.Sprintf("%T", &benchv1.App{}), fmt.Sprintf("%T", &corev1.ConfigMap{})

func (s *sharding) startReplica(ctx context.Context, shard int) (err error) {
	j := jobIn(s.namespace, "sharded apps", len(s.shardOf)+1)
	j.Side, j.Shard = operators.Kindred, strconv.Itoa(shard)
	s.replicas[shard], err = s.start(ctx, j, "shard")
	return err
}

func (s *sharding) edit(ctx context.Context, i, value int) error {
	return s.patch(ctx, s.app(i+1), `{"metadata":{"labels":{%q:"%d"}},"spec":{"value":"%d"}}`, operators.ShardLabel, s.shardOf[i], value)
}

// round has change give every App the value. It returns each replica's reading, and the time until the last was done.
func (s *sharding) round(ctx context.Context, value int, change func(int) error) (readings []reading, took time.Duration, _ error) {
	began := time.Now()
	if err := inParallel(len(s.shardOf), change); err != nil {
		return nil, 0, err
	}
	var own [shardCount]int
	for _, shard := range s.shardOf {
		own[shard]++
	}
	for shard, replica := range s.replicas {
		done, err := replica.until(ctx, fmt.Sprint("shard ", shard), quietSpell, value, func(r reading) bool { return r.Count == own[shard] })
		if took = max(took, done.active().Sub(began)); err != nil {
			return nil, 0, err
		}
	}
	for shard, replica := range s.replicas {
		var r reading
		if err := await(ctx, fmt.Sprint("shard ", shard, " to cache just its own"), quietSpell, func() (done bool, err error) {
			r, err = replica.ask(question{Heap: true})
			return r.Held[heldApps] == own[shard] && r.Held[heldChildren] == own[shard]*operators.Children, err
		}); err != nil {
			return nil, 0, fmt.Errorf("%w: it has %v for %d primaries", err, r.Held, own[shard])
		}
		readings = append(readings, r)
	}
	return readings, took, s.verify(ctx, len(s.shardOf), strconv.Itoa(value), 0)
}
