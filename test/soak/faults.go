package main

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// fault is something that goes wrong while the last changes of a round are made.
type fault struct {
	name   string
	during func(ctx context.Context, s *soak, change func() error) error
}

var noFault = fault{"no fault", func(_ context.Context, _ *soak, change func() error) error { return change() }}

var killOperator = fault{"operator killed", func(ctx context.Context, s *soak, change func() error) error {
	s.operator.kill()
	return errors.Join(change(), s.operator.start(ctx))
}}

var restartAPIServer = fault{"API server restart", func(_ context.Context, s *soak, change func() error) error {
	changed := make(chan error, 1)
	go func() { changed <- change() }()
	return errors.Join(s.plane.RestartAPIServer(), <-changed)
}}

// cutWatches ends every watch in mid-stream. Each can resume where it was.
var cutWatches = fault{"watches cut", func(ctx context.Context, s *soak, change func() error) error {
	_, err := s.blinded(ctx, change)
	return err
}}

// compactEtcd also discards the history that the watches would resume from.
var compactEtcd = fault{"etcd compacted", func(ctx context.Context, s *soak, change func() error) error {
	before, err := s.blinded(ctx, func() error { return errors.Join(change(), s.plane.CompactEtcd(ctx)) })
	if err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, checkpointPatience, true, func(context.Context) (bool, error) {
		now, err := s.operator.ask(ping)
		return now.Lists > before.Lists, err
	})
	if wait.Interrupted(err) {
		return errors.New("the compaction forced no relist, so it tested nothing")
	}
	return err
}}

// blinded does something while the operator has no watch, and returns its vitals from that time.
// It doubles as the oracle's control: an operator that has heard nothing must be found stale.
func (s *soak) blinded(ctx context.Context, do func() error) (vitals, error) {
	if _, err := s.operator.ask(cut); err != nil {
		return vitals{}, err
	}
	if err := do(); err != nil {
		return vitals{}, err
	}
	findings, err := audit(ctx, s.admin)
	if err != nil {
		return vitals{}, err
	}
	if len(findings) == 0 {
		return vitals{}, errors.New("the oracle finds nothing stale although the watches are cut")
	}
	return s.operator.ask(mend)
}
