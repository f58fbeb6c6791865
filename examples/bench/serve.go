package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kindred-gen/kindred/examples/bench/internal/gauge"
	"github.com/kindred-gen/kindred/examples/bench/internal/informers"
	"github.com/kindred-gen/kindred/examples/bench/internal/operators"
	"github.com/kindred-gen/kindred/examples/bench/internal/wire"
)

// jobVariable holds a child process's job as JSON.
const jobVariable = "KINDRED_BENCH_JOB"

// job is an operator to run apart from the load generator, or else a command to measure.
type job struct {
	// Operator is a key of childOperators.
	Operator, Kubeconfig string
	Side                 operators.Side
	operators.Settings
	Primaries int
	Faults    wire.Faults
	// Profile names the profiles of the first phase.
	Profile string

	Command []string
}

// childOperators has each one's controller, whose name is the same on every side.
var childOperators = map[string]struct {
	controller string
	setup      operators.Setup
}{
	"apps": {"app", operators.Apps}, "listing apps": {"app", operators.ListingApps}, "sharded apps": {"app", operators.ShardedApps},
	"consumers": {"consumer", operators.Consumers}, "sites": {"site", operators.Sites}, "clusters": {"cluster", operators.Clusters},
}

// question asks a child's operator for a reading.
type question struct {
	// Result is the one to count primaries with.
	Result int
	// Heap asks for the live heap and the numbers of cached objects, which costs two collections.
	Heap bool
	// NewPhase starts the peak anew, and ends the profiles in favour of those that Profile names.
	NewPhase bool
	Profile  string
	// Resync has the informers resync, after the reading.
	Resync bool
}

// reading is a process's use of resources so far.
type reading struct {
	gauge.Usage
	Traffic wire.Traffic
	// Count is the number of primaries with the result.
	Count int
	Heap  float64
	Held  map[string]int
	// Wall is a command's.
	Wall time.Duration
}

func becomeChildIfAsked() {
	encoded := os.Getenv(jobVariable)
	if encoded == "" {
		return
	}
	var j job
	err := json.Unmarshal([]byte(encoded), &j)
	if err == nil && j.Command != nil {
		err = j.measureCommand()
	} else if err == nil {
		err = j.serve()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// server is the inside of a child process.
type server struct {
	probe       *operators.Probe
	gauge       *gauge.Gauge
	wire        wire.Wire
	informers   informers.Set
	stopProfile func() error
}

// serve runs the operator and answers questions until its input ends.
func (j job) serve() error {
	s := &server{probe: operators.NewProbe(j.Primaries), wire: wire.Wire{Faults: j.Faults}}
	cfg, err := clientcmd.BuildConfigFromFlags("", j.Kubeconfig)
	if err != nil {
		return err
	}
	if s.gauge, err = gauge.Start(childOperators[j.Operator].controller); err != nil {
		return err
	}
	if s.stopProfile, err = startProfile(j.Profile); err != nil {
		return err
	}
	cfg = s.wire.Connect(cfg)
	op := operators.Operator{Setup: childOperators[j.Operator].setup, Side: j.Side, Probe: s.probe, Settings: j.Settings, NewInformer: s.informers.New}
	return beside(context.Background(), func(ctx context.Context) error { return op.Run(ctx, cfg) }, func(ctx context.Context) error {
		for questions, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout); ctx.Err() == nil; {
			var q question
			if err := questions.Decode(&q); errors.Is(err, io.EOF) {
				return s.stopProfile()
			} else if err != nil {
				return err
			}
			answer, err := s.answer(q)
			if err := errors.Join(err, answers.Encode(answer)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *server) answer(q question) (answer reading, err error) {
	if q.NewPhase {
		if err = s.stopProfile(); err == nil {
			s.stopProfile, err = startProfile(q.Profile)
		}
		s.gauge.ForgetPeak()
	}
	if q.Heap {
		answer.Heap, answer.Held = liveHeap(), s.informers.Held()
	}
	answer.Usage, answer.Traffic, answer.Count = s.gauge.Read(), s.wire.Traffic(), s.probe.Count(q.Result)
	if q.Resync {
		s.informers.Resync()
	}
	return answer, err
}

// measureCommand runs in a small process of its own, because Linux counts a parent's peak memory
// as its child's.
func (j job) measureCommand() error {
	command, began := exec.Command(j.Command[0], j.Command[1:]...), time.Now()
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	used := reading{Wall: time.Since(began)}
	if used.Peak = float64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss); runtime.GOOS != "darwin" {
		used.Peak *= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(used)
}
